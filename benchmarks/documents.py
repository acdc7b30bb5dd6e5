"""What a question costs over many documents, beside the same question over its own passage.

    python -m benchmarks.documents --documents 100000

The documents are those of `benchmarks.retrieval`, and a question is a claim with 什么 at its end.
Times are the processor's, of all threads, so other work on the machine changes them little.
"""

import argparse
import json
import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measure import row
from benchmarks.retrieval import generate
from cmrc import Documents, Reader
from cmrc.verification.index import Index
from cmrc.verification.windows import MOST_WINDOWS, find_windows


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _multiplied(index: Index, copies: int, path: Path) -> Index:
    """With each document so many times, which spares cutting them into words again."""
    connection = sqlite3.connect(path)
    index._connection.backup(connection)
    ((documents, passages),) = connection.execute(
        "SELECT max(document), max(key) FROM passages"
    ).fetchall()
    for copy in range(1, copies):
        connection.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
            INSERT INTO documents SELECT key + {copy * documents}, id || '-{copy}', title, source,
                place, digest, sentences, pages FROM documents WHERE key <= {documents};
            INSERT INTO passages SELECT key + {copy * passages}, document + {copy * documents},
                labels, sentences FROM passages WHERE key <= {passages};
            INSERT INTO search (rowid, terms) SELECT rowid + {copy * passages}, terms FROM search
                WHERE rowid <= {passages};"""
        )
    return Index(connection)


def run(reader: Reader, count: int, copies: int, questions: int, path: Path) -> None:
    asked, distinct = [], count // copies
    with path.open("w", encoding="utf-8") as out:
        for number, (document, claim, _) in enumerate(generate(distinct)):
            print(json.dumps(document, ensure_ascii=False), file=out)
            if number % max(distinct // questions, 1) == 0:
                asked.append((document, f"{claim}什么？"))
    documents = Documents(path)
    if copies > 1:
        documents._index = _multiplied(documents._index, copies, path.with_suffix(".sqlite"))
    row("Documents", f"{len(documents):,}, of which {distinct:,} are distinct")
    reader.answer("松鼠请刺猬来做客。", "松鼠请谁来做客？")  # this loads the dictionaries
    many = [_seconds(partial(reader.answer, documents, question)) for _, question in asked]
    own = [_seconds(partial(reader.answer, one["text"], question)) for one, question in asked]
    search = [_seconds(partial(find_windows, documents._index, question)) for _, question in asked]
    windows = [find_windows(documents._index, question) for _, question in asked]
    longest = max((window.text for found in windows for window in found), key=len)
    worst = max(search) + MOST_WINDOWS * _seconds(partial(reader.answer, longest, asked[0][1]))
    single = statistics.mean(own)
    row(f"A question over its own passage, mean of {len(asked)}", f"{single:.2f} s")
    for what, seconds in (
        ("Over all the documents", statistics.mean(many)),
        ("Of which the search", statistics.mean(search)),
        (f"At worst, with {MOST_WINDOWS} full windows", worst),
    ):
        row(what, f"{seconds:.2f} s, {seconds / single:.2f} times as much")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a question over many documents.")
    parser.add_argument("--documents", type=int, default=100_000, help="default: 100000")
    parser.add_argument("--copies", type=int, default=1, help="of each, to index them sooner")
    parser.add_argument("--questions", type=int, default=10, help="default: 10")
    parser.add_argument("--system", default="large", help="default: large")
    args = parser.parse_args()
    reader = Reader.load(args.system)  # from the user's cache, which the index stays out of
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CMRC_CACHE"] = str(Path(folder, "cache"))
        run(reader, args.documents, args.copies, args.questions, Path(folder, "documents.jsonl"))


if __name__ == "__main__":
    main()
