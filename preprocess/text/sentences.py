"""The sentences of a Chinese or English document. Users' files cite them by number."""

import re
from collections.abc import Iterator

from cmrc.preprocess.example import Span
from cmrc.preprocess.text.cleaning import clean
from cmrc.preprocess.text.punctuation import sentence_ends

# Bytes of UTF-8 stand in for the reader's tokens: this is 400 Chinese characters, or 200 words.
MOST_SENTENCE_BYTES = 1200

_UP_TO_A_PAUSE = re.compile(r".+[，,；;、\s]", re.DOTALL)
_WORD = re.compile(r"[^\W_]")


def within(text: str, most_bytes: int) -> str:
    """As much of the start of a text as fits."""
    return text[:most_bytes].encode()[:most_bytes].decode(errors="ignore")


def pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence without the space around it, cut at pauses if it is too long to read."""
    while start < end:
        piece = within(text[start : min(end, start + MOST_SENTENCE_BYTES)], MOST_SENTENCE_BYTES)
        if start + len(piece) < end and (pause := _UP_TO_A_PAUSE.match(piece)):
            piece = pause[0]
        if _WORD.search(piece):
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start += len(piece)


def split_sentences(source: str) -> list[Span]:
    cleaned = clean(source)
    ends = list(sentence_ends(cleaned.text))
    return [
        Span(*cleaned.to_source(*piece))
        for start, end in zip([0, *ends], [*ends, len(cleaned.text)], strict=True)
        for piece in pieces(cleaned.text, start, end)
    ]
