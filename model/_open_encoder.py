"""From a description of an encoder to one that runs."""

from collections.abc import Callable
from pathlib import Path

from cmrc.model._compile import EncoderSource, locate, prepare
from cmrc.model._encoder import Encoder
from cmrc.model._frozen_encoder import FrozenEncoder
from cmrc.model._pretrained import BertConfig
from cmrc.model._tuned_encoder import TunedEncoder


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
        from cmrc.model._in_keras import KerasBert

        bert = KerasBert(locate(source, folder), tuning)
    return TunedEncoder(prepared, bert) if tuning else FrozenEncoder(prepared, bert)
