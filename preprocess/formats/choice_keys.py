"""The options that a choice's answer names: by text, by letter or by number, and one or several."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cmrc.preprocess.formats.layouts.record import LETTERS, Record, Reference
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS
from cmrc.preprocess.text.cleaning import clean
from cmrc.support.errors import InputError
from cmrc.vocab.fold import fold

# These run on folded text.
_LETTER = re.compile(r"(?:选项?)? ?[(\[【]?([a-h])[)\]】]?[.、。]?")
_LETTER_BEFORE = re.compile(r"[(\[【]?([a-h])(?:[)\]】.、:]| ) *(.+)", re.DOTALL)
_BETWEEN_LETTERS = re.compile(r"""(?:[\s,;、/|+&和与'"\[\]]|and)+""")
_LETTER_RUN = re.compile("[A-HＡ-Ｈ]{2,8}")  # in lower case it may be a word
_NUMBER = re.compile("[0-9]{1,2}")


def _index(letter: str) -> int:
    return LETTERS.index(letter.upper())


def _without_letter(folded: str, index: int) -> str:
    match = _LETTER_BEFORE.fullmatch(folded)
    return match[2] if match and _index(match[1]) == index else folded


def _by_text(answer: str, options: Sequence[str]) -> list[int]:
    """Either of the two may have the option's letter before it."""
    if answer in options:
        return [options.index(answer)]
    given, *texts = (fold(clean(text).text).strip() for text in (answer, *options))
    found = [
        index
        for index, text in enumerate(texts)
        if _without_letter(given, index) == _without_letter(text, index)
    ]
    return found if len(found) == 1 else []


def _by_letter(answer: str) -> list[int]:
    parts = answer if _LETTER_RUN.fullmatch(answer) else _BETWEEN_LETTERS.split(fold(answer))
    letters = [_LETTER.fullmatch(fold(part)) for part in parts if part]
    return [_index(letter[1]) for letter in letters if letter] if all(letters) else []


def named(answer: str, options: Sequence[str], letters_first: bool = False) -> list[int]:
    """The indices of the options. There are none unless all of the answer is understood."""
    if answer in options and not letters_first:
        return [options.index(answer)]
    if (lettered := _by_letter(answer)) and max(lettered) < len(options):
        return lettered
    if found := _by_text(answer, options):
        return found
    for between in (f"[;{BETWEEN_ANSWERS}]", "[,，、|]"):
        parts = re.split(between, answer, maxsplit=len(options))
        each = [_by_text(part.strip(), options) for part in parts]
        if all(each):
            return [index for (index,) in each]
    return []


def spelt(indices: Iterable[int], options: Sequence[str]) -> str:
    """The one text by which a set of options is compared with another."""
    return BETWEEN_ANSWERS.join(dict.fromkeys(options[index] for index in sorted(indices)))


class _Number(NamedTuple):
    key: Reference
    record: Record

    @property
    def is_text(self) -> bool:
        return self.key.text in self.record.options

    def counted(self, first: int) -> str | None:
        index, options = int(self.key.text) - first, self.record.options
        return options[index] if 0 <= index < len(options) else None


def _first_number(numbers: Sequence[_Number]) -> int | None:
    """Only a 0 shows that they count from 0, and only the number of options that they do from 1."""
    sure = [one for one in numbers if not one.is_text]
    zero = next((one for one in sure if one.counted(0) and not one.counted(1)), None)
    last = next((one for one in sure if one.counted(1) and not one.counted(0)), None)
    if zero and last:
        raise InputError(
            f"{last.record.place}: the answer {last.key.text} counts the options from 1, but that "
            f"at {zero.record.place} counts from 0. Count in one way, or give letters."
        )
    return 0 if zero else 1 if last else None


def _numbers(records: Sequence[Record]) -> list[_Number]:
    """JSON's numbers, or else strings of digits if all answers are such and some are no option."""
    keys = [_Number(key, record) for record in records for key in record.references]
    numbers = [one for one in keys if _NUMBER.fullmatch(one.key.text)]
    if any(one.key.is_number for one in numbers):
        return [one for one in numbers if one.key.is_number]
    all_count = len(numbers) == len(keys) and all(o.counted(0) or o.counted(1) for o in numbers)
    return numbers if all_count and not all(one.is_text for one in numbers) else []


def with_numbers_read(records: Sequence[Record]) -> list[Record]:
    """Put an option's text in place of each number, which is read as the file's others must be.

    If they do not settle it, the options' own numbers do. Failing those, JSON's numbers count
    from 0, and digits in a string or a cell stay as they are.
    """
    numbers = _numbers(records)
    first = _first_number(numbers)

    def counted(one: _Number) -> str | None:
        firsts = first, one.record.first_number, 0 if one.key.is_number else None
        return next((one.counted(start) for start in firsts if start is not None), None)

    some_count = any(counted(one) and not one.is_text for one in numbers)
    some_are_texts = any(one.is_text and not counted(one) for one in numbers)
    are_texts = some_are_texts and not some_count

    def read(one: _Number) -> Reference:
        option = counted(one)
        if option is None or are_texts:
            return one.key
        is_doubtful = one.is_text and some_count == some_are_texts and option != one.key.text
        return Reference(option, rival=one.key.text if is_doubtful else None)

    keys = {one: read(one) for one in numbers}
    return [
        record._replace(
            references=tuple(keys.get(_Number(k, record), k) for k in record.references)
        )
        for record in records
    ]
