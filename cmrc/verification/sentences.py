"""The sentences of a Chinese or English document. Users' files cite them by number.

`preprocess/text/sentences.py` needs a text's words, which would double the time to index, and
knows no English abbreviations.
"""

import re
from collections.abc import Iterator

from cmrc.preprocess.example import Span
from cmrc.preprocess.text.cleaning import clean

# Bytes of UTF-8 stand in for the reader's tokens: this is 400 Chinese characters, or 200 words.
MOST_SENTENCE_BYTES = 1200

_CLOSERS = "”’」』）)】》"
_END = re.compile(
    rf"[。｡！？!?]+[{_CLOSERS}]*"
    rf"|(?P<period>[.．])[{_CLOSERS}\"']*(?=\s|$)"
    r"|(?<=[\u3400-\u9fff])[.．](?=[\u3400-\u9fff])"
    r"|(?P<line>\n)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Lt|Capt|Rev|Sen|Gov|No|vs|e\.g|i\.e)"
    r"|(?:^|\n) *\d{1,2})\Z"  # or the number of an item in a list
)
_GOES_ON = re.compile(r"[^\S\n]*+\n?[^\S\n]*+[a-z]")
_FULL_LINE = re.compile(r"[^\n]{50}[A-Za-z0-9,;][^\S\n]?\n(?=[^\S\n]*[\w(\"“])")
_UP_TO_A_PAUSE = re.compile(r".+[，,；;、\s]", re.DOTALL)
_WORD = re.compile(r"[^\W_]")


def _is_end(end: re.Match[str]) -> bool:
    text, start = end.string, end.start()
    if end["period"]:
        is_short_form = _ABBREVIATION.search(text, max(start - 5, 0), start)
        return not (is_short_form or _GOES_ON.match(text, end.end()))
    if end["line"]:  # cleaning has unwrapped Chinese lines, but not English ones
        is_full = _FULL_LINE.search(text, max(start - 52, 0), start + 10)
        is_broken = text[start - 1 : start].isascii() and text[start - 1 : start] != "\n"
        return not (is_full or (is_broken and _GOES_ON.match(text, start)))
    return True


def within(text: str, most_bytes: int) -> str:
    """As much of the start of a text as fits."""
    return text[:most_bytes].encode()[:most_bytes].decode(errors="ignore")


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence without the space around it, cut at pauses if it is too long to read."""
    while start < end:
        piece = within(text[start : min(end, start + MOST_SENTENCE_BYTES)], MOST_SENTENCE_BYTES)
        if start + len(piece) < end and (pause := _UP_TO_A_PAUSE.match(piece)):
            piece = pause[0]
        if _WORD.search(piece):
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start += len(piece)


def _ends(text: str) -> Iterator[int]:
    start, is_quoting = 0, False
    for end in filter(_is_end, _END.finditer(text)):
        stop = end.end()
        # Only their number tells whether a straight quote closes this sentence or opens the next.
        is_quoting ^= text.count('"', start, stop) % 2 == 1
        if is_quoting and text.startswith('"', stop):
            stop, is_quoting = stop + 1, False
        is_quoting &= not end["line"]
        yield (start := stop)


def split_sentences(source: str) -> list[Span]:
    cleaned = clean(source)
    ends = list(_ends(cleaned.text))
    return [
        Span(*cleaned.to_source(*piece))
        for start, end in zip([0, *ends], [*ends, len(cleaned.text)], strict=True)
        for piece in _pieces(cleaned.text, start, end)
    ]
