"""What a column's heading or a JSON key stands for."""

import re
from collections.abc import Container, Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from cmrc.vocab.fold import fold

_LONGEST = 100  # characters of a name that count


class Role(Enum):
    ID = auto()
    SERIAL = auto()  # serves as the id if there is none, and it never repeats
    GROUP = auto()
    PASSAGE = auto()
    PREMISE = auto()  # the passage of a claim alone
    QUESTION = auto()
    TITLE = auto()  # 题目 is the question or, beside one, the passage's title
    CLAIM = auto()
    OPTIONS = auto()  # all in one list
    OPTION = auto()
    BARE_MARK = auto()  # such as B or 2, with no word to say what it numbers
    ANSWER = auto()
    LABEL = auto()  # the answer of a choice, a claim or a yes/no question alone
    START = auto()
    IMPOSSIBLE = auto()
    EVIDENCE = auto()


# Of two names for one role, the earlier is taken.
_NAMES = {
    Role.ID: "id qid questionid queryid qasid claimid 编号 题号 序号 题目编号 问题编号 试题编号 "
    "题目id 问题id 试题id",
    Role.SERIAL: "uid uuid guid exampleid sampleid itemid instanceid recordid rowid pairid quesid "
    "questionno questionnum questionnumber questionidx questionindex qno idx index no",
    Role.GROUP: "group",
    Role.PASSAGE: "context contexttext passage article paragraph text 文章 短文 原文 课文 "
    "阅读材料 材料 篇章 段落 正文 文本 上下文",
    Role.PREMISE: "premise 前提",
    Role.QUESTION: "question questiontext query querytext 问题 题干 提问 试题 考题 问句 设问 小题 "
    "问题内容 题目内容 试题内容 q",
    Role.TITLE: "题目",
    Role.CLAIM: "claim hypothesis 说法",
    Role.OPTIONS: "options choices choice option optionlist choicelist answeroptions answerchoices "
    "选项 选项列表 备选项 备选答案 候选答案",
    Role.ANSWER: "正确答案 标准答案 参考答案 correctanswer goldanswer referenceanswer answers "
    "answer answertext 答案",
    Role.LABEL: "label labels goldlabel gold answerkey answeridx answerindex correctanswernum "
    "correctindex correctoption correctchoice 正确选项",
    Role.START: "answerstart",
    Role.IMPOSSIBLE: "isimpossible",
    Role.EVIDENCE: "evidences evidence 证据 依据",
}
_RANKED = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
# With a letter or a number, as in option_a and 问题2.
_STEMS = (
    {name: role for name, (role, _) in _RANKED.items() if role not in (Role.ID, Role.SERIAL)}
    | dict.fromkeys(
        [*_NAMES[Role.OPTIONS].split(), "opt", "op", "ending", "选择", "备选"], Role.OPTION
    )
    | dict.fromkeys(["ans", "mcanswer"], Role.ANSWER)
    | dict.fromkeys(["题目", "题", "问"], Role.QUESTION)
    | {"": Role.BARE_MARK}
)
_MARKS = dict(zip("甲乙丙丁戊己庚辛一二三四五六七八九", "abcdefgh123456789", strict=True))
_MARK = f"(?P<mark>[0-9]{{1,2}}|[a-i{''.join(_MARKS)}])"
_MARKED = {
    re.compile(f"{_MARK}(?:选项|项|答案)"): Role.OPTION,
    re.compile(f"第{_MARK}(?:小?题|问|个问题)"): Role.QUESTION,
}
_STEM_AND_MARK = re.compile(f"(?P<stem>.*?){_MARK}")

