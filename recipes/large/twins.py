"""Model-written twins: passages in two versions, on which the same questions get other answers.

model_written/twins/README.md describes the tables.
"""

import csv
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.layouts.record import LETTERS
from recipes.tasks.training_sets import Row, span_row

TABLES = Path(__file__).parent / "model_written" / "twins"
_ALTERNATIVES = re.compile(r"\{([^{}‖]*)‖([^{}‖]*)\}")
_HELD_OUT = 25  # one block in so many


def _version(value: str, version: int) -> str:
    return (value.split("‖") * 2)[version]


def _row(passage: str, row: dict[str, str], version: int) -> Row | None:
    """None for an answer of several spans, which no head gives."""
    marked = _ALTERNATIVES.sub(lambda both: both[1 + version], passage).replace("↵", "\n¦")
    sentences, answer = marked.split("¦"), _version(row["answer"], version)
    text = "".join(sentences)
    if row["row"] == "claim":
        return {"evidence": text, "claim": row["text"], "label": LABELS["TFN".index(answer)]}
    if row["row"] == "choose":
        question, *options = row["text"].split("¦")
        right = options[LETTERS.index(answer)]
        return {"context": text, "question": question, "options": options, "answer": right}
    if answer == "-":
        return span_row(text, row["text"], None)
    if "；" in answer:
        return None
    starts = list(accumulate(map(len, sentences), initial=0))
    evidence = [int(number) - 1 for number in _version(row["evidence"], version).split(",")]
    start = next(starts[n] + sentences[n].index(answer) for n in evidence if answer in sentences[n])
    return span_row(text, row["text"], (start, start + len(answer)))


def twins(data: Path, rows: str, held_out: bool = False) -> Iterator[Row]:
    """Those of one kind of row: claim, ask or choose. Each block is a group."""
    blocks = 0
    for path in sorted(TABLES.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as table:
            reader = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
            for row in reader:
                if row["row"] == "passage":
                    passage, blocks = row, blocks + 1
                elif row["row"] == rows and (blocks % _HELD_OUT == 0) == held_out:
                    both = filter(None, (_row(passage["text"], row, version) for version in (0, 1)))
                    place = {"group": str(blocks), "kind": passage["answer"]}
                    yield from (one | place for one in both)
