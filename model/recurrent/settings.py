"""The settings of the BiGRU reader, and its presets."""

import dataclasses
from dataclasses import dataclass

from cmrc.model.settings import MOST, Settings, unless_positive, unless_whole

ATTENTIONS = ("over-attention", "sum", "none")
DEFAULT_ENCODER = "google-bert/bert-base-chinese@8f23c25b06e129b6c986331a13d8d025a92cf0ea"
_MOST_BLANKS = 16  # the encoder's windows leave room for this many


@dataclass(frozen=True)
class RecurrentSettings(Settings):
    """The defaults are the paper's. A new field needs a default that old folders can take."""

    READER = "recurrent"

    # The network
    vocabulary_size: int = 100_000
    embedding_width: int = 384
    gru_width: int = 256
    attention: str = "over-attention"
    # Any of the following brings in the lexicon, and with it the smaller, shared BiGRU.
    word_vectors: bool = False
    characters: bool = False
    match_features: bool = False
    word_fit: bool = False
    # Any of these three also brings in a pretrained encoder.
    encoder_states: bool = False
    encoder_clues: bool = False
    rerank: bool = False

    # Its training
    dropout: float = 0.1
    word_dropout: float = 0.0
    embedding_l2: float = 1e-4
    decay: bool = False  # warm the rate up, then lower it to zero by the last epoch
    clip_norm: float = 5.0
    batch_size: int = 32  # the most questions in a batch
    batch_words: int = MOST  # and the most words, padding included
    blanks_per_pass: int = 1  # cloze questions on one passage that the encoder takes at once

    # Fine-tuning of the encoder, which comes first if it is asked for
    tuned_layers: int = 8  # from the top
    tuning_rank: int = 16
    tuning_rate: float = 6e-4
    tuning_epochs: int = 1
    tuning_window: int = 512  # tokens of its passage that a user question is taught with
    accumulate: int = 8  # passes whose gradients make one step

    @property
    def uses_encoder(self) -> bool:
        return self.encoder_states or self.encoder_clues or self.rerank

    @property
    def uses_lexicon(self) -> bool:
        parts = (self.word_vectors, self.characters, self.match_features, self.word_fit)
        return any(parts) or self.uses_encoder

    def requirement(self, name: str, value: object) -> str | None:
        if name == "attention":
            return None if value in ATTENTIONS else f"one of {', '.join(ATTENTIONS)}"
        if name == "blanks_per_pass":
            return unless_whole(value, _MOST_BLANKS)
        if name in ("tuning_rate", "clip_norm"):
            return unless_positive(value)
        return super().requirement(name, value)


ENCODER_SETTINGS = ("encoder_states", "encoder_clues", "rerank")
# These decide which weights there are, so training from a model cannot change them.
NETWORK_SETTINGS = (
    "vocabulary_size",
    "embedding_width",
    "gru_width",
    "attention",
    "word_vectors",
    "characters",
    "match_features",
    "word_fit",
    *ENCODER_SETTINGS,
)
TUNING_SHAPE_SETTINGS = ("tuned_layers", "tuning_rank")


_LITE = RecurrentSettings(
    vocabulary_size=4000,
    embedding_width=24,
    gru_width=48,
    word_vectors=True,
    characters=True,
    match_features=True,
    word_fit=True,
    dropout=0.15,
    word_dropout=0.2,
    embedding_l2=0.0,
    learning_rate=4e-3,
    decay=True,
    epochs=3,
    batch_words=16_000,
)
PRESETS = {
    "lite": _LITE,
    "full": dataclasses.replace(
        _LITE,
        encoder_states=True,
        encoder_clues=True,
        rerank=True,
        batch_size=16,
        learning_rate=1.2e-3,
        blanks_per_pass=8,
    ),
    "paper": RecurrentSettings(batch_words=16_000),
}
