"""Questions that ask for yes or no, told by their grammar, and the words that answer them."""

import re
from collections.abc import Sequence

from cmrc.preprocess.example import BLANK_KEY, LABELS, Text
from cmrc.preprocess.query import has_question_word
from cmrc.preprocess.text.blanks import typed_blanks
from cmrc.vocab.fold import fold

ANSWERS = dict(zip(LABELS, ("是", "否", ""), strict=True))
_WORDS = (
    "supports|yes|true|是|是的|对|对的|正确|有|能|会|√|✓|✔",
    "refutes|no|false|否|不|不是|不对|错|错的|错误|不正确|没有|没|不能|不会|×|✗|✘",
    "not enough info|don't know|unknown|not given|不知道|不确定|无法判断|无法确定|未提及|没有提到",
)
_LABELS = {
    word: label for label, words in zip(LABELS, _WORDS, strict=True) for word in words.split("|")
}
# As the data sets of inference have them. Among options, these are words like any others.
_CLAIM_WORDS = (
    "supported|support|entailment|entails|entailed|蕴含|蕴涵|支持",
    "refuted|refute|contradiction|contradicts|矛盾|反驳",
    "nei|not enough information|notenoughinfo|neutral|中立|中性|信息不足|证据不足",
)
_CLAIM_LABELS = _LABELS | {
    word: label
    for label, words in zip(LABELS, _CLAIM_WORDS, strict=True)
    for word in words.split("|")
}

# These all run on folded text.
_LETTER = re.compile(r"^\(?[a-c](?:[.、):] ?| )")  # of an option, as in A.对
_NUMBER = r"^\W*(?:\d+\W+)?"
_TRUE_OR_FALSE = re.compile(
    rf"{_NUMBER}请?(?:判断(?:题|对错|正误|是非)|是非题|对错题)|^true or false"
    r"|\((?:判断[^)]{0,4}|对[/或]错)\)\W*$"
)
_SLOT = r"[(\[【] *[)\]】]"  # where a pupil writes a tick, a cross or any other answer
_JUDGE_BEFORE = re.compile(rf"{_NUMBER}请?判断(?:[^。:]{{0,12}}:|\W)")
_SLOT_AFTER = re.compile(rf"[。!] *{_SLOT} *$")
# 他不知道谁来了 states something, and asks nothing.
_REPORTED = re.compile(r"不(?:知道|明白|清楚|记得)[^,。;!?]*")
_TAG = re.compile(
    r"(?:[,。] *(?:是吗|是不是|是吧)|对吗|对吧|对不对|对否|正确吗|是否正确|是真的吗"
    r"|(?:对|正确)的?还是错误?的?|真的?还是假的?)[呢呀啊]?$"
)
_QUOTED = re.compile(r'“[^“”]*”|《[^《》]*》|"[^"]*"')
_NOTE = re.compile(r"\([^()]*\)\W*$")  # such as the marks that a question is worth
# Before these a question word is indefinite: in 他吃了什么吗, 什么 is "anything".
_PARTICLE = re.compile(r"(?:(?<!干)吗|(?<![什甚怎那这多要])么)$")
# These also end requests, other questions, and nouns such as 酒吧.
_WEAK_PARTICLE = re.compile(r"(?:(?<![干喇])嘛|吧)$")
# 你知道他是谁吗 asks who, and only politely.
_REQUEST = re.compile(r"^(?:请问,?)?(?:[你您]们?还?(?:知道|记得|能|可以)|(?:能|可以)(?:告诉|说))")
_A_NOT_A = re.compile(
    r"(?!时不时|动不动)([^\W\d]{1,2})[不没]\1|是否|能否|可否|有否|有无|与否|[了过].*没有?$|[不否]$"
)
# 决定是否录取的是？ asks to be completed, and 是不是A，还是B asks which.
_OPEN = re.compile(r"(?:(?<!是不)(?<!但)是|(?<![因认以行])为|(?<!没)有|叫|在于)$|,还是")
_ENGLISH = re.compile(
    r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)(?:n't)? (?!.* or )"
)
# Who, when and where may only open a clause, as in "Did it fly when it rained?". They ask at the
# end, after a request, and after the name Will.
_ENGLISH_QUESTION_WORD = re.compile(
    r"\b(?:what|which|whom|whose|why|how)\b|\b(?:who|when|where)\W*$"
    r"|^(?:will|can|could|would|do you) .*\b(?:who|when|where)\b"
)


def _plain(answer: str) -> str:
    return " ".join(fold(answer).replace("’", "'").replace("_", " ").split()).strip(" 。.!")


def label_of(answer: str) -> str | None:
    """The label that a word such as 是 or "no" stands for."""
    return _LABELS.get(_LETTER.sub("", _plain(answer)))


def truth_of(flag: str) -> bool | None:
    """For a yes or a no, in words or as 1 and 0."""
    return {"1": True, "0": False, LABELS[0]: True, LABELS[1]: False}.get(label_of(flag) or flag)


def claim_label(written: str) -> str | None:
    """The same for a claim's label, which may also be a word such as "entailment"."""
    return _CLAIM_LABELS.get(_plain(written))


def are_verdicts(options: Sequence[str]) -> bool:
    """Tell whether these are a yes and a no, with perhaps a "not stated"."""
    labels = list(map(label_of, options))
    return set(labels) == set(LABELS[: len(labels)]) and 2 <= len(labels) <= len(LABELS)


def _asks_openly(text: str) -> bool:
    return has_question_word(_REPORTED.sub("", _QUOTED.sub("“”", text)))


def is_yes_no(question: Text) -> bool:
    text = question.folded.strip()
    if _TRUE_OR_FALSE.search(text) and not (text.endswith("?") and has_question_word(text)):
        return True
    # Either sign alone may belong to an open question.
    signs = [sign.search(text) for sign in (_JUDGE_BEFORE, _SLOT_AFTER)]
    if all(signs) or (any(signs) and not _asks_openly(text)):
        return True
    if BLANK_KEY in question.keys or typed_blanks(question):
        return False
    if _ENGLISH.match(text):
        return not _ENGLISH_QUESTION_WORD.search(_QUOTED.sub("“”", text))
    # What a character asks, or a title, is not what the question asks.
    text = "".join(_QUOTED.sub("“”", _NOTE.sub("", text)).split()).rstrip("?。.!:")
    if _TAG.search(text):
        return True
    # Of several questions, as in 他去了吗？为什么？, the last is answered.
    text = text.rpartition("?")[2]
    if _PARTICLE.search(text):
        return not (_REQUEST.match(text) and has_question_word(text))
    if _WEAK_PARTICLE.search(text):
        return not _asks_openly(text)
    return bool(_A_NOT_A.search(text)) and not (has_question_word(text) or _OPEN.search(text))
