"""The layout in which CMRC 2018 was first published (Cui et al., 2019)."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.record import Node, Record

_NEEDS = "a list of context_text and qas > query_text"


def records(document: Node) -> Iterator[Record]:
    for article in document.expecting("CMRC 2018", _NEEDS):
        passage = article.need("context_text").text()
        for entry in article.need("qas"):
            qid, question = entry.get("query_id").text(), entry.need("query_text").text()
            yield Record(entry.place, qid, passage, question, entry.get("answers").references())
