"""Text as people paste it, made into the text that they see, with a map back to their offsets.

Web pages add invisible marks, PDFs add line wraps and look-alike radicals, textbooks add pinyin,
and macOS takes accents apart. Cleaning only drops characters, or puts one in place of several.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cmrc.preprocess.text.dictionary import HAN, is_inside_word
from cmrc.preprocess.text.grids import row_breaks
from cmrc.vocab.characters import ACCENTS, INVISIBLE, LOOK_ALIKES, as_character

_LINE_BREAKS = "\r\v\f\x85\u2029"  # besides the line feed
_OPENING, _CLOSING = r"[(（\[［【〔]", r"[)）\]］】〕]"
# Most text has none of these, and one search is all that it costs.
_SUSPECT = re.compile(rf"[{INVISIBLE}{LOOK_ALIKES}{ACCENTS}{_LINE_BREAKS}\u2028{_OPENING[1:]}")

# The larger patterns are compiled only when they are used, so that a command starts sooner.
# A terminal's colour code is invisible as a whole. A soft hyphen marks a wrap if a break follows.
_INVISIBLE = rf"\x1b\[[0-9;]*m|\xad(?:\r\n?|\n)|[{INVISIBLE}]"
_CHARACTER = rf"\S?[{ACCENTS}]+|[{LOOK_ALIKES}]"
_LINE_BREAK = rf"\r\n|[{_LINE_BREAKS}]"
_LINE_SEPARATOR = "\u2028"

_NOTE = rf"(?P<note>[A-Za-zÀ-ɡ][A-Za-zÀ-ɡ1-5 '’-]{{0,60}}){_CLOSING}"
_ATTACHED_NOTE = rf"(?<={HAN}){_OPENING}{_NOTE}"
_LOOSE_NOTE = rf"(?<={HAN})\s?{_OPENING} ?{_NOTE}(?: (?={HAN}))?"
_FINALS = "[iuv]?(?:a[io]?|ang?|ei?|eng?|ong?|ou?)|ing?|ui|un|[iuv]"
_INITIALS = "[zcs]h?|[bpf](?!e(?![in]))|[mdtnlgkhjqxryw]"
_SYLLABLE = rf"(?:(?:{_INITIALS})(?:{_FINALS})|\b(?:a[io]?|[ae]ng?|e[ir]?|ou?))r?"
_SYLLABLES = rf"(?:{_SYLLABLE}[1-5]?[ '’-]*){{1,8}}"
_TONES = "\u0304\u0301\u030c\u0300"
# Textbooks print a and g with one storey.
_TONELESS = str.maketrans("ɑɡ", "ag", f"{_TONES}\u0308")
_TONE = re.compile(f"[{_TONES}]|[a-z][1-5]")

_TOUCHING = re.compile(f"{HAN}(?={HAN})")
_SPACED = re.compile(rf"{HAN}[^\S\n]+(?={HAN})")

_WRAP = r"(?<=[^\s。！？!?…：:”’」』])(?:(?<=[a-z])-)?[^\S\n]*+\n\s*+(?=\S)"
_LIST_ITEM = re.compile(r"(?:\d+|[一二三四五六七八九十]+)(?:[、)）]|[.．](?!\d))|[•●■◆*①-⑳]")
_PUNCTUATION = re.compile("[，。、；！？,;]")
_CAPITALISED = re.compile("[A-Z][a-z]*$")
_LATIN_PAIR = re.compile("[0-9A-Za-zÀ-ɏ]{2}")
_LONGEST_HEADING = 20
_NARROWEST_COLUMN = 10


@dataclass(frozen=True)
class Cleaned:
    text: str
    # For each of its characters, the span of the source that it stands for.
    starts: Sequence[int]
    ends: Sequence[int]

    @property
    def keeps_offsets(self) -> bool:
        return isinstance(self.starts, range)

    @cached_property
    def is_unsegmented(self) -> bool:
        return _is_unsegmented(self.text)

    def to_source(self, start: int, end: int) -> tuple[int, int]:
        """The source's span for a span of this text, which must not be empty."""
        return self.starts[start], self.ends[end - 1]

    def from_source(self, start: int, end: int) -> tuple[int, int]:
        return bisect_left(self.starts, start), bisect_left(self.starts, end)

    def replacing(self, pattern: str, new: Callable[[re.Match[str]], str]) -> "Cleaned":
        """Put one character or none in place of each match, unless `new` returns it as it is."""
        changes = [(m, by) for m in re.finditer(pattern, self.text) if (by := new(m)) != m[0]]
        if not changes:
            return self
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for match, character in changes:
            parts += self.text[done : match.start()], character
            starts += self.starts[done : match.start()]
            ends += self.ends[done : match.start()]
            if character:
                starts.append(self.starts[match.start()])
                ends.append(self.ends[match.end() - 1])
            done = match.end()
        text = "".join(parts) + self.text[done:]
        if len(text) == len(self.text):
            return replace(self, text=text)
        return Cleaned(text, [*starts, *self.starts[done:]], [*ends, *self.ends[done:]])


