"""Model-written twins: questions or passages that differ in one thing, and in their answer.

model_written/twins/README.md describes the tables.
"""

import random
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate, chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.record import LETTERS
from cmrc.preprocess.text.blanks import BETWEEN_ANSWERS, with_one_blank
from recipes.tasks.training_sets import Row, read_tsv, span_row

TABLES = Path(__file__).parent / "model_written" / "twins"
_ALTERNATIVES = re.compile(r"\{([^{}‖]*)‖([^{}‖]*)\}")
_HELD_OUT = 25  # one block in so many
_GROUP = 4  # the most questions in a group, with several blanks counted as one


class _Block(NamedTuple):
    passage: str
    kind: str
    rows: list[dict[str, str]]

    @property
    def number(self) -> int:
        """It stays the same when other blocks are added."""
        return zlib.crc32(self.passage.encode())


def _blocks(tables: str) -> list[_Block]:
    blocks: list[_Block] = []
    for path in sorted(path for name in tables.split("+") for path in TABLES.glob(f"{name}.*.tsv")):
        for row in read_tsv(path):
            if row["row"] == "passage":
                blocks.append(_Block(row["text"], row["answer"], []))
            else:
                blocks[-1].rows.append(row)
    return blocks


def _version(value: str, version: int) -> str:
    return (value.split("‖") * 2)[version]


def _row(passage: str, row: dict[str, str], version: int) -> Row:
    marked = _ALTERNATIVES.sub(lambda both: both[1 + version], passage).replace("↵", "\n¦")
    sentences, answer = marked.split("¦"), _version(row["answer"], version)
    numbers = [int(n) - 1 for n in _version(row["evidence"], version).split(",") if n]
    text = "".join(sentences)
    given = {"context": text, "evidences": [sentences[n].strip() for n in numbers]}
    if row["row"] == "claim":
        return given | {"claim": row["text"], "label": LABELS["TFN".index(answer)]}
    if row["row"] == "choose":
        question, *options = row["text"].split("¦")
        right = options[LETTERS.index(answer)]
        return given | {"question": question, "options": options, "answer": right}
    if answer == "-":
        return span_row(text, row["text"], None)
    if BETWEEN_ANSWERS in answer:
        return given | {"question": row["text"], "answer": answer}
    starts = list(accumulate(map(len, sentences), initial=0))
    start = next(starts[n] + sentences[n].index(answer) for n in numbers if answer in sentences[n])
    return given | span_row(text, row["text"], (start, start + len(answer)))


def _rows(passage: str, row: dict[str, str], version: int) -> list[Row]:
    """Several blanks are asked one at a time, as in prediction."""
    if len(gaps := row["text"].split("____")) <= 2:
        return [_row(passage, row, version)]
    answers = _version(row["answer"], version).split(BETWEEN_ANSWERS)
    filled = ["" if answer == "-" else answer for answer in answers]
    asked = ({"text": with_one_blank(gaps, filled[:n]), "answer": a} for n, a in enumerate(answers))
    return [_row(passage, row | one, version) for one in asked]


def _groups(block: _Block, rows: str) -> list[list[Row]]:
    """The versions of a question stay together."""
    count = 2 if _ALTERNATIVES.search(block.passage) else 1
    own = [row for row in block.rows if row["row"] == rows]
    random.Random(block.number).shuffle(own)

    def versions(row: dict[str, str]) -> range:
        """A span or a choice that is the same in both is asked once."""
        return range(count if rows == "claim" or "‖" in row["answer"] else 1)

    return [
        [
            one | {"group": f"{block.number}.{first * count}", "kind": block.kind}
            for row in own[first:][: _GROUP // count]
            for version in versions(row)
            for one in _rows(block.passage, row, version)
        ]
        for first in range(0, len(own), _GROUP // count)
    ]


def twins(data: Path, rows: str, tables: str = "*", held_out: bool = False) -> Iterator[Row]:
    """Those of one kind of row: claim, ask or choose. `tables` is as in facts+stories.

    Every block gives a group before any gives another, so the first few are as varied as can be.
    """
    blocks = [one for one in _blocks(tables) if (one.number % _HELD_OUT == 0) == held_out]
    by_block = [_groups(one, rows) for one in sorted(blocks, key=lambda one: one.number)]
    for groups in zip_longest(*by_block, fillvalue=[]):
        yield from chain(*groups)
