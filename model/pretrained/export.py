"""The three stages of the network as ONNX graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import tensorflow as tf

from cmrc.model.attention import Tensor
from cmrc.model.pretrained.in_keras import build_network, on_arrays, set_weights
from cmrc.model.pretrained.network import Head, Network, Port, ports
from cmrc.model.pretrained.prepare import TokenTable, stage_shapes
from cmrc.model.pretrained.settings import LOWER_KERNELS, PretrainedSettings
from cmrc.model.runtime.export import check_export, convert, fuse_gelu
from cmrc.model.runtime.session import port_name
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.model.transformer.encoder import Transformer
from cmrc.support.arrays import Arrays


def _signature(wanted: Mapping[str, Port]) -> list[tf.TensorSpec]:
    return [tf.TensorSpec(shape, dtype, name) for name, (dtype, shape) in wanted.items()]


def export_stage(config: BertConfig, settings: PretrainedSettings, stage: str) -> bytes:
    """The graph of `lower` or `upper`, with an input in the place of each weight and adapter."""
    shapes = stage_shapes(config, settings.upper_layers, stage)
    adapted = LOWER_KERNELS if stage == "lower" else ".kernel"
    for name, shape in list(shapes.items()):
        if name.startswith("encoder.") and name.endswith(adapted):
            shapes |= {f"{name}.down": (shape[0], None), f"{name}.up": (None, shape[1])}
    signature = _signature(ports(config, settings)[stage])
    signature += [tf.TensorSpec(shape, "float32", port_name(n)) for n, shape in shapes.items()]
    network = Network(Transformer(config, {}), settings.upper_layers, Head(config, settings))
    network.transformer.exporting = True

    def forward(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        network.transformer.named = {name: inputs[port_name(name)] for name in shapes}
        return dict(getattr(network, stage)(inputs))

    data: bytes = fuse_gelu(convert(forward, signature)).SerializeToString()
    return data


def export_head(
    settings: PretrainedSettings, prepared: Path, weights: Arrays, samples: Sequence[Arrays]
) -> bytes:
    """The head with its weights, having compared it with Keras on these inputs."""
    table = TokenTable(prepared)
    network = build_network(settings, table, None, ())
    set_weights(network, weights)
    data: bytes = convert(network.head, _signature(network.head.ports)).SerializeToString()
    check_export(data, samples, on_arrays(network.head))
    return data
