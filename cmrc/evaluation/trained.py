"""Which of the questions being scored were in the shipped weights' training data.

`trained.bin` holds a short hash of each such question, and `recipes.list_trained` writes it.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from cmrc.datasets.subsets import TRACKS, ids
from cmrc.evaluation.claims import ClaimScore
from cmrc.evaluation.score import Score
from cmrc.evaluation.scorecard import Scorecard
from cmrc.preprocess.example import Example
from cmrc.vocab.fold import fold

HASHES = files("cmrc.evaluation") / "trained.bin"
_BYTES = 5  # another question is taken for one of 100,000 once in ten million times


@dataclass(frozen=True)
class TrainedOn:
    count: int
    total: int
    rest: Score | Scorecard | ClaimScore | None  # the score on the other questions

    @property
    def warning(self) -> str:
        share = f"{self.count:,} of these" if self.rest else "all"
        found = (
            f"{share} {self.total:,} questions are in the data that trained cmrc's shipped "
            "weights, whose score here is too high."
        )
        if self.rest is None:
            return f"{found} Score them on other questions."
        figures = [line for line in self.rest.as_text().split("\n") if "95% interval" in line]
        is_official = isinstance(self.rest, Score) and self.count == len(ids(TRACKS[0], "tune"))
        remedy = " Pass --subset unseen to score only those." if is_official else ""
        return f"{found} On the rest: {'; '.join(figures)}.{remedy}"

    def as_json(self) -> dict[str, object]:
        rest = self.rest.as_json() if self.rest else None
        return {"trained_on": {"count": self.count, "rest": rest, "warning": self.warning}}


@lru_cache(maxsize=2)  # a passage's questions follow one another
def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def text_hash(*texts: str) -> bytes:
    """The same whatever the layout, the script, the spacing and the punctuation."""
    return hashlib.sha256("\0".join(map(_letters, texts)).encode()).digest()[:_BYTES]


def question_hash(example: Example) -> bytes:
    return text_hash(example.passage.source, example.question.source)


@cache
def _known() -> frozenset[bytes]:
    content = HASHES.read_bytes()
    return frozenset(content[start : start + _BYTES] for start in range(0, len(content), _BYTES))


def _by_answers(score: Score, track: str) -> set[str]:
    """An answer file shows `tune` by its ids and answers, but a few may agree by chance."""
    shared = [qid for qid in ids(track, "tune") if qid in score.reference]
    same = {qid for qid in shared if text_hash(track, qid, score.reference[qid]) in _known()}
    return same if len(same) >= min(len(shared), 3 + len(shared) // 50) else set()


def _found(
    score: Score | Scorecard | ClaimScore, trained: set[str], total: int
) -> TrainedOn | None:
    if not trained:
        return None
    return TrainedOn(len(trained), total, score.without(trained) if len(trained) < total else None)


def in_words(score: Score, examples: Iterable[Example]) -> TrainedOn | None:
    """The examples are those of the question file, if there is one."""
    trained = {one.qid for one in examples if question_hash(one) in _known()}
    trained = trained.union(*(_by_answers(score, track) for track in TRACKS))
    return _found(score, trained & score.reference.keys(), len(score.reference))


def in_scorecard(card: Scorecard) -> TrainedOn | None:
    scored = [one.example for one in card.questions if one.marks]
    return _found(card, {one.qid for one in scored if question_hash(one) in _known()}, len(scored))


def in_claims(score: ClaimScore) -> TrainedOn | None:
    places = {c.place for c in score.claims if text_hash(c.premise or "", c.text) in _known()}
    return _found(score, places, len(score.claims))
