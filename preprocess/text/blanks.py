"""The blanks that teachers type: ____, （　　） and □□."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.text.words import BLANK_KEY, Word

_RULE = "[_□▢☐⬜◻○◯▁]"
_RULES = rf"{_RULE}+(?: {{1,2}}{_RULE}+)*"
# These run on folded text. The lone marks of my_name and print() are no blanks.
_TYPED = re.compile(
    rf"(?!(?<=[0-9a-z])(?:_[0-9a-z]|\(\)|\[\]))"
    rf"(?:[(\[【〔] *+(?:{_RULES}|\?)? *+[)\]】〕]|{_RULES})"
)
# After a question mark, brackets are where a pupil writes the answer.
_ANSWER_SLOT = re.compile(r"\?[\s”’]*(?:答案?:\s*)?$")
BETWEEN_ANSWERS = "；"  # to a question with several blanks
_CONTEXT = 2  # characters
_UNKNOWN = "某某"  # "so-and-so"


def typed_blanks(text: Text) -> list[Word]:
    """Their places in the cleaned text."""
    found = [Word(BLANK_KEY, *match.span()) for match in _TYPED.finditer(text.folded)]
    if found:
        before, after = text.folded[: found[-1].start], text.folded[found[-1].end :]
        if _ANSWER_SLOT.search(before) and not any(map(str.isalnum, after)):
            found.pop()
    return found


def count_blanks(question: Text) -> int:
    return question.keys.count(BLANK_KEY) or len(typed_blanks(question))


def split_answer(question: Text, answer: str) -> list[str]:
    """What it gives for each of several blanks, or else the whole answer."""
    parts = [part.strip() for part in re.split(f"[;{BETWEEN_ANSWERS}]", answer)]
    return parts if any(parts) and 1 < len(parts) == count_blanks(question) else [answer]


def with_one_blank(gaps: Sequence[str], earlier: Sequence[str], blank: str = "____") -> str:
    """Join what stands around several blanks, so that only the next one is left to fill."""
    fillers = [*(answer or _UNKNOWN for answer in earlier), blank, *[_UNKNOWN] * len(gaps)]
    return "".join(gap + filler for gap, filler in zip(gaps[:-1], fillers, strict=False)) + gaps[-1]


def with_typed_blanks(example: Example) -> Example:
    """Read these as the blank, unless the question has XXXXX."""
    passage, question = example.passage, example.question
    if example.is_cloze or not (asked := typed_blanks(question)):
        return example
    # The passage's other blanks belong to other questions, or are bullets or lost characters.
    before, after = _sides(question, asked[0])
    same = []
    for blank in typed_blanks(passage):
        left, right = _sides(passage, blank)
        if left.endswith(before) and right.startswith(after):
            same.append(blank)
    return replace(example, passage=_marked(passage, same), question=_marked(question, asked))


def _sides(text: Text, blank: Word) -> tuple[str, str]:
    """The nearest letters on each side. A query may differ from its sentence in punctuation."""
    folded, (_, start, end), reach = text.folded, blank, 10 * _CONTEXT
    sides = folded[max(start - reach, 0) : start], folded[end : end + reach]
    before, after = ("".join(filter(str.isalnum, side)) for side in sides)
    return before[-_CONTEXT:], after[:_CONTEXT]


def _marked(text: Text, blanks: list[Word]) -> Text:
    if not blanks:
        return text
    inside = {offset for blank in blanks for offset in range(blank.start, blank.end)}
    words = list(blanks)
    for key, start, end in text.clean_words:
        # Of a row of brackets, as in （（）, some may lie outside the blank.
        if outside := [offset for offset in range(start, end) if offset not in inside]:
            first, last = outside[0], outside[-1] + 1
            whole = last - first == end - start
            words.append(Word(key if whole else text.folded[first:last], first, last))
    return text.with_words(sorted(words, key=lambda word: word.start))
