"""What `cmrc report` shows of extraction. `page/extraction.js` draws it."""

from collections.abc import Iterable

from cmrc.evaluation.extraction.errors import ERRORS, Finding, mentions
from cmrc.evaluation.extraction.scores import ExtractionComparison, ExtractionScore, Json
from cmrc.evaluation.extraction.subtasks import SUBTASKS, Fact
from cmrc.evaluation.lead import OUTCOMES
from cmrc.preprocess.example import Span
from cmrc.preprocess.extraction import Extraction


def _shown(fact: Fact) -> str:
    return " · ".join(value if isinstance(value, str) else value.text for value in fact)


def _findings(score: ExtractionScore, text: Extraction) -> list[Finding]:
    return [finding for one in score.diagnosed for finding in one.findings.get(text.id, ())]


def _places(found: Iterable[Finding], text: str) -> list[Span]:
    """A string with no offsets is marked where it first stands. Longer spans go under shorter."""
    spans = {
        one.span or Span(start := text.index(one.text), start + len(one.text))
        for finding in found
        for one in mentions(finding.fact)
        if one.text in text
    }
    return sorted(spans, key=lambda span: (span.start - span.end, span.start))


def _listed(found: Iterable[Finding]) -> list[tuple[str | None, str]]:
    return [(finding.error, _shown(finding.fact)) for finding in found]


def _item(text: Extraction, found: list[Finding], right: list[Finding]) -> Json:
    wrong = [one for one in found if one.error not in (None, "missing_span")]
    return {
        "qid": text.id,
        "passage": {"source": text.text, "blanks": [], "isSegmented": False},
        "question": {"source": ""},
        "answer": "；".join(_shown(one.fact) for one in found) or None,
        "reference": "；".join(_shown(one.fact) for one in right),
        "error": next((one.error for one in found if one.error), None),
        "findings": _listed(found),
        "referencePlaces": _places(right, text.text),
        "answerPlaces": _places(wrong, text.text),
    }


def _against(comparison: ExtractionComparison, items: list[Json]) -> Json:
    """A text is answered rightly if it has no error at all."""
    outcomes = {kind: list[str]() for kind in OUTCOMES.values() if kind != "both_right"}
    for text, item in zip(comparison.score.reference, items, strict=True):
        mine, theirs = (_findings(one, text) for one in (comparison.score, comparison.other))
        item["otherFindings"] = _listed(theirs)
        if set(mine) != set(theirs):
            is_right = not item["error"], not any(one.error for one in theirs)
            outcomes[OUTCOMES[is_right]].append(text.id)
    differences = [{"qid": qid} for qids in outcomes.values() for qid in qids]
    return {"outcomes": outcomes, "differences": differences}


def page_data(found: ExtractionScore | ExtractionComparison) -> Json:
    score = found if isinstance(found, ExtractionScore) else found.score
    right: dict[str, list[Finding]] = {text.id: [] for text in score.reference}
    for one in score.diagnosed:
        for text, pair in zip(one.texts, one.pairs, strict=True):
            right[text.id] += [Finding(None, fact) for fact in pair.reference]
    items = [_item(text, _findings(score, text), right[text.id]) for text in score.reference]
    errors = {
        kind: [item["qid"] for item in items if kind in dict(item["findings"])] for kind in ERRORS
    }
    titles = ERRORS | {name: subtask.title for name, subtask in SUBTASKS.items()}
    data: Json = found.as_json() | {"errors": errors, "titles": titles, "questions": items}
    if isinstance(found, ExtractionComparison):
        data["against"] |= _against(found, items)
        data["standings"] = found.standings
    return data
