"""What every reader gives for a question."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.example import Example, Span


class Place(NamedTuple):
    """One of the places where a candidate stands."""

    position: int  # of the word that the reader attended to
    start: int
    end: int
    attention: float


@dataclass(frozen=True)
class Prediction:
    """Scored spans of the passage. Unless `spans` says otherwise, they are its distinct words."""

    example: Example  # as the reader saw it: cut into words, with the user's own sources
    probabilities: NDArray[np.floating]  # of each candidate, in order of appearance
    attention: NDArray[np.floating]  # on each word of the passage
    # The places of each candidate, if the candidates are more than the passage's words.
    spans: Sequence[Sequence[Place]] | None = None

    @classmethod
    def pooled(
        cls,
        example: Example,
        attention: NDArray[np.floating],
        scored: Iterable[tuple[Place, float]],
    ) -> Self:
        """Make one candidate of all the places that read alike, with their summed probability."""
        probabilities: dict[str, float] = defaultdict(float)
        places: dict[str, list[Place]] = defaultdict(list)
        for place, probability in scored:
            key = example.passage.key(place.start, place.end)
            probabilities[key] += probability
            places[key].append(place)
        keys = sorted(places, key=lambda key: min((p.start, p.end) for p in places[key]))
        summed = np.array([probabilities[key] for key in keys])
        return cls(example, summed, attention, [sorted(places[key]) for key in keys])

    @cached_property
    def _positions(self) -> list[list[int]]:
        """Those of each candidate, after those of no candidate."""
        numbers = number_candidates(self.example.passage.keys).tolist()
        positions: list[list[int]] = [[] for _ in range(max(numbers, default=0) + 1)]
        for position, number in enumerate(numbers):
            positions[number].append(position)
        return positions

    def places(self, candidate: int) -> Sequence[Place]:
        if self.spans is not None:
            return self.spans[candidate]
        words = self.example.passage.words
        positions = self._positions[candidate + 1]
        return [Place(p, words[p].start, words[p].end, float(self.attention[p])) for p in positions]

    def scored_places(self) -> Iterator[tuple[Place, float]]:
        """Every place, with its share, by attention, of its candidate's probability."""
        for candidate, probability in enumerate(self.probabilities.tolist()):
            places = self.places(candidate)
            total = sum(place.attention for place in places)
            for place in places:
                yield place, probability * (place.attention / total if total else 1 / len(places))

    def spelling(self, candidate: int) -> str:
        """A candidate as the passage spells it, at the first of its most attended places."""
        place = max(self.places(candidate), key=lambda place: place.attention)
        return self.example.passage.excerpt(place.start, place.end)

    @property
    def best(self) -> int:
        """The likeliest candidate. A tie goes to the first."""
        return int(self.probabilities.argmax())

    @property
    def answer(self) -> str:
        return self.spelling(self.best)


class Candidate(NamedTuple):
    """A span of the passage, an option or a label. Its text is "" for no answer."""

    text: str
    probability: float
    span: Span | None = None
