"""The same question with other names, or in traditional characters.

Both keep every character in its place, so a passage's spaces and lines stay as they were.
"""

import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import opencc

from cmrc.preprocess.example import BLANK_KEY, Example, Text
from cmrc.preprocess.segmentation.unsegmented import cut
from cmrc.preprocess.synthesis.questions import _LIVING_ENDINGS
from cmrc.preprocess.text.dictionary import dictionary, tag
from cmrc.vocab.fold import fold

_NAME = re.compile("[\u4e00-\u9fff]{2,4}")
# jieba tags many everyday nouns as names, such as 顾客, but few real names are counted as often.
_COMMONEST_NAME = 300
_NAMING = frozenset("叫 名叫 叫做".split())
_THINKING = frozenset("说 问 想 喊 答 回答 笑 哭 听 听到 看见 看到 觉得 知道 发现 告诉".split())
_CLAUSE_STARTS = frozenset("。,!?;:“”")
_BEFORE_A_COMMON_NOUN = frozenset("个 一个 只 位 条 头 棵 朵 群 些 颗 块 座 张 小 大 老".split())
# Made up, the same in both scripts, and without a gender that a pronoun could contradict.
_NEW_NAMES = {
    2: "米洛 卡林 安可 皮塔 多西 尼卡 希文 柯林 沐川 亦舟".split(),
    3: "方亦舟 林沐川 周可安 何希文 米洛西 卡皮塔 安多尼 柯西洛".split(),
    4: "司徒亦舟 上官沐川 米洛卡林 安多尼卡".split(),
}


def _rewritten(example: Example, rewrite: Callable[[str], str], answer: str) -> Example:
    passage = Text(rewrite(example.passage.source))
    question = Text(rewrite(example.question.source))
    return replace(example, passage=passage, question=question, answer=answer)


def _over(source: str, characters: str) -> str:
    """Write these characters over all but the spaces of a text."""
    stream = iter(characters)
    return re.sub(r"\S", lambda _: next(stream), source)


def _spaced(word: str) -> str:
    """A pattern for a word that a segmenter may have cut."""
    return r"[^\S\n]*".join(map(re.escape, word))


def _could_be_name(word: str) -> bool:
    count, word_tag = dictionary().get(word, (0, "nr"))
    if word.endswith((*_LIVING_ENDINGS, "们")):
        return False  # 小白兔 is also called 兔子, so no swap of it would be consistent
    # A compound ends in its head, so 墨水瓶 is a kind of thing.
    head = tag(word[-2:]) if len(word) > 2 else ""
    is_compound = head == "n" or (tag(word[-1]) == "n" and tag(word[:-1]) in ("n", "a"))
    is_named = word_tag.startswith("nr") and count <= _COMMONEST_NAME
    return bool(_NAME.fullmatch(word)) and is_named and not is_compound


def _names(keys: list[str]) -> list[str]:
    """Recurring words that look like names, and that are used as the name of someone."""
    counts, signs, common = Counter(keys), Counter[str](), set()
    for before, key, after in zip(["。", *keys], keys, [*keys[1:], "。"], strict=False):
        signs[key] += 3 * (before in _NAMING or after in _THINKING) + (before in _CLAUSE_STARTS)
        if before in _BEFORE_A_COMMON_NOUN or after == "们":
            common.add(key)
    names = [w for w in counts if counts[w] > 1 and signs[w] >= 3 and w not in common]
    names = list(filter(_could_be_name, names))
    # Where both 王小磊 and 小磊 recur, changing the shorter changes both alike.
    return [name for name in names if not any(n != name and n in name for n in names)]


def rename(example: Example, generator: random.Random) -> Example:
    """Give each recurring name a new one of its length, in the passage, question and answer."""
    answer = example.answer or ""
    key = "".join(fold(answer).split())
    words = [key if word == BLANK_KEY else word for word in cut(example).example.passage.keys]
    text = "".join(fold(example.passage.source + example.question.source).split())
    new: dict[str, str] = {}
    for name in _names(words):
        if key in name and key != name:
            continue  # the answer is a part of this name, and would be lost with it
        # No character in common, so that no two names look related and no answer gains a place.
        taken = {*key, *name, *"".join(new.values())}
        free = [n for n in _NEW_NAMES[len(name)] if n not in text and taken.isdisjoint(n)]
        if free:
            new[name] = generator.choice(free)
    if not new:
        return example
    pattern = re.compile("|".join(map(_spaced, new)))

    def rewrite(source: str) -> str:
        characters = list(source)
        for match in pattern.finditer(fold(source)):
            characters[match.start() : match.end()] = _over(
                match[0], new["".join(match[0].split())]
            )
        return "".join(characters)

    renamed = _rewritten(example, rewrite, rewrite(answer))
    return renamed if _count(renamed) == _count(example) else example


def _count(example: Example) -> int:
    return len(re.findall(_spaced(example.answer or ""), example.passage.source))


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("s2tw")


def _convert(source: str) -> str:
    # Without the spaces, so that context can choose between 只 and 隻, or 發 and 髮.
    joined = "".join(source.split())
    converted = _converter().convert(joined)
    if len(converted) != len(joined):
        converted = "".join(_converter().convert(character)[0] for character in joined)
    return _over(source, converted)


def to_traditional(example: Example) -> Example:
    """Convert to Taiwan's standard characters, with one spelling of the answer throughout."""
    answer, passage = example.answer or "", example.passage
    whole = [word for word in passage.words if passage.source[word.start : word.end] == answer]
    start = whole[0].start if whole else passage.source.find(answer)
    spelling = _convert(passage.source)[start:][: len(answer)] if start >= 0 else _convert(answer)
    # In segmented text, a longer word that holds the answer keeps its own spelling.
    pattern = rf"(?<!\w){re.escape(answer)}(?!\w)" if whole else re.escape(answer)

    def rewrite(source: str) -> str:
        characters = list(_convert(source))
        for match in re.finditer(pattern, source):
            characters[match.start() : match.end()] = spelling
        return "".join(characters)

    return _rewritten(example, rewrite, spelling)
