"""ONNX Runtime and OpenVINO, each set up for its lowest latency in true f32."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .model import Inputs

# Both would otherwise report their use to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import onnxruntime  # noqa: E402
import openvino  # noqa: E402

# Runs the model, and gives its first result.
Peer = Callable[[], NDArray[Any]]


def session_options(fixed: dict[str, int]) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    for name, size in fixed.items():
        options.add_free_dimension_override_by_name(name, size)
    return options


def save_optimised(path: Path, fixed: dict[str, int], optimised: Path) -> None:
    options = session_options(fixed)
    options.optimized_model_filepath = str(optimised)
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnx_runtime(path: Path, inputs: Inputs, fixed: dict[str, int], threads: int) -> Peer:
    options = session_options(fixed)
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)[0]


def open_vino(path: Path, inputs: Inputs, fixed: dict[str, int], threads: int) -> Peer:
    core = openvino.Core()
    model = core.read_model(path)
    if fixed:
        model.reshape({name: list(array.shape) for name, array in inputs.items()})
    config = {
        "INFERENCE_PRECISION_HINT": "f32",  # it would take bf16 where the processor has that
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = core.compile_model(model, "CPU", config).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}
VERSIONS = f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__.split('-')[0]}"
