"""Load `cmrc serve` with many clients, beside `Reader.answer_many` on the same questions.

    python -m benchmarks.load [--system NAME|DIR] [--requests N] [--clients N] [--questions FILE]

A shared machine's speed drifts, so the two take turns. It exits with 1 if a target is missed.
"""

import argparse
import json
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from http.client import HTTPException
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import psutil

from benchmarks.measure import measure, row
from cmrc import Reader
from cmrc.cli.answering import one_thread_for_numpy
from cmrc.cli.options import whole_number
from cmrc.support.installation import processor
from scripts.serving import Running, serving

_ROUNDS = 5
# They repeat, so that the reader's bounded caches of words fill early, and do not pass for a leak.
_MOST_MADE = 2_000
_HEALTH_SECONDS = 0.25  # between calls
_LEAST_SHARE, _MOST_GROWTH, _SLOWEST_HEALTH = 0.7, 0.1, 1.0

Question = dict[str, str]


class Reply(NamedTuple):
    body: bytes | None  # none if it failed
    seconds: float


class Round(NamedTuple):
    replies: list[Reply]
    seconds: float
    health: list[Reply]
    megabytes: float  # of the server, at its end


def _questions(folder: Path, path: Path | None, count: int) -> list[Question]:
    from benchmarks.generate import generate
    from cmrc.preprocess.formats.doc_query import read_questions
    from cmrc.support.errors import Faults

    path = path or generate(folder / "made", min(count, _MOST_MADE))[0]
    examples = read_questions(path, Faults(strict=True))
    questions = ({"passage": e.passage.source, "question": e.question.source} for e in examples)
    return list(islice(cycle(questions), count))


def _command_line_answers(folder: Path, system: str, questions: list[Question]) -> list[Any]:
    path, details = folder / "questions.jsonl", folder / "details.jsonl"
    path.write_text("".join(f"{json.dumps(one)}\n" for one in questions), encoding="utf-8")
    options = "--system", system, "--details", details, "--device", "cpu"
    measure("-m", "cmrc", "predict", path, folder / "answers", *options)
    records = map(json.loads, details.read_bytes().splitlines())
    return [{key: value for key, value in one.items() if key != "qid"} for one in records]


def _load(server: Running, questions: list[Question], clients: int) -> Round:
    waiting = deque(enumerate(json.dumps(one, ensure_ascii=False).encode() for one in questions))
    replies, health = [Reply(None, 0)] * len(questions), []

    def client() -> None:
        with closing(server.connect()) as connection, suppress(IndexError):
            while True:
                (index, body), start, answer = waiting.popleft(), time.perf_counter(), None
                try:
                    connection.request(
                        "POST", "/answer", body, {"Content-Type": "application/json"}
                    )
                    response = connection.getresponse()
                    content = response.read()
                    answer = content if response.status == 200 else None
                except (OSError, HTTPException):
                    connection.close()
                replies[index] = Reply(answer, time.perf_counter() - start)

    with ThreadPoolExecutor(clients) as pool:
        start = time.perf_counter()
        running = {pool.submit(client) for _ in range(clients)}
        while running:
            asked = time.perf_counter()
            health.append(Reply(b"" if server.is_ready() else None, time.perf_counter() - asked))
            running = wait(running, _HEALTH_SECONDS).not_done
        seconds = time.perf_counter() - start
    return Round(
        replies, seconds, health, psutil.Process(server.process.pid).memory_info().rss / 1e6
    )


def report(rounds: list[Round], expected: list[Any], baseline_seconds: float) -> bool:
    """Print the table, and tell whether every target is met."""
    replies = [reply for one in rounds for reply in one.replies]
    health = [reply for one in rounds for reply in one.health]
    failed = sum(reply.body is None for reply in replies + health)
    pairs = zip(replies, expected, strict=True)
    differing = sum(r.body is not None and json.loads(r.body) != right for r, right in pairs)
    rate, baseline = len(replies) / sum(r.seconds for r in rounds), len(replies) / baseline_seconds
    slowest = max(reply.seconds for reply in health)
    growth = rounds[-1].megabytes / rounds[0].megabytes - 1
    waits = [reply.seconds for reply in replies]
    targets = [
        ("Failed requests", failed, "none", not failed),
        ("Answers unlike the command line's", differing, "none", not differing),
        (
            "Requests a second",
            f"{rate:.2f}, {rate / baseline:.0%} of `answer_many`'s {baseline:.2f}",
            f"{_LEAST_SHARE:.0%}",
            rate >= _LEAST_SHARE * baseline,
        ),
        (
            "Memory after each round",
            f"{', '.join(f'{one.megabytes:.0f}' for one in rounds)} MB: {growth:+.1%}",
            f"under +{_MOST_GROWTH:.0%}",
            growth < _MOST_GROWTH,
        ),
        (
            "Slowest `/health`",
            f"{slowest:.3f} s",
            f"{_SLOWEST_HEALTH:g} s",
            slowest < _SLOWEST_HEALTH,
        ),
    ]
    row("Measure", "Result", "Target", "Met")
    row(*["---"] * 4)
    for *cells, is_met in targets:
        row(*cells, "yes" if is_met else "NO")
    tail = quantiles(waits, n=100, method="inclusive")[-1]
    row("Latency: median, 99th percentile", f"{median(waits):.3f} s, {tail:.3f} s", "", "")
    return all(is_met for *_, is_met in targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--system", default="lite")
    parser.add_argument("--requests", type=whole_number(_ROUNDS), default=10_000)
    parser.add_argument("--clients", type=whole_number(1), default=16)
    parser.add_argument("--questions", type=Path, help="a doc_query file; by default, made ones")
    args = parser.parse_args()
    one_thread_for_numpy()  # as in the server
    with tempfile.TemporaryDirectory() as folder:
        questions = _questions(Path(folder), args.questions, args.requests)
        expected = _command_line_answers(Path(folder), args.system, questions)
    reader = Reader.load(args.system)
    reader.answer("松鼠请刺猬来做客。", "松鼠请谁来做客？")  # as the server does when it starts
    rounds, baseline_seconds, count = [], 0.0, len(questions)
    with serving("--system", args.system) as server:
        for index in range(_ROUNDS):
            share = questions[count * index // _ROUNDS : count * (index + 1) // _ROUNDS]
            start = time.perf_counter()
            reader.answer_many(share)
            baseline_seconds += time.perf_counter() - start
            rounds.append(_load(server, share, args.clients))
    name, cores = processor()
    print(f"{reader.name}: {count:,} requests, {args.clients} clients, {cores} cores of {name}\n")
    if not report(rounds, expected, baseline_seconds):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
