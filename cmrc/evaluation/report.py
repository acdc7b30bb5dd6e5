"""`cmrc report`: an answer file's results as one web page, which `page/report.js` draws."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from cmrc.answer import Answer
from cmrc.evaluation.diagnose import BREAKDOWNS, ERRORS, Case
from cmrc.evaluation.evaluate import Evaluation, check_options, evaluate_words, is_extraction
from cmrc.evaluation.extraction.page import page_data
from cmrc.evaluation.extraction.scores import evaluate_extraction
from cmrc.evaluation.lead import Rivals
from cmrc.evaluation.placing import place_answer, place_evidence, place_text
from cmrc.evaluation.scorecard import TITLES, Contest, Marked, mark
from cmrc.evaluation.trained import in_scorecard
from cmrc.inference.answers import answer, explain
from cmrc.inference.loading import Loaded, load_system
from cmrc.inference.system import System
from cmrc.inference.tasks import assign
from cmrc.preprocess.example import BLANK_KEY, LABELS, Example, Task, Text
from cmrc.preprocess.formats.choice_keys import named
from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.preprocess.formats.examples import to_examples
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.layouts.record import LETTERS, Layout
from cmrc.preprocess.segmentation.unsegmented import is_unsegmented, why_too_long
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.preprocess.text.yes_no import label_of
from cmrc.support.errors import Faults, InputError, some, warn
from cmrc.support.files import write_atomically
from cmrc.support.outputs import check_replaceable
from cmrc.support.processes import map_in_order
from cmrc.support.progress import say, tracked

# A word takes one shade for each of these shares of the attention that it reaches.
_SHADES = (0.005, 0.02, 0.1, 0.3)
_MARKED_ERRORS = {
    "missing": "missing",
    "refused": "refused to answer",
    "unrefused": "should have refused",
    "partial": "partly right",
    "wrong": "another answer",
}

Json = dict[str, Any]


def report(
    predictions: Path,
    reference: Path | None,
    questions: Path | None,
    output: Path,
    *,
    against: Path | None = None,
    system: Sequence[str] = (),
    encoder: Path | None = None,
    subset: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
    force: bool = False,
    strings: bool = False,
) -> None:
    """With no reference, the page shows the answers and no score."""
    inputs = filter(None, [predictions, reference, questions, against])
    check_replaceable(output, inputs, kind="an earlier report", is_own=_is_report, force=force)
    if encoder and not system:
        raise InputError("--encoder: there is no system to use it. Add --system large.")
    if not (source := reference or questions):
        raise InputError("there are no questions to show. Name their file with --questions.")
    faults = Faults(strict)
    extracts = is_extraction(source, encoding, strings)
    layout, records = (Layout.JSON_LINES, ()) if extracts else read_records(source, encoding)
    if extracts:
        check_options(source, questions, subset)
        if system:
            raise InputError("--system: none of ours extracts. Leave it out.")
        scores = evaluate_extraction(predictions, source, faults, against, encoding, strings)
        data = page_data(scores)
    elif layout is not Layout.DOC_QUERY:
        check_options(source, questions, subset)
        records = list(records)
        examples = list(to_examples(source, layout, records, faults))
        starts = [one.references[0].start if one.references else None for one in records]
        data = _of_scorecard(predictions, against, layout, examples, starts, faults)
    elif questions is None:
        raise InputError(
            f"{source}: is not JSON or a table. Name its question file with --questions."
        )
    elif reference is None:
        if subset:
            raise InputError("--subset: there is no reference to take it from. Name one.")
        examples = list(read_questions(questions, faults, encoding))
        data = _of_scorecard(predictions, against, layout, examples, [None] * len(examples), faults)
    else:
        found = evaluate_words(predictions, reference, questions, against, subset, encoding, faults)
        examples = [case.example for case in found.diagnosis.cases] if found.diagnosis else []
        data = _of_words(found)
    if trained := data.get("trained_on"):
        warn(f"{source}: {trained['warning']}")
    if faults.count:
        say(faults.summary().strip())
    names = [path and path.name for path in (predictions, reference, questions or source, against)]
    data |= {"files": names, "shades": _SHADES, "system": None}
    if against:
        rivals = Rivals.of(predictions, against)
        data["titles"] |= rivals.titles
        data["against"]["name"] = rivals.other
    if system:
        loaded = load_system(system, encoder)
        _add_readings(data["questions"], examples, layout, loaded, predictions)
        data |= {"system": loaded.title}
    with write_atomically(output) as stream:
        # A file's name may hold bytes that are not text.
        stream.write(_page(data).encode(errors="replace"))
    say(f"wrote {output}. Open it in a browser.")


def _is_report(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"<title>cmrc report</title>" in stream.read(1_000)


def _of_words(found: Evaluation) -> Json:
    items = [_word_question(case) for case in found.diagnosis.cases] if found.diagnosis else []
    if found.comparison:
        for item in items:
            item["other"] = found.comparison.other.answers[item["qid"]]
    titles = {name: breakdown.title for name, breakdown in BREAKDOWNS.items()} | ERRORS
    return {**found.as_json(), "titles": titles, "questions": items}


def _of_scorecard(
    predictions: Path,
    against: Path | None,
    layout: Layout,
    examples: list[Example],
    starts: Sequence[int | None],
    faults: Faults,
) -> Json:
    """`starts` has the offset of each question's first reference, where the file gives one."""
    card = mark(predictions, layout, examples, faults)
    pairs = zip(card.questions, starts, strict=True)
    items, figures = [_marked_question(one, start, layout) for one, start in pairs], card.as_json()
    if against:
        contest = Contest(
            card, mark(against, layout, examples, faults), Rivals.of(predictions, against)
        )
        figures = contest.as_json() | {"standings": contest.standings}
        for item, theirs in zip(items, contest.other.questions, strict=True):
            item["other"] = _shown(theirs)
    if trained := in_scorecard(card):
        figures |= trained.as_json()
    errors = {kind: [i["qid"] for i in items if i["error"] == kind] for kind in _MARKED_ERRORS}
    return {**figures, "errors": errors, "titles": TITLES | _MARKED_ERRORS, "questions": items}


