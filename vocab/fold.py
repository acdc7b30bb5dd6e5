"""One spelling for matching: simplified characters, ASCII widths, lower case."""

import sys
import unicodedata
from functools import cache
from typing import Any

from cmrc.vocab.script import IN_BOTH_SCRIPTS, converter, to_simplified

# OpenCC keeps 著 for 著名, but in a story it is nearly always the particle 着.
_OVERRIDES = {"著": "着", "妳": "你", "牠": "它", "「": "“", "」": "”", "『": "‘", "』": "’"}
_MOST_CHARACTERS = 1 << 16


class _Table(dict[int, str]):
    """A `str.translate` table that works out each character when it is first met."""

    def __missing__(self, code: int) -> str:
        original = chr(code)
        folded = unicodedata.normalize("NFKC", original).lower()
        if len(folded) != 1:
            folded = original
        if folded in _OVERRIDES:
            folded = _OVERRIDES[folded]
        elif unicodedata.category(folded) == "Lo":
            folded = converter().convert(folded)
        folded = folded if len(folded) == 1 else original
        if len(self) < _MOST_CHARACTERS:
            self[code] = folded
        return folded


_TABLE = _Table()
_LONG = 100  # characters, from which an array is faster than `str.translate`


@cache
def _codes() -> Any:
    """The table again, by code point, with 0 for a character not yet met."""
    import numpy as np

    return np.zeros(sys.maxunicode + 1, "<u4")


def fold(text: str) -> str:
    """Normalise character by character, so that offsets hold in both spellings."""
    if len(text) < _LONG:
        return text.translate(_TABLE)
    import numpy as np

    table = _codes()
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    folded = table.take(codes)
    if not folded.all():
        for code in set(codes[folded == 0].tolist()):
            table[code] = ord(_TABLE[code])
        folded = table.take(codes)
    return str(folded.data, "utf-32-le", "surrogatepass")


def fold_in_context(text: str) -> str:
    """Fold, but leave 著作 and 乾隆 as a dictionary has them.

    `fold` must make 着作 and 干隆 of them: the recurrent reader's weights go by that spelling.
    """
    if not IN_BOTH_SCRIPTS.search(text):
        return fold(text)
    characters, simplified = list(fold(text)), to_simplified(text)
    for match in IN_BOTH_SCRIPTS.finditer(text):
        characters[match.start()] = simplified[match.start()]
    return "".join(characters)
