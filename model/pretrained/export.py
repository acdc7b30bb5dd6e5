"""The encoder and the heads as ONNX graphs."""

from collections import defaultdict
from pathlib import Path

import tensorflow as tf

from cmrc.model.attention import Tensor
from cmrc.model.pretrained.network import Network, on_arrays
from cmrc.model.pretrained.prepare import (
    ENCODER,
    adapter_shapes,
    frozen_shapes,
    prepared_folder,
    weightless,
)
from cmrc.model.pretrained.reader import TASKS, Encoder
from cmrc.model.pretrained.settings import PretrainedSettings
from cmrc.model.runtime import session
from cmrc.model.runtime.export import check_export, convert, fuse_adapters, fuse_gelu, trace_digest
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.encoder import Transformer
from cmrc.model.transformer.source import EncoderSource
from cmrc.preprocess.example import Example, Prompt, Span, Task, Text
from cmrc.support.arrays import Arrays
from cmrc.support.cache import is_built

# Every task can read these. They differ in each size, so an export that has fixed one fails.
_SAMPLES = [
    Example(
        "",
        Text("小猫 在 河边 钓鱼 。"),
        Text("谁 在 钓鱼 ？"),
        options=("小猫", "小狗"),
        prompts=(Prompt("动物"), Prompt("地点")),
    ),
    Example(
        "",
        Text("他 种 了 XXXXX 。 树 上 有 鸟 。"),
        Text("他 种 了 XXXXX 。"),
        options=(*"树花草",),
        prompts=(Prompt("植物"), Prompt("动物"), Prompt("他的树", Span(0, 1))),
    ),
]


def export_encoder(
    source: EncoderSource, config: BertConfig, feature_layers: int
) -> tuple[bytes, str]:
    """Its graph, with an input in the place of each weight and adapter, and that graph's digest.

    An edit to the encoder changes the digest, and so is exported and prepared afresh.
    """
    shapes = frozen_shapes(config) | adapter_shapes(config, None)
    signature = [
        tf.TensorSpec((None, None, config.width), "float32", "token_embeddings"),
        tf.TensorSpec((None, None), "int32", "positions"),
        tf.TensorSpec((None, None, None), "bool", "attention_mask"),
        tf.TensorSpec((None, None), "int32", "masks"),
        *(tf.TensorSpec(shape, "float32", session.input_name(n)) for n, shape in shapes.items()),
    ]
    encoder = Transformer(config, {}, feature_layers)
    encoder.exporting = True

    def forward(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        encoder.named = {name: inputs[session.input_name(name)] for name in shapes}
        return encoder.call(inputs)

    digest = trace_digest(forward, signature)
    if is_built(prepared := prepared_folder(source, digest)):
        return weightless(prepared / ENCODER).read_bytes(), digest
    return fuse_adapters(fuse_gelu(convert(forward, signature))).SerializeToString(), digest


def export_head(
    settings: PretrainedSettings, prepared: Path, task: Task, weights: Arrays
) -> list[bytes]:
    """The graphs of its features and of the head itself, each compared with Keras.

    Their inputs are those that a prediction gives them.
    """
    encoder = Encoder.exported(prepared)
    network = Network(settings, encoder.table, [task])
    network.assign(weights)
    parts = network.heads[task].features, network.heads[task]
    given: dict[int, list[Arrays]] = defaultdict(list)

    def recording(index: int) -> session.Network:
        def run(inputs: Arrays) -> Arrays:
            given[index].append(inputs)
            return on_arrays(parts[index])(inputs)

        return run

    for example in _SAMPLES:
        runtime = encoder.runtime(weights, recording(0), recording(1))
        TASKS[task](encoder.featuriser(settings)).predict(example, runtime)
    graphs = [convert(parts[i], _signature(given[i][0])).SerializeToString() for i in given]
    for index, graph in enumerate(graphs):
        check_export(graph, given[index], on_arrays(parts[index]))
    return graphs


def _signature(batch: Arrays) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([None] * x.ndim, x.dtype, name) for name, x in batch.items()]
