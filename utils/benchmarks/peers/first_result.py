"""Prints ONNX Runtime's seconds and megabytes up to a first result: MODEL THREADS INPUT.npy...

The model is optimised already. Neither figure counts Python, nor does the time count the import.
"""

import re
import sys
import time
from pathlib import Path

import numpy as np


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-6


before = megabytes("VmRSS")

import onnxruntime  # noqa: E402

model, threads, *paths = sys.argv[1:]
start = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
y = session.run(None, {Path(path).stem: np.load(path) for path in paths})[0]
print(time.perf_counter() - start, megabytes("VmHWM") - before)
np.save("wanted.npy", y)
