"""What every reader gives for a question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.example import Example, Prompt, Span

Probabilities = NDArray[np.floating]


def with_temperature(probabilities: Probabilities, temperature: float) -> Probabilities:
    powers = probabilities.astype(np.float64) ** (1 / temperature)
    scaled: Probabilities = powers / powers.sum(axis=-1, keepdims=True)
    return powers if temperature == 1 else scaled


class Place(NamedTuple):
    """One of the places where a candidate stands."""

    position: int  # of the word that the reader attended to
    start: int
    end: int
    attention: float


class Candidate(NamedTuple):
    """A span of the passage, a list of them, an option or a label. Its text is "" for no answer."""

    text: str
    probability: float
    span: Span | None = None
    parts: tuple[Span, ...] = ()  # of a list


@dataclass(frozen=True)
class Prediction:
    """Scored spans, options or labels. A word is one kind of span."""

    example: Example  # as the reader saw it, with the user's own sources
    probabilities: NDArray[np.floating]  # of each candidate
    # On each word of the passage, from a reader of words.
    attention: NDArray[np.floating] = field(default_factory=lambda: np.zeros(0))
    # A span's places, an option or a label, or "" for no answer. With none, the candidates are
    # the passage's distinct words, in order of appearance.
    candidates: Sequence[list[Place] | str] | None = None
    lists: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)  # by a candidate's text
    # What bears out a candidate, in reading order. A word's evidence comes from the attention.
    evidence: Callable[[Candidate], list[Span]] = field(default=lambda _: [], compare=False)
    # For extraction: each prompt's spans that are likelier than not, with their probabilities.
    extracted: Mapping[Prompt, Mapping[Span, float]] = field(default_factory=dict)

    @classmethod
    def pooled(
        cls,
        example: Example,
        scored: Iterable[tuple[Place | str, float]],
        attention: NDArray[np.floating] | None = None,
    ) -> Self:
        """Make one candidate of all that read alike, with their summed probability."""
        spans: dict[str, list[tuple[Place, float]]] = defaultdict(list)
        others: dict[str, float] = defaultdict(float)
        for one, probability in scored:
            if isinstance(one, str):
                others[one] += probability
            else:
                spans[example.passage.key(one.start, one.end)].append((one, probability))
        groups = sorted(spans.values(), key=lambda group: min(p[1:3] for p, _ in group))
        summed = [*(sum(p for _, p in group) for group in groups), *others.values()]
        places = [sorted(place for place, _ in group) for group in groups]
        attention = np.zeros(0) if attention is None else attention
        return cls(example, np.array(summed), attention, [*places, *others])

    def calibrated(self, temperature: float) -> Self:
        def scaled(probability: float) -> float:
            return float(with_temperature(np.array([probability, 1 - probability]), temperature)[0])

        extracted = {
            prompt: {span: scaled(probability) for span, probability in spans.items()}
            for prompt, spans in self.extracted.items()
        }
        probabilities = with_temperature(self.probabilities, temperature)
        return replace(self, probabilities=probabilities, extracted=extracted)

    @cached_property
    def _positions(self) -> list[list[int]]:
        """Those of each candidate, after those of no candidate."""
        numbers = number_candidates(self.example.passage.keys).tolist()
        positions: list[list[int]] = [[] for _ in range(max(numbers, default=0) + 1)]
        for position, number in enumerate(numbers):
            positions[number].append(position)
        return positions

    def places(self, candidate: int) -> Sequence[Place]:
        if self.candidates is not None:
            return [] if isinstance(places := self.candidates[candidate], str) else places
        words = self.example.passage.words
        positions = self._positions[candidate + 1]
        return [Place(p, words[p].start, words[p].end, float(self.attention[p])) for p in positions]

    def scored(self) -> Iterator[tuple[Place | str, float]]:
        """Every option or label, and every place with its share, by attention, of its span's."""
        for candidate, probability in enumerate(self.probabilities.tolist()):
            if not (places := self.places(candidate)):
                yield self.spelling(candidate), probability
            total = sum(place.attention for place in places)
            for place in places:
                yield place, probability * (place.attention / total if total else 1 / len(places))

    def span(self, candidate: int) -> Span | None:
        """The first of a candidate's most attended places."""
        place = max(self.places(candidate), key=lambda place: place.attention, default=None)
        return place and Span(int(place.start), int(place.end))

    def spelling(self, candidate: int) -> str:
        if span := self.span(candidate):
            return self.example.passage.excerpt(*span)
        return str((self.candidates or ())[candidate])

    def ranked(self, most: int | None = None) -> list[Candidate]:
        """The likeliest first."""
        order = np.argsort(-self.probabilities, kind="stable")[:most].tolist()
        found = ((self.spelling(i), float(self.probabilities[i]), self.span(i)) for i in order)
        return [Candidate(*one, () if one[2] else self.lists.get(one[0], ())) for one in found]

    @property
    def best(self) -> int:
        """The likeliest candidate. A tie goes to the first."""
        return int(self.probabilities.argmax())

    @property
    def answer(self) -> str:
        return self.spelling(self.best)
