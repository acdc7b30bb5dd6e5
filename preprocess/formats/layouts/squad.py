"""SQuAD 1.1 and 2.0 (Rajpurkar et al., 2016 and 2018), and the layouts that add to them.

ExpMRC's spans have evidence. CAIL 2019 has YES and NO as answers, and spells its flag as a string.
"""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.record import CAIL_ANSWERS, Layout, Node, Record

_NEEDS = "data > paragraphs > context and qas > question"


def _questions(document: Node) -> Iterator[tuple[str, Node]]:
    for article in document.expecting("SQuAD", _NEEDS).need("data"):
        for paragraph in article.need("paragraphs"):
            passage = paragraph.need("context").text()
            yield from ((passage, entry) for entry in paragraph.need("qas"))


def _is_cail(entry: Node) -> bool:
    if isinstance(entry.get("is_impossible").value, str):
        return True
    answers = entry.get("answers").references()
    return any(one.start == -1 and one.text in CAIL_ANSWERS.values() for one in answers)


def layout(document: Node) -> Layout:
    version = str(document.get("version").value).lower()
    entries = [entry for _, entry in _questions(document)]
    if version.startswith("expmrc") or any(entry.has("evidences") for entry in entries):
        return Layout.EXPMRC_SPANS
    if any(article.has("caseid") for article in document.get("data")) or any(
        map(_is_cail, entries)
    ):
        return Layout.CAIL
    if version.lstrip("v") in ("2", "2.0") or any(entry.has("is_impossible") for entry in entries):
        return Layout.SQUAD_2
    return Layout.SQUAD_1


def records(document: Node, layout: Layout) -> Iterator[Record]:
    questions = list(_questions(document))
    fields = Fields([entry for _, entry in questions])
    for passage, entry in questions:
        yield from fields.records(entry, passage, may_lack_answers=not layout.must_answer)
