"""Questions in the SQuAD layout and its like, cut into words for the readers of single words."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.layouts.record import Layout, with_ids
from cmrc.preprocess.segmentation.segment import segment
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import InputError


def is_named_json(path: Path) -> bool:
    return ".json" in (suffix.lower() for suffix in path.suffixes[-2:])


@lru_cache(maxsize=1)  # a passage's questions follow one another
def _segmented(source: str) -> tuple[Text, set[str]]:
    passage = Text.from_lines(segment(source))
    return passage, {word for sentence in passage.lines() for word in sentence}


def read_as_words(path: Path, encoding: str | None = None) -> Iterator[Example]:
    """Yield every question, segmented. Of several answers, one that is a word is preferred."""
    layout, records = read_records(path, encoding)
    if layout is Layout.DOC_QUERY:
        raise InputError(
            f"{path}:1: this is not JSON, or a table with a header. "
            "Repair it, or end the name of a doc_query file otherwise."
        )
    for record in with_ids(records):
        if record.options:
            raise InputError(
                f"{record.place}: is a choice or a claim, which no word of the passage answers. "
                "Train on it with --init large."
            )
        passage, words = _segmented(record.passage)
        answers = [clean(reference.text).text.strip() for reference in record.references]
        question = Text.from_lines(segment(record.question))
        yield Example(
            f"<{record.qid}>",
            passage,
            question,
            record.place,
            answer=max(answers, key=words.__contains__, default=""),
            readable=bool(passage.words and question.words),
            group=record.group,
        )
