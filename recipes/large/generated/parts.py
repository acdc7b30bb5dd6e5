"""What all kinds are built from."""

import re
import tomllib
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

Entry = dict[str, Any]
WORDS: Entry = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


class Item(NamedTuple):
    """A claim or a question, without its final mark."""

    text: str
    evidences: Sequence[str] = ()
    answer: str = ""


class Group(NamedTuple):
    context: str
    claims: list[Item]  # true, false, unstated
    asks: list[Item]
    names: Sequence[str] = ()  # the two that the facts are about, then the third


def draw(rng: Random, pool: str, count: int) -> list[str]:
    """Words of one pattern, none of which holds another."""

    def word(slot: re.Match[str]) -> str:
        low, _, high = slot[1].partition("-")
        return str(rng.randint(int(low), int(high)) if high else rng.choice(lists[low].split()))

    lists, pattern = WORDS["lists"], rng.choice(WORDS["pools"].get(pool, pool).split())
    while True:
        words = [re.sub(r"\{(.+?)\}", word, pattern) for _ in range(count)]
        if not any(one in other for one, other in permutations(words, 2)):
            return words


def fill(rng: Random, frames: Sequence[str], **slots: str) -> str:
    return rng.choice(frames).format(**slots)


def joined(rng: Random, clauses: list[str], frames: Sequence[str] = (), **slots: str) -> list[str]:
    """The sentences that state two clauses, in either order."""
    p, q = rng.sample(clauses, 2)
    return re.findall(".+?。", fill(rng, [*WORDS["joins"], *frames], p=p, q=q, **slots))


def holding(sentences: list[str], name: str) -> list[str]:
    return [sentence for sentence in sentences if name in sentence]


def other_attribute(rng: Random, fact: Entry) -> Entry:
    others: list[Entry] = [o for o in WORDS["attributes"] if o["of"] == fact["of"] and o != fact]
    return rng.choice(others)


def aside(rng: Random, fact: Entry, names: Sequence[str]) -> str:
    """A sentence on the third name that leaves the fact open."""
    if rng.random() < 0.5:
        return fill(rng, WORDS["asides"][fact["of"]], s=names[2], o=rng.choice(names[:2])) + "。"
    other = other_attribute(rng, fact)
    return fill(rng, other["says"], s=names[2], v=draw(rng, other["values"], 1)[0]) + "。"


def passage(rng: Random, *sentences: str) -> str:
    return "".join(rng.sample(sentences, len(sentences)))
