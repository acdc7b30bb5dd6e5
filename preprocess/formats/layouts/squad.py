"""SQuAD 1.1 and 2.0 (Rajpurkar et al., 2016 and 2018), and ExpMRC's spans, which add evidence."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.record import NO_ANSWER, Layout, Node, Record

_NEEDS = "data > paragraphs > context and qas > question"


def _questions(document: Node) -> Iterator[tuple[str, Node]]:
    for article in document.expecting("SQuAD", _NEEDS).need("data"):
        for paragraph in article.need("paragraphs"):
            passage = paragraph.need("context").text()
            yield from ((passage, entry) for entry in paragraph.need("qas"))


def layout(document: Node) -> Layout:
    version = str(document.get("version").value).lower()
    entries = [entry for _, entry in _questions(document)]
    if version.startswith("expmrc") or any(entry.has("evidences") for entry in entries):
        return Layout.EXPMRC_SPANS
    if version.lstrip("v") in ("2", "2.0") or any(entry.has("is_impossible") for entry in entries):
        return Layout.SQUAD_2
    return Layout.SQUAD_1


def records(document: Node) -> Iterator[Record]:
    may_lack_answers = layout(document) is Layout.SQUAD_2
    for passage, entry in _questions(document):
        answers, impossible = entry.get("answers"), entry.get("is_impossible").value
        if impossible is None:
            impossible = may_lack_answers and answers.value == []
        yield Record(
            entry.place,
            entry.get("id").text(),
            passage,
            entry.need("question").text(),
            NO_ANSWER if impossible is True else answers.references(),
            evidences=entry.get("evidences").texts(),
        )
