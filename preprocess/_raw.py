"""Questions as people type them, with no spaces between words, made ready for the reader."""

import re
from dataclasses import replace

from cmrc.preprocess._example import Example, Text, Word
from cmrc.preprocess._segment import _cut

_HAN = "[\u3400-\u9fff]"
_TOUCHING = re.compile(f"{_HAN}(?={_HAN})")
_SPACED = re.compile(rf"{_HAN}[^\S\n]+(?={_HAN})")


def is_unsegmented(text: Text) -> bool:
    """Segmented text has a space after over half its characters, and raw text next to none."""
    return 4 * len(_SPACED.findall(text.source)) < len(_TOUCHING.findall(text.source))


def _cut_text(text: Text) -> Text:
    words = []
    for word in text.words:
        start = word.start
        for piece in _cut(word.key, b"") if re.search(_HAN, word.key) else [word.key]:
            words.append(Word(piece, start, start + len(piece)))
            start += len(piece)
    return Text(text.source, tuple(words))


def cut(example: Example) -> Example:
    if not is_unsegmented(example.passage):
        return example
    return replace(
        example, passage=_cut_text(example.passage), question=_cut_text(example.question)
    )
