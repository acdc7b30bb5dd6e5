"""Cloze questions from a passage, drawn so that they resemble the official ones."""

import random
from collections import Counter
from collections.abc import Iterator

from cmrc.preprocess.example import BLANK, BLANK_KEY, Example, Text
from cmrc.preprocess.formats.stories import Sentences
from cmrc.preprocess.text.dictionary import tag
from cmrc.vocab.fold import fold

_SHORTEST_QUERY = 6
_LONGEST_QUERY = 80


def answer_weight(word: str) -> float:
    """How like an official answer a word is, from 0 to 1: mostly nouns and names."""
    if not word.isalpha() or word.isascii() or len(word) > 4:
        return 0.0
    word_tag = tag(word)
    if word_tag.startswith("n") or (not word_tag and len(word) > 1):
        return (0.4, 0.9, 1.0, 0.2)[len(word) - 1]
    if len(word) == 1:
        return 0.0
    return {"s": 0.5, "vn": 0.3, "z": 0.3, "v": 0.04, "a": 0.04, "t": 0.04}.get(word_tag, 0.0)


def _place_weight(before: str, after: str) -> float:
    """Official blanks are seldom half of a compound, which its other half would give away."""
    weight = 1.0 if before == "的" else 0.65
    if before in ("小", "大", "老", "“") or answer_weight(before) >= 0.4:
        weight *= 0.25
    if after == "们" or answer_weight(after) >= 0.4:
        weight *= 0.25
    return weight


def make_cloze(passage: Sentences, most: int, generator: random.Random) -> Iterator[Example]:
    """Blank one occurrence of a word that occurs again, up to `most` times."""
    counts = Counter(word for sentence in passage for word in sentence)
    if any(BLANK_KEY in fold(word) for word in counts):
        return
    chosen, seen = [], set()
    for row, sentence in enumerate(passage):
        padded = ["。", *sentence, "。"]
        for column, word in enumerate(sentence):
            if counts[word] > 1 and _SHORTEST_QUERY <= len(sentence) <= _LONGEST_QUERY:
                weight = answer_weight(word) * _place_weight(padded[column], padded[column + 2])
                # Few official answers are left only once in the passage, or stand in the query.
                weight *= {2: 0.22, 3: 0.6}.get(counts[word], 1.0)
                weight *= 0.55 if sentence.count(word) > 1 else 1.0
                weight *= 1.3 if word in seen else 2.0
                if generator.random() < weight:
                    chosen.append((row, column))
            seen.add(word)
    for row, column in sorted(generator.sample(chosen, min(most, len(chosen)))):
        sentence = passage[row]
        blanked = [*sentence[:column], BLANK, *sentence[column + 1 :]]
        query = blanked[1:] if blanked[0] in "”’」" else blanked
        yield Example(
            "",
            Text.from_lines([*passage[:row], blanked, *passage[row + 1 :]]),
            Text.from_lines([query]),
            answer=sentence[column],
        )
