"""What every layout gives for a question, and checked access to the JSON that holds it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, count
from typing import Any, NamedTuple

from cmrc.preprocess.example import LABELS
from cmrc.support.errors import InputError
from cmrc.support.files import has_surrogate

LETTERS = "ABCDEFGH"  # of the options, and so the most that a question may have
CAIL_ANSWERS = dict(zip(LABELS, ("YES", "NO", ""), strict=True))


class Layout(StrEnum):
    DOC_QUERY = "doc_query"
    SQUAD_1 = "SQuAD 1.1"
    SQUAD_2 = "SQuAD 2.0"
    CAIL = "CAIL 2019"
    CMRC_2018 = "CMRC 2018"
    EXPMRC_SPANS = "ExpMRC span"
    EXPMRC_CHOICES = "ExpMRC choice"
    C3 = "C3"
    JSON_LINES = "JSON Lines"
    CSV = "CSV"
    XLSX = "Excel"

    @property
    def is_table(self) -> bool:
        return self in (Layout.CSV, Layout.XLSX)

    @property
    def must_answer(self) -> bool:
        """Its official scorer expects a span of the passage for every question."""
        return self in (Layout.SQUAD_1, Layout.CMRC_2018, Layout.EXPMRC_SPANS)

    @property
    def has_yes_no(self) -> bool:
        """Its questions may ask for yes or no. The others have only spans, or only options."""
        return self.is_table or self in (Layout.JSON_LINES, Layout.CAIL)


class Reference(NamedTuple):
    text: str  # "" if the passage does not say
    start: int | None = None
    rival: str | None = None  # another option that the file's number may mean
    is_number: bool = False  # in JSON, and so perhaps an option's


NO_ANSWER = (Reference(""),)


class Record(NamedTuple):
    """A question as its file gives it."""

    place: str
    qid: str  # "" if it has none
    passage: str
    question: str
    references: tuple[Reference, ...] = ()  # none if it is unlabelled
    options: tuple[str, ...] = ()
    evidences: tuple[str, ...] = ()
    first_number: int | None = None  # of its options, if the file numbers them
    group: str | None = None


@dataclass(frozen=True)
class Node:
    """A JSON value that knows its place, and says what its layout needs if it is not that."""

    value: Any
    place: str  # ends with a colon at the top of a file or a line
    layout: str = "JSON"
    needs: str = ""

    def expecting(self, layout: str, needs: str) -> "Node":
        return Node(self.value, self.place, layout, f" It needs {needs}.")

    def error(self, finding: str, code: str = "wrong_layout", **values: object) -> InputError:
        subject = f"{self.place} this" if self.place.endswith(":") else self.place
        return InputError(
            f"{subject} is not in the {self.layout} layout: {finding}.{self.needs}",
            code,
            layout=self.layout,
            **values,
        )

    def _child(self, value: Any, step: str) -> "Node":
        step = step.removeprefix(".") if self.place.endswith(":") else step
        return Node(value, self.place + step, self.layout, self.needs)

    def has(self, *keys: str) -> bool:
        return isinstance(self.value, dict) and any(key in self.value for key in keys)

    @property
    def is_filled(self) -> bool:
        value = self.value.strip() if isinstance(self.value, str) else self.value
        return value not in (None, "", [], {}) and not _is_nan(value)

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.value, dict | list)

    def items(self) -> Iterator[tuple[str, "Node"]]:
        if not isinstance(self.value, dict):
            raise self.error("it is not an object")
        return ((key, self._child(value, f".{key}")) for key, value in self.value.items())

    def get(self, *keys: str) -> "Node":
        """The first of these fields that it has, or else a null."""
        if not isinstance(self.value, dict):
            raise self.error("it is not an object")
        key = next((key for key in keys if key in self.value), None)
        return self._child(self.value.get(key), f".{key}" if key else "")

    def need(self, *keys: str) -> "Node":
        found = self.get(*keys)
        if not self.has(*keys):
            raise self.error(f"it has no {keys[0]!r}", code="missing_field", name=keys[0])
        return found

    def __iter__(self) -> Iterator["Node"]:
        """The items of a list. A null has none."""
        if not isinstance(self.value, list | None):
            raise self.error("it is not a list")
        return (self._child(item, f"[{index}]") for index, item in enumerate(self.value or ()))

    def one_or_more(self) -> list["Node"]:
        return list(self) if isinstance(self.value, list | None) else [self]

    def text(self) -> str:
        """A string, or a number as text."""
        value = self.value
        if not self.is_scalar:
            raise self.error("it is not text")
        text = "" if value is None or _is_nan(value) else str(value)
        if has_surrogate(text):
            raise InputError(
                f"{self.place}: holds half of a character's \\u escape. Remove it.",
                code="broken_character",
            )
        return text

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text().strip() for item in self.one_or_more())

    def references(self) -> tuple[Reference, ...]:
        """Answers as strings, as SQuAD's objects, or as the parallel lists of `datasets`."""
        found = []
        for answer in self.one_or_more():
            texts, starts = [answer], []
            if isinstance(answer.value, dict):
                texts = answer.need("text").one_or_more()
                starts = [start.text() for start in answer.get("answer_start").one_or_more()]
            starts += [""] * len(texts)
            found += [
                reference(text.text(), start)._replace(is_number=type(text.value) is int)
                for text, start in zip(texts, starts, strict=False)
            ]
        return tuple(one for one in found if one.text)


def _is_nan(value: object) -> bool:
    """That is how pandas writes an empty cell."""
    return isinstance(value, float) and math.isnan(value)


def reference(text: str, start: str = "") -> Reference:
    """An answer without the space around it."""
    if not re.fullmatch(r"-?[0-9]{1,9}", start):
        return Reference(text.strip())
    return Reference(text.strip(), int(start) + len(text) - len(text.lstrip()))


def fill_ids(given: Sequence[str]) -> list[str]:
    """A missing id becomes its position, with a suffix if another has been given that id."""
    taken = set(given)

    def unused(position: int) -> str:
        names = chain([str(position)], (f"{position}_{suffix}" for suffix in count(1)))
        return next(name for name in names if name not in taken)

    return [name or unused(position) for position, name in enumerate(given)]


def with_ids(records: Iterable[Record]) -> list[Record]:
    listed = list(records)
    qids = fill_ids([record.qid for record in listed])
    return [record._replace(qid=qid) for record, qid in zip(listed, qids, strict=True)]


def is_placeholder(ids: Sequence[object]) -> bool:
    """Some of FEVER's files have one id on every line. Its scorer goes by position."""
    return len(ids) > 1 and len(set(map(str, ids))) == 1
