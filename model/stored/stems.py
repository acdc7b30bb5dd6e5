"""The stem of a multiple-choice question, and the statement that it makes with each option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cmrc.preprocess.example import BLANK, Text
from cmrc.preprocess.query import question_word
from cmrc.preprocess.text.blanks import typed_blanks

_POINTS = re.compile(r"[(（]\d+ ?分[)）]")
# The rest run on folded text, whose offsets are those of the cleaned text. There ① is 1.
_LABELS = ("abcdefgh", "12345678", "⑴⑵⑶⑷⑸⑹⑺⑻", "甲乙丙丁")
_FIRST_LABEL = re.compile(r"(?:选项: ?)?(?<![a-z])([(\[【]?[a1⑴甲])")
_BRACKETED = re.compile(r"[(【][^()【】]+[)】]")
_EMBEDDED = re.compile(r'[“「『《"][^“”「」『』《》"]*[”」』》"]|(?:为什么|为何|谁)\w*')
# These are compiled only when they are used, so that a command starts sooner.
_END = r"(?:[\W_]|xxxxx)*+$"
_LAST_CLAUSE = r"[^,]{0,80}(?:, ?according.{0,40})?$"
_BELOW = r"(?:下列|(?:\b|(?<=包括|涉及|提到))(?:以下|下面))"  # not the 下面 of 桌子下面
_WHICH = rf"{_BELOW}?(?:哪一?[项个种句条些位]|何者)(?:说法|[描叙表]述|选项|内容|话)?"
_WITH_TEXT = "(?:[与和跟][^,]{0,4}?(?:文章?|意思?|内容|事实))?"
_WHICH_IS = rf"{_WHICH}(?:是|说得)?{_WITH_TEXT}"
_WHICH_IS_EN = r"(?:^|[,.] ?)wh(?:ich|at) (?:of the(?:se)? )?(?:following )?(?:\w+ )?(?:is|are|was)"
_ALL_EN = r"\b(?:all|each) (?:of )?(?:the following|these)\b"
# What is judged must be the options, as it is not in 他反对的是 or 小明理解错误的是.
_JUDGED = (
    rf"(?:\b(?<!不\W)|{_BELOW}|选出|[文话项]中?|[说做]法中?|[描叙表]述中?|内容|文意"
    rf"|(?:{_BELOW}|\b对|关于)[^,]{{0,30}}?(?:理解|[分赏]析|解[释说]|概括|注音|使用)){_WITH_TEXT}"
)
_COMPLETED = rf"(?<!指)的(?:(?:一?[项个句]|选项|说法)[是有]?|[是有]){_END}"
_TRUE = "(?:正确|准确|恰当|合理|对|一致|为是|相?符合?(?:.?文[意章]?(?:的?内容|的?意思)?)?)"
_FALSE = f"(?:(?P<no>不够?){_TRUE}|(?P<wrong>有?错误?|有误|为非))"
_IS_NOT = "(?:(?P<no>并?不)(?:是|属于|符合|能(?:说明|体现|表现))|(?P<is_not>并非))"
_UNSAID = "(?P<no>并?(?:没有?|未曾?)|不曾)(?:提到|提及|[谈讲写说]到|涉及|出现|介绍|描写)"
# A negation counts only in the main clause, and so not in 哪项说明他不是好人.
_EXCEPTIONS = [
    rf"{_WHICH_IS}{_FALSE}的?{_END}",
    rf"{_JUDGED}{_FALSE}{_COMPLETED}",
    rf"(?:{_WHICH}|{_BELOW}哪.[^\W说明为得示与和他她]{{1,2}}){_IS_NOT}{_LAST_CLAUSE}",
    rf"{_WHICH}(?:\w\w)??是?(?:在?.?文中?)?{_UNSAID}[过的]?{_END}",
    rf"{_BELOW}(?:\w{{0,4}}中,?|选项|说法|内容)?{_IS_NOT}[^,]{{0,20}}?{_COMPLETED}",
    rf"(?:^|,|[文话]中|说法|[描叙表]述){_IS_NOT}[^,的]{{0,20}}?{_COMPLETED}",
    rf"(?:\b|[文话章]中?|作者){_UNSAID}过?(?:{_COMPLETED}|(?:什么|{_WHICH}\w*){_END})",
    rf"(?P<no>不)(?:包括|涉及)(?:什么|{_WHICH})?{_END}",
    rf"{_WHICH_IS_EN}(?P<no> not|n['’]t)\b(?! only){_LAST_CLAUSE}",
    rf"{_WHICH_IS_EN} (?P<untrue>false|incorrect)\b{_LAST_CLAUSE}",
    rf"{_ALL_EN}.{{0,200}}?(?P<no>,? except(?: for)?){_END}",
]
_AFFIRMED = {"no": "", "is_not": "是", "wrong": "正确", "untrue": "true"}
_WHICH_IS_TRUE = (
    rf"{_JUDGED}{_TRUE}{_COMPLETED}|{_WHICH_IS}{_TRUE}的?{_END}|{_WHICH_IS_EN} (?:true|correct)\b"
    rf"|{_ALL_EN}(?: \w+)? (?:is|are) (?:true|correct){_END}"
    rf"|\b(?:(?:[从由读]|根据|通过|关于)[^,]{{1,12}}?)?(?:我们)?(?:(?:可以|能)知道|可知)(?:什么)?{_END}"
)


@dataclass(frozen=True)
class Stem:
    """A question without its list of options, and in the affirmative."""

    text: Text
    wants_exception: bool  # it asked which option is wrong, or is not mentioned

    @classmethod
    def of(cls, question: Text, options: Sequence[str]) -> Self:
        if points := _POINTS.search(question.cleaned.text):
            question = Text(_replaced(question, points.span(), ""))
        text = _without_options(question, options)
        main = _EMBEDDED.sub(lambda part: "某" * len(part[0]), text.folded)
        for pattern in _EXCEPTIONS:
            if match := re.search(pattern, main):
                kind = str(match.lastgroup)
                return cls(Text(_replaced(text, match.span(kind), _AFFIRMED[kind])), True)
        return cls(text, False)

    @property
    def asks_which_is_true(self) -> bool:
        """Then each option is a statement by itself."""
        return bool(re.search(_WHICH_IS_TRUE, self.text.folded))

    def statement(self, option: str) -> str:
        text, folded = self.text.cleaned.text, self.text.folded
        if match := re.search(_WHICH_IS_TRUE, folded):
            # An earlier clause may name the subject, as 关于蜜蜂 does.
            return text[: folded.rfind(",", 0, match.start() + 1) + 1] + option
        if BLANK in text:
            return text.replace(BLANK, option, 1)
        if blanks := typed_blanks(self.text):
            return _replaced(self.text, (blanks[0].start, blanks[0].end), option.rstrip("。"))
        match = re.search(_WHICH, folded) or question_word(folded)
        if match and match.lastgroup != "how":
            stated = _replaced(self.text, match.span(), option.rstrip("。"))
            return re.sub(r"[?？]{1,3}(?:\s*[(（]\s*[)）])?$", "", stated)
        return f"{text.rstrip(':：')} {option}"


def _replaced(text: Text, span: tuple[int, int], new: str) -> str:
    return text.cleaned.text[: span[0]] + new + text.cleaned.text[span[1] :]


def _without_options(question: Text, options: Sequence[str]) -> Text:
    """Teachers list them after the question, as in A.秋天 B.冬天, or in brackets in its place."""
    options = list(dict.fromkeys(options))
    bare = (Text(option).folded.strip().rstrip("。.") for option in options)
    longest_first = sorted(bare, key=lambda option: (-len(option), option))
    labels = [sorted(series[: len(options)]) for series in _LABELS]

    def besides_options(text: str) -> list[str] | None:
        for option in longest_first:
            if option not in text:
                return None
            text = text.replace(option, " ", 1)
        return sorted(filter(str.isalnum, text))

    folded = question.folded
    for match in _BRACKETED.finditer(folded):
        if besides_options(match[0]) in ([], *labels):
            before = Text(question.cleaned.text[: match.start()].rstrip())
            has_place = before.folded.endswith("?") or typed_blanks(before)
            return Text(_replaced(question, match.span(), "" if has_place else "____"))
    longest_list = sum(len(option) + 40 for option in longest_first)  # with labels and spaces
    for match in _FIRST_LABEL.finditer(folded, max(len(folded) - longest_list, 1)):
        if besides_options(folded[match.start(1) :]) in labels:
            return Text(question.cleaned.text[: match.start()].rstrip())
    return question
