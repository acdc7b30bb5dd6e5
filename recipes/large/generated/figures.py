"""Tables of bare numbers. Nearly every other number that is an answer has its unit."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from random import Random

from recipes.tasks.training_sets import Row, span_row

from .parts import WORDS, draw

_GAPS = ("\t", ",", "|", " | ", " | ", " ")
_UNANSWERED = 0.25  # of the tables, which are also asked for a row or a column that they lack


def figures(data: Path, seed: int = 0) -> Iterator[Row]:
    """An endless stream of questions. Each table is a group."""
    rng, tables = Random(f"figures.{seed}"), [t for t in WORDS["tables"] if "多少" in t["what"]]
    for number in count():
        table, gap = rng.choice(tables), rng.choice(_GAPS)
        height, width = rng.choice(((2, 2), (2, 3), (2, 3), (3, 2), (3, 3)))
        *names, stranger = draw(rng, table["of"], height + 1)
        *columns, absent = rng.sample(table["columns"].split(), width + 1)
        keys = [(name, column) for name in names for column in columns]
        values = map(str, rng.sample(range(1, rng.choice((20, 100, 100, 500))), len(keys)))
        edges = ("| ", " |") if gap == " | " else ("", "")
        text, places = gap.join([table["head"], *columns]).join(edges), {}
        text += f"\n{'|---' * (width + 1)}|" if gap == " | " else ""
        for name in names:
            text += f"\n{edges[0]}{name}"
            for column in columns:
                start = len(text + gap)
                text += gap + next(values)
                places[name, column] = start, len(text)
            text += edges[1]
        asked = rng.sample(keys, 2)
        if rng.random() < _UNANSWERED:
            asked[1] = rng.choice([(stranger, asked[0][1]), (asked[0][0], absent)])
        for name, column in asked:
            say = rng.choice([*table["says"], "{s}的{k}是{v}"])
            question = say.format(s=name, k=column, v=rng.choice((table["what"], "多少"))) + "？"
            row = span_row(text, question, places.get((name, column)))
            yield row | {"group": f"figures.{seed}.{number}"}
