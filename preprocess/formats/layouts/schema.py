"""Which of a file's fields holds what, going by their names and by all the rows' values.

A field that is not understood is skipped, unless that might lose an option, a question or an id.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse

from cmrc.preprocess.formats.layouts.names import (
    Role,
    is_remark,
    is_second_of,
    meaning,
    plain,
    resembles,
)
from cmrc.preprocess.formats.layouts.record import LETTERS, Node
from cmrc.preprocess.query import has_question_word
from cmrc.preprocess.text.yes_no import truth_of
from cmrc.support.errors import InputError
from cmrc.vocab.fold import fold

_ASKING = re.compile(r"\?(?![a-z]+=)|__|xxxxx|\( *\)")
_PROSE = re.compile("[，。；！？]|[,.;!?]( |$)")
_OPTION_KEY = re.compile(r"[\W_]*(?:(?:[A-Ha-h]|[0-9]{1,2}|\.0)[\W_]*)+")
_LONGEST_TITLE = 40
_SAMPLED = 200  # values of a field, to tell what it holds


def asks(value: Node) -> bool:
    text = fold(str(value.value)[:2000])
    return bool(_ASKING.search(text)) or has_question_word(text)


def _is_flag(value: Node) -> bool:
    """As in "is_multiple_choice": true."""
    return value.is_scalar and truth_of(value.text()) is not None


def _is_list_of_texts(value: Node) -> bool:
    items = value.value if isinstance(value.value, list) else []
    return 2 <= len(items) <= len(LETTERS) and all(isinstance(item, str) for item in items)


class Schema:
    """`header` is the place of a table's header. JSON has none."""

    def __init__(self, rows: Sequence[Node], header: str | None = None) -> None:
        self._header, self._size = header, len(rows)
        self._rows: dict[str, list[Node]] = {}  # for each name, those in which it is filled
        for row in rows:
            for name, value in row.items():
                filled = self._rows.setdefault(name, [])
                if value.is_filled:
                    filled.append(row)
        self.names: dict[Role, list[str]] = defaultdict(list)
        self.marked: dict[Role, dict[str, str]] = defaultdict(dict)  # each name's mark
        self.questions: dict[str, list[str]] = {}  # by mark, the names of each of a row's questions
        known = [(found, name) for name in self._rows if (found := meaning(name))]
        # "id" comes before "_id".
        for found, name in sorted(
            known, key=lambda pair: (pair[0].rank, plain(pair[1]) != pair[1])
        ):
            if not found.mark:
                self.names[found.role].append(name)
            elif self._rows[name] or found.role is Role.QUESTION:
                self.marked[found.role][name] = found.mark
        unknown = [name for name, filled in self._rows.items() if filled and not meaning(name)]
        self._settle_ids(unknown)
        self._settle_passages()
        self._settle_questions(unknown)
        self._settle_options(unknown)

    def _sample(self, name: str) -> list[Node]:
        return [row.get(name) for row in self._rows[name][:_SAMPLED]]

    def _mostly_asks(self, name: str) -> bool:
        values = self._sample(name)
        return 2 * sum(map(asks, values)) > len(values)

    def _is_prose(self, name: str) -> bool:
        return any(_PROSE.search(str(value.value)) for value in self._sample(name))

    def _is_heading(self, name: str) -> bool:
        is_short = all(len(str(value.value)) <= _LONGEST_TITLE for value in self._sample(name))
        return is_short and not self._is_prose(name)

    def _tells_rows_apart(self, name: str) -> bool:
        values = (row.get(name) for row in self._rows[name])
        return len({value.value for value in values if value.is_scalar}) == self._size

    def refusal(
        self, name: str, finding: str, remedy: str, row: Node | None = None, *, code: str
    ) -> InputError:
        place = self._header or (row or self._rows[name][0]).place.removesuffix(":")
        shown = name.strip()[:100]
        field = f"the {'column' if self._header else 'field'} {shown}"
        return InputError(f"{place}: {finding.format(field)}. {remedy}", code, name=shown)

    def unclear_option(self, name: str, row: Node | None = None) -> InputError:
        forms = "one column, headed" if self._header else "a place in the list 'options', or a key"
        remedy = f"Give each option {forms} A to {LETTERS[-1]}, or rename what holds none."
        return self.refusal(
            name, "cannot tell which option {} holds", remedy, row, code="unclear_option"
        )

    def unasked(self, name: str, row: Node | None = None) -> InputError:
        remedy = "Give each question its own row, under question or 问题, or rename what is none."
        return self.refusal(
            name,
            "{} seems to hold a question that would be lost",
            remedy,
            row,
            code="unasked_question",
        )

    def _settle_ids(self, unknown: list[str]) -> None:
        if any(self._rows[name] for name in self.names[Role.ID]):
            return
        self.names[Role.ID] = list(filter(self._tells_rows_apart, self.names[Role.SERIAL]))
        for name in () if self.names[Role.ID] else unknown:
            if resembles(name, Role.ID) and self._tells_rows_apart(name):
                remedy = "Rename it to id if it does, or else add an id."
                raise self.refusal(
                    name, "cannot tell if {} holds the questions' ids", remedy, code="unclear_id"
                )

    def _settle_passages(self) -> None:
        # Beside 正文, 文章 is a title, and beside text, paragraph is a number.
        self.names[Role.PASSAGE].sort(key=self._is_heading)
        for name in (*self.marked[Role.PASSAGE], *self.marked[Role.CLAIM]):
            if self._is_prose(name):
                remedy = "Give a row one passage and at most one claim, or rename this."
                raise self.refusal(
                    name, "the text in {} would not be read", remedy, code="unread_text"
                )

    def _settle_questions(self, unknown: list[str]) -> None:
        names, marked = self.names[Role.QUESTION], self.marked[Role.QUESTION]
        is_titled = not names and not {"0", "1", "a"}.intersection(marked.values())
        if is_titled:
            names += self.names[Role.TITLE]
        suspects = [name for name in unknown if resembles(name, Role.QUESTION)]
        # Of 题目 and another field, the one that asks nothing may be the title or the background.
        if names and not self._mostly_asks(names[0]):
            suspects += filterfalse(is_remark, unknown) if is_titled else self.names[Role.TITLE]
        if lost := next(filter(self._mostly_asks, suspects), None):
            raise self.unasked(lost)
        self.questions = {"": names} if names or not marked else {}
        for name, mark in marked.items():
            if self._rows[name] or not names:
                self.questions.setdefault(mark, []).append(name)

    def _settle_options(self, unknown: list[str]) -> None:
        options, bare = self.marked[Role.OPTION], self.marked[Role.BARE_MARK]
        numbers = [name for name, mark in bare.items() if mark.isdigit()]
        if len(numbers) > 1:
            raise self.unclear_option(numbers[0])
        marks = set(bare.values())
        letters = {name: m for name, m in bare.items() if m.isalpha() and (m < "i" or "h" in marks)}
        if len(letters) > 1 or options:
            options |= letters
        elif "a" in marks and "q" in map(plain, self.names[Role.QUESTION]):
            self.names[Role.ANSWER] += letters
        elif "a" in marks:
            options |= letters
        self._settle_marked_answers()
        if not (options or any(self._rows[name] for name in self.names[Role.OPTIONS])):
            self._seek_options(unknown)
        for name in unknown:
            if resembles(name, Role.OPTION) and not all(map(_is_flag, self._sample(name))):
                raise self.unclear_option(name)

    def _seek_options(self, unknown: list[str]) -> None:
        """Where answers are letters, or labels are numbers, any list or series may be options."""
        keys = [(name, "[A-H]") for name in self.names[Role.ANSWER]]
        keys += [(name, "[A-H0-8]") for name in self.names[Role.LABEL]]
        if self.names[Role.CLAIM] or not any(self._is_all(*key) for key in keys):
            return
        names = set(map(plain, unknown))
        for name in filterfalse(is_remark, [*unknown, *self.names[Role.ANSWER]]):
            values = self._sample(name)
            if is_second_of(name, names) or (values and all(map(_is_list_of_texts, values))):
                raise self.unclear_option(name)

    def _is_all(self, name: str, pattern: str) -> bool:
        values = self._sample(name)
        return bool(values) and all(re.fullmatch(pattern, str(value.value)) for value in values)

    def _settle_marked_answers(self) -> None:
        """答案2 answers 问题2, is another right answer beside 答案, or is an option."""
        marked, unmarked = self.marked[Role.ANSWER], self.names[Role.ANSWER]
        if "" not in self.questions or len(self.questions) > 1:
            if len(self.questions) == 1 and not marked:  # 问题1 with 答案
                self.questions = {"": next(iter(self.questions.values()))}
                return
            for name, mark in (marked | dict.fromkeys(unmarked, "")).items():
                if self._rows[name] and mark not in self.questions:
                    remedy = "Number each answer as its question is, or give a row one question."
                    raise self.refusal(
                        name, "cannot tell which question {} answers", remedy, code="unclear_answer"
                    )
            return
        marks = set(marked.values())
        if all(mark.isdigit() for mark in marks):
            if not marks or (unmarked and marks.isdisjoint("01")):
                return
            if not any(map(self._names_options, [*unmarked, *self.names[Role.LABEL]])):
                remedy = "Name options A, B and so on, and right answers answer, answer2 and so on."
                finding = "cannot tell if {} holds an option or a right answer"
                raise self.refusal(next(iter(marked)), finding, remedy, code="option_or_answer")
        self.marked[Role.OPTION] |= self.marked.pop(Role.ANSWER)

    def _names_options(self, key: str) -> bool:
        """Tell whether this field picks among the numbered answers."""
        return all(
            _OPTION_KEY.fullmatch(str(value := row.get(key).value))
            or any(value == row.get(name).value for name in self.marked[Role.ANSWER])
            for row in self._rows[key][:_SAMPLED]
        )
