"""What ten types of entity cost against one, on a sentence and on a story.

python -m benchmarks.extraction [--system NAME]
"""

import argparse
import time
from pathlib import Path
from statistics import median

from cmrc import Reader

_TYPES = "人物 地点 时间 机构 动物 植物 食物 工具 颜色 职业".split()
_SENTENCE = "去年秋天，木匠周大成带着徒弟从青石镇赶到县城，给小学修好了四十张课桌。"
_STORY = Path(__file__).parents[1] / "examples" / "passage.txt"
_ROUNDS = 3


def seconds(reader: Reader, text: str, types: list[str]) -> float:
    start = time.process_time()
    reader.extract(text, {"entities": types})
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure extraction against the number of types.")
    parser.add_argument("--system", default="large", help="a name or a folder (default: large)")
    reader = Reader.load(parser.parse_args().system)
    seconds(reader, _SENTENCE, _TYPES)  # which loads the task
    print("| Characters | One type | Ten | Ratio |")
    for text in (_SENTENCE, _STORY.read_text(encoding="utf-8")):
        rounds = [[seconds(reader, text, _TYPES[:n]) for n in (1, 10)] for _ in range(_ROUNDS)]
        one, ten = map(median, zip(*rounds, strict=True))
        print(f"| {len(text)} | {one:.2f} s | {ten:.2f} s | {ten / one:.2f} |")


if __name__ == "__main__":
    main()
