"""Everything that defines `large` and its training."""

import re
from dataclasses import dataclass
from typing import ClassVar

from cmrc.model.settings import Settings, unless_whole
from cmrc.preprocess.example import Task

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-large@c23d21b0620b635a76227c604d44e43a9f0ee389"
PRECISIONS = ("auto", "float32", "bfloat16")
TRACKS = ("auto", "both", "cloze", "user")
LOWER_KERNELS = ("attention.self.query.kernel", "attention.self.value.kernel")
_MOST_BLANKS = 16
_TASK = f"(?:{'|'.join(Task)})"
_WEIGHT = rf"{_TASK}:(?=[0.]*[1-9])\d{{1,2}}(?:\.\d+)?"


@dataclass(frozen=True)
class PretrainedSettings(Settings):
    """A new field needs a default that old folders can take."""

    READER: ClassVar[str] = "pretrained"

    # The network
    upper_layers: int = 8  # from the top, which have an adapter on every kernel
    lower_adapters: bool = False  # give the other layers one on their queries and values
    rank: int = 16  # of the adapters
    feature_layers: int = 8  # from the top, which the heads may read
    attention_width: int = 64
    over_attention: bool = True  # without it, the prior alone weighs the words
    rerank: bool = True

    # How words are read
    stand_ins: bool = False  # keep unknown characters apart, as the other tasks always do
    crowding: float = 0.0  # the share by which a passage may overfill one window, and not get two

    # Its training
    task: str = "auto"  # what a run trains, as in spans,claims: by default, what its files ask
    track: str = "auto"  # of words, whose weights it replaces: by default, that of its questions
    mixture: str = ""  # how often an epoch has each question of a task, as in spans:0.5,claims:2
    adapters: bool = True  # train them as well as the heads
    frozen_layers: int = 0  # from the bottom, whose adapters stay as they are, to save time
    new_head: bool = False  # of the starting model, keep the adapters alone
    adapters_from: str = ""  # a fine-tuned copy of the encoder, whose changes they start as
    deepen_from: str = ""  # a task of the starting model, whose adapters fill the layers with none
    closed_set: bool = False  # extraction learns a vector for each type, and reads no prompt
    int8_adapters: bool = False  # round them, so that their file is half the size
    learning_rate: float = 2e-4
    epochs: int = 1
    dropout: float = 0.1
    batch_tokens: int = 512  # about the most in a batch, unless twins need more
    accumulate: int = 8  # batches whose gradients make one update
    blanks_per_pass: int = 8  # cloze questions on one passage that share a sequence
    window: int = 512  # the most tokens of a passage that a span question is trained on
    precision: str = "auto"  # in which the layers multiply: bfloat16 where the device has it
    cache_states: bool = False  # if only the heads train, keep their features on disk

    def requirement(self, name: str, value: object) -> str | None:
        if name == "precision":
            return None if value in PRECISIONS else f"one of {', '.join(PRECISIONS)}"
        if name == "track":
            return None if value in TRACKS else f"one of {', '.join(TRACKS)}"
        if name == "task":
            fits = re.fullmatch(rf"auto|{_TASK}(,{_TASK})*", str(value))
            return None if fits else f"auto, or some of {','.join(Task)}"
        if name == "mixture":
            fits = re.fullmatch(rf"({_WEIGHT}(,{_WEIGHT})*)?", str(value))
            return None if fits else "weights above 0 and under 100, as in spans:0.5,claims:2"
        if name == "adapters_from":
            return None if isinstance(value, str) else "a folder, or REPOSITORY[@REVISION]"
        if name == "deepen_from":
            return None if value in ("", *Task) else f"one of {', '.join(Task)}"
        if name == "frozen_layers":
            return None if type(value) is int and value >= 0 else "a whole number, or 0"
        if name == "blanks_per_pass":
            return unless_whole(value, _MOST_BLANKS)
        return super().requirement(name, value)

    @property
    def task_weights(self) -> dict[Task, float]:
        pairs = (pair.split(":") for pair in self.mixture.split(",") if pair)
        return {Task(name): float(weight) for name, weight in pairs}


# All tasks of a folder share these, so training from a model cannot change them.
NETWORK_SETTINGS = ("rank", "feature_layers", "attention_width", "over_attention", "rerank")
# A run takes these from its starting model, unless it sets them.
READING_SETTINGS = ("stand_ins", "crowding")
PRESETS = {"large": PretrainedSettings(stand_ins=True, crowding=0.3)}
