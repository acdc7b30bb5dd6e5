"""One spelling for matching: simplified characters, ASCII widths, lower case."""

import unicodedata
from functools import cache

import opencc

# OpenCC keeps 著 for 著名, but in a story it is nearly always the particle 着.
_OVERRIDES = {"著": "着", "妳": "你", "牠": "它", "「": "“", "」": "”", "『": "‘", "』": "’"}


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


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
            folded = _converter().convert(folded)
        self[code] = folded if len(folded) == 1 else original
        return self[code]


_TABLE = _Table()


def fold(text: str) -> str:
    """Normalise character by character, so that offsets hold in both spellings."""
    return text.translate(_TABLE)
