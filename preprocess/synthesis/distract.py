"""Irrelevant sentences before and after a passage."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from cmrc.preprocess.example import BLANK_KEY, Example, Text
from cmrc.preprocess.segmentation.segment import segment
from cmrc.preprocess.segmentation.unsegmented import cut, is_unsegmented
from cmrc.preprocess.synthesis.cloze import answer_weight
from cmrc.vocab.fold import fold

# A whole statement with no quotation mark, which would leave the passage inside a speech.
_PLAIN_SENTENCE = re.compile(r"[^\W_][^“”‘’\"'。!?|]{7,60}[。!]")
_DRAWS_FOR_A_SENTENCE = 50
# For a file with too few other stories.
_OUR_SENTENCES = (
    "码头 上 堆 着 几 排 空 木箱 。",
    "那 年 的 盐 比 往年 贵 了 一些 。",
    "钟表匠 把 齿轮 擦 得 干干净净 。",
    "仓库 的 铁门 已经 很 久 没有 上 漆 了 。",
    "末班车 总是 比 时刻表 晚 五 分钟 。",
    "裁缝 量 好 尺寸 ， 记 在 账本 上 。",
    "高原 的 空气 又 干 又 冷 。",
    "博物馆 每逢 周一 都 不 开放 。",
    "工地 旁边 新 修 了 一 条 水渠 。",
    "货轮 鸣 着 汽笛 ， 慢慢 驶 出 港口 。",
    "陶匠 等 窑 凉 透 了 才 取出 瓦罐 。",
    "走廊 尽头 挂 着 一 张 旧 地图 。",
    "磨坊 里 整天 飘 着 细细 的 粉尘 。",
    "测量员 沿着 铁轨 插 下 许多 标杆 。",
    "集市 散 了 ， 摊主 们 忙 着 收拾 棚子 。",
    "印刷厂 昨天 换 了 一 批 油墨 。",
)


def _joined(text: str) -> str:
    return "".join(fold(text).split())


class Distractor:
    """Adds sentences from a file's other stories. `stories` numbers the story of each passage."""

    def __init__(self, passages: Sequence[Text], stories: Sequence[int]) -> None:
        homes: dict[str, set[int]] = {}
        for passage, story in dict(zip(passages, stories, strict=True)).items():
            lines = passage.source.split("\n")
            if is_unsegmented(passage):
                whole = (line for line in lines if BLANK_KEY not in fold(line))
                lines = [" ".join(words) for line in whole for words in segment(line)]
            for line in lines:
                if _PLAIN_SENTENCE.fullmatch(text := _joined(line)) and BLANK_KEY not in text:
                    homes.setdefault(line, set()).add(story)
        self._pool = list(homes.items())

    def add(self, example: Example, story: int, count: int, generator: random.Random) -> Example:
        """Put `count` sentences on each side, or as many as can be found."""
        chosen = self.choose(example, story, count, generator)
        if is_unsegmented(example.passage):
            chosen = ["".join(sentence.split()) for sentence in chosen]
        lines = [*chosen[::2], example.passage.source, *chosen[1::2]]
        return replace(example, passage=Text("\n".join(lines)))

    def choose(
        self, example: Example, story: int, count: int, generator: random.Random
    ) -> list[str]:
        """Segmented sentences, for both sides."""
        return list(islice(self._irrelevant(example, story, count, generator), 2 * count))

    def _irrelevant(
        self, example: Example, story: int, count: int, generator: random.Random
    ) -> Iterator[str]:
        draws = min(2 * count * _DRAWS_FOR_A_SENTENCE, len(self._pool))
        others = (line for line, homes in generator.sample(self._pool, draws) if story not in homes)
        # A sentence on what the question names might give it a second right answer.
        barred = {key for key in cut(example).example.question.keys if answer_weight(key) >= 0.3}
        barred |= {_joined(example.answer or "")} - {""}
        used = _joined(example.passage.source)
        for line in chain(others, generator.sample(_OUR_SENTENCES, len(_OUR_SENTENCES))):
            text = _joined(line)
            if text not in used and not any(word in text for word in barred):
                used += text
                yield line
