# RUN: %python %s %t
"""What is unsupported is listed at once. What is broken is named by its node or its byte."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
from commands import call, enter
from onnx_text import normal, run, save
from reports import refused

enter(sys.argv[1])


def fails(says, *options, path="model.onnx"):
    return call("einkorn", "check", path, *options, status=1, says=says)


model = save(
    """(float[2,2] x, bool[] c) => (float[] y) {
        a = Det(x)
        b = Det(a)
        p = Pad<mode="mirror">(b, b)
        r = Relu<slope=1>(p)
        y = If(r) <then_branch = t () => (float[] u) { u = local.Mine(x) },
                   else_branch = e () => (float[] v) { v = Cast<to=8>(x) }>
    }"""
)
model.graph.node[0].name = "first"
del model.graph.input[1]
onnx.save(model, "model.onnx")
said = fails(
    [
        "the operator Det (node 'first', the node that gives 'b')",
        "Pad with mode=\"mirror\" (the node that gives 'p')",
        "Relu with the attribute 'slope' (the node that gives 'r')",
        "the operator local.Mine (the node that gives 'u')",
        "Cast with to=string (the node that gives 'v')",
    ]
)
assert said.count("error:") == 1, said

for opset in 6, 30:
    save("(float[2] x) => (float[] y) { y = Relu(x) }", opset)
    fails(f"the model has opset {opset}, but only opsets 7 to 29 are read")

for nodes, says in {
    "y = MatMul(x, x)": "the node that gives 'y' (MatMul): matmul:",
    "y = Add(x, z)": "(Add): 'z' is no input, initialiser, or output of an earlier node",
    "y = Relu(x) y = Neg(x)": "(Neg): 'y' is defined twice",
    "y = Add(x)": "(Add): it needs input 1",
    "y = Concat(x, x)": "(Concat): it needs the attribute 'axis'",
    "y = Softmax<axis=2>(x)": "(Softmax): there is no axis 2 among 2",
    "y = Softmax<axis=1.0>(x)": "(Softmax): the attribute 'axis' must be of type int",
    "y = Shape(x)": "output 'y': it is declared to hold float, but its node gives i64[2]",
    "z = Relu(x)": "output 'y': 'y' is no input",
    'y = Einsum<equation="ij->k">(x)': "(Einsum): each letter of the result",
    "y = Reshape(x, huge)": "(Reshape): ",
    "y = Tile(x, huge)": "(Tile): ",
    "y = Unsqueeze(x)": "(Unsqueeze): it needs 'axes'",
    "y = LpNormalization<p=0>(x)": "the attribute 'p' is 0, but must be positive",
    "y = Resize(x, , huge, huge)": "(Resize): it has both 'scales' and 'sizes'",
    "y = Pad<value=1.0>(x, huge, x)": "'value' is both an input and an attribute",
}.items():
    save(f"(float[2,3] x) => (float[] y) {{ {nodes} }}", weights={"huge": [2**62, 2**62]})
    fails(says)

model = save('(float[2] x) => (float[] y) { y = Einsum<equation="i">(x) }')
for text in b"\xff", b"i\0j":
    model.graph.node[0].attribute[0].s = text
    onnx.save(model, "model.onnx")
    fails("(Einsum): the attribute 'equation' is not UTF-8 text")
save('(float[1,1,2] x) => (float[] y) { y = com.microsoft.FusedConv<activation="Clip">(x, x) }')
fails("(FusedConv): 'activation_params' is too short for Clip")

# Limits.
function = '<domain: "local", opset_import: ["": 21, "local": 1]> '
save("(float[2] x) => (float[] y) { y = local.F(x) }" + function + "F(x) => (y) { y = local.F(x) }")
fails("the limit on nesting, 256")
save(
    """(float[2] x) => (float[] y) {
        y = Loop(turns, , x) <body = b (int64 i, bool c, float[2] s) => (bool c, float[2] s) {}>
    }""",
    weights={"turns": 2**62},
)
fails("passes the limit of 1000 nodes", "--max-nodes", "1000")
save(
    "(float[1000000000,1,2] x) => (float[] y) { y = LSTM<hidden_size=1>(x, w, r) }",
    weights={"w": normal(1, 4, 2), "r": normal(1, 4, 1)},
)
refused("check model.onnx", "(LSTM): unrolled, the model passes the limit of 4000000 nodes")

# Each function calls the next twice, and the last makes no node at all.
name = "n" * 20_000
doubling = "".join(
    f"{function} F{i}(x) => (y) {{ {name} = local.F{i + 1}(x) y = local.F{i + 1}({name}) }}"
    for i in range(60)
)
save(f"(float[2] x) => (float[] y) {{ y = local.F0(x) }} {doubling} {function} F60(x) => (x) {{}}")
refused("check model.onnx --max-nodes 100000", "the model passes the limit of 100000 nodes")
nested = b""
for tag in b"\x0a\x2a\x32" * 100:  # a graph's node's attribute's graph, from the inside out
    size = len(nested)
    nested = bytes([{10: 0x32, 42: 0x2A, 50: 0x0A}[tag], size & 127 | 128, size >> 7]) + nested
Path("model.onnx").write_bytes(
    b"\x08\x0a\x3a" + bytes([len(nested) & 127 | 128, len(nested) >> 7]) + nested
)
fails(["at byte ", "the limit on nesting, 256"])

# A file that is cut off anywhere before its opsets.
w = normal(3, 4)
model = save("(float[2,3] x) => (float[] y) { y = MatMul(x, w) }", weights={"w": w})
whole = Path("model.onnx").read_bytes()
cuts = [f"cut{length}.onnx" for length in range(1, whole.index(b"com.microsoft") - 4)]
for length, path in enumerate(cuts, 1):
    Path(path).write_bytes(whole[:length])
said = call("einkorn", "check", *cuts, status=1)
assert re.findall(r"(?m)^(cut\d+\.onnx): error: at byte \d+", said) == cuts, said
Path("model.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
fails("not a workload but a Git LFS pointer")
Path("no extension").write_bytes(whole)
call("einkorn", "check", "no extension", says="`no extension`(x: f32[2, 3])")

model.graph.initializer[0].dims[0] = 4
onnx.save(model, "model.onnx")
fails("tensor 'w': f32[4, 4] takes 64 bytes, but 48 are stored")
model.graph.initializer[0].dims[0] = 3


def store_outside(location, **entries):
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    del tensor.external_data[:]
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    Path("home/model.onnx").write_bytes(model.SerializeToString())


Path("home/data ü").mkdir(parents=True)
Path("home/data ü/w.bin").write_bytes(b"odd" + w.tobytes())
Path("w.bin").write_bytes(w.tobytes())
Path("home/link.bin").symlink_to("../w.bin")
store_outside("data ü/w.bin", offset=3, length=48)
x = normal(2, 3)
np.testing.assert_allclose(run({"x": x}, path="home/model.onnx")["y"], x @ w, 1e-5)
for location, entries, says in [
    ("../w.bin", {}, "outside the model's folder"),
    (Path("w.bin").resolve(), {}, "outside the model's folder"),
    ("link.bin", {}, "outside the model's folder"),
    ("absent.bin", {}, "cannot read its external data"),
    ("data ü", {}, "is not a file"),
    ("data ü/w.bin", {"offset": 4}, "cut off at byte 51"),
    ("data ü/w.bin", {"offset": -1}, "is no number of bytes"),
    ("data ü/w.bin", {"length": 44}, "takes 48 bytes, but 44 are stored"),
]:
    store_outside(location, **entries)
    fails(["tensor 'w': ", says], path="home/model.onnx")
