"""Hard and soft match, on one text."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from typing import NamedTuple

from cmrc.evaluation.extraction.subtasks import Fact, Subtask
from cmrc.preprocess.extraction import Extraction, Mention

SOFT_THRESHOLD = 0.5
_MUST_CONTAIN = ("entities", "opinions")


class Counts(NamedTuple):
    right: int
    predicted: int
    reference: int


class Pair(NamedTuple):
    """The facts of one subtask in one text."""

    reference: list[Fact]
    predicted: list[Fact]
    unread: int  # predictions that could not be parsed, and so are wrong

    @classmethod
    def of(
        cls, subtask: Subtask, reference: Extraction, found: Extraction | None, by_offsets: bool
    ) -> "Pair":
        items = found.items.get(subtask.kind, ()) if found else ()
        right = subtask.facts(reference.items[subtask.kind], by_offsets)
        return cls(right, subtask.facts(items, by_offsets), sum(not item for item in items))


def _contains(first: Mention, second: Mention) -> bool:
    return first.text in second.text or second.text in first.text


def _may_meet(first: Mention, second: Mention) -> bool:
    """False only where offsets show that they do not overlap."""
    if first.span is None or second.span is None:
        return True
    return first.span.start < second.span.end and second.span.start < first.span.end


def _similarity(predicted: Mention, reference: Mention) -> float:
    """Or 0, where a cheap bound shows that it is no more than the threshold."""
    lengths = len(predicted.text), len(reference.text)
    if 2 * min(lengths) / sum(lengths) <= SOFT_THRESHOLD:
        return 0
    if set(predicted.text).isdisjoint(reference.text):
        return 0
    return SequenceMatcher(a=predicted.text, b=reference.text).ratio()


def overlaps(predicted: Mention, reference: Mention) -> bool:
    """Whether they are one mention, but for its boundaries."""
    if predicted.span and reference.span:
        return _may_meet(predicted, reference)
    return _contains(predicted, reference) or _similarity(predicted, reference) > SOFT_THRESHOLD


def _nearest(among: Sequence[Mention], must_contain: bool, value: Mention | str) -> Mention | str:
    if isinstance(value, str) or value in among:
        return value
    near = [one for one in among if _may_meet(value, one)]
    best = max(near, key=partial(_similarity, value), default=value)
    is_soft_match = _similarity(value, best) > SOFT_THRESHOLD
    return best if is_soft_match and (_contains(value, best) or not must_contain) else value


def softened(subtask: Subtask, pair: Pair) -> list[Fact]:
    """The predictions, with each mention replaced by the reference's that it softly matches."""
    values = dict.fromkeys(value for fact in pair.reference for value in fact)
    among = [value for value in values if isinstance(value, Mention)]
    nearest = cache(partial(_nearest, among, subtask.kind in _MUST_CONTAIN))
    return [tuple(map(nearest, fact)) for fact in pair.predicted]


def count(subtask: Subtask, pair: Pair, predicted: Sequence[Fact]) -> Counts:
    """Two predictions that soften to one fact are right only once."""
    unread = pair.unread
    if subtask.given:
        given = {fact[: subtask.given] for fact in pair.reference}
        predicted, unread = [fact for fact in predicted if fact[: subtask.given] in given], 0
    right = set(predicted).intersection(pair.reference)
    return Counts(len(right), len(predicted) + unread, len(pair.reference))
