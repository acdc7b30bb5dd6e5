"""The spans, claims and choices of format 3: their sequences, and their heads in NumPy.

Each calibrates itself, since it does so before it pools its spans or chooses a window.

Axes: N tokens, D words of a window, L layers that are read or lengths of a span, H hidden.
"""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cmrc.model.prediction import Place, Prediction
from cmrc.model.pretrained.featuriser import Featuriser, Passage, collate, simplified
from cmrc.model.pretrained.tasks import Runtime, TaskReader
from cmrc.model.stored.matching import best_that_fit, coverage, shares, short_sentences, terms
from cmrc.model.stored.stems import Stem
from cmrc.preprocess.example import BLANK, LABELS, Example, Span, Text, is_answerable
from cmrc.preprocess.segmentation.unsegmented import cut_finely
from cmrc.preprocess.text.dictionary import HAN
from cmrc.support.arrays import Arrays
from cmrc.vocab.script import to_simplified

Floats = NDArray[np.floating]

_LENGTHS = np.arange(64)  # of a span, in words, less one
_BY_LENGTH = np.stack([np.log1p(_LENGTHS), _LENGTHS == 0, _LENGTHS == 1, _LENGTHS == 2], axis=1)
_FORMS = np.array([[2, 0, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 2]], "f") / 2
_KEPT = 20  # spans
_WORD_SPACE = re.compile(rf"(?<={HAN}) ++|(?<! ) ++(?={HAN})")


def features(inputs: Arrays) -> Arrays:
    """From today's encoder, what these heads read of format 3's, for a batch of one."""
    states, attention = inputs["states"][0], inputs["mask_attention"][0]  # (N, L, H), (N, 7, LA)
    lengths, starts = inputs["word_lengths"][0], inputs["word_tokens"][0, :, 0]
    end = starts[-1] + lengths[-1] + 1

    def by_word(values: Floats) -> Floats:
        return np.add.reduceat(values[:end], [*starts, end - 1])[:-1]

    def unit(vectors: Floats) -> Floats:
        return np.asarray(vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-6))

    words = by_word(states) / np.float32(lengths.clip(1)[:, None, None])
    mean, spread = words.mean(axis=0), np.sqrt(words.var(axis=0) + 1e-4)
    words = (words - mean) / spread
    blanks = np.tensordot(_FORMS, (states[inputs["masks"][0]] - mean) / spread, 1)
    found = {
        "attention": by_word(attention).swapaxes(1, 2) @ _FORMS.T,
        "similarity": np.einsum("dlh,flh->dlf", unit(words), unit(blanks)),
    }
    found = {name: values.reshape(1, len(words), 1, -1) for name, values in found.items()}
    return found | {"passage_states": words.mean(axis=1)[None], "last_states": states[None, :, -1]}


def _softmax(logits: Floats, temperature: float) -> Floats:
    powers = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    return np.asarray(powers / powers.sum())


class _Stored(TaskReader):
    def __init__(self, featuriser: Featuriser, weights: Arrays, temperature: float) -> None:
        super().__init__(featuriser)
        self.subwords, self.positions = featuriser.subwords, featuriser.positions
        self.weights = {name: x for name, x in weights.items() if name.startswith("head.")}
        self.temperature = temperature

    def for_training(self, *_: object) -> list[Arrays]:
        raise NotImplementedError("These heads only predict.")


