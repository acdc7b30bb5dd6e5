"""What is known about words before training: vectors, word classes and frequencies.

The tables are frozen and looked up outside the network, so a model folder stores them once,
as bytes, and not as floats in both its Keras weights and its export.
"""

from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmrc.support.memo import by_word

# Classes are initials of jieba's tags, with names, places and organisations kept apart.
WORD_CLASSES = ("?", "nr", "ns", "nt", "nz", *"abcdefghijklmnopqrstuvxyz")
# Vectors have unit variance and are stored as int8 multiples of this step.
VECTOR_STEP = 1 / 28


class Entry(NamedTuple):
    """A word's rows in the tables. Row 0 is all zeros and stands for the unknown."""

    vector: int
    first_character: int
    last_character: int
    word_class: int
    rarity: int  # 0 for the commonest word, 255 for an unlisted one


def shipped_lexicon() -> Path:
    return Path(str(files("cmrc.vocab") / "lexicon.npz"))


class Lexicon:
    def __init__(self, path: Path) -> None:
        self.path = path
        with np.load(path, allow_pickle=False) as stored:
            words = stored["words"].tobytes().decode("utf-8").split("\n")
            characters = stored["characters"].tobytes().decode("utf-8")
            self._facts = stored["facts"]  # (words, 3): vector row, word class, rarity
            self.word_vectors = _expand(stored["word_vectors"])
            self.character_vectors = _expand(stored["character_vectors"])
        self._words = dict(zip(words, count(), strict=False))
        self._characters = {character: row for row, character in enumerate(characters, 1)}
        self._packed = by_word(lambda word: np.array(self[word], np.uint16).tobytes())

    def __reduce__(self) -> tuple[type["Lexicon"], tuple[Path]]:
        """Another process reads the file itself."""
        return Lexicon, (self.path,)

    def look_up(self, words: list[str]) -> NDArray[np.uint16]:
        """The entries of these words, one a row."""
        rows = b"".join(map(self._packed, words))
        return np.frombuffer(rows, np.uint16).reshape(len(words), -1)

    def __getitem__(self, word: str) -> Entry:
        vector, word_class, rarity = 0, 0, 255
        if word in self._words:
            vector, word_class, rarity = self._facts[self._words[word]].tolist()
        # Compounds end in their head, so 小青蛇 can borrow the vector of 青蛇 or 蛇.
        for start in range(max(1, len(word) - 4), len(word)):
            if not vector and word[start:] in self._words:
                vector = int(self._facts[self._words[word[start:]], 0])
        first, last = (self._characters.get(word[index], 0) for index in (0, -1))
        return Entry(vector, first, last, word_class, rarity)


def _expand(stored: NDArray[np.int8]) -> NDArray[np.float32]:
    return stored.astype(np.float32) * np.float32(VECTOR_STEP)
