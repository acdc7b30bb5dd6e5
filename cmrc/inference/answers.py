"""From a question with its task to the `Answer` that the user gets."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cmrc.answer import Alternative, Answer, Evidence
from cmrc.inference.evidence import word_evidence
from cmrc.inference.system import System
from cmrc.model.prediction import Candidate, Prediction
from cmrc.preprocess.example import BLANK_KEY, Example, Span, Task, Text
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS, with_one_blank, with_typed_blanks
from cmrc.preprocess.text.yes_no import ANSWERS, label_of

_RUNNERS_UP = 4
_LIST_GAP = re.compile(r"\s*(?:[、，,和与與及或跟]|以及|还有|還有|或者)\s*")


def runners_up(example: Example, top_k: int | None) -> int:
    return max(_RUNNERS_UP, len(example.options)) if top_k is None else top_k


def answer(
    system: System, example: Example, top_k: int | None = None, must_answer: bool = False
) -> Answer:
    """`top_k` is the number of runners-up. With none, every option or a few others come back."""
    top_k = runners_up(example, top_k)
    if example.task is Task.WORDS:
        return explain(system.answer(example), top_k)
    if example.task is Task.CLAIMS:
        return _verdict(system, example, top_k)
    if example.task is Task.SPANS and example.question.keys.count(BLANK_KEY) > 1:
        return _fill_blanks(system, example, must_answer)
    found = system.answer(example)
    ranked = found.ranked()
    if must_answer:
        ranked = _among([one for one in ranked if one.text], ranked)
    return _from_ranked(example, ranked, top_k, found.evidence(ranked[0]))


def explain(prediction: Prediction, top_k: int = _RUNNERS_UP) -> Answer:
    """A prediction of a word, as the user gets it."""
    ranked = prediction.ranked(1 + top_k)
    return _from_ranked(prediction.example, ranked, top_k, word_evidence(prediction))


def _among(kept: Sequence[Candidate], ranked: list[Candidate]) -> list[Candidate]:
    """Share out the probability of the candidates that are ruled out, unless all of them are."""
    ruled_out = sum(one.probability for one in ranked if one not in kept)
    total = max(1 - ruled_out, sum(one.probability for one in kept)) or 1
    return [one._replace(probability=one.probability / total) for one in kept] or ranked


def _quoted(example: Example, spans: Iterable[Span]) -> tuple[Evidence, ...]:
    return tuple(Evidence(example.passage.source[start:end], start, end) for start, end in spans)


def _from_ranked(
    example: Example, ranked: Sequence[Candidate], top_k: int, evidence: Iterable[Span]
) -> Answer:
    best, *others = (
        Alternative(one.text, round(one.probability, 4)) for one in ranked[: 1 + top_k]
    )
    found = Answer(best.answer, best.probability, tuple(others), _quoted(example, evidence))
    span, found = ranked[0].span, replace(found, parts=_quoted(example, ranked[0].parts))
    return replace(found, start=span.start, end=span.end) if span and best.answer else found


def _verdict(system: System, example: Example, top_k: int) -> Answer:
    """In the words of the question's options, if it has any."""
    words = {label_of(option): option for option in example.options} or ANSWERS
    found = system.answer(replace(example, options=()))
    ranked = _among([one for one in found.ranked() if one.text in words], found.ranked())
    evidence = found.evidence(ranked[0])
    return _from_ranked(example, [c._replace(text=words[c.text]) for c in ranked], top_k, evidence)


def _fill_blanks(system: System, example: Example, must_answer: bool) -> Answer:
    """Ask from left to right, with the answers so far filled in. A blank may stay empty."""
    source = example.question.source
    blanks = [word for word in example.question.words if word.key == BLANK_KEY]
    starts, ends = [0, *(b.end for b in blanks)], [*(b.start for b in blanks), len(source)]
    gaps = [source[start:end] for start, end in zip(starts, ends, strict=True)]
    parts: list[Candidate] = []
    evidence = []
    for index, blank in enumerate(blanks):
        text = with_one_blank(gaps, [part.text for part in parts], source[blank.start : blank.end])
        found = system.answer(with_typed_blanks(replace(example, question=Text(text))))
        ranked = found.ranked()
        kept = [one for one in ranked if one.span] if ranked[0].text or must_answer else ranked[:1]
        beside = (gaps[i] for i in (index, index + 1) if 0 < i < len(blanks))
        if any(map(_LIST_GAP.fullmatch, beside)):
            kept = [one for one in kept if _is_new_item(one, parts)] or kept
        parts.append(kept[0] if kept else Candidate("", 1.0))
        evidence += found.evidence(parts[-1]) if parts[-1].span else []
    probability = round(math.prod(part.probability for part in parts), 4)
    if not (places := _quoted(example, (part.span for part in parts if part.span))):
        return Answer("", probability, (), ())
    text = BETWEEN_ANSWERS.join(part.text for part in parts)
    return Answer(text, probability, (), _quoted(example, _merged(evidence)), parts=places)


def _is_new_item(candidate: Candidate, earlier: Iterable[Candidate]) -> bool:
    """Each blank of ____、____和____ takes one item of the list, and no two take the same."""
    is_repeated = any(one.text and one.text in candidate.text for one in earlier)
    return "、" not in candidate.text and not is_repeated


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
