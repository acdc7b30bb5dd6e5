"""Sort the errors of a hard match into Han et al.'s seven kinds."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from cmrc.evaluation.extraction.matching import Pair, overlaps
from cmrc.evaluation.extraction.subtasks import Fact, Subtask
from cmrc.preprocess.extraction import Mention

ERRORS = {
    "missing_span": "missing spans",
    "unmentioned_span": "unmentioned spans",
    "unannotated_span": "unannotated spans",
    "incorrect_offsets": "incorrect offsets",
    "undefined_type": "undefined types",
    "incorrect_type": "incorrect types",
    "other": "other (not parsed)",
}


class Finding(NamedTuple):
    error: str | None  # a key of ERRORS, or None for a right prediction
    fact: Fact  # the prediction's, or the reference's where that is missing
    is_swapped: bool = False


def mentions(fact: Fact) -> list[Mention]:
    return [value for value in fact if isinstance(value, Mention)]


def _meant(fact: Fact, others: list[Fact]) -> tuple[str, Fact | None]:
    """The kind of error, and which of the reference's facts the prediction was an attempt at."""
    own = mentions(fact)
    if same := [other for other in others if mentions(other) == own]:
        return "incorrect_type", same[0]
    near = (other for other in others if all(map(overlaps, own, mentions(other))))
    meant = next(near, None)
    return "incorrect_offsets" if meant else "unannotated_span", meant


def findings(
    subtask: Subtask, pair: Pair, text: str, types: Container[object]
) -> Iterator[Finding]:
    """`types` are the labels of the whole reference. A fact that was attempted is not missing."""
    right, attempted = set(pair.reference), set(pair.predicted)
    unfound_first = sorted(pair.reference, key=attempted.__contains__)
    for fact in pair.predicted:
        if fact in right:
            yield Finding(None, fact)
            continue
        error, meant = _meant(fact, unfound_first)
        if any(mention.text not in text for mention in mentions(fact)):
            error, meant = "unmentioned_span", None
        elif any(value not in types for value in fact if isinstance(value, str)):
            error = "undefined_type"
        if meant:
            attempted.add(meant)
        is_swapped = subtask.kind == "relations" and (fact[1], fact[0], fact[2]) in right
        yield Finding(error, fact, is_swapped)
    yield from (Finding("missing_span", fact) for fact in pair.reference if fact not in attempted)
    yield from [Finding("other", ())] * pair.unread
