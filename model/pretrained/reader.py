"""From a question to the arrays of each stage of the network, and from the last to a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cmrc.model.prediction import Candidate, Prediction
from cmrc.model.pretrained.lexical import lexical_features
from cmrc.model.pretrained.prepare import STAGES, TokenTable
from cmrc.model.pretrained.sequence import Question, Sequencer, Window, with_all_blanks
from cmrc.model.pretrained.settings import LOWER_KERNELS
from cmrc.model.reader import BaseReader
from cmrc.model.runtime.session import Exported, Network, port_name
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.preprocess.candidates import number_candidates
from cmrc.preprocess.example import Example
from cmrc.support.arrays import Arrays

# Of the upper stage's outputs, those with a row for each word of the window.
_BY_WORD = ("attention", "likeness", "language", "passage_states")


def adapter_inputs(weights: Arrays) -> Arrays:
    """Of a model's weights, those that the encoder's graphs take as inputs."""
    return {
        port_name(name): values.astype(np.float32)
        for name, values in weights.items()
        if name.endswith((".down", ".up"))
    }


def has_lower_adapters(weights: Arrays, upper_layers: int) -> bool:
    return len({name.split(".")[2] for name in weights if name.endswith(".down")}) > upper_layers


def _no_lower_adapters(config: BertConfig) -> Arrays:
    """Adapters of rank 0."""
    shapes = {"down": (config.width, 0), "up": (0, config.width)}
    return {
        port_name(f"encoder.layer.{index}.{kernel}.{half}"): np.zeros(shape, np.float32)
        for index in range(config.layers)
        for kernel in LOWER_KERNELS
        for half, shape in shapes.items()
    }


def head_inputs(questions: Sequence[Question], window: Window | None = None) -> Arrays:
    """What the head needs besides the encoder's clues, for a window or the whole passage."""
    keys, chosen = with_all_blanks(questions)[0], slice(*window or (None,))
    return {
        "lexical": lexical_features(keys, [question.query for question in questions])[chosen],
        "candidates": number_candidates(keys[chosen]),
        "is_cloze": np.array([question.query.kind == "cloze" for question in questions]),
    }


@dataclass(frozen=True)
class Encoder:
    """The network's first two stages, in either runtime."""

    table: TokenTable
    lower: Network
    upper: Network

    @classmethod
    def exported(cls, prepared: Path) -> Self:
        table = TokenTable(prepared)
        lower, upper = (Exported(prepared / f"{stage}.onnx") for stage in STAGES)
        defaults = _no_lower_adapters(table.config)
        return cls(table, lambda inputs: lower(defaults | inputs), upper)

    @property
    def sequencer(self) -> Sequencer:
        return Sequencer(self.table.subwords, self.table.config.positions)

    def run(self, sequence: Arrays, adapters: Arrays) -> Arrays:
        inputs = sequence | self.table.look_up(sequence["tokens"]) | adapters
        return self.upper(inputs | self.lower(inputs))

    def read_window(self, sequence: Arrays, adapters: Arrays) -> Arrays:
        clues = self.run(sequence, adapters)
        del clues["final_states"]
        return clues | {"real_query": sequence["real_query"]}

    def read(self, question: Question, adapters: Arrays) -> Arrays:
        """The head's inputs. Each word has the clues of the first window that holds it."""
        whole: Arrays = {}
        for window in reversed(self.sequencer.windows(question)):
            clues = self.read_window(self.sequencer.lay_out([question], window), adapters)
            for name in _BY_WORD:
                rows = clues.pop(name)
                if name not in whole:
                    whole[name] = np.empty((len(question.keys), *rows.shape[1:]), rows.dtype)
                whole[name][window.start : window.end] = rows
            whole |= clues
        return whole | head_inputs([question])


class Parts(NamedTuple):
    """All that answers one task."""

    encoder: Encoder
    adapters: Arrays
    head: Network


class PretrainedReader(BaseReader):
    def __init__(self, words: Parts | None, later: Callable[[Example], list[Candidate]]) -> None:
        self.words, self._later = words, later

    def read(self, examples: Sequence[Example]) -> list[Prediction]:
        assert self.words is not None  # as the capabilities say
        (encoder, adapters, head), predictions = self.words, []
        for example in examples:  # one at a time, since int8 takes its scales from the whole call
            outputs = head(encoder.read(Question.of(example), adapters))
            probabilities, attention = outputs["probabilities"][0], outputs["attention_on_words"][0]
            predictions.append(Prediction(example, probabilities, attention))
        return predictions

    def rank(self, example: Example) -> list[Candidate]:
        return self._later(example)