def clean(source: str) -> Cleaned:
    cleaned = Cleaned(source, range(len(source)), range(1, len(source) + 1))
    if _SUSPECT.search(source):
        cleaned = cleaned.replacing(_INVISIBLE, lambda _: "")
        cleaned = cleaned.replacing(_CHARACTER, lambda match: as_character(match[0]))
        cleaned = cleaned.replacing(_LINE_BREAK, lambda _: "\n")
        cleaned = _without_pinyin(cleaned)
        if cleaned.is_unsegmented:  # between words it is only a space
            cleaned = cleaned.replacing(_LINE_SEPARATOR, lambda _: "\n")
    if "\n" in cleaned.text and cleaned.is_unsegmented:
        width = max(map(len, cleaned.text.split("\n")))
        kept = row_breaks(cleaned.text)

        def unwrapped(gap: re.Match[str]) -> str:
            return _unwrapped(gap, width) if kept.isdisjoint(range(*gap.span())) else gap[0]

        cleaned = cleaned.replacing(_WRAP, unwrapped)
    return cleaned


def _is_unsegmented(text: str) -> bool:
    """Segmented text has a space after over half its characters, and raw text next to none."""
    touching = len(_TOUCHING.findall(text))
    spaced = _SPACED.subn("", text, touching // 4 + 1)[1]  # counted no further than needed
    return 4 * spaced < touching


def _without_pinyin(cleaned: Cleaned) -> Cleaned:
    if not re.search(f"{_OPENING} ?[A-Za-zÀ-ɡ]", cleaned.text):
        return cleaned
    # In segmented text the spaces beside a note are those between its words.
    pattern = _LOOSE_NOTE
    if not _is_unsegmented(re.sub(_LOOSE_NOTE, "", cleaned.text)):
        pattern = _ATTACHED_NOTE
    notes = (match["note"] for match in re.finditer(pattern, cleaned.text))
    is_annotated = any(_is_pinyin(note) and _has_tone(note) for note in notes)

    def new(match: re.Match[str]) -> str:
        if not _is_pinyin(match["note"]):
            return match[0]
        # With no tone it may be English, as in 男人(man).
        sure = is_annotated or is_inside_word(*_around(match))
        return "" if sure else match[0]

    return cleaned.replacing(pattern, new)


def _has_tone(note: str) -> bool:
    return bool(_TONE.search(unicodedata.normalize("NFD", note)))


def _is_pinyin(note: str) -> bool:
    letters = unicodedata.normalize("NFD", note).translate(_TONELESS)
    # A capital with no tone is a name's usual spelling, as in 北京(Beijing).
    return bool(re.fullmatch(_SYLLABLES, letters.lower() if _has_tone(note) else letters))


def _around(match: re.Match[str], size: int = 6) -> tuple[str, str]:
    start, end = match.span()
    return match.string[max(start - size, 0) : start], match.string[end : end + size]


def _unwrapped(gap: re.Match[str], width: int) -> str:
    """What stands for the space between two lines: itself, unless the first was only full."""
    before, after = _around(gap, _LONGEST_HEADING)
    line = before.rpartition("\n")[2]
    if line.endswith(".") or _LIST_ITEM.match(after):
        return gap[0]
    if gap[0].startswith("-"):
        return "" if after[0].islower() else "-"
    # A heading, an item or a verse is short, and has no punctuation.
    is_full = len(line) >= min(_LONGEST_HEADING, max(0.75 * width, _NARROWEST_COLUMN))
    signs = [is_full or bool(_PUNCTUATION.search(line)), gap[0].count("\n") == 1]
    if not all(signs) and not (any(signs) and is_inside_word(line, after)):
        return gap[0]
    if not _LATIN_PAIR.fullmatch(line[-1] + after[0]):
        return ""
    # Latin text is wrapped between its words, unless by a program that only counts characters.
    is_one = (line[-1] + after[0]).isdigit() or (_CAPITALISED.search(line) and after[0].islower())
    return "" if is_one and gap[0] == "\n" else " "