# These run on a name's words, with a space between them.
_LIKE = {
    Role.OPTION: re.compile(
        r"\b(?:option|choice|opt|distractor)s?\b|\b(?:candidates|alternatives|endings)\b"
        r"|\b(?:wrong|incorrect|candidate) (?:answer|\d)|选项|备选|候选[项答]|干扰项|错误答案"
    ),
    Role.QUESTION: re.compile(r"questions?\b|\bquer(?:y|ies)\b|问|题"),
    Role.ID: re.compile(r"\b(?:id|uid|idx)$|编号$|序号$"),
}
# As in question_type and 选项解析: it tells of a question, or gives it in another form.
_ABOUT = re.compile(
    r"\b(?:type|kind|class|category|tag|topic|title|word|tok|token|tokenized|seg|len|length|n|num"
    r"|count|order|score|prob|source|url|link|image|note|comment|hint|explanation|analysis"
    r"|rationale|template|prompt|original|orig|raw|translated|translation|en|english|zh|cn"
    r"|chinese|pinyin|model|pred|predicted|student|user)s?\b"
    r"|类|题型|标签|[标主话课]题|词|数|分[值布析]|顺序|来源|出处|链接|图|备注|说明|提示|解[析释]"
    r"|思路|原题|原始|译|英文|拼音|学生"
)
_UNLIKE = {
    Role.OPTION: re.compile(
        r"\b(?:id|idx|index|format|mode|style|shuffled?|selected|chosen|correct|reason|level"
        r"|difficulty|feedback)s?\b|格式|方式|难度|理由|正确|[已所]选"
    ),
    Role.QUESTION: _ABOUT,
    # The id of something else.
    Role.ID: re.compile(
        r"\b(?:passage|context|article|paragraph|para|text|doc|document|story|book|lesson|chapter"
        r"|page|wiki|case|group|evidence|answer|label|author|annotator|annotation|worker|batch"
        r"|dataset|file|request|session)s?\b|文|篇|段|材料|故事|课|书|章|组|卷|答案"
    ),
}


class Name(NamedTuple):
    role: Role
    rank: int = 0
    mark: str = ""  # a letter in lower case, or a number


def plain(name: str) -> str:
    """Without its spaces, its punctuation and any note in brackets."""
    return re.sub(r"(?<=.)\(.{2,}\)|[\W_]", "", fold(name[:_LONGEST]))


@lru_cache(maxsize=4096)
def meaning(name: str) -> Name | None:
    name = plain(name)
    if name in _RANKED:
        return Name(*_RANKED[name])
    for pattern, role in _MARKED.items():
        if match := pattern.fullmatch(name):
            return Name(role, mark=_mark(match["mark"]))
    match = _STEM_AND_MARK.fullmatch(name)
    if match and match["stem"] in _STEMS and not re.fullmatch("q[a-i]", name):
        return Name(_STEMS[match["stem"]], mark=_mark(match["mark"]))
    return None


def _mark(written: str) -> str:
    return str(int(written)) if written.isdigit() else _MARKS.get(written, written)


def role_of(name: str) -> Role | None:
    return found.role if (found := meaning(name)) else None


def first_name(names: Iterable[str], *roles: Role) -> str | None:
    """Of those with no letter or number, the one that the table has first for these roles."""
    ranked = [
        (roles.index(found.role), found.rank, plain(name) != name, name)
        for name in names
        if (found := meaning(name)) and found.role in roles and not found.mark
    ]
    return min(ranked)[-1] if ranked else None


def names_a_question(names: Iterable[str]) -> bool:
    """Tell whether these name a question or a claim, and the text that it is put to."""
    roles = set(map(role_of, names))
    if Role.CLAIM in roles and not roles.isdisjoint([Role.PASSAGE, Role.PREMISE, Role.EVIDENCE]):
        return True
    return Role.PASSAGE in roles and not roles.isdisjoint([Role.QUESTION, Role.TITLE])


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST])
    return " ".join(re.findall(r"[a-z]+|[0-9]+|[^\W_a-z0-9]+", fold(spaced)))


def is_second_of(name: str, names: Container[str]) -> bool:
    """Tell whether it is as sol2 is to sol1. The names are plain."""
    first = {"b": "a", "2": "1", "二": "一", "乙": "甲"}.get((name := plain(name))[-1:])
    return first is not None and name[:-1] + first in names


def is_remark(name: str) -> bool:
    """Tell whether it only says something about a question, as its type or its source does."""
    return bool(_ABOUT.search(_words(name)))


def resembles(name: str, role: Role) -> bool:
    """Tell whether a name that is not in the table may yet be an option's, question's or id's."""
    words = _words(name)
    return bool(_LIKE[role].search(words)) and not (_UNLIKE[role].search(words) or is_remark(name))
