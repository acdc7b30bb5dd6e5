"""Make a graph attend with one head at a time.

The scores of all heads take 10 MB for a usual passage. One head's stay in the processor's cache
from the first product to the second, which saves a tenth of `large`'s time and changes no result.
"""

from functools import partial

import onnx
from onnx.helper import make_node


def head_by_head(exported: bytes, heads: int) -> bytes:
    """Split each softmax(queries @ keys + bias) @ values, whose third axis from the end is heads.

    ONNX Runtime sorts the nodes again, so another use of the softmax may now stand before it.
    """
    model = onnx.load_from_string(exported)
    graph = model.graph
    maker = {name: node for node in graph.node for name in node.output}
    uses = [name for node in graph.node for name in node.input]
    nodes: list[onnx.NodeProto] = []
    replaced: set[str] = set()
    for node in graph.node:
        softmax = maker.get(node.input[0]) if node.op_type == "MatMul" else None
        if softmax is None or softmax.op_type != "Softmax":
            nodes.append(node)
            continue
        (masked,), (attention, values), (mixed,) = softmax.input, node.input, node.output
        scores, bias = maker[masked].input
        queries, keys = maker[scores].input
        replaced |= {scores, masked, attention}
        product = partial(make_node, "MatMul")
        if keys in maker and _is_batch_transposition(maker[keys]):
            replaced |= {keys} if uses.count(keys) == 1 else set()
            (keys,) = maker[keys].input
            product = partial(make_node, "FusedMatMul", domain="com.microsoft", transB=1)
        each = {
            name: [f"{name}/head{head}" for head in range(heads)]
            for name in (queries, keys, values, scores, masked, attention, mixed)
        }
        nodes += [
            make_node("Split", [name], each[name], axis=-3) for name in (queries, keys, values)
        ]
        for query, key, value, score, mask, weight, mix in zip(*each.values(), strict=True):
            nodes += [
                product([query, key], [score]),
                make_node("Add", [score, bias], [mask]),
                make_node("Softmax", [mask], [weight]),
                make_node("MatMul", [weight, value], [mix]),
            ]
        joined = [mixed, attention] if uses.count(attention) > 1 else [mixed]
        nodes += [make_node("Concat", each[name], [name], axis=-3) for name in joined]
    kept = [n for n in nodes if n.op_type == "Concat" or n.output[0] not in replaced]
    graph.ClearField("node")
    graph.node.extend(kept)
    data: bytes = model.SerializeToString()
    return data


def _is_batch_transposition(node: onnx.NodeProto) -> bool:
    """It is slow, and ONNX Runtime does not itself make it a part of the product."""
    return node.op_type == "Transpose" and list(node.attribute[0].ints) == [0, 1, 3, 2]
