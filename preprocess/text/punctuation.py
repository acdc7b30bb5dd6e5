"""The marks that end a sentence, and where they do so in Chinese or English text."""

import re
from collections.abc import Iterator

# These serve for folded text too. Released answers and made questions depend on both.
STOPS = "。！？!?"
CLOSERS = "”’」』）)】》"

_END = re.compile(
    rf"[{STOPS}｡]+[{CLOSERS}]*"
    rf"|(?P<period>[.．])[{CLOSERS}\"']*(?=\s|$)"
    r"|(?<=[\u3400-\u9fff])[.．](?=[\u3400-\u9fff])"
    r"|(?P<line>\n)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Lt|Capt|Rev|Sen|Gov|No|vs|e\.g|i\.e)"
    r"|(?:^|\n) *\d{1,2})\Z"  # or the number of an item in a list
)
_GOES_ON = re.compile(r"[^\S\n]*+\n?[^\S\n]*+[a-z]")
_FULL_LINE = re.compile(r"[^\n]{50}[A-Za-z0-9,;][^\S\n]?\n(?=[^\S\n]*[\w(\"“])")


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


def sentence_ends(text: str) -> Iterator[int]:
    """Offsets into a cleaned text. It must not be folded, since capitals tell of names."""
    start, is_quoting = 0, False
    for end in filter(_is_end, _END.finditer(text)):
        stop = end.end()
        # Only their number tells whether a straight quote closes this sentence or opens the next.
        is_quoting ^= text.count('"', start, stop) % 2 == 1
        if is_quoting and text.startswith('"', stop):
            stop, is_quoting = stop + 1, False
        is_quoting &= not end["line"]
        yield (start := stop)
