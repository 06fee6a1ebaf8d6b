# RUN: %python %s %t
"""ONNX models run from Python and through `onnx.backend`, and carry their weights into bytecode."""

import pickle
import sys
import warnings
from pathlib import Path

import einkorn
import einkorn.backend as backend
import numpy as np
import onnx
import onnx.parser
from commands import call, enter
from raising import raises


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')


enter(sys.argv[1])
random = np.random.default_rng(0)
w = random.standard_normal((4, 300), np.float32)
dense = parse("g (float[N, 4] x) => (float[N, 300] y) { p = MatMul(x, w) y = Relu(p) }")
dense.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))


def check(model, *counts):
    for count in counts:
        x = random.standard_normal((count, 4), np.float32)
        np.testing.assert_allclose(model(x), np.maximum(x @ w, 0), atol=1e-5)


# A size with no bound gets one, which grows with the calls. One that is given is kept.
model = einkorn.compile(dense)
check(model, 1, 256, 700, 0, 3)
assert model.signature.dims == (einkorn.Dim("N", 0, 2048),)
with raises(einkorn.InvalidError, "outside its range"):
    check(einkorn.compile(dense, define={"N": range(1, 9)}), 9)
with raises(einkorn.InvalidError, "but the graph takes f32[N, 4]"):
    model(np.zeros((2, 5), np.float32))
check(pickle.loads(pickle.dumps(model)), 5)

prepared = backend.prepare(dense)
check(lambda x: prepared.run([x])["y"], 2, 3, 2)
check(lambda x: backend.run_model(dense, {"x": x}, "gfx942")[0], 2)

with warnings.catch_warnings(action="ignore", category=einkorn.CompileWarning):
    assert einkorn.explain(dense).kernels  # as the command does, it assumes a bound
with raises(einkorn.MisuseError, "every value between its ends"):
    einkorn.compile(dense, define={"N": range(1, 9, 2)})

# Bytecode stands alone, even where the weights were external data.
onnx.save(dense, "dense.onnx", save_as_external_data=True, location="dense.data")
call("einkorn", "opt", "dense.onnx", "-D", "N=1..=8", "-o", "read.einb")
call("einkorn", "opt", "dense.onnx", "-D", "N=1..=8", "-p", "default", "-o", "planned.einb")
page = einkorn.explain_html("dense.onnx", define={"N": 2})
assert page.count("<h3>dense.onnx</h3>") == 1 and "MatMul" in page.partition('id="ir"')[0]
Path("dense.onnx").unlink()
Path("dense.data").unlink()
for file in ("read.einb", "planned.einb"):
    check(einkorn.compile(file), 7)

# The values of an input decide a shape.
reshape = parse("g (float[6] x, int64[2] shape) => (float[A, B] y) { y = Reshape(x, shape) }")
x = np.arange(6, dtype=np.float32)
prepared = backend.prepare(reshape)
for shape in ([2, 3], [6, 1], [2, 3]):
    assert np.array_equal(prepared.run([x, np.array(shape)])[0], x.reshape(shape))
for shape in [3, 2], (3, 2), np.array([3, 2]):
    for option in "input", "define":
        assert einkorn.compile(reshape, "ref", **{option: {"shape": shape}})(x).shape == (3, 2)
resize = parse("g (float[6] x, float[1] by) => (float[A] y) { y = Resize(x, , by) }")
assert einkorn.compile(resize, "ref", input={"by": [0.5]})(x).shape == (3,)
with raises(einkorn.InvalidError, "'shape' decide a shape"):
    einkorn.compile(reshape)

node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
assert backend.run_node(node, [x, np.float32(2)])[0].tolist() == [0, 1, 2, 2, 2, 2]
assert backend.is_compatible(reshape) and not backend.is_compatible(reshape, "CUDA")
assert not backend.is_compatible(parse("g (float[2] x) => (float[2] y) { y = Unheard(x) }"))
