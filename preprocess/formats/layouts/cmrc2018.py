"""The layout in which CMRC 2018 was first published (Cui et al., 2019)."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.record import Node, Record

_NEEDS = "a list of context_text and qas > query_text"


def records(document: Node) -> Iterator[Record]:
    questions = [
        (passage, entry)
        for article in document.expecting("CMRC 2018", _NEEDS)
        for passage in [article.need("context_text").text()]
        for entry in article.need("qas")
    ]
    fields = Fields([entry for _, entry in questions])
    for passage, entry in questions:
        yield from fields.records(entry, passage, may_lack_answers=False)
