"""From a description of an encoder to one that runs."""

from collections.abc import Callable
from pathlib import Path

from cmrc.model.recurrent.bert_features.encoder import Encoder
from cmrc.model.recurrent.bert_features.frozen_encoder import FrozenEncoder
from cmrc.model.recurrent.bert_features.prepare import prepare
from cmrc.model.recurrent.bert_features.tuned_encoder import TunedEncoder
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.source import EncoderSource, locate


def open_encoder(
    source: EncoderSource,
    folder: Path | None,
    graph: Callable[[BertConfig], bytes],
    tuning: Path | None,
    in_keras: bool,
) -> Encoder:
    """In int8 on ONNX Runtime, or in float32 in Keras, which `load_keras` must have loaded."""
    prepared, bert = prepare(source, folder, graph, tuning), None
    if in_keras:
        from cmrc.model.recurrent.in_keras import KerasBert

        bert = KerasBert(locate(source, folder), tuning)
    return TunedEncoder(prepared, bert) if tuning else FrozenEncoder(prepared, bert)
