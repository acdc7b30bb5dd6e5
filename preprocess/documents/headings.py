"""Headings that no markup marks, and which heading stands under which."""

import re
from collections.abc import Collection, Hashable, Sequence

from cmrc.preprocess.text.punctuation import CLOSERS, STOPS

LONGEST_HEADING = 60
_LONGEST_NUMBERED, _LONGEST_BARE = 40, 20
_NARROWEST_COLUMN = 10

_NUMBER = r"[一二三四五六七八九十百零〇]+"
_NUMBERED = re.compile(
    rf"(?P<part>第\s?(?:{_NUMBER}|\d+)\s?(?:部分|[篇编編卷]))"
    rf"|(?P<chapter>第\s?(?:{_NUMBER}|\d+)\s?[章回课課](?!\S{{12}})|Chapter \w+)"
    rf"|(?P<section>第\s?(?:{_NUMBER}|\d+)\s?[节節](?![课課]))"
    rf"|(?P<first>{_NUMBER}[、．.])|(?P<second>[（(]{_NUMBER}[）)])"
    r"|(?P<decimal>\d{1,2}(?:\.\d{1,2})+\s)|(?P<item>\d{1,2}(?:、|[.．](?!\d)))"
    r"|(?P<brackets>【[^】]+】$)"
)
_HASHES = re.compile(r"(#{1,6})\s+\S")
_PROSE = re.compile(f"[{STOPS}，；,;|\t]|[.…]$")
_LABELLED = re.compile(r"[:：]\s*\S")
_FINISHED = re.compile(f'[{STOPS}.…][{CLOSERS}"]*$')


def may_be_heading(line: str) -> bool:
    return len(line) <= LONGEST_HEADING and "\n" not in line and not _PROSE.search(line)


def _numbering(line: str) -> Hashable:
    if len(line) <= LONGEST_HEADING and (hashes := _HASHES.match(line)):
        return len(hashes[1])
    found = len(line) <= _LONGEST_NUMBERED and may_be_heading(line) and _NUMBERED.match(line)
    if not found or (found.lastgroup in ("item", "decimal") and _LABELLED.search(line)):
        return None
    return found.lastgroup, found[0].count(".") if found["decimal"] else 0


def _is_body(line: str) -> bool:
    return bool(_PROSE.search(line) or _LABELLED.search(line))


def evident_headings(
    lines: Sequence[str], marked: Collection[int] = (), may_wrap: bool = True
) -> dict[int, Hashable]:
    """The kind of each line that is numbered as a heading is, or stands bare above its text.

    One bare line proves nothing, so there must be two, and no `marked` heading but a title.
    """
    filled = [number for number, line in enumerate(lines) if line]
    kinds = [_numbering(lines[number]) for number in filled]
    longest = _LONGEST_BARE
    if may_wrap:  # a full line goes on in the next
        longest = min(longest, max(_NARROWEST_COLUMN, 3 * max(map(len, lines)) // 4) - 1)
    found: dict[int, Hashable] = {}
    bare = []
    for index, number in enumerate(filled[:-1]):
        line, before = lines[number], lines[number - 1] if number else ""
        if kind := kinds[index]:
            is_item = kind == kinds[index + 1] or (index > 0 and kind == kinds[index - 1])
            if isinstance(kind, int) or not is_item:
                found[number] = kind
        elif (
            len(line) <= (longest if lines[number + 1] else _LONGEST_BARE)
            and not _is_body(line)
            and line[0].isalnum()
            and any(map(str.isalpha, line))
            and not line.endswith(("说：", "道：", "问：", "說：", "問："))
            and (_is_body(lines[filled[index + 1]]) or kinds[index + 1])
            and (
                index < 2
                or not before
                or number - 1 in found
                or _FINISHED.search(before)
                or _LABELLED.search(before)
                or before.endswith("|")
            )
        ):
            bare.append(number)
    if len(bare) > 1 and len(marked) < 2:
        found |= {number: "bare" for number in bare if number not in marked}
    return found


class Outline:
    """The headings that are open. Those with no level rank by the order in which they came."""

    def __init__(self) -> None:
        self._kinds: list[Hashable] = []

    def enter(self, kind: Hashable) -> int:
        """Open a heading, and tell how many others it stands under."""
        kinds = self._kinds
        if isinstance(kind, int):
            kinds[:] = [other for other in kinds if isinstance(other, int) and other < kind]
        elif kind in kinds:
            del kinds[kinds.index(kind) :]
        kinds.append(kind)
        return len(kinds) - 1
