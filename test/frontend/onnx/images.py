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
from onnx_text import normal, run, save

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

# Its use decides, and not its value: only a product's factor is stored.
for value, use, weights in (0.02, "Add", 0), (0.02, "MatMul", 1), (3.0, "Gemm", 1):
    save(
        f"""(float[4,4] x) => (float[] y) {{
            filled = ConstantOfShape<value=float[1] {{{value}}}>(count)
            w = Reshape(filled, shape)
            y = {use}(x, w) }}""",
        weights={"count": [16], "shape": [4, 4]},
    )
    assert call("einkorn", "opt", "model.onnx").count("weight ") == weights
    expected = value + 1 if use == "Add" else 4 * value
    np.testing.assert_allclose(run({"x": np.ones((4, 4), np.float32)})["y"], expected, 1e-6)
