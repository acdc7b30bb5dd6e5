"""One question, from the documents to its answer and the place where that stands."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from cmrc.answer import Answer, Evidence
from cmrc.inference.answers import answer, runners_up
from cmrc.inference.ask import for_system, to_example, with_pages
from cmrc.inference.loading import name_of
from cmrc.inference.system import System
from cmrc.preprocess.example import Example, Task, Text
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.verification import premise
from cmrc.verification.index import Index
from cmrc.verification.selection import select
from cmrc.verification.windows import Window, find_windows

_SURE = 0.9  # that a window holds the answer, so that no other is read
_TRUST = 3  # a window's answer counts by this power of its share of the best score
_ALL = 100  # runners-up, among which is the chance of no answer
_NOTHING = Answer("", 1.0, (), ())


def to_question(question: str, options: Iterable[str] | None = None, place: str = "") -> Example:
    """Checked, with a stand-in for its passage."""
    return to_example("文", question, options, place)


def _placed(index: Index, window: Window, found: Answer) -> Answer:
    """With offsets in the document. It cites whole sentences, and a heading only as an answer."""
    document = window.document
    sentences = {s for one in found.evidence for s in window.overlapping(one.start, one.end)}
    sentences = sentences.difference(window.labels) or sentences
    sentences.update(window.overlapping(found.start or 0, found.end or 0))
    evidence = tuple(Evidence(s.text, s.start, s.end, document) for s in sorted(sentences))
    parts = tuple(
        Evidence(part.text, *span, document)
        for part in found.parts
        if (span := window.in_document(part.start, part.end))
    )
    own = window.in_document(found.start or 0, found.end) if found.end else None
    start, end = own or (None, None)
    found = replace(found, evidence=evidence, parts=parts, start=start, end=end, document=document)
    return with_pages(found, partial(index.page, document))


def _sureness(found: Answer, task: Task) -> float:
    """That the window has an answer. A span's own probability is shared with its neighbours."""
    if task is not Task.SPANS:
        return found.probability
    if not found.alternatives:  # as for several blanks, more of which another window may fill
        filled = found.answer.split(BETWEEN_ANSWERS)
        return found.probability * (sum(map(bool, filled)) / len(filled) if found.parts else 1)
    return 1 - sum(one.probability for one in found.alternatives if not one.answer)


def _read_windows(system: System, index: Index, asked: Example, unit: str | None) -> Answer:
    must_match = for_system(asked, system, unit).task is not Task.SPANS  # only a span may be none
    windows = find_windows(index, asked.question.source, asked.options, must_match)
    best, most = _NOTHING, 0.0
    for window in windows:
        trust = (window.score / windows[0].score) ** _TRUST if windows[0].score else 1.0
        if most >= trust * _SURE:
            break
        example = for_system(replace(asked, passage=Text(window.text)), system, unit)
        found = answer(system, example, _ALL)
        if not found.answer:
            if not best.answer and found.probability <= best.probability:
                best = found
        elif (merit := trust * _sureness(found, example.task)) > most:
            best, most = _placed(index, window, found), merit
    return best


def _yes_or_no(system: System, index: Index, asked: Example) -> Answer:
    """From the sentences that `verify` would read, which may be those of two documents."""
    if not (chosen := select(index, asked.question.source)):
        return _NOTHING
    example = replace(premise.to_example(chosen, asked.question.source), options=asked.options)
    found = answer(system, example, _ALL)
    evidence = tuple(
        Evidence(one.text, one.start, one.end, document, index.page(document, one.start))
        for (document, _, one), span in zip(chosen, example.sentences, strict=True)
        if found.answer and any(e.start < span.end and span.start < e.end for e in found.evidence)
    )
    document, page = (evidence[0].document, evidence[0].page) if evidence else (None, None)
    return replace(found, evidence=evidence, document=document, page=page)


def answer_from(
    system: System, index: Index, asked: Example, top_k: int | None, unit: str | None
) -> Answer:
    """The answer is "" if no document has one. `asked` is from `to_question`."""
    if for_system(asked, system, unit).task is Task.CLAIMS:
        found = _yes_or_no(system, index, asked)
    else:
        found = _read_windows(system, index, asked, unit)
    others = found.alternatives[: runners_up(asked, top_k)]
    return replace(found, alternatives=others, system=name_of(system))
