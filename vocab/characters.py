"""Characters that cannot be seen, or that only look like the ones they stand for."""

import re
import unicodedata

# Each of these is the inside of a character class.
INVISIBLE = (
    r"\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f"  # controls, Word's optional hyphen among them
    r"\xad\u034f\u200b-\u200d\u2060-\u2064\ufeff"  # soft hyphen, joiners and zero-width spaces
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # direction marks
    r"\u180b-\u180f\ufe00-\ufe0f\U000e0000-\U000e01ef"  # variation selectors and tags
    r"\u115f\u1160\u3164\uffa0\ufff9-\ufffc"  # fillers, and the places of notes and pictures
)
ACCENTS = r"\u0300-\u034e\u0350-\u036f\u3099\u309a"
LOOK_ALIKES = r"\u2e80-\u2ef3\u2f00-\u2fd5\uf900-\ufaff\U0002f800-\U0002fa1d"

# Normalisation covers the Kangxi radicals but not these, which run from U+2E80. They are given by
# Unicode's Equivalent_Unified_Ideograph property.
_RADICALS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵⺚旡日月歺母"
    "民氵氺灬爫爫丬牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹"
    "艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑钅長镸长门𨸏阝雨青韦页风飞食𩙿飠"
    "饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
_AS_IDEOGRAPHS = dict(enumerate(_RADICALS, 0x2E80))
_ACCENT = re.compile(f"[{ACCENTS}]")
_LOOK_ALIKE = re.compile(f"[{LOOK_ALIKES}]")


def as_character(written: str) -> str:
    """The one character for a look-alike, or for a letter and its accents."""
    if _LOOK_ALIKE.match(written):
        return unicodedata.normalize("NFKC", written.translate(_AS_IDEOGRAPHS))[0]
    return _ACCENT.sub("", unicodedata.normalize("NFC", written))[:1]
