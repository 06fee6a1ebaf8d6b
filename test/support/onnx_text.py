"""Small ONNX models from ONNX's own text syntax, and runs of them."""

from pathlib import Path

import numpy as np
import onnx
from commands import call

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def save(graph, opset=21, weights=None, path="model.onnx"):
    """`graph` is a graph's text less its name. Functions may follow it."""
    opsets = f'"": {opset}, "com.microsoft": 1, "local": 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> g {graph}")
    for name, value in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, path)
    return model


def files(inputs):
    for name, value in inputs.items():
        np.save(f"{name}.npy", value)
    return [f"{name}={name}.npy" for name in inputs]


def run(inputs, *options, path="model.onnx"):
    """The results, by name."""
    for old in Path().glob("out/*.npy"):
        old.unlink()
    call("einkorn", "run", path, "-o", "out", "--threads", "1", *files(inputs), *options)
    return {result.stem: np.load(result) for result in Path().glob("out/*.npy")}


def check_against_runtime(inputs, *options, tolerance=1e-5):
    import onnxruntime  # noqa: PLC0415 (it takes long to load)

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession("model.onnx", settings)
    results = run(inputs, *options)
    for port, expected in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        actual, scale = results[port.name], max(np.abs(expected).max(initial=0), 1)
        limit = tolerance * scale if expected.dtype.kind == "f" else tolerance
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), port.name
        np.testing.assert_allclose(1.0 * actual, 1.0 * expected, 0, limit, err_msg=port.name)
