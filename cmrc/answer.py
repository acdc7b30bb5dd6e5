"""What the user gets for a question. These types are public, and later releases only add fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    """A sentence that supports an answer: `text == passage[start:end]`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Alternative:
    """A runner-up."""

    answer: str
    probability: float


@dataclass(frozen=True)
class Answer:
    """The likeliest answer, spelt as in the passage."""

    answer: str
    probability: float
    alternatives: tuple[Alternative, ...]  # the likeliest first
    evidence: tuple[Evidence, ...]  # in the passage's order
