"""Questions as people ask them, made by rule from the clauses of a passage.

A clause is cut down, given a subject if it lacks one, reworded a little, and has one noun
replaced by a question word. Not every result is good Chinese. What a reader learns from them
is how a question lines up with the place that answers it.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from cmrc.preprocess.example import Example, Text
from cmrc.preprocess.formats.stories import Sentences
from cmrc.preprocess.synthesis.cloze import answer_weight
from cmrc.preprocess.text.dictionary import tag
from cmrc.vocab.fold import fold

_SLOT = "\0"
_STOPS = frozenset(",。!?;:.")
_PRONOUNS = frozenset("他 她 它 他们 她们 它们".split())
_SPEAKERS = frozenset("我 你 您 我们 你们 咱们".split())
_LIVING_ACTS = frozenset(
    "说 问 想 喊 答 回答 笑 哭 听 听到 看见 看到 觉得 知道 "
    "高兴 生气 连忙 急忙 赶紧 发现 告诉 们".split()
)
_LIVING_ENDINGS = tuple(
    "人妈爸爷奶哥姐弟妹叔姨婶伯婆公娘孩王师夫友臣兔熊猫狗猪羊牛马鸡鸭鹅鼠猴虎狼狸鹿象鸟鸦雀鹰蛙龟蛇蚁蝶蜂驴猬"
)
_PLACE_BEFORE = frozenset("在 到 去 从 往 进 来到 回到 走进 住在".split())
_PLACE_AFTER = frozenset("里 上 中 下 边 旁 旁边 里面 上面 下面".split())
_TITLES = frozenset("小 老 大".split())
_FILLERS = frozenset(
    "就 便 又 也 却 才 都 还 正 很 真 可 可是 但是 但 于是 然后 忽然 突然 只好 终于 "
    "原来 这时 这时候 结果 所以 因为 而 并 只见 呀 啊 吧 呢 啦 吗 嘛 哦".split()
)
_PARAPHRASES = [
    group.split()
    for group in (
        "看见 看到 发现 见到,遇到 遇见 碰到 碰见,来到 到 去,拿 用 带,送 给 送给,变成 成 成为,"
        "叫 名叫 叫做,请 让 叫,喜欢 爱,想 要 想要 打算,找 寻找 找到,捉 抓 捉住 抓住,帮 帮助 帮忙,"
        "听见 听到,捡 拾 捡到,和 跟 与,对 向 跟,把 将,觉得 认为 以为,做 当 作,住 居住 生活,"
        "高兴 开心 快乐,害怕 怕 担心,伤心 难过,像 好像 如同,拿出 取出 掏出,掉 落,常常 经常 总是"
    ).split(",")
]
_OTHER_WORDS = {word: group for group in _PARAPHRASES for word in group}


@dataclass(frozen=True)
class _Clause:
    words: list[str]
    quoted: bool
    subject: list[str]  # the character last seen leading a clause, with any 小 or 老


def _characters(passage: Sentences) -> set[str]:
    """The nouns that stand for someone: by their ending, or because they speak and think."""
    words = [word for sentence in passage for word in sentence]
    counts = Counter(words)
    acting = {w for w, after in pairwise(words) if fold(after) in _LIVING_ACTS}
    return {
        word
        for word in counts
        if answer_weight(word) >= 0.3
        and (fold(word).endswith(_LIVING_ENDINGS) or (word in acting and counts[word] > 2))
    }


def _clauses(passage: Sentences, characters: set[str]) -> list[_Clause]:
    clauses: list[_Clause] = []
    words: list[str] = []
    subject: list[str] = []
    quoted = False
    for word in (word for sentence in passage for word in [*sentence, "。"]):
        key = fold(word)
        if key in _STOPS and words:
            clauses.append(_Clause(words, quoted, subject))
            leader = next((i for i, w in enumerate(words[:3]) if w in characters), None)
            if leader is not None and not quoted:
                subject = words[leader - (leader > 0 and words[leader - 1] in _TITLES) : leader + 1]
            words = []
        elif key in '“”"':
            quoted = key == "“" or (key == '"' and not quoted)
        elif word.isalnum():
            words.append(word)
    return clauses


def _drop_description(before: list[str], generator: random.Random) -> list[str]:
    """Shorten 捡到 一 把 红色 的 _ to 捡到 一 把 _, or to 捡到 _."""
    before = list(before)
    while before and (before[-1] in _TITLES or tag(before[-1]) == "a"):
        before.pop()
    if before[-1:] == ["的"] and generator.random() < 0.6:
        start = max(len(before) - 5, 0)
        counted = [i for i in range(start, len(before) - 1) if tag(before[i]) == "m"]
        before = before[: counted[-1] + 2] if counted else before[:-2]
    if generator.random() < 0.65:
        for size in (2, 1):
            if len(before) >= size and tag(before[-size]) == "m":
                return before[:-size]
    return before


def _reword(words: list[str], generator: random.Random) -> list[str]:
    kept: list[str] = []
    for word in words:
        key = fold(word)
        if key == "地" and kept and kept[-1] != _SLOT and generator.random() < 0.8:
            kept.pop()  # 高兴 地 跑 becomes 跑
        elif key in _OTHER_WORDS and generator.random() < 0.35:
            kept.append(generator.choice(_OTHER_WORDS[key]))
        elif word == _SLOT or generator.random() > (0.85 if key in _FILLERS else 0.06):
            kept.append(word)
    return kept


def _question_word(
    before: list[str], answer: str, after: list[str], living: bool, generator: random.Random
) -> tuple[list[str], list[str]]:
    """Choose the question word, and return it with the words that still follow."""
    previous = fold(before[-1]) if before else ""
    if living:
        counted = any(tag(word) == "m" for word in before[-2:]) or previous in ("叫", "名叫")
        return ["什么" if counted or generator.random() < 0.1 else "谁"], after
    placed = bool(after) and fold(after[0]) in _PLACE_AFTER
    if (previous in _PLACE_BEFORE or tag(answer) == "s") and generator.random() < 0.9:
        asked = generator.choices([["哪里"], ["哪儿"], ["什么", "地方"]], [5, 4, 1])[0]
        return asked, after[placed:]
    if tag(answer).startswith("v"):
        return generator.choice([["干", "什么"], ["做", "什么"], ["干嘛"]]), after
    return generator.choices([["什么"], ["什么", "东西"], ["哪个"]], [18, 1, 1])[0], after


def _is_part_of_phrase(before: list[str], after: list[str]) -> bool:
    """Tell whether the word is half of a compound or an adverb, which people seldom ask for."""
    neighbours = [word for word in (*before[-1:], *after[:1]) if fold(word) not in _PLACE_AFTER]
    return after[:1] in (["地"], ["着"], ["了"]) or any(answer_weight(w) >= 0.8 for w in neighbours)


def _ask(
    clauses: list[_Clause], row: int, column: int, characters: set[str], generator: random.Random
) -> list[str] | None:
    clause = clauses[row]
    answer = clause.words[column]
    before = _drop_description(clause.words[:column], generator)[-9:]
    after = clause.words[column + 1 :][:10]
    if _is_part_of_phrase(before, after) and generator.random() < 0.93:
        return None
    asked, after = _question_word(before, answer, after, answer in characters, generator)
    leads = answer in characters and all(fold(word) in _FILLERS for word in before)

    # Draw on a second clause: what the character did next, or what led up to this.
    following = clauses[row + 1] if row + 1 < len(clauses) else None
    if leads and following and generator.random() < (0.9 if len(after) < 3 else 0.35):
        if not characters.intersection(following.words[:2]):
            rest = [word for word in following.words if fold(word) not in _PRONOUNS]
            after = ["说", *rest] if following.quoted and not clause.quoted else rest
    elif not leads and row and generator.random() < 0.15:
        before = [*clauses[row - 1].words[-7:], *before]

    words = []
    for word in [*before, _SLOT, *after]:
        resolved = fold(word) in _PRONOUNS or (clause.quoted and fold(word) == "我")
        words += clause.subject if resolved and clause.subject else [word]
    if not leads and not characters.intersection(words[:3]) and generator.random() < 0.7:
        words = [*clause.subject, *(["说"] if clause.quoted else []), *words]
    words = _reword(words, generator)
    if words[:2] == [_SLOT, "是"] and generator.random() < 0.6:
        words = [*words[2:], "是", _SLOT]

    informative = sum(len(word) for word in words if word != _SLOT and word not in "的了着是说")
    if informative < 4 or answer in "".join(words) or _SPEAKERS.intersection(map(fold, words)):
        return None
    if not any(tag(word)[:1] in ("v", "p") for word in words):
        return None
    slot = words.index(_SLOT)
    return [*words[:slot], *asked, *words[slot + 1 :], "？"]


def make_questions(passage: Sentences, most: int, generator: random.Random) -> Iterator[Example]:
    """Ask up to `most` questions whose answers are words of the passage."""
    characters = _characters(passage)
    clauses = _clauses(passage, characters)
    counts = Counter(word for clause in clauses for word in clause.words)
    asked = []
    for row, clause in enumerate(clauses):
        if any(mark in fold("".join(clause.words)) for mark in ("谁", "什么", "哪", "怎", "xxxxx")):
            continue
        for column, word in enumerate(clause.words):
            # People ask about what matters to a story, but not again at each mention of it.
            weight = answer_weight(word) * (0.35 if counts[word] == 1 else counts[word] ** -0.25)
            if generator.random() < weight and (
                question := _ask(clauses, row, column, characters, generator)
            ):
                asked.append((question, word))
    text = Text.from_lines(passage)
    for question, answer in generator.sample(asked, min(most, len(asked))):
        yield Example("", text, Text.from_lines([map(fold, question)]), answer=answer)
