"""Which encoding a file is in.

Decoding without an error proves little: GB18030 accepts most Big5 and much damaged UTF-8. So it
is chosen only where the result reads as Chinese.
"""

import codecs
import re
from collections import Counter
from typing import IO

from cmrc.vocab.fold import fold

GB = "gb18030"  # includes GBK and GB2312

_SAMPLE_BYTES = 1 << 16
_MOST_ASCII_SAMPLES = 256
# By `_familiarity`, Chinese prose scores over 0.9, and Big5 or UTF-8 read as GB under 0.5.
_LEAST_FAMILIARITY = 0.7

_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")
_CHINESE_PAIR = re.compile("[\u4e00-\u9fff]{2}")
_LONE_LETTER = re.compile("(?<![A-Za-z])[\u00c0-\u07ff](?![A-Za-z])")
_SEPARATOR = re.compile("[\n\r |，。]")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")


def detect(stream: IO[bytes], named: str | None) -> str:
    """Choose the encoding. For a file that fits none it is UTF-8, which fails at a known line.

    One `--encoding` covers all of a command's files, so a file that is plainly Unicode overrules
    it: our own answer files, for one, are always UTF-8.
    """
    sample = _sample(stream)
    if wide := _wide_encoding(sample):
        return wide
    if _is_utf8(sample):
        return "utf-8"
    if named:
        return named
    as_gb, as_big5 = (_familiarity(sample.decode(name, "replace")) for name in (GB, "big5"))
    return GB if as_gb >= max(as_big5, _LEAST_FAMILIARITY) else "utf-8"


def is_foreign_to_gb(line: str) -> bool:
    """Tell whether a line read as GB18030 came from a UTF-8 or Big5 file that was joined on."""
    # Big5's punctuation and commonest characters fall in GB18030's private-use areas.
    if len(set(_PRIVATE_USE.findall(line))) > 2:
        return True
    try:
        return bool(_CHINESE_PAIR.search(line.encode(GB).decode("utf-8")))
    except UnicodeError:
        return False


def _sample(stream: IO[bytes]) -> bytes:
    """The first stretch that is more than plain ASCII, which tells nothing."""
    for _ in range(_MOST_ASCII_SAMPLES):
        sample = stream.read(_SAMPLE_BYTES)
        if not sample or not sample.isascii() or b"\0" in sample:
            break
    return sample + stream.read(_SAMPLE_BYTES)


def _wide_encoding(sample: bytes) -> str | None:
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" not in sample:
        return None
    # Spaces, bars and line ends appear only in the right byte order.
    count, encoding = max(
        (len(_SEPARATOR.findall(sample.decode(name, "replace"))), name)
        for name in ("utf-16-le", "utf-16-be")
    )
    return encoding if count > len(sample) / 100 else None


def _is_utf8(sample: bytes) -> bool:
    """Tell whether this is UTF-8 beyond ASCII, whole or damaged."""
    text = sample.decode("utf-8", "ignore")
    if damaged := len(sample) - len(text.encode()):
        return len(_CHINESE.findall(text)) > damaged
    if _LONE_LETTER.search(text) and max(text) < "\u0800":
        # A few words of GBK can be valid UTF-8 by chance: 石头 reads as two foreign signs.
        return _familiarity(sample.decode(GB, "replace")) < 1
    return not text.isascii()


def _familiarity(text: str) -> float:
    """The mean, over all that is not ASCII, of how common each character is in Chinese."""
    counts = Counter(text.replace("\ufeff", ""))
    scored = [(_commonness(fold(c)), count) for c, count in counts.items() if not fold(c).isascii()]
    total = sum(count for _, count in scored)
    return sum(score * count for score, count in scored) / total if total else 1.0


def _commonness(character: str) -> float:
    """GB2312 lists punctuation, then the 3,755 commonest characters, then 3,008 rarer ones."""
    row = character.encode("gb2312", "replace")[0]
    if 0xA1 <= row <= 0xA3 or 0xB0 <= row <= 0xD7 or character in "—·":
        return 1.0
    return 0.5 if row > 0xD7 else 0.0
