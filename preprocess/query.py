"""Both tracks as one: a person's question becomes a sentence with a blank."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cmrc.preprocess.example import BLANK_KEY, Example, is_answerable
from cmrc.vocab.fold import fold

# In order of trust: a later group is tried only if no earlier one matches. 几 comes last because
# it mostly means "a few", as in 好几 and 几个孩子在放什么.
_QUESTION_WORDS = (
    {
        "do": "(?:干|做)(?:什么|啥)(?=[呢呀啊了]?[?。]?$)|干什么|干嘛|干吗|干啥",
        "where": "(?:什么|啥|哪个)地方|哪里|哪儿|哪边|何处|何地",
        "when": "(?:什么|啥)时(?:候|间)|(?<!任)何时|几时|多久",
        "how": "(?<![因成称作认以名变视])为(?:什么|啥|何)|什么样|怎么样|怎样|如何",
        "who": "谁|(?<!任)何人|哪位(?=[?是]|$)",
        "number": "多少",
        "what": "什么东西|什么|甚么|啥",
        "which": "哪(?!怕)一?[个位只些种条座本件类棵朵家]?",
    },
    {"how": "怎么(?:办)?|咋", "number": "多[大高长远重]|(?<![好十茶])几(?!乎)"},
    {"what": "(?<![任奈几])何(?![况必])"},
)
_PATTERNS = [
    re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in group.items()))
    for group in _QUESTION_WORDS
]
# In 谁都不理的是什么 and 无论什么, the word means "any" and asks nothing.
_ANY_BEFORE = ("无论", "不管", "不论", "没", "没有")
_ANY_AFTER = ("都", "也")

KINDS = ("cloze", "who", "what", "where", "when", "which", "number", "how", "do", "none")


@dataclass(frozen=True)
class Query:
    keys: list[str]
    blank: int  # position of the blank in `keys`
    kind: str  # one of KINDS
    passage_blank: int | None = None  # position of the same blank in the passage


class Instance(NamedTuple):
    """A question in folded words, with its query: all that the recurrent reader needs of it."""

    keys: list[str]  # of the passage
    query: Query
    answer: str | None = None  # folded; for training only

    @property
    def story(self) -> tuple[str, ...]:
        """The passage with its blank filled in, which is the same for all questions on it."""
        blank = self.query.passage_blank
        if blank is None:
            return tuple(self.keys)
        return (*self.keys[:blank], self.answer or "", *self.keys[blank + 1 :])


def to_instance(example: Example) -> Instance:
    return Instance(
        example.passage.keys, to_query(example), example.answer and fold(example.answer)
    )


def keys_with_all_blanks(questions: Sequence[Instance]) -> list[str]:
    """The passage that these questions share, with the blank of each."""
    keys = list(questions[0].keys)
    for question in questions:
        if question.query.passage_blank is not None:
            keys[question.query.passage_blank] = BLANK_KEY
    return keys


def to_query(example: Example) -> Query:
    keys = example.question.keys
    if not example.is_cloze:
        return _blank_question_word(keys)
    blank = keys.index(BLANK_KEY)
    return Query(keys, blank, "cloze", _find_blank(example.passage.keys, keys, blank))


def _find_blank(passage: list[str], query: list[str], blank: int) -> int | None:
    """Find the passage's blank; of several, the one whose neighbours match the query best."""

    def agreement(position: int) -> int:
        before = zip(reversed(passage[:position]), reversed(query[:blank]), strict=False)
        after = zip(passage[position:], query[blank:], strict=False)
        return sum(left == right for left, right in [*before, *after])

    if passage.count(BLANK_KEY) == 1:
        return passage.index(BLANK_KEY)
    blanks = [position for position, key in enumerate(passage) if key == BLANK_KEY]
    return max(blanks, key=agreement, default=None)


def _asks(match: re.Match[str]) -> bool:
    text = match.string
    return not (
        text.endswith(_ANY_BEFORE, 0, match.start()) or text.startswith(_ANY_AFTER, match.end())
    )


def has_question_word(folded: str) -> bool:
    return any(_asks(match) for pattern in _PATTERNS for match in pattern.finditer(folded))


def question_word(folded: str) -> re.Match[str] | None:
    """The one that the answer would replace. Its `lastgroup` is one of KINDS."""
    for pattern in _PATTERNS:
        if matches := list(pattern.finditer(folded)):
            return (list(filter(_asks, matches)) or matches)[-1]
    return None


def _blank_question_word(keys: list[str]) -> Query:
    # Search the joined text: segmenters split 干 嘛 and glue 谁家.
    if match := question_word(text := "".join(keys)):
        before, after = _cut(keys, 0, match.start()), _cut(keys, match.end(), len(text))
        return Query([*before, BLANK_KEY, *after], len(before), str(match.lastgroup))
    # With no question word, as in 小熊的朋友是？, the answer completes the sentence.
    blank = max((index + 1 for index, key in enumerate(keys) if is_answerable(key)), default=0)
    return Query([*keys[:blank], BLANK_KEY, *keys[blank:]], blank, "none")


def _cut(keys: list[str], start: int, end: int) -> list[str]:
    """The words, or parts of words, between two offsets of the joined text."""
    kept, offset = [], 0
    for key in keys:
        if part := key[max(start - offset, 0) : max(end - offset, 0)]:
            kept.append(part)
        offset += len(key)
    return kept