def _text(text: Text, layout: Layout = Layout.DOC_QUERY) -> Json:
    """The spaces that a doc_query file has between words are no part of the text."""
    blanks = [(word.start, word.end) for word in text.words if word.key == BLANK_KEY]
    is_segmented = layout is Layout.DOC_QUERY and not is_unsegmented(text)
    return {"source": text.source, "blanks": blanks, "isSegmented": is_segmented}


def _word_question(case: Case) -> Json:
    return {
        "qid": case.example.qid,
        "passage": _text(case.example.passage),
        "question": _text(case.example.question),
        "answer": case.answer,
        "reference": case.reference,
        "error": case.error,
        "answerPlaces": case.answer_places,
        "referencePlaces": case.reference_places,
    }


def _options(example: Example) -> tuple[str, ...]:
    return () if example.options == LABELS else example.options


def _lettered(example: Example, text: str) -> str:
    """Each option that it names, after its letter."""
    options = _options(example)
    chosen = sorted(named(text, options)) if text and options else []
    return (
        BETWEEN_ANSWERS.join(f"{LETTERS[i]}. {options[i]}" for i in chosen if i < len(LETTERS))
        or text
    )


def _shown(marked: Marked) -> str | None:
    """An empty text is a refusal. A faulty question was never asked, and so not refused."""
    if marked.answer is None or not (marked.answer or marked.example.readable):
        return None
    return _lettered(marked.example, marked.answer)


def _error(marked: Marked) -> str | None:
    if marked.credit is None or marked.credit == 1:
        return None
    if _shown(marked) is None:
        return "missing"
    if not marked.answer:
        return "refused"
    if not any(marked.example.references):
        return "unrefused"
    return "partial" if marked.credit else "wrong"


