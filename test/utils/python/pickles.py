# RUN: %python %s
"""Types, graphs and models cross to another process, and types arrive interned."""

import pickle
import subprocess
import sys
from pathlib import Path

import einkorn
import numpy as np
from einkorn import Size, Type
from raising import raises

SOURCE = """
dim B in 1..=64;
export graph net(x: f32[B, 4]) -> (y) {
  weight w: f32[4];
  y = reshape(x * w, [2 * B, 2]);
}
"""


def types():
    batch = Size.dim("B", 1, 64)
    pointer = Type.pointer(Type.vector(np.float16, 8))
    tensor = Type.tensor("bf16", [(3 * batch + 1) // 2, 10])
    return [Type.scalar("i8"), pointer, tensor, Type.signature([pointer], [tensor]), batch % 7]


if sys.argv[1:] == ["load"]:
    Type.tensor("f64", [Size.dim("B", 0, 3), 5])
    loaded, hashes, graph, text, model = pickle.load(sys.stdin.buffer)
    assert all(a is b for a, b in zip(loaded, types(), strict=True))
    assert hashes == [hash(t) for t in loaded[:-1]]
    assert str(graph) == text
    for each in (model, einkorn.compile(graph, weights={"w": [1, 2, 3, 4]})):
        assert each([[1, 1, 1, 2]]).tolist() == [[1, 2], [3, 8]]
    sys.exit()

scalar, pointer, tensor, signature, _ = types()
assert [repr(t) for t in (scalar, pointer, tensor)] == [
    "i8",
    "f16<8>*",
    "bf16[(3 * B + 1) // 2, 10]",
]
assert (scalar.dtype, pointer.kind, pointer.element.shape) == (np.int8, "pointer", (8,))
assert (signature.parameters, signature.results, signature.dtype) == ((pointer,), (tensor,), None)
assert (tensor.shape[0].high, tensor.shape[1]) == (96, 10)

graph = einkorn.load(SOURCE)
batch = Size.dim("B", 1, 64)
assert graph.signature.type is Type.signature(
    [Type.tensor("f32", [batch, 4])], [Type.tensor("f32", [2 * batch, 2])]
)
assert graph.signature.dims == (einkorn.Dim("B", 1, 64),)
planned = graph.run_passes("default")
assert "@plan" in str(planned) and "@plan" not in str(graph)

model = einkorn.compile(SOURCE, weights={"w": [1, 2, 3, 4]}, define={"B": 1})
saved = pickle.dumps((types(), [hash(t) for t in types()[:-1]], planned, str(planned), model))
assert b"einkorn._" not in saved  # private modules may be renamed
subprocess.run([sys.executable, __file__, "load"], input=saved, check=True)

kept = Path(__file__).parents[2] / "ir/bytecode/Inputs/version-1/type.einb"
assert Type(kept.read_bytes()) is Type.signature(
    [pointer], [Type.tensor("bf16", [2 * batch + 1, 10])]
)

with raises(einkorn.InvalidError, "holds a module, not a type"):
    Type(bytes(graph))
with raises(einkorn.InvalidError, "checksum"):
    einkorn.Graph(bytes(graph)[:-1] + b"\x55")
with raises(einkorn.MisuseError, "does not fit"):
    Size(2**64)
