"""Cloze questions of the official shape and size, made of random words."""

from pathlib import Path

import numpy as np

from cmrc.preprocess.example import BLANK
from cmrc.preprocess.formats.doc_query import labelled_paths
from cmrc.vocab.lexicon import shipped_lexicon

# As in the official validation files: a mean of 322 words, 450 characters, 150 distinct words.
LONGEST = 481
_MEAN, _SPREAD, _SHORTEST = 325, 90, 60
_SENTENCE = 17
_TOPICS = 14  # words that recur in a passage, of which one is the answer


def _vocabulary() -> list[str]:
    """The lexicon's words, the commonest first."""
    with np.load(shipped_lexicon()) as stored:
        words = stored["words"].tobytes().decode().split("\n")
        order = stored["facts"][:, 2].argsort(kind="stable")
    return [words[index] for index in order if words[index].isalpha()]


def generate(prefix: Path, count: int, length: int | None = None) -> tuple[Path, Path]:
    """Write PREFIX.doc_query and PREFIX.answer. With `length`, every passage has so many words."""
    generator = np.random.default_rng(0)
    vocabulary = np.array(_vocabulary(), object)
    zipf = np.cumsum(np.arange(2, len(vocabulary) + 2) ** -1.1)
    paths = labelled_paths(prefix)
    with paths[0].open("w", encoding="utf-8") as out, paths[1].open("w", encoding="utf-8") as key:
        for number in range(count):
            size = length or int(np.clip(generator.normal(_MEAN, _SPREAD), _SHORTEST, LONGEST))
            words = vocabulary[zipf.searchsorted(generator.random(size) * zipf[-1])]
            topics = vocabulary[generator.integers(500, len(vocabulary), _TOPICS)]
            places = generator.permutation(size - 1)
            places = places[places % _SENTENCE != _SENTENCE - 1]
            words[places[: size // 5]] = generator.choice(topics, size // 5)
            words[places[-size // 10 :]] = "，"
            words[_SENTENCE - 1 :: _SENTENCE] = "。"
            answer, words[places[0]] = words[places[1]], BLANK
            lines = [" ".join(words[i : i + _SENTENCE]) for i in range(0, size, _SENTENCE)]
            out.writelines(f"{index} ||| {line}\n" for index, line in enumerate(lines, 1))
            out.write(f"<qid_{number}> ||| {lines[places[0] // _SENTENCE]}\n")
            key.write(f"<qid_{number}> ||| {answer}\n")
    return paths
