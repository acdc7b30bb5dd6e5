"""Training rows whose answers follow from a rule. words.toml holds their words and frames."""

from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from random import Random
from typing import Any

from cmrc.preprocess.example import LABELS

from . import facts, relations
from .parts import Group, Item

KINDS = {
    make.__name__: make
    for make in (
        *(facts.parallel, facts.numbers, facts.tables, facts.sections, relations.negation),
        *(relations.roles, relations.comparisons, relations.order, relations.two_numbers),
        *(relations.quantifiers, relations.whole_sentence),
    )
}


def _group(rng: Random, kind: str) -> Group:
    while True:
        group = KINDS[kind](rng)
        if 20 <= len(group.context) <= (60 if kind == "tables" else 45):
            return group


def _ask(context: str, item: Item) -> dict[str, Any]:
    answers: dict[str, list[Any]] = {"text": []}
    if item.answer:
        line = next(line for line in reversed(item.evidences) if item.answer in line)
        start = context.index(line) + line.index(item.answer)
        answers = {"text": [item.answer], "answer_start": [start]}
    return {"question": item.text + "？", "answers": answers}


def generated(data: Path, rows: str, seed: int = 0, kinds: str = "") -> Iterator[dict[str, Any]]:
    """An endless stream of one kind of row, claim or ask. Each passage is a group.

    `kinds` is as in roles+order, and by default all.
    """
    if rows not in ("claim", "ask"):
        raise ValueError(f"there are no generated rows {rows!r}. Use: claim, ask.")
    rng = Random(f"{rows}.{seed}")
    every = [kind for kind in KINDS if rows == "claim" or kind != "whole_sentence"]
    for number, kind in zip(count(), cycle(kinds.split("+") if kinds else every)):
        context, claims, asks, _ = _group(rng, kind)
        if rows == "claim":
            labelled = zip(claims, LABELS, strict=True)
            made = [(item, {"claim": item.text + "。", "label": label}) for item, label in labelled]
        else:
            made = [(item, _ask(context, item)) for item in asks]
        rng.shuffle(made)
        place = {"group": f"{rows}.{seed}.{number}", "kind": kind}
        for item, row in made[: 3 if rows == "claim" else rng.choice((2, 3, 3))]:
            yield {"context": context, **row, "evidences": list(item.evidences), **place}
