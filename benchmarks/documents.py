"""What a question costs over many documents, beside the same question over its own passage.

    python -m benchmarks.documents --documents 100000

The documents are those of `benchmarks.retrieval`, and a question is a claim with 什么 at its end.
Times are the processor's, of all threads, so other work on the machine changes them little.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measure import row
from benchmarks.retrieval import generate
from cmrc import Documents, Reader
from cmrc.verification.windows import MOST_WINDOWS, find_windows


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def run(reader: Reader, count: int, questions: int, path: Path) -> None:
    asked = []
    with path.open("w", encoding="utf-8") as out:
        for number, (document, claim, _) in enumerate(generate(count)):
            print(json.dumps(document, ensure_ascii=False), file=out)
            if number % max(count // questions, 1) == 0:
                asked.append((document, f"{claim}什么？"))
    row(f"Indexing {count:,} documents", f"{_seconds(partial(Documents, path)):.0f} s")
    row("Opening the index again", f"{_seconds(partial(Documents, path)):.2f} s")
    documents = Documents(path)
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
    parser.add_argument("--questions", type=int, default=10, help="default: 10")
    parser.add_argument("--system", default="large", help="default: large")
    args = parser.parse_args()
    reader = Reader.load(args.system)  # from the user's cache, which the index stays out of
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CMRC_CACHE"] = str(Path(folder, "cache"))
        run(reader, args.documents, args.questions, Path(folder, "documents.jsonl"))


if __name__ == "__main__":
    main()
