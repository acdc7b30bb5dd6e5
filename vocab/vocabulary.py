"""The words for which a model learns an embedding."""

import json
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path

PADDING = 0
UNKNOWN = 1
_RESERVED = 2


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words, _RESERVED)}

    def __len__(self) -> int:
        return len(self.words) + _RESERVED

    def __getitem__(self, word: str) -> int:
        return self._ids.get(word, UNKNOWN)

    def look_up(self, words: list[str]) -> list[int]:
        return list(map(self._ids.get, words, repeat(UNKNOWN)))

    def spell(self, ids: Iterable[int]) -> list[str]:
        """The words of these ids, none of which may be padding or unknown."""
        return [self.words[index - _RESERVED] for index in ids]

    def ids_in(self, other: "Vocabulary") -> list[int]:
        """For each of our ids, the id of the same word in another vocabulary."""
        return [PADDING, UNKNOWN, *(other[word] for word in self.words)]

    @classmethod
    def build(cls, counts: Mapping[str, int], size: int) -> "Vocabulary":
        """Keep the most frequent words. Those seen once are left to train the unknown id."""
        repeated = [word for word, count in counts.items() if count > 1]
        return cls(sorted(repeated, key=lambda word: (-counts[word], word))[:size])

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        return cls(json.loads(path.read_text(encoding="utf-8")))

    def to_bytes(self) -> bytes:
        return json.dumps(self.words, ensure_ascii=False).encode("utf-8")


class OpenVocabulary(Vocabulary):
    """Gives every word an id, so that a file can be encoded before its words are counted."""

    def __init__(self) -> None:
        super().__init__(())

    def look_up(self, words: list[str]) -> list[int]:
        ids = super().look_up(words)
        index = -1
        for _ in range(ids.count(UNKNOWN)):
            index = ids.index(UNKNOWN, index + 1)
            if words[index] not in self._ids:
                self._ids[words[index]] = len(self)
                self.words.append(words[index])
            ids[index] = self._ids[words[index]]
        return ids