class StoredSpans(_Stored):
    """The passage, the question and three masks. One softmax has no answer and every span."""

    def _asked(self, example: Example) -> tuple[list[int], list[int]]:
        asked = simplified(example.question)
        if BLANK not in asked:
            asked = ["问", "：", *asked, "答", "：", BLANK, "。"]
        blank = asked.index(BLANK)
        return self.featuriser.tokens(asked[:blank]), self.featuriser.tokens(asked[blank + 1 :])

    def excess(self, example: Example) -> int:
        return sum(map(len, self._asked(cut_finely(example)))) - min(96, self.positions // 4)

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        example, marks, most = cut_finely(example), self.subwords, min(96, self.positions // 4)
        words, pieces = example.passage.words, self.featuriser.spaced_pieces(example.passage, {})
        pieces = [marks.cut(BLANK) if marks.mask in one else one for one in pieces]
        before, after = self._asked(example)
        after = after[: most - 1]
        before = before[len(after) - most :]
        asked = [marks.end, *before, *[marks.mask] * 3, *after]
        lexical = _lexical(example.passage.keys, example.question.keys)
        scores: dict[Span | None, float] = {None: 0.0}
        for start, end in Passage(pieces).windows(self.positions - len(asked) - 2):
            sequence = self.featuriser.sequence(pieces[start:end], asked)
            masks = sequence.starts[-1] + 1 + len(before) + np.array([0, 1, 1, 0, 1, 2, 2])
            read = runtime.features(collate([sequence.arrays(masks.tolist())]))
            logits = self._logits(read, lexical[start:end], masks[3:6])
            for index in np.argsort(-logits, kind="stable")[: 10 * _KEPT].tolist():
                first, length = divmod(index, len(_LENGTHS))
                if (last := start + first + length) < end:
                    span = Span(words[start + first].start, words[last].end)
                    scores[span] = max(scores.get(span, -np.inf), float(logits[index]))

        none, *found = _softmax(np.array(list(scores.values())), self.temperature).tolist()
        places = [
            (Place(0, *span, share), share)
            for span, share in zip(filter(None, scores), found, strict=True)
            if is_answerable(example.passage.key(*span))
        ]
        spans = Prediction.pooled(example, places)
        best = np.argsort(-spans.probabilities, kind="stable")[:_KEPT]
        candidates: list[list[Place] | str] = [*(list(spans.places(index)) for index in best), ""]
        return Prediction(
            example, np.append(spans.probabilities[best], none), candidates=candidates
        )

    def _logits(self, read: Arrays, lexical: Floats, masks: NDArray[np.integer]) -> Floats:
        """Those of each word's spans, (DL,), less that of no answer."""
        attention = read["attention"][0, :, 0]
        logged = np.log(attention + 1e-4)
        parts = [(logged - logged.mean(axis=0)) * 0.5, read["similarity"][0, :, 0] * 6]
        parts += [read["passage_states"][0] * 0.7, lexical * 8]
        # Each word's score as a span's first and last, and as the word before and after it.
        first, last, before, after = (np.hstack(parts) @ self.weights["head.ends"]).T
        first, last = first + np.append(0, before[:-1]), last + np.append(after[1:], 0)
        ends = np.arange(len(lexical))[:, None] + _LENGTHS  # (D, L)
        possible, ends = ends < len(lexical), ends.clip(max=len(lexical) - 1)
        sums = lexical.cumsum(axis=0)
        held = np.log1p((sums[ends] - (sums - lexical)[:, None]).clip(0))
        held = np.dstack([held, np.broadcast_to(_BY_LENGTH, (len(lexical), *_BY_LENGTH.shape))])
        inside = (held * 8 @ self.weights["head.inside"])[:, :, 0]
        scores = first[:, None] + last[ends] + inside - 2 * _BY_LENGTH[:, 0]
        blank = np.append(np.tanh(read["last_states"][0, masks]), attention.max(axis=0) * 4)
        return np.asarray(
            np.where(possible, scores, -1e9).ravel() - blank @ self.weights["head.none"] - 5
        )


def _lexical(keys: list[str], asked: list[str]) -> Floats:
    question, characters = "".join(asked), set("".join(filter(is_answerable, asked)))
    rows = [
        [
            *(1, not is_answerable(key), key in "。！？!?.;；", key in "，,：:", key in "、和与及"),
            is_answerable(key) and key in asked,
            is_answerable(key) and len(key) > 1 and key in question,
            0 if key.isascii() else len(characters.intersection(key)) / len(key),
        ]
        for key in keys
    ]
    return np.array(rows, np.float32)


class StoredClaims(_Stored):
    """The evidence, the claim and a mask, whose last state gives three labels."""

    def _tokens(self, text: Text) -> list[int]:
        return self.subwords.encode(to_simplified(_WORD_SPACE.sub("", text.cleaned.text)))

    def _asked(self, claim: list[int]) -> list[int]:
        marks = self.subwords
        return [marks.end, marks.end, *claim, *marks.encode("?")[-1:], marks.mask]

    def _logits(self, pairs: Sequence[tuple[list[int], list[int]]], runtime: Runtime) -> Floats:
        """For each evidence and claim, in one sequence in which no pair sees another."""
        first, *others = (self.featuriser.sequence([e], self._asked(claim)) for e, claim in pairs)
        masks = [
            first.size - 2,
            *(first.branch(one.tokens, range(first.size))[-2] for one in others),
        ]
        states = runtime.features(collate([first.arrays([0] * 7)]))["last_states"][0, masks]
        return np.asarray(np.tanh(states) * 3 @ self.weights["head.labels"])

    def excess(self, example: Example) -> int:
        return len(self._tokens(example.question)) - int(0.6 * self.positions)

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        claim = self._tokens(example.question)[-int(0.6 * self.positions) :]
        tokens, size = self._tokens(example.passage), self.positions - len(self._asked(claim)) - 2
        overlap, rows = min(96, size // 4), []
        for start in range(0, max(len(tokens) - overlap, 1), size - overlap):
            window = tokens[max(min(start, len(tokens) - size), 0) :][:size]
            rows.append(_softmax(self._logits([(window, claim)], runtime)[0], self.temperature))
        return Prediction(example, min(rows, key=lambda row: float(row[-1])), candidates=LABELS)


class StoredChoices(StoredClaims):
    """Each option is checked as a claim, against the three sentences that are most like it."""

    def excess(self, example: Example) -> int:
        statements = map(Stem.of(example.question, example.options).statement, example.options)
        return max(len(self._tokens(Text(one))) for one in statements) - min(
            96, self.positions // 3
        )

    def predict(self, example: Example, runtime: Runtime) -> Prediction:
        stem, options = Stem.of(example.question, example.options), sorted(set(example.options))
        sentences = list(short_sentences(example.passage))
        held, room = [terms(one.folded) for one in sentences], min(80, self.positions // 2)
        asked, pairs = shares(Text(stem.statement("")).folded, held), []
        for option in options:
            offered = shares(Text(option).folded, held)
            scores = [coverage(has, asked, offered) for has in held]
            evidence = best_that_fit(scores, lambda i: self._tokens(sentences[i]), 3, room)
            statement = self._tokens(Text(stem.statement(option)))[-min(96, self.positions // 3) :]
            pairs.append((list(chain(*evidence))[:room], statement))
        logits = self._logits(pairs, runtime)
        odds = (logits[:, 0] - np.logaddexp(*logits[:, 1:].T)) * (-1 if stem.wants_exception else 1)
        return Prediction(example, _softmax(odds, self.temperature), candidates=options)
