"""An object for each question: a span's, as `datasets` writes it, a choice's, or a claim's."""

from collections.abc import Iterable, Iterator

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.record import Node, Record, is_placeholder

_NEEDS = "an object on each line, with context and question, or with evidence and claim"


def records(rows: Iterable[Node]) -> Iterator[Record]:
    rows = [row.expecting("JSON Lines", _NEEDS) for row in rows]
    fields = Fields(rows)
    found = [record for row in rows for record in fields.records(row)]
    if all(one.options == LABELS for one in found) and is_placeholder([one.qid for one in found]):
        found = [one._replace(qid="") for one in found]
    yield from found
