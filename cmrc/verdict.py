"""What the user gets for a claim. These types are public, and later releases only add fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    """A sentence of a document, whose `text` is the document's from `start` to `end`."""

    document: str  # its id
    sentence: int  # counted from 0, unless the document came with its own numbers
    start: int
    end: int
    text: str
    page: int | None = None  # of a PDF, from 1


@dataclass(frozen=True)
class Verdict:
    """Whether the documents support a claim."""

    label: str  # SUPPORTS, REFUTES or NOT ENOUGH INFO
    probability: float
    evidence: tuple[Citation, ...]  # the sentences that decide it; none for NOT ENOUGH INFO
