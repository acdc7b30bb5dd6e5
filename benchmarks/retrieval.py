"""What it costs to index many documents, to open and update that index, and to select evidence.

    python -m benchmarks.retrieval --documents 100000

Words are drawn by their counts in jieba's dictionary, and each document has a name and a few rare
words that recur in it. A claim is that name and most of the words of one sentence.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from benchmarks.measure import measure, row
from cmrc.preprocess.text.dictionary import dictionary, tokenizer
from cmrc.support.cache import size_of
from cmrc.verification.selection import select
from cmrc.verification.sources import index_of

# As in CMRC 2018's passages from Wikipedia: about 520 characters, in 12 sentences.
_SENTENCES = (6, 18)
_CLAUSES, _CLAUSE_WORDS = (1, 5), (4, 11)
_TOPICS, _TOPIC_SHARE = 14, 0.15
_NAME_CHARACTERS = 3_000
_CLAIMS = 300


def generate(count: int) -> Iterator[tuple[dict[str, str], str, int]]:
    """Each document, with a claim and the number of the sentence that it comes from."""
    generator, words = random.Random(0), list(dictionary())
    counts = list(accumulate(dictionary()[word][0] for word in words))
    characters = sorted((w for w in words if len(w) == 1), key=dictionary().__getitem__)
    for number in range(count):
        name = "".join(generator.choices(characters[-_NAME_CHARACTERS:], k=3))
        topics = generator.choices(words, k=_TOPICS)
        sentences = []
        for _ in range(generator.randint(*_SENTENCES)):
            sentence: list[str] = []
            for _ in range(generator.randint(*_CLAUSES)):
                size = generator.randint(*_CLAUSE_WORDS)
                for word in generator.choices(words, cum_weights=counts, k=size):
                    is_topic = generator.random() < _TOPIC_SHARE
                    sentence.append(generator.choice(topics) if is_topic else word)
                sentence.append("，")
            sentences.append(sentence[:-1])
        source = generator.randrange(len(sentences))
        kept = [word for word in sentences[source] if generator.random() < 0.7][:12]
        claim = "".join([name, *kept, *generator.choices(words, cum_weights=counts, k=3)])
        text = name + "".join("".join(sentence) + "。" for sentence in sentences)
        yield {"id": str(number), "text": text}, claim, source


def _index(what: str, path: Path) -> None:
    measured = measure("-c", f"import cmrc; cmrc.Documents({str(path)!r})")
    sizes = f"{measured.gigabytes:.2f} GB of memory, {size_of('indexes') / 1e9:.2f} GB on disk"
    row(what, f"{measured.seconds:.1f} s, {sizes}")


def run(count: int, path: Path) -> None:
    claims, characters = [], 0
    with path.open("w", encoding="utf-8") as out:
        for number, (document, claim, source) in enumerate(generate(count)):
            print(json.dumps(document, ensure_ascii=False), file=out)
            characters += len(document["text"])
            if number % max(count // _CLAIMS, 1) == 0:
                claims.append((claim, (document["id"], source)))
    row("Documents", f"{count:,}, of {characters / count:.0f} characters on average")
    _index("Index", path)
    _index("Open again", path)
    with path.open("a", encoding="utf-8") as out:
        print(json.dumps({"id": "new", "text": "这是后来加的。"}), file=out)
    _index("Add one document", path)
    index, times, found = index_of(path), [], 0
    tokenizer()
    for claim, wanted in claims:
        start = time.perf_counter()
        chosen = select(index, claim)
        times.append(1000 * (time.perf_counter() - start))
        found += wanted in [(one.document, one.sentence.number) for one in chosen]
    middle, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    spread = f"median {middle:.0f} ms, 95% under {high:.0f} ms, most {max(times):.0f} ms"
    row("Select, with both steps", spread)
    row("The claim's sentence is selected", f"{found / len(claims):.1%} of {len(claims)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure indexing and retrieval.")
    parser.add_argument("--documents", type=int, default=100_000, help="default: 100000")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CMRC_CACHE"] = str(Path(folder, "cache"))
        run(args.documents, Path(folder, "documents.jsonl"))


if __name__ == "__main__":
    main()
