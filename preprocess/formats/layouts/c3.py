"""C3 (Sun et al., 2020): a list of [lines, questions, id], where an answer is an option's text."""

from collections.abc import Iterator

from cmrc.preprocess.formats.layouts.record import Node, Record

_NEEDS = "a list of [lines, questions, id], and for each question its 'question' and 'choice'"


def records(document: Node) -> Iterator[Record]:
    for number, article in enumerate(document.expecting("C3", _NEEDS)):
        parts = list(article)
        if len(parts) not in (2, 3):
            raise article.error("it is not a list of two or three")
        name = "".join(part.text() for part in parts[2:]) or number
        passage = "\n".join(line.text() for line in parts[0].one_or_more())
        for index, entry in enumerate(parts[1]):
            if not (options := entry.need("choice").texts()):
                raise entry.error("it has no options")
            question, references = entry.need("question").text(), entry.get("answer").references()
            yield Record(entry.place, f"{name}-{index}", passage, question, references, options)
