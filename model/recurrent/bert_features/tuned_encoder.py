"""A fine-tuned BERT, which reads the query and the passage together and points at the answer."""

from collections.abc import Sequence

import numpy as np

from cmrc.model.recurrent.bert_features.encoder import Encoder, as_ids
from cmrc.model.recurrent.bert_features.sequence import Layout, lay_out, windows_for
from cmrc.model.recurrent.bert_features.windows import Window
from cmrc.model.recurrent.bert_features.word_states import WordStates, stack
from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.query import Instance
from cmrc.support.arrays import Arrays


class TunedEncoder(Encoder):
    _SHARES_USER_QUESTIONS = False

    def _windows(self, question: Instance) -> list[Window]:
        return windows_for(self._tokens, question.keys, question.query, self.config.positions)

    def _read(self, keys: list[str], window: Window, questions: Sequence[Instance]) -> list[Arrays]:
        layouts = [lay_out(self._tokens, keys, window, question.query) for question in questions]
        # Blanks that lie in this window give one sequence. Any other query makes its own.
        sharing: dict[tuple[int, ...], list[int]] = {}
        for index, layout in enumerate(layouts):
            sharing.setdefault(tuple(layout.tokens), []).append(index)
        found: dict[int, Arrays] = {}
        for indices in sharing.values():
            arrays = self._run([layouts[i] for i in indices], [questions[i] for i in indices])
            found.update(zip(indices, arrays, strict=True))
        return [found[index] for index in range(len(questions))]

    def _run(self, layouts: list[Layout], questions: list[Instance]) -> list[Arrays]:
        tokens, starts = layouts[0].tokens, layouts[0].starts
        outputs = self._bert(
            as_ids(
                tokens=tokens,
                positions=range(len(tokens)),
                segments=layouts[0].segments,
                rows=[row for layout in layouts for row in layout.rows],
                blanks=[layout.blank for layout in layouts],
            )
        )
        states, attention = (stack(outputs, n, self.config.layers) for n in ("states", "attention"))
        words = WordStates(states, starts)
        ends = np.cumsum([len(layout.rows) for layout in layouts])
        found = []
        for index, rows in enumerate(np.split(attention, ends[:-1], axis=2)):
            layout, query = layouts[index], questions[index].query
            arrays = words.seen_by(query, layout.word_ids, states[:, layout.rows], rows)
            scores = [
                outputs[name][index, mask, places]
                for name in ("pointer", "language")
                for mask, places in enumerate((starts[:-1], starts[1:] - 1))
            ]
            found.append({**arrays, "passage_language": np.stack(scores, axis=1)})
        return found

    def _finish(self, arrays: Arrays, question: Instance) -> Arrays:
        """Make the scores log probabilities: the pointer's for each word, each position, and its
        two ends apart, and then the masked-LM head's for the two ends.
        """
        first, last, *language = arrays["passage_language"].astype(np.float64).T
        candidates = number_candidates(question.keys)
        pointed = np.where(candidates > 0, [first + last, first, last], -1e4)
        pointed -= np.logaddexp.reduce(pointed, axis=1, keepdims=True)
        by_word = np.log(np.bincount(candidates, np.exp(pointed[0])) + 1e-30)[candidates]
        scores = np.stack([by_word, *pointed, *language], axis=1)
        return {**arrays, "passage_language": scores.clip(-99).astype(np.float16)}
