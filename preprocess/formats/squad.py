"""Questions in the SQuAD layout, as far as their answers are single words."""

from collections.abc import Iterator
from pathlib import Path

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.json_text import read_json
from cmrc.preprocess.text.cleaning import clean
from cmrc.preprocess.text.segment import segment
from cmrc.support.errors import InputError


def is_squad(path: Path) -> bool:
    return ".json" in (suffix.lower() for suffix in path.suffixes[-2:])


def read_squad(path: Path, encoding: str | None = None) -> Iterator[Example]:
    """Yield every question, segmented. Of several answers, one that is a word is preferred."""
    document = read_json(path, encoding)
    where = "the top level"
    try:
        for article_number, article in enumerate(document["data"]):
            where = f"data[{article_number}]"
            for number, paragraph in enumerate(article["paragraphs"]):
                where = f"data[{article_number}].paragraphs[{number}]"
                passage = Text.from_lines(segment(paragraph["context"]))
                words = {word for sentence in passage.lines() for word in sentence}
                for entry in paragraph["qas"]:
                    answers = [
                        clean(str(answer["text"])).text.strip() for answer in entry["answers"]
                    ]
                    question = Text.from_lines(segment(entry["question"]))
                    yield Example(
                        f"<{entry['id']}>",
                        passage,
                        question,
                        f"{path}:{where}",
                        answer=max(answers, key=words.__contains__, default=""),
                        readable=bool(passage.words and question.words),
                    )
    except (LookupError, TypeError, AttributeError, UnicodeError) as error:
        raise InputError(
            f"{path}: {where} is not in the SQuAD layout ({type(error).__name__}: {error}). "
            "It needs data > paragraphs > context and qas > id, question and answers > text."
        ) from None
