"""The stem of a multiple-choice question, and the statement that it makes with each option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cmrc.preprocess.example import BLANK, Text
from cmrc.preprocess.query import question_word
from cmrc.preprocess.text.blanks import typed_blanks

# These all run on folded text, whose offsets are those of the cleaned text.
_LETTERED = re.compile(r"(?<![a-z])\(?a[.、):]")
_BRACKETED = re.compile(r"\([^()]+\)")
_LIST_MARKS = re.compile(r"\W|(?<![a-z])[a-h](?![a-z])")
_WHICH = "哪一?[项个种句条些位](?:说法|描述|叙述|表述|选项|内容|话)?"
_COMPLETED = r"的(?:一?[项个句]|选项|说法)?[是有]\W*$"
_NOT = (
    r"(?P<negation>(?:不|没有?|未)(?=正确|准确|恰当|对的|对\W*$|符|相符|一致|是|属于|包括|提到|提及)"
    r"|(?P<wrong>错误|有误|错)(?=的|\W*$))"
)
# A negation counts only in the main clause, and so not in 哪项说明他不是好人.
_EXCEPTIONS = [
    re.compile(rf"{_WHICH}(?:是|在?.?文中?|[与和跟][^,]{{1,6}}?)?{_NOT}"),
    re.compile(
        rf"(?:^|,|下列|以下|下面|[文话]中?|说法|[描叙表]述|意|内容){_NOT}[^,]{{0,20}}?{_COMPLETED}"
    ),
    re.compile(r"(?P<negation>不)包括(?:什么|哪.{1,2})?\W*$"),
    re.compile(r"\bwhich (?:of [a-z ]{1,30}? |\w+ )?(?:is|are|was|were)(?P<negation> not)\b"),
]
_TRUE = "(?:正确|准确|恰当|(?<!不)对|[相文意]符合?|一致|符合.?文[意章]?(?:内容|意思)?)"
_WHICH_IS_TRUE = re.compile(
    rf"{_TRUE}{_COMPLETED}|{_WHICH}是?{_TRUE}的?\W*$|(?:(?:可以|能|我们)知道|可知)(?:什么)?\W*$"
    r"|\bwhich (?:of [a-z ]{1,30}? |\w+ )?(?:is|are) (?:true|correct)\b"
)


@dataclass(frozen=True)
class Stem:
    """A question without its list of options, and in the affirmative."""

    text: Text
    wants_exception: bool  # it asked which option is wrong, or is not mentioned

    @classmethod
    def of(cls, question: Text, options: Sequence[str]) -> Self:
        text = _without_options(question, options)
        for pattern in _EXCEPTIONS:
            if match := pattern.search(text.folded):
                affirmed = "正确" if match.groupdict().get("wrong") else ""
                return cls(Text(_replaced(text, match.span("negation"), affirmed)), True)
        return cls(text, False)

    @property
    def asks_which_is_true(self) -> bool:
        """Then each option is a statement by itself."""
        return bool(_WHICH_IS_TRUE.search(self.text.folded))

    def statement(self, option: str) -> str:
        text, folded = self.text.cleaned.text, self.text.folded
        if match := _WHICH_IS_TRUE.search(folded):
            # An earlier clause may name the subject, as 关于蜜蜂 does.
            return text[: folded.rfind(",", 0, match.start()) + 1] + option
        if BLANK in text:
            return text.replace(BLANK, option, 1)
        if blanks := typed_blanks(self.text):
            return _replaced(self.text, (blanks[0].start, blanks[0].end), option.rstrip("。"))
        match = re.search(_WHICH, folded) or question_word(folded)
        if match and match.lastgroup != "how":
            return _replaced(self.text, match.span(), option.rstrip("。")).rstrip("?？")
        return f"{text.rstrip(':：')} {option}"


def _replaced(text: Text, span: tuple[int, int], new: str) -> str:
    return text.cleaned.text[: span[0]] + new + text.cleaned.text[span[1] :]


def _without_options(question: Text, options: Sequence[str]) -> Text:
    """Teachers list them after the question, as in A.秋天 B.冬天, or in brackets in its place."""
    longest_first = sorted((Text(o).folded.strip() for o in options), key=lambda o: (-len(o), o))

    def is_list(text: str) -> bool:
        for option in longest_first:
            if option not in text:
                return False
            text = text.replace(option, " ", 1)
        return not _LIST_MARKS.sub("", text)

    folded = question.folded
    for match in _BRACKETED.finditer(folded):
        if is_list(match[0]):
            return Text(_replaced(question, match.span(), "____"))
    for match in _LETTERED.finditer(folded, 1):
        if is_list(folded[match.start() :]):
            return Text(question.cleaned.text[: match.start()].rstrip())
    return question
