"""The sentences that the evidence head cites, and the labels that train it."""

from collections.abc import Iterable, Sequence

import numpy as np

from cmrc.model.pretrained.featuriser import Pair, Window
from cmrc.preprocess.answer_spans import occurrences
from cmrc.preprocess.example import Span
from cmrc.support.arrays import Arrays

_MOST_SENTENCES = 2
_LEAST_PROBABILITY = 0.5  # of a further sentence; chosen on `tune`, over all three tasks


def _overlaps(sentence: Span, spans: Iterable[Span]) -> bool:
    return any(one.start < sentence.end and sentence.start < one.end for one in spans)


def scored_sentences(pair: Pair, window: Window, outputs: Arrays) -> dict[Span, float]:
    return dict(zip(pair.sentences_in(window), outputs["evidence"][:, 1].tolist(), strict=True))


def cited(scored: dict[Span, float], answers: Sequence[Span] = ()) -> list[Span]:
    """Those that hold the answer, or else the likeliest, and perhaps another. In reading order."""
    ranked = sorted(scored, key=lambda one: -scored[one])
    kept = [one for one in ranked if _overlaps(one, answers)]
    if len(scored) > 1 and len(set(scored.values())) == 1:  # an untrained head gives each a half
        return sorted(kept)
    kept = kept or ranked[:1]
    others = [one for one in ranked if one not in kept and scored[one] > _LEAST_PROBABILITY]
    return sorted(kept + others[: max(_MOST_SENTENCES - len(kept), 0)])


def cited_with(answers: Sequence[Span], windows: Iterable[dict[Span, float]]) -> list[Span]:
    """From the window that most takes the sentences of these answers for evidence."""

    def belief(scored: dict[Span, float]) -> float:
        return sum(1 + p for one, p in scored.items() if _overlaps(one, answers))

    return cited(max(windows, key=belief), answers)


def evidence_labels(pair: Pair, window: Window) -> Arrays:
    """For each sentence, 2 if it is evidence and 1 if not. All are 0 if none is known to be."""
    passage, texts = pair.example.passage, pair.example.evidences
    spans = [span for text in texts for span in occurrences(passage, text)]
    is_evidence = np.array([_overlaps(one, spans) for one in pair.sentences_in(window)], np.int32)
    return {"is_evidence": is_evidence + is_evidence.max()}
