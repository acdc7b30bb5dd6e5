"""Where in a passage to mark an answer and its evidence: at the file's offsets, if they hold."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cmrc.preprocess.answer_spans import locate, occurrences
from cmrc.preprocess.example import Example, Span, Text
from cmrc.preprocess.formats.predictions import Predicted
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS, split_answer

_TO_LAST_STOP = re.compile(r".*[。！？；，.!?;,\n][”’」』）\"')]*", re.DOTALL)
_SHORTEST_PIECE = 3  # characters: any text can be pieced together from single ones
_MOST_PIECES = 50


class Places(NamedTuple):
    spans: Sequence[Span] = ()
    is_guess: bool = False  # the passage has the text more than once, and no offsets say which


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, Text(text).folded))


def _hold(spans: Sequence[Span], passage: Text, text: str) -> bool:
    """Someone may have corrected an answer, or the passage, since the offsets were written."""
    if not (spans and all(0 <= start < end <= len(passage.source) for start, end in spans)):
        return False
    readings = (
        "".join(passage.source[start:end] for start, end in spans),
        "".join(passage.excerpt(*span) for span in spans),
    )
    return _letters(text) in map(_letters, readings)


def place_text(example: Example, text: str, start: int | None = None) -> Places:
    """The likeliest place of an answer, or of each of its items or blanks."""
    parts = split_answer(example.question, text)
    if len(parts) == 1 and not occurrences(example.passage, text):
        parts = [part.strip() for part in re.split(f"[;{BETWEEN_ANSWERS}]", text)][:_MOST_PIECES]
    start = start if len(parts) == 1 else None
    spans = [span for part in dict.fromkeys(parts) if (span := locate(example, part, start))]
    return Places(spans, any(len(occurrences(example.passage, part)) > 1 for part in parts))


def place_answer(example: Example, found: Predicted, evidence: Sequence[Span]) -> Places:
    if _hold(found.spans, example.passage, found.answer):
        return Places(found.spans)
    # The system's own evidence tells which it meant. That of the reference does not.
    cited = tuple(example.passage.source[start:end] for start, end in evidence)
    return place_text(replace(example, evidences=cited), found.answer)


def place_evidence(example: Example, found: Predicted) -> tuple[list[Span], list[str]]:
    """Its places, and the texts that the passage does not have."""
    if _hold(found.evidence_spans, example.passage, "".join(found.evidence)):
        return list(found.evidence_spans), []
    spans, absent = [], []
    for text in filter(str.strip, found.evidence):
        whole = locate(replace(example, evidences=()), text)
        if pieces := [whole] if whole else _pieces(example.passage.source, text):
            spans += pieces
        else:
            absent.append(text)
    return spans, absent


def _pieces(source: str, joined: str) -> list[Span]:
    """The stretches that were joined into one text, or none if the passage lacks any of it."""
    spans: list[Span] = []
    while (joined := joined.strip()) and len(spans) < _MOST_PIECES:
        piece = _longest_start(source, joined)
        # The next piece may begin as the passage goes on after this one.
        if piece != joined and (to_stop := _TO_LAST_STOP.match(piece)):
            piece = to_stop[0] if len(to_stop[0]) >= _SHORTEST_PIECE else piece
        if len(piece) < _SHORTEST_PIECE:
            return []
        later = source.find(piece, spans[-1].end if spans else 0)
        start = later if later >= 0 else source.find(piece)
        spans.append(Span(start, start + len(piece)))
        joined = joined[len(piece) :]
    return [] if joined else spans


def _longest_start(source: str, text: str) -> str:
    lengths = range(1, len(text) + 1)
    return text[: bisect_left(lengths, True, key=lambda length: text[:length] not in source)]
