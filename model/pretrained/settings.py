"""Everything that defines `large` and its training."""

from dataclasses import dataclass
from typing import ClassVar

from cmrc.model.settings import Settings, unless_whole
from cmrc.preprocess.example import Task

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-large@c23d21b0620b635a76227c604d44e43a9f0ee389"
PRECISIONS = ("auto", "float32", "bfloat16")
# The lower layers' kernels that may have adapters. Every task pays a little for each.
LOWER_KERNELS = ("attention.self.query.kernel", "attention.self.value.kernel")
_MOST_BLANKS = 16


@dataclass(frozen=True)
class PretrainedSettings(Settings):
    """A new field needs a default that old folders can take."""

    READER: ClassVar[str] = "pretrained"

    # The network
    upper_layers: int = 8  # which have adapters, and which the head reads
    rank: int = 16  # of the adapters
    attention_width: int = 64
    over_attention: bool = True  # without it, the prior alone weighs the words
    rerank: bool = True

    # Its training
    task: str = "auto"  # which of the folder's tasks a run trains: by default, that of its files
    adapters: bool = True  # train them as well as the head
    lower_adapters: bool = False  # give this task some in the lower layers too
    new_head: bool = False  # of the starting model, keep the adapters alone
    learning_rate: float = 2e-4
    epochs: int = 1
    dropout: float = 0.1
    accumulate: int = 8  # passes whose gradients make one step
    blanks_per_pass: int = 8  # cloze questions on one passage that the encoder takes at once
    window: int = 512  # the most tokens of a passage that a span question is trained on
    precision: str = "auto"  # of the frozen weights' products: bfloat16 where the device has it
    cache_states: bool = False  # on a CPU, keep on disk what the frozen layers give

    def requirement(self, name: str, value: object) -> str | None:
        if name == "precision":
            return None if value in PRECISIONS else f"one of {', '.join(PRECISIONS)}"
        if name == "task":
            return None if value in ("auto", *Task) else f"one of auto, {', '.join(Task)}"
        if name == "blanks_per_pass":
            return unless_whole(value, _MOST_BLANKS)
        return super().requirement(name, value)


# These decide which weights there are, so training from a model cannot change them.
NETWORK_SETTINGS = ("upper_layers", "rank", "attention_width", "over_attention", "rerank")
PRESETS = {"large": PretrainedSettings()}
