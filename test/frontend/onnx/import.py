# RUN: %python %s %t %root
"""`einkorn import` writes source that can be moved, edited and run."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from onnx_text import normal, run, save
from safetensors.numpy import load_file, save_file

enter(sys.argv[1])
weights = {"fc.weight": normal(4, 3), 'odd "key"': np.int8([1, 2, 3, 4]), "half": np.float32(0.5)}
save(
    r"""(float[N,3] x) => (float[] y, int64[] shape) {
        "/fc/Gemm_output_0" = Gemm<transB=1>(x, "fc.weight")
        "2" = Mul("/fc/Gemm_output_0", half)
        in = Cast<to=1>("odd \"key\"")
        y = Add("2", in)
        shape = Shape(y)
    }""",
    weights=weights | {"unused": normal(9)},
)
Path("here").mkdir()
said = call("einkorn", "import", "model.onnx", "-D", "N=1..=8", "-o", "here/net.ein")
assert said.split() == ["here/net.ein", "here/net.safetensors"], said
Path("here").rename("there")

source = Path("there/net.ein").read_text()
for line in [
    'weights "net.safetensors";\ndim N in 1..=8;\n',
    "export graph model(x: f32[N, 3]) -> (y: f32[N, 4], shape: i64[2]) {\n",
    '  weight fc_weight: f32[4, 3] = "fc.weight";\n',
    "  fc_Gemm: f32[N, 4] = linear(x, fc_weight);\n",
    "  v2: f32[N, 4] = fc_Gemm * 0.5;\n",
]:
    assert line in source, source
stored = load_file("there/net.safetensors")
assert stored.keys() == {"fc.weight", 'odd "key"'}
assert all(np.array_equal(stored[key], weights[key]) for key in stored)

x = normal(5, 3)
Path("there/net.ein").write_text(source.replace("* 0.5", "* 2"))
results = run({"x": x}, path="there/net.ein")
np.testing.assert_allclose(results["y"], x @ weights["fc.weight"].T * 2 + [1, 2, 3, 4], 1e-5)
assert results["shape"].tolist() == [5, 4]

# It replaces its own weights, but never a checkpoint.
call("einkorn", "import", "there/net.ein", "-o", "there/net.ein")
assert np.array_equal(run({"x": x}, path="there/net.ein")["y"], results["y"])
save_file({"mine": x}, "model.safetensors")
call("einkorn", "import", "model.onnx", "-o", "model.ein", status=1, says="did not write it")
assert "mine" in load_file("model.safetensors") and not Path("model.ein").exists()
call("einkorn", "import", "model.onnx", status=2, says="give -o")
call("einkorn", "import", "model.onnx", "-o", "./model.onnx", status=2, says="which it reads")

# Every other kind of input.
Path("conv.log").write_text("MIOpenDriver conv -n 1 -c 2 -H 5 -W 5 -k 3 -y 3 -x 3 -F 1\n")
call("einkorn", "opt", "model.onnx", "-D", "N=2", "-p", "default", "-o", "planned.einb")
call("einkorn", "export", "timeloop", "conv.log", "-o", "problems")
others = ["conv.log", "planned.einb", *Path("problems").rglob("*.yaml")]
for path in [*others, Path(sys.argv[2]) / "examples/classifier.ein"]:
    call("einkorn", "import", path, "-o", "other.ein")
    call("einkorn", "verify", "other.ein")

# Source needs a name for each dim, input and result, which in ONNX may share one.
save("(float[N] x, float[1] N) => (float[] x, float[] x_1) { x_1 = Add(x, N) }")
call("einkorn", "import", "model.onnx", "-D", "N=1..=4", "-o", "names.ein")
assert "(x: f32[N], N_1: f32[1]) -> (x_2: f32[N], x_1: f32[N])" in Path("names.ein").read_text()
results = run({"x": np.float32([1, 2]), "N_1": np.float32([5])}, path="names.ein")
assert {name: y.tolist() for name, y in results.items()} == {"x_2": [1, 2], "x_1": [6, 7]}

# Bytecode keeps them as they are.
call("einkorn", "opt", "model.onnx", "-D", "N=1..=4", "-o", "names.einb")
call("einkorn", "check", "names.einb", says="(x: f32[N], N: f32[1]) -> (x: f32[N], x_1: f32[N])")

# Other weights replace even the initialisers that become literals or decide shapes.
own = {"gain": np.float32([2]), "shape": np.int64([4, 1])}
save("(float[4] x) => (float[] y) { t = Mul(x, gain) y = Reshape(t, shape) }", weights=own)
save_file({"gain": np.float16([7]), "shape": np.int64([2, 2])}, "tuned.safetensors")
y = run({"x": np.ones(4, np.float32)}, "--weights", "tuned.safetensors")["y"]
assert y.tolist() == [[7, 7], [7, 7]], y
