# RUN: %python %s %t
"""Faults that other importers have had."""

import sys

import numpy as np
from commands import call, enter
from onnx_text import check_against_runtime, files, run, save

enter(sys.argv[1])
nan, inf = np.nan, np.inf


def f32(values):
    return np.array(values, np.float32)


def gives(graph, inputs, expected, *options, **model):
    save(graph, **model)
    np.testing.assert_array_equal(run(inputs, *options)["y"], expected, graph, strict=True)


def is_refused(graph, says, *options, **model):
    save(graph, **model)
    call("einkorn", "run", "model.onnx", "--random", *options, status=1, says=says)


five = {"x": f32([[[1, 2, 3, 4, 5]]])}
gives(
    """(float[1,1,5] x) => (float[] y) {
        y = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x) }""",
    five,
    f32([[[1, 3, 5]]]),
)
gives(
    '(float[1,1,5] x) => (float[] y) { y = Conv<auto_pad="SAME_UPPER", dilations=[2]>(x, w) }',
    five,
    f32([[[4, 6, 9, 6, 8]]]),
    weights={"w": f32([[[1, 1, 1]]])},
)
is_refused("(float[2] x) => (float[] y) { y = Relu<slope=0.5>(x) }", "the attribute 'slope'")

reshape = "(float[{}] x) => (float[] y) {{ y = Reshape<allowzero={}>(x, shape) }}".format
twelve = np.arange(12, dtype=np.float32)
gives(
    reshape("2,6", 0),
    {"x": twelve.reshape(2, 6)},
    twelve.reshape(2, 3, 2),
    weights={"shape": [0, 3, -1]},
)
gives(
    reshape("3,2,0", 1),
    {"x": np.zeros((3, 2, 0), np.float32)},
    np.zeros((0, 0, 5), np.float32),
    weights={"shape": [0, 0, 5]},
)
for shape in "2,6", "0,6":
    is_refused(reshape(shape, 1), "both 0 and -1", weights={"shape": [0, -1]})

gives(
    "(float[3,2] x, int64[2] i) => (float[] y) { y = Gather(x, i) }",
    {"x": f32([[1, 2], [3, 4], [5, 6]]), "i": np.array([-1, -3])},
    f32([[5, 6], [1, 2]]),
)
for opset, share in (11, 0.25), (13, 0.5):
    gives(
        "(float[1,2,2] x) => (float[] y) { y = Softmax(x) }",
        {"x": np.zeros((1, 2, 2), np.float32)},
        np.full((1, 2, 2), share, np.float32),
        opset=opset,
    )

# A size that is read off a file broadcasts; one that is a dim is checked.
rows = {"a": f32([[3, 0]]), "b": f32([[1, 2], [5, -6]])}
gives("(float[n,2] a, float[2,2] b) => (float[] y) { y = Min(a, b) }", rows, f32([[1, 0], [3, -6]]))
call("einkorn", "run", "model.onnx", "-D", "n=1..=4", *files(rows), status=1, says="n == 2")

empty = np.zeros((0, 4), np.float32)
gives("(float[0,4] x) => (float[] y) { y = Neg(x) }", {"x": empty}, empty)
assert run({"x": empty}, "--target", "gfx942")["y"].shape == (0, 4)  # an empty launch would fail
gives(
    "(float[2,0] a, float[0,3] b) => (float[] y) { y = MatMul(a, b) }",
    {"a": np.zeros((2, 0), np.float32), "b": np.zeros((0, 3), np.float32)},
    np.zeros((2, 3), np.float32),
)

gives("(float[3] x) => (float[] y) { y = Relu(x) }", {"x": f32([nan, -1, 2])}, f32([nan, 0, 2]))
pair = {"a": f32([nan, 1]), "b": f32([1, nan])}
gives("(float[2] a, float[2] b) => (float[] y) { y = Max(a, b) }", pair, f32([nan, nan]))
for x in pair.values():
    gives("(float[2] x) => (float[] y) { y = ReduceMax(x) }", {"x": x}, f32([nan]))
gives("(float[2] x) => (float[] y) { y = Sub(x, x) }", {"x": f32([inf, 1])}, f32([nan, 0]))
gives(
    "(float16[65536] x) => (float16[] y) { y = ReduceMean(x) }",
    {"x": np.full(65536, 2, np.float16)},
    np.float16([2]),
)
gives(
    "(float16[2] x) => (float16[] y) { y = LayerNormalization(x, g) }",
    {"x": np.float16([300, -300])},
    np.float16([1, -1]),
    weights={"g": np.float16([1, 1])},
)

# Every result has a buffer and keeps its name, even if it is an input, a weight or another result.
save(
    """(float[2] x) => (float[] x, float[] a, float[] b, float[] w) {
        a = Mul(x, one) b = Identity(a) }""",
    weights={"one": f32(1), "w": f32([7, 8])},
)
results = {name: value.tolist() for name, value in run({"x": f32([1, 2])}).items()}
assert results == {"x": [1, 2], "a": [1, 2], "b": [1, 2], "w": [7, 8]}, results

# A scatter may reduce truth values.
for reduction, expected in ("add", [1, 1, 0]), ("mul", [0, 0, 0]):
    gives(
        f'(bool[3] x) => (bool[] y) {{ y = ScatterElements<reduction="{reduction}">(x, at, new) }}',
        {"x": np.array([True, False, False])},
        np.array(expected, bool),
        weights={"at": [0, 1, 1], "new": [False, True, True]},
    )

# A logarithm of a sum of exponentials is accurate whether or not the sum is near 1.
save("(float[3,2] x) => (float[] y) { e = Exp(x) s = ReduceSum<axes=[1]>(e) y = Log(s) }", 11)
x = f32([[0, -20], [-40, -41], [0, 0]])
np.testing.assert_allclose(run({"x": x})["y"][:, 0], np.logaddexp(*np.float64(x.T)), 1e-5)

# Quantising rounds each step to f32 on every target, so that ties break alike.
save("(float[255] x) => (uint8[] y) { y, scale, zero = DynamicQuantizeLinear(x) }")
for top in 0.7, 3.3:
    ties = np.append((np.arange(254) + 0.5) * f32(top) / 255, top).astype(np.float32)
    for target in "ref", "cpu", "gfx942":
        check_against_runtime({"x": ties}, "--target", target)
