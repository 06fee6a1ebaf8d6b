# RUN: %python %s %t
"""Named sizes become dims, shapes that are computed fold, and inputs can be constants."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from onnx_text import check_against_runtime, files, normal, run, save

enter(sys.argv[1])
numbers = {"zero": 0, "one": 1, "zeros": [0], "ones": [1], "twos": [2], "last": [-1]}
BUILD = ["einkorn", "build", "model.onnx", "--target", "gfx942", "-o", "built"]

# The chains of a transformer: heads, positions, and a mask that is expanded.
save(
    """(float[batch,length,12] x, float[batch,past,12] cache, bool[batch,"past + length"] mask)
       => (float[] heads, int64[] places, bool[] wide, float[] tail, int64[] shape) {
        shape = Shape(x)
        lead = Slice(shape, zeros, twos)
        split = Concat<axis=0>(lead, twos, last)
        heads = Reshape(x, split)
        all = Concat<axis=1>(cache, x)
        held = Shape<start=1, end=2>(cache)
        total = Shape<start=1, end=2>(all)
        first = Squeeze(held)
        end = Squeeze(total)
        places = Range(first, end, one)
        asked = Concat<axis=0>(twos, last, total)
        is_open = Equal(asked, last)
        filled = Where(is_open, one, asked)
        wide = Expand(mask, filled)
        far = Constant<value_ints=[9223372036854775807]>()
        tail = Slice(all, last, far, ones)
    }""",
    weights=numbers,
)
call(*BUILD, status=1, says=["no bound for 'batch', 'length', 'past'\n", "-D length=1..=64"])
call("einkorn", "check", "model.onnx", says="1..=256 is assumed")
call(*BUILD, "-D", "lenght=4", status=1, says="did you mean 'length'?")
call(*BUILD, "-D", "past=-1", status=1, says="must be a size, or a range")
bounds = ["-D", "batch=1..=4", "-D", "length=1..=64", "-D", "past=0..=64"]
said = call("einkorn", "check", "model.onnx", *bounds)
for text in "f32[batch, length, 2, 6]", "places: i64[length]", "tail: f32[batch, 1, 12]":
    assert text in said and "require" not in said, said
for batch, length, past in (1, 1, 0), (3, 5, 2):
    inputs = {"x": normal(batch, length, 12), "cache": normal(batch, past, 12)}
    inputs["mask"] = normal(batch, past + length) > 0
    check_against_runtime(inputs, *bounds)
check_against_runtime(inputs)

# Sizes that pass through floats and 32-bit integers, and axes with no name.
save(
    """(float[1,1,?,?] x) => (float[] y, float[] z) {
        size = Shape<start=2>(x)
        real = Cast<to=1>(size)
        grown = Mul(real, factor)
        whole = Floor(grown)
        narrow = Cast<to=6>(whole)
        halved = Div(narrow, two)
        wide = Cast<to=7>(halved)
        sizes = Concat<axis=0>(ones, ones, wide)
        y = Resize<mode="linear">(x, , , sizes)
        z = Resize(x, , scales)
    }""",
    weights=numbers
    | {"factor": np.float32(2.5), "two": np.int32(2), "scales": np.float32([1, 1, 2, 1.5])},
)
bounds = ["-D", "x_2=1..=99", "-D", "x_3=1..=99"]
call("einkorn", "check", "model.onnx", *bounds, says="z: f32[1, 1, 2 * x_2, ")
check_against_runtime({"x": normal(1, 1, 7, 10)}, *bounds)

# The code does not grow with a bound.
save("(float[N,8] x) => (float[] y) { y = Softmax(x) }")
lengths = []
for bound in 16, 4096:
    call(*BUILD, "-D", f"N=1..={bound}", "--dynamic-only")
    lengths.append(Path("built/model.gfx942.hsaco").stat().st_size)
assert lengths[1] < 1.5 * lengths[0], lengths

# A size that `-D` fixes is a number: it broadcasts, and a layer unrolls over it.
save(
    "(float[S,N,2] x, float[3,2] z) => (float[] y) { s = Add(x, z) y = RNN(s, w, r) }",
    weights={"w": normal(1, 1, 2), "r": normal(1, 1, 1)},
)
fixed = ["-D", "S=4", "-D", "N=1"]
call("einkorn", "check", "model.onnx", *fixed, says="(x: f32[4, 1, 2], z: f32[3, 2])")

# The run's files give the sizes that `-D` does not, so a fault in one is all that is reported.
save("(float[N] x) => (float[] y) { y = Neg(x) }")
np.save("x0.npy", np.float32([1, 2]))
for given, status, says in [
    ("X=x0.npy", 1, "no input called 'X'; did you mean 'x'?"),
    ("x=absent.npy", 1, "cannot read 'absent.npy'"),
    ("x=<(cat x0.npy)", 1, "input 'x': its sizes can be read only off a regular file"),
    ("x=<(cat x0.npy) -D N=2", 0, "[-1, -2]"),
    ("'x=x{rank}.npy'", 0, "[-1, -2]"),
]:
    said = call("bash", "-c", f"einkorn run model.onnx --target ref {given}", status=status)
    assert says in said and said.count("error:") == status, said

# An input that decides a shape.
save("(float[2,3] x, int64[1] axes) => (float[] y) { y = ReduceSum<keepdims=0>(x, axes) }")
x = normal(2, 3)
call(*BUILD, status=1, says=["the values of input 'axes' decide a shape", "-D 'axes=["])
call(*BUILD, "-D", "axes=[1]")
assert "axes" not in Path("built/model.h").read_text()
call(*BUILD, "-D", "axes=[0, 1]", status=1, says="must list the elements of i64[1]")
call("einkorn", "run", "model.onnx", *files({"x": x, "axes": [0, 1]}), status=1, says="i64[2]")
np.testing.assert_allclose(run({"x": x, "axes": [0]})["y"], x.sum(0), 1e-6)
np.testing.assert_allclose(run({"x": x}, "-D", "axes=-1")["y"], x.sum(1), 1e-6)

save("(int8[2] x, int8[1] k) => (int8[] y) { y = Add(x, k) }")
call(*BUILD, "-D", "k=[128]", status=1, says="must list the elements of i8[1]")

# An initialiser that is also an input is a default.
save("(float[2] x, float[2] w) => (float[] y) { y = Add(x, w) }", weights={"w": np.float32([1, 2])})
assert run({"x": np.float32([1, 1])})["y"].tolist() == [2, 3]
assert run({"x": np.float32([1, 1]), "w": np.float32([5, 6])})["y"].tolist() == [6, 7]

# Local functions, with attributes, defaults and inputs left out; and a branch on a size.
save(
    """(float[N,3] x) => (float[] y) {
        a = local.Shaped<slope=0.25>(x, cap)
        b = local.Shaped(a)
        rows = Shape<end=1>(x)
        is_many = Greater(rows, twos)
        y = If(is_many) <then_branch = t () => (float[] p) { p = Neg(b) },
                         else_branch = e () => (float[] q) { q = Add(b, x) }>
    }
    <domain: "local", opset_import: ["": 21]>
    Shaped<slope: float = 0.5>(x, most) => (y) {
        leaky = LeakyRelu<alpha: float = @slope>(x)
        y = Clip(leaky, , most)
    }""",
    weights={"cap": np.float32(0.3), "twos": [2]},
)
check_against_runtime({"x": normal(2, 3)})
check_against_runtime({"x": normal(5, 3)}, "-D", "N=3..=8")
call(*BUILD, "-D", "N=1..=8", status=1, says=["If where", "varies"])
