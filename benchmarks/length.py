"""What one question costs as its passage grows. Every word is different, which is the worst case.

    python -m benchmarks.length 320 3200 19000

The usual passage has about 320 words. Each length runs in a process of its own.
"""

import argparse
import statistics
import time

from benchmarks.measure import measure, row
from cmrc import Reader

_FIRST_CHARACTER = 0x4E00
_CHARACTERS = 3_000
_SENTENCE_WORDS = 20
_ROUNDS = 5


def passage_of(length: int, salt: int = 0) -> str:
    """Segmented nonsense of this many words, its stops included."""
    words = []
    for number in range(length):
        codes = (_FIRST_CHARACTER + part for part in divmod(salt * length + number, _CHARACTERS))
        words.append("".join(map(chr, codes)) if (number + 1) % _SENTENCE_WORDS else "。")
    return " ".join(words)


def seconds_for(length: int, system: str) -> float:
    reader, times = Reader.load(system), []
    for salt in range(1 + _ROUNDS):
        passage = passage_of(length, salt)
        start = time.perf_counter()
        reader.answer(passage, f"{passage[:17]} 什么 ？")
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])  # the first also loads what is loaded on demand


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure long passages.")
    parser.add_argument("lengths", metavar="WORDS", type=int, nargs="+")
    parser.add_argument("--system", default="lite")
    args = parser.parse_args()
    row("Words", "Times the first", "One question", "Times the first", "Peak memory")
    first = None
    for length in args.lengths:
        call = f"seconds_for({length}, {args.system!r})"
        measured = measure("-c", f"from benchmarks.length import seconds_for; print({call})")
        seconds = float(measured.output)
        first = first or seconds
        row(
            f"{length:,}",
            f"{length / args.lengths[0]:.0f}",
            f"{1000 * seconds:,.0f} ms",
            f"{seconds / first:.1f}",
            f"{1000 * measured.gigabytes:,.0f} MB",
        )


if __name__ == "__main__":
    main()
