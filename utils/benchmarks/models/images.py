"""Convolutional networks, with seeded weights that keep their activations near 1.

Five come with the onnx package, which leaves their weights out. MobileNetV2 is built here.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..harness import Array, random_array
from .model import BATCH, Inputs, Model

IMAGE = (3, 224, 224)
LIGHT_MODELS = Path(onnx.__file__).parent / "backend/test/data/light"

# expansion, channels, repeats, stride
MOBILENET_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def make_weight(random: np.random.Generator, op: str, slot: int, shape: list[int]) -> Array:
    """For input number `slot` of `op`."""
    if op in ("Conv", "Gemm") and slot == 1:
        values = random.standard_normal(shape) * np.sqrt(1.5 / np.prod(shape[1:]))
    elif op == "Mul" or (op == "BatchNormalization" and slot in (1, 4)):
        values = random.uniform(0.8, 1.2, shape)
    else:
        values = random.uniform(-0.1, 0.1, shape)
    return np.asarray(values, np.float32)


def save(nodes: list[onnx.NodeProto], weights: dict[str, Any], opset: int, path: Path) -> None:
    """The input is `image`, and the result is that of the last node."""
    read = {name for node in nodes for name in node.input}
    nodes[-1].output[0] = "y"
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [BATCH, *IMAGE])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if name in read],
    )
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=7), path)


def write_light(name: str, path: Path) -> None:
    """A last softmax is left out, since it would hide errors in all but the largest logits."""
    model = onnx.load(LIGHT_MODELS / f"light_{name}.onnx")
    random = np.random.default_rng(0)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    uses = {x: (node, slot) for node in model.graph.node for slot, x in enumerate(node.input)}
    (image,) = (port.name for port in model.graph.input if port.name not in stored)
    shapes = {key: list(array.shape) for key, array in stored.items() if array.dtype == np.float32}
    nodes = []

    for node in model.graph.node:
        if node.op_type == "ConstantOfShape":
            shapes[node.output[0]] = stored[node.input[0]].tolist()
        elif node.op_type != "Softmax":
            nodes.append(node)
        if node.op_type == "Reshape" and node.input[0] not in shapes:
            stored[node.input[1]] = np.array([0, *stored[node.input[1]][1:]], np.int64)
    for key, shape in shapes.items():
        if key in uses:
            reader, slot = uses[key]
            if reader.op_type in ("Unsqueeze", "Reshape"):
                reader, slot = uses[reader.output[0]]
            stored[key] = make_weight(random, reader.op_type, slot, shape)
    reader, slot = uses[image]
    reader.input[slot] = "image"
    save(nodes, stored, model.opset_import[0].version, path)


def write_mobilenet(path: Path) -> None:
    """As exporters write it: with the batch norms folded into the convolutions."""
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights = {"zero": np.array(0, np.float32), "six": np.array(6, np.float32)}

    def add(op: str, inputs: list[str], *shapes: list[int], **attributes: Any) -> str:
        name = f"{op.lower()}{len(nodes)}"
        for shape in shapes:
            weights[f"{name}.{len(inputs)}"] = make_weight(random, op, len(inputs), shape)
            inputs = [*inputs, f"{name}.{len(inputs)}"]
        nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def conv(x: str, inputs: int, outputs: int, side: int = 1, stride: int = 1, g: int = 1) -> str:
        shape = [outputs, inputs // g, side, side]
        window = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return add("Conv", [x], shape, [outputs], group=g, **window)

    def relu6(x: str) -> str:
        return add("Clip", [x, "zero", "six"])

    x, channels = relu6(conv("image", 3, 32, 3, 2)), 32
    for expansion, outputs, repeats, first_stride in MOBILENET_STAGES:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = channels * expansion
            y = relu6(conv(x, channels, wide)) if expansion > 1 else x
            y = conv(relu6(conv(y, wide, wide, 3, stride, wide)), wide, outputs)
            x = add("Add", [x, y]) if stride == 1 and channels == outputs else y
            channels = outputs
    x = add("Flatten", [add("GlobalAveragePool", [relu6(conv(x, channels, 1280))])])
    add("Gemm", [x], [1000, 1280], [1000], transB=1)
    save(nodes, weights, 13, path)


def images(batch: int) -> Inputs:
    return {"image": random_array(batch, *IMAGE)}


MODELS = [
    Model("ResNet-50", partial(write_light, "resnet50"), images),
    Model("SqueezeNet", partial(write_light, "squeezenet"), images),
    Model("ShuffleNet", partial(write_light, "shufflenet"), images),
    Model("Inception-v2", partial(write_light, "inception_v2"), images),
    Model("DenseNet-121", partial(write_light, "densenet121"), images),
    Model("MobileNetV2", write_mobilenet, images),
]
