"""The questions in a row, be that a table's or a JSON object."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.names import Role, is_remark, meaning
from cmrc.preprocess.formats.layouts.record import (
    LETTERS,
    NO_ANSWER,
    Node,
    Record,
    Reference,
    reference,
)
from cmrc.preprocess.formats.layouts.schema import Schema, asks
from cmrc.preprocess.text.yes_no import claim_label, label_of, truth_of
from cmrc.support.errors import InputError


class _Options(NamedTuple):
    texts: tuple[str, ...] = ()
    first_number: int | None = None


class Fields:
    """Reads any of these rows. `header` is the place of a table's header."""

    def __init__(self, rows: Sequence[Node], header: str | None = None) -> None:
        self._schema = Schema(rows, header)

    def _filled(self, row: Node, *roles: Role) -> Node | None:
        values = (row.get(name) for role in roles for name in self._schema.names[role])
        return next((value for value in values if value.is_filled), None)

    def _text(self, row: Node, role: Role) -> str:
        found = self._filled(row, role)
        return found.text() if found else ""

    def _with_mark(self, role: Role, mark: str) -> list[str]:
        marked = [name for name, its in self._schema.marked[role].items() if its == mark]
        return marked if mark else self._schema.names[role]

    def _passage(self, row: Node) -> str:
        """A list is that of its lines."""
        names = self._schema.names[Role.PASSAGE] or ["context"]
        given = [name for name in names if row.get(name).value is not None]
        return "\n".join(line.text() for line in row.need(*(given or names)).one_or_more())

    def records(
        self, row: Node, passage: str | None = None, may_lack_answers: bool = True
    ) -> Iterator[Record]:
        """One for each question. If it `may_lack_answers`, an empty one says that there is none."""
        group = self._filled(row, Role.GROUP)
        record = Record(row.place.removesuffix(":"), self._text(row, Role.ID), "", "")
        record = record._replace(group=group.text().strip() if group and group.is_scalar else None)
        asked = {mark: self._question(row, names) for mark, names in self._schema.questions.items()}
        if not any(asked.values()) and row.has(*self._schema.names[Role.CLAIM]):
            yield self._claim(row, record, passage)
            return
        passage = self._passage(row) if passage is None else passage
        if not any(asked.values()):
            row.need(*chain(*self._schema.questions.values()), "question")
        marks = [mark for mark in asked if asked[mark]] or list(asked)[:1]
        options = self._options(row)
        if options.texts and len(marks) > 1:
            remedy = "Give each question its own row."
            finding = "cannot tell if the options are those of {}"
            name = self._schema.questions[marks[1]][0]
            raise self._schema.refusal(name, finding, remedy, row, code="shared_options")
        for mark in marks:
            is_one_of_several = record.qid and len(asked) > 1
            evidence = row.get(*self._with_mark(Role.EVIDENCE, mark))
            yield record._replace(
                qid=f"{record.qid}-{list(asked).index(mark)}" if is_one_of_several else record.qid,
                passage=passage,
                question=asked[mark],
                references=(
                    self._references(row, mark, *self._schema.names[Role.LABEL])
                    if options.texts
                    else self._answers(row, mark, may_lack_answers)
                ),
                options=options.texts,
                first_number=options.first_number,
                evidences=tuple(filter(None, evidence.texts())),
            )

    def _question(self, row: Node, names: list[str]) -> str:
        filled = [name for name in names if row.get(name).is_filled]
        question = row.get(*filled).text()
        for name in filled[1:]:
            other = row.get(name)
            if asks(other) and question.strip() not in str(other.value) and not is_remark(name):
                raise self._schema.unasked(name, row)
        return question

    def _claim(self, row: Node, record: Record, passage: str | None) -> Record:
        if passage is None:
            # Beside evidence, an article or a text is where that came from.
            roles = Role.PREMISE, Role.EVIDENCE, Role.PASSAGE
            names = ["context", "passage", *(n for r in roles for n in self._schema.names[r])]
            texts = [value for value in map(row.get, names) if isinstance(value.value, str)]
            if not texts:
                raise InputError(
                    f"{record.place}: this claim has no text to be checked against. Give that as "
                    "'evidence', or check it against documents with 'cmrc verify'.",
                    code="claim_without_text",
                )
            passage = texts[0].text()
        label = self._filled(row, Role.LABEL, Role.ANSWER)
        labels = tuple(
            Reference(claim_label(t) or t) for t in (label.texts() if label else ()) if t
        )
        claim = self._text(row, Role.CLAIM)
        # Only texts that the passage holds: FEVER's own lists are of pages and numbers.
        listed = (row.get(name).value for name in self._schema.names[Role.EVIDENCE])
        items = chain(*(value for value in listed if isinstance(value, list)))
        quoted = tuple(item for item in items if isinstance(item, str) and item and item in passage)
        return record._replace(
            passage=passage, question=claim, references=labels, options=LABELS, evidences=quoted
        )

    def _options(self, row: Node) -> _Options:
        marks = self._schema.marked[Role.OPTION]
        marked = [(name, marks[name], row.get(name)) for name in row.value if name in marks]
        found = self._in_order(marked, row)
        for name in self._schema.names[Role.OPTIONS]:
            if (given := row.get(name)).is_filled:
                listed = self._listed(name, given, row)
                if found.texts and listed.texts != found.texts:
                    raise self._schema.unclear_option(name, row)
                found = listed
        return found

    def _listed(self, name: str, given: Node, row: Node) -> _Options:
        """A list of texts or of {label, text}, an object of such lists, or {label: text}."""
        if given.is_scalar:
            raise self._schema.unclear_option(name, row)
        if given.has("text"):
            texts, labels = list(given.get("text")), given.get("label").texts()
        elif isinstance(given.value, dict):
            texts, labels = [value for _, value in given.items()], tuple(given.value)
        else:
            texts = [one.get("text") if one.has("text") else one for one in given]
            labels = tuple(one.get("label").text() for one in given if one.has("label"))
        meanings = [found for label in labels if (found := meaning(label)) and found.mark]
        if len(meanings) == len(texts):
            pairs = zip(meanings, texts, strict=True)
            return self._in_order([(name, found.mark, text) for found, text in pairs], row)
        if isinstance(given.value, dict) and not given.has("text"):
            raise self._schema.unclear_option(name, row)
        return _Options(tuple(text.text().strip() for text in texts))

    def _in_order(self, marked: list[tuple[str, str, Node]], row: Node) -> _Options:
        """Each has its field's name, its letter or number, and its text."""
        numbers = [int(mark) for _, mark, _ in marked if mark.isdigit()]
        first = 0 if 0 in numbers else 1
        texts: dict[int, str] = {}
        for name, mark, value in marked:
            index = int(mark) - first if mark.isdigit() else ord(mark) - ord("a")
            if not (text := value.text().strip()):
                continue
            if index >= len(LETTERS) or texts.setdefault(index, text) != text:
                raise self._schema.unclear_option(name, row)
        ordered = tuple(texts.get(index, "") for index in range(max(texts, default=-1) + 1))
        return _Options(ordered, first if numbers else None)

    def _references(self, row: Node, mark: str, *more_names: str) -> tuple[Reference, ...]:
        """Those of the first field that has any, and of 答案2 and the like if no 问题2 has them."""
        names = [*self._with_mark(Role.ANSWER, mark), *more_names]
        found = next(filter(None, (row.get(name).references() for name in names)), ())
        further = self._schema.marked[Role.ANSWER] if list(self._schema.questions) == [""] else ()
        return (*found, *(one for name in further for one in row.get(name).references()))

    def _answers(self, row: Node, mark: str, may_lack_answers: bool) -> tuple[Reference, ...]:
        if is_impossible := self._is_impossible(row):
            return NO_ANSWER
        given = [row.get(name) for name in self._with_mark(Role.ANSWER, mark)]
        if found := self._references(row, mark):
            text = next((one for one in given if one.is_filled), None)
            start = row.get(*self._with_mark(Role.START, mark))
            if text and text.is_scalar and start.is_scalar:
                return (reference(text.text(), start.text()), *found[1:])
            return found
        if any(one.value is not None for one in given):
            return NO_ANSWER if may_lack_answers and is_impossible is None else ()
        label = self._filled(row, Role.LABEL)
        return label.references() if label and label.is_scalar and label_of(label.text()) else ()

    def _is_impossible(self, row: Node) -> bool | None:
        text = self._text(row, Role.IMPOSSIBLE)
        if text and truth_of(text) is None:
            raise row.error(f"its is_impossible is {text[:20]!r}, and neither true nor false")
        return truth_of(text)