def _marked_question(marked: Marked, start: int | None, layout: Layout) -> Json:
    example, found = marked.example, marked.predicted
    references = [_lettered(example, text) for text in dict.fromkeys(example.references)]
    quotes = example.task in (Task.SPANS, Task.WORDS)
    right = next(iter(example.references), "") if quotes else ""
    item: Json = {
        "qid": example.qid,
        "passage": _text(example.passage, layout),
        "question": _text(example.question, layout),
        "options": _options(example),
        "answer": _shown(marked),
        "reference": " / ".join(references) if marked.marks else None,
        "error": _error(marked),
        "f1": marked.marks.get("f1"),
        "answerPlaces": [],
        "referencePlaces": place_text(example, right, start).spans,
    }
    if found and example.readable:
        item["evidence"], item["absentEvidence"] = place_evidence(example, found)
        if quotes:
            item["answerPlaces"], item["isGuess"] = place_answer(example, found, item["evidence"])
        if found.probability is not None:
            item["probability"] = found.probability
    return item


def _marks_of(found: Answer) -> Json:
    whole = [] if found.start is None else [(found.start, found.end)]
    return {
        "answer": found.answer,
        "probability": found.probability,
        "answerPlaces": [(one.start, one.end) for one in found.parts] or whole,
        "isGuess": False,
        "evidence": [(one.start, one.end) for one in found.evidence],
        "absentEvidence": [],
    }


def _reading(system: System, layout: Layout, example: Example) -> Json:
    """What the system answers, with its evidence, and for a word its attention."""
    if layout is not Layout.DOC_QUERY:
        # A system with no yes or no can only have answered such a question when given the unit.
        tasks = system.capabilities.tasks
        insisted = example.task is Task.CLAIMS and Task.CLAIMS not in tasks
        unit = Task.SPANS if Task.SPANS in tasks else Task.WORDS
        example = assign(example, system, unit if insisted else None)
    if example.task is not Task.WORDS:
        return _marks_of(answer(system, example, 0, layout.must_answer))
    system.require(Task.WORDS)
    prediction = system.answer(example)
    shades = np.searchsorted(_SHADES, prediction.attention, side="right").tolist()
    words = zip(prediction.example.passage.words, shades, strict=True)
    attention = [(word.start, word.end, shade) for word, shade in words if shade]
    return _marks_of(explain(prediction, 0)) | {"attention": attention}


def _is_same(example: Example, given: str, shown: str) -> bool:
    """A file may have YES for 是."""
    if _lettered(example, given) == shown:
        return True
    return (
        example.task is Task.CLAIMS and bool(label_of(given)) and label_of(given) == label_of(shown)
    )


def _add_readings(
    items: list[Json], examples: list[Example], layout: Layout, loaded: Loaded, predictions: Path
) -> None:
    """Answer again, to show what the system attended to."""
    answered = [
        (item, example)
        for item, example in zip(items, examples, strict=True)
        if item["answer"] and example.readable and not why_too_long(example)
    ]
    others = []
    readings = map_in_order(lambda pair: _reading(loaded.system, layout, pair[1]), answered)
    pairs = zip(answered, readings, strict=True)
    for (item, example), reading in tracked(pairs, "reading", len(answered)):
        # The evidence for one answer must never be shown as that for another.
        if _is_same(example, reading["answer"], item["answer"]):
            item |= reading | {"answer": item["answer"]}
        else:
            others.append(example.qid)
    if others:
        warn(
            f"{predictions}:1: {loaded.title} gives another answer to {some(others, 3)}, so no "
            "attention is shown there. Name the system that wrote this file with --system."
        )


def _page(data: Json) -> str:
    page, style, *scripts = (
        (files("cmrc.evaluation") / "page" / name).read_text(encoding="utf-8")
        for name in ("report.html", "report.css", "report.js", "extraction.js")
    )
    script = "".join(scripts)
    # With no < in it, nothing in the data can end its element.
    embedded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(style=style, script=script, digest=digest, data=embedded)
