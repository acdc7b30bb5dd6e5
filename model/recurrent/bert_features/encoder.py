"""What BERT sees in a passage, given a question: the part that frozen and tuned encoders share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cmrc.model.recurrent.bert_features.prepare import COMPILED, GRAPH
from cmrc.model.recurrent.bert_features.tokens import Tokens
from cmrc.model.recurrent.bert_features.windows import Window
from cmrc.model.runtime.session import Exported, Network
from cmrc.model.transformer.checkpoints import CONFIG, TOKENS, BertConfig
from cmrc.preprocess.example import Example
from cmrc.preprocess.query import Instance, keys_with_all_blanks, to_instance
from cmrc.support.arrays import Arrays


class Encoder(ABC):
    """`folder` is one that `prepare` filled. Its int8 model runs, unless given another `bert`."""

    _SHARES_USER_QUESTIONS: bool

    def __init__(self, folder: Path, bert: Network | None = None) -> None:
        self.folder = folder
        self.precision = "float32" if bert else "int8"
        self.config = BertConfig.read(folder / CONFIG)
        self._tokens = Tokens(folder / TOKENS)
        self._bert = bert or Exported(folder / COMPILED)

    def graph(self) -> bytes:
        return (self.folder / GRAPH).read_bytes()

    def encode(self, examples: Sequence[Example]) -> list[Arrays]:
        return self.encode_instances([to_instance(example) for example in examples])

    def encode_instances(self, questions: Sequence[Instance]) -> list[Arrays]:
        """Encode one question, or several that `share_passes` has put together."""
        keys, windows = keys_with_all_blanks(questions), self._windows(questions[0])
        seen = [self._read(keys, window, questions) for window in windows]
        order = np.argsort([start for start, _ in windows])
        # The first window is the main one: the query's own arrays come from it alone.
        joined = [
            {
                name: np.concatenate([parts[index][name] for index in order])
                if name.startswith("passage")
                else parts[0][name]
                for name in parts[0]
            }
            for parts in zip(*seen, strict=True)
        ]
        return list(map(self._finish, joined, questions))

    def share_passes(self, questions: Sequence[Instance], most_blanks: int) -> Iterator[list[int]]:
        """Group the indices of labelled questions that can share an encoding of their passage.

        Cloze questions then see each other's blanks.
        """
        groups: dict[tuple[bool, tuple[Window, ...], tuple[str, ...]], list[int]] = {}
        for index, question in enumerate(questions):
            blanked = question.query.passage_blank is not None
            key = (blanked, tuple(self._windows(question)), question.story)
            groups.setdefault(key, []).append(index)
        for (blanked, *_), indices in groups.items():
            # Dealt out by answer, so that a pass seldom hides one word twice.
            indices.sort(key=lambda index: questions[index].answer or "")
            most_asked = len(indices) if self._SHARES_USER_QUESTIONS else 1
            passes = -(-len(indices) // (most_blanks if blanked else most_asked))
            yield from (indices[first::passes] for first in range(passes))

    @abstractmethod
    def _windows(self, question: Instance) -> list[Window]: ...

    @abstractmethod
    def _read(self, keys: list[str], window: Window, questions: Sequence[Instance]) -> list[Arrays]:
        """Each question's arrays, with rows for this window's words alone."""

    def _finish(self, arrays: Arrays, question: Instance) -> Arrays:
        """Do what needs all of the passage's windows."""
        return arrays


def as_ids(**lists: Sequence[int]) -> Arrays:
    return {name: np.array(values, np.int32) for name, values in lists.items()}
