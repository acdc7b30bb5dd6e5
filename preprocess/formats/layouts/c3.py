"""C3 (Sun et al., 2020): a list of [lines, questions, id], where an answer is an option's text."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.fields import Fields
from cmrc.preprocess.formats.layouts.record import Node, Record, fill_ids

_NEEDS = "a list of [lines, questions, id], and for each question its 'question' and 'choice'"


def records(document: Node) -> Iterator[Record]:
    articles = list(document.expecting("C3", _NEEDS))
    names = fill_ids(["".join(part.text() for part in list(one)[2:3]) for one in articles])
    questions = []
    for name, article in zip(names, articles, strict=True):
        parts = list(article)
        if len(parts) not in (2, 3):
            raise article.error("it is not a list of two or three")
        passage = "\n".join(line.text() for line in parts[0].one_or_more())
        questions += [(f"{name}-{index}", passage, entry) for index, entry in enumerate(parts[1])]
    fields = Fields([entry for *_, entry in questions])
    for qid, passage, entry in questions:
        for record in fields.records(entry, passage):
            if not record.options:
                raise entry.error("it has no options")
            yield record._replace(qid=qid)
