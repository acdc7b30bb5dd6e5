"""`cmrc report`: an answer file's results as one web page, which `page/report.js` draws."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from cmrc.evaluation.diagnose import BREAKDOWNS, ERRORS, Case
from cmrc.evaluation.evaluate import evaluate
from cmrc.inference.evidence import evidence
from cmrc.inference.system import load_system
from cmrc.model.prediction import Prediction
from cmrc.preprocess.example import BLANK_KEY, Text
from cmrc.support.errors import InputError, some, warn
from cmrc.support.files import check_output, write_atomically
from cmrc.support.processes import map_in_order
from cmrc.support.progress import progress, say

# A word takes one shade for each of these shares of the attention that it reaches.
_SHADES = (0.005, 0.02, 0.1, 0.3)

Json = dict[str, object]


def report(
    predictions: Path,
    reference: Path,
    questions: Path,
    output: Path,
    *,
    system: Sequence[str] = (),
    encoder: Path | None = None,
    subset: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> None:
    check_output(output, [predictions, reference, questions])
    if encoder and not system:
        raise InputError("--encoder: there is no system to use it. Add --system large.")
    found = evaluate(
        predictions, reference, questions=questions, subset=subset, encoding=encoding, strict=strict
    )
    cases = found.diagnosis.cases if found.diagnosis else []
    title, readings = _read(cases, system, encoder, predictions) if system else (None, {})
    data = {
        **found.as_json(),
        "files": [path.name for path in (predictions, reference, questions)],
        "system": title,
        "shades": _SHADES,
        "titles": {name: breakdown.title for name, breakdown in BREAKDOWNS.items()} | ERRORS,
        "questions": [_question(case) | readings.get(case.example.qid, {}) for case in cases],
    }
    with write_atomically(output) as stream:
        # A file's name may hold bytes that are not text.
        stream.write(_page(data).encode(errors="replace"))
    say(f"wrote {output}. Open it in a browser.")


def _text(text: Text) -> Json:
    blanks = [(word.start, word.end) for word in text.words if word.key == BLANK_KEY]
    return {"source": text.source, "blanks": blanks}


def _question(case: Case) -> Json:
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


def _reading(prediction: Prediction) -> Json:
    shades = np.searchsorted(_SHADES, prediction.attention, side="right").tolist()
    words = zip(prediction.example.passage.words, shades, strict=True)
    return {
        "probability": round(float(prediction.probabilities.max()), 4),
        "attention": [(word.start, word.end, shade) for word, shade in words if shade],
        "evidence": evidence(prediction),
    }


def _read(
    cases: Sequence[Case], names: Sequence[str], encoder: Path | None, predictions: Path
) -> tuple[str, dict[str, Json]]:
    """Answer again, for the system's title and what it attended to, by id."""
    loaded = load_system(names, encoder)
    cases = [case for case in cases if case.example.readable and case.answer]
    readings, others = {}, []
    with progress("reading", len(cases)) as bar:
        results = map_in_order(loaded.system.answer, [case.example for case in cases])
        for case, prediction in zip(cases, results, strict=True):
            # The evidence for one answer must never be shown as that for another.
            if prediction.answer == case.answer:
                readings[case.example.qid] = _reading(prediction)
            else:
                others.append(case.example.qid)
            bar.update()
    if others:
        warn(
            f"{predictions}:1: {loaded.title} gives another answer to {some(others, 3)}, so no "
            "attention is shown there. Name the system that wrote this file with --system."
        )
    return loaded.title, readings


def _page(data: Json) -> str:
    page, style, script = (
        (files("cmrc.evaluation") / "page" / f"report.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    # With no < in it, nothing in the data can end its element.
    embedded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(style=style, script=script, digest=digest, data=embedded)
