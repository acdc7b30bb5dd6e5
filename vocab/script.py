"""Traditional characters to simplified ones, with no harm to text that is simplified already."""

import re
from collections import Counter
from functools import cache, lru_cache
from typing import Any

# Simplified text has these too, as in 乾县, 哪吒 and 薹草. OpenCC knows only some such words.
IN_BOTH_SCRIPTS = re.compile("[著乾吒夥徵拚捱摺榘薹袷麴]")
# 著 is zhù, which both scripts write so, in words such as 显著 and 著作. Elsewhere it is 着.
_PARTICLE = (  # seldom needed, and slow to compile
    "(?<![显土名论卓编原巨专遗译昭拙撰杂所])(?<!微知)(?<!(?<![配结符混联综迎融])合)"
    "著(?!名(?![字叫为单片])|作(?![业为文])|[称述者录]|书立)"
    "(?!(?<![一-鿿]著)有)"
)
_PRONOUNS = str.maketrans("妳牠", "你它")


@cache
def converter() -> Any:
    import opencc  # it would slow the start of `cmrc evaluate`

    return opencc.OpenCC("t2s")


@lru_cache(2**14)
def _script(character: str) -> str:
    """The script to which alone a character belongs, if there is one."""
    if not "\u3400" <= character <= "\u9fff":
        return ""
    if character.encode("gb2312", "ignore"):
        return "" if character.encode("big5", "ignore") else "simplified"
    return "traditional" if converter().convert(character) != character else ""


def _convert(run: re.Match[str]) -> str:
    converted: str = converter().convert(run[0])
    return converted if len(converted) == len(run[0]) else run[0]


def to_simplified(text: str) -> str:
    """Convert Chinese characters one for one, and leave all else as it is.

    Pass a whole text, with no spaces inside its sentences: a character's neighbours, and the
    script of the rest, decide what it becomes.
    """
    converted = re.sub("[\u3400-\u9fff\U00020000-\U000323af]+", _convert, text).translate(_PRONOUNS)
    if not IN_BOTH_SCRIPTS.search(text):
        return converted
    scripts = Counter(map(_script, text))
    if scripts["simplified"] <= scripts["traditional"]:
        return re.sub(_PARTICLE, "着", converted)
    characters = list(converted)
    for kept in IN_BOTH_SCRIPTS.finditer(text):
        characters[kept.start()] = kept[0]
    return "".join(characters)
