"""What the user gets for a question. These types are public, and later releases only add fields."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Evidence:
    """A stretch of the passage, or of a document: `text == passage[start:end]`."""

    text: str
    start: int
    end: int
    document: str | None = None  # its id, if documents were asked
    page: int | None = None  # of a PDF, from 1


@dataclass(frozen=True)
class Alternative:
    """A runner-up."""

    answer: str
    probability: float


@dataclass(frozen=True)
class Answer:
    """The likeliest answer: text of the passage, an option, 是 or 否, or "" if it does not say."""

    answer: str
    probability: float
    alternatives: tuple[Alternative, ...]  # the likeliest first
    evidence: tuple[Evidence, ...]  # in the passage's order
    start: int | None = None  # where the answer stands, if it is one stretch of the passage
    end: int | None = None
    parts: tuple[Evidence, ...] = ()  # the items of a list, or what fills each of several blanks
    system: str = field(default="", compare=False)  # the name of the one that answered
    document: str | None = None  # the id of the one that has the answer, if documents were asked
    page: int | None = None  # of a PDF, from 1
