# RUN: %python %s %t
# UNSUPPORTED: sanitized
"""An image model of the `onnx` package. It fills its weights with a number; they stay weights."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import onnx
from commands import call, enter
from onnx_text import normal, run

enter(sys.argv[1])
light = Path(onnx.__file__).parent / "backend/test/data/light"
path = light / "light_squeezenet.onnx"
expected = onnx.numpy_helper.to_array(onnx.load_tensor(light / "light_squeezenet_output_0.pb"))
actual = run({"data_0": normal(1, 3, 224, 224)}, path=path)["softmaxout_1"]
np.testing.assert_allclose(actual, expected, 1e-3)

plan = json.loads(call("einkorn", "explain", path, "--target", "gfx942", "--json"))[0]
assert any(kernel["solver"] == "contract-mma" for kernel in plan["kernels"]), plan
source = call("einkorn", "opt", path)
assert len(re.findall(r"weight .*: f32\[\d+, \d+, \d, \d\]", source)) == source.count("conv(") == 26
