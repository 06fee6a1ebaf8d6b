# RUN: %python %s %t %root
"""`build` and `explain` agree with the command, and failures carry their diagnostics."""

import json
import pickle
import re
import sys
import warnings
from pathlib import Path

import einkorn
from commands import call, enter
from raising import raises

root = Path(sys.argv[2])
enter(sys.argv[1])
example = root / "examples/classifier.ein"
assert einkorn.__version__ in call(sys.executable, "-m", "einkorn", "--version")
assert "gfx942" in einkorn.TARGETS

paths = einkorn.build(example, "out ü", ["gfx90a", "gfx942"], random=True, define={"B": 8})
call(
    "einkorn", "build", example, "--target", "gfx90a,gfx942", "--random", "-D", "B=8", "-o", "ours"
)
assert {p.name: p.read_bytes() for p in paths} == {
    p.name: p.read_bytes() for p in Path("ours").iterdir()
}

found = einkorn.explain(str(example), "gfx942")
[wanted] = json.loads(call("einkorn", "explain", example, "--target", "gfx942", "--json"))
assert (found.graph, found.workspace_bytes) == (wanted["graph"], wanted["workspace_bytes"])
for kernel, record in zip(found.kernels, wanted["kernels"], strict=True):
    for key in "name solver params source pin bound vgprs sgprs lds_bytes scratch_bytes".split():
        assert getattr(kernel, key) == record[key], key
    assert [x.line for x in kernel.lines] == [x["line"] for x in record["lines"]]
    assert kernel.rejected == tuple((x["solver"], x["reason"]) for x in record["rejected"])
    assert kernel.pin in str(found)
assert "s_endpgm" in einkorn.explain_html(example, "gfx942")

Path("bad {1}.ein").write_text("export graph f(x: f32[2]) -> (y) {\n\ty = x + `é`;\n}\n")
with raises(einkorn.InvalidError, "bad {1}.ein:2:10: error: ") as caught:
    einkorn.compile("bad {1}.ein")
assert str(caught.error) + "\n" == call("einkorn", "check", "bad {1}.ein", status=1)
[diagnostic] = pickle.loads(pickle.dumps(caught.error)).diagnostics
assert (diagnostic.line, diagnostic.column, diagnostic.line_text) == (2, 10, "\ty = x + `é`;")

TWO = "export graph a() -> (y) { y = 1; } export graph b() -> (y) { y = 2; }"
assert einkorn.compile(TWO, graph="b")() == 2
einkorn.load_all(TWO)["a"].save("a.einb")
assert einkorn.compile(Path("a.einb"))() == 1
with raises(einkorn.MisuseError, "choose with graph=, from 'a', 'b'"):
    einkorn.compile(TWO)
with raises(OSError, "absent.ein") as caught:
    einkorn.load("absent.ein")
assert isinstance(pickle.loads(pickle.dumps(caught.error)), einkorn.FileError)
with raises(einkorn.MisuseError, "colour"):
    einkorn.compile(example, colour="red")
with raises(einkorn.MisuseError, "has a NUL in it"):
    einkorn.compile(example, "cpu\0")
with raises(TypeError, "not int"):
    einkorn.compile(3)

with warnings.catch_warnings(record=True) as heard:
    warnings.simplefilter("always")
    einkorn.compile(example, weights="absent.safetensors", random=True, define={"B": 1})
[warning] = heard
assert warning.category is einkorn.CompileWarning and warning.filename == __file__
assert "so the weights are seeded" in str(warning.message)

# The manual's examples run, in order.
for block in re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL):
    if "onnx" not in block and "torch" not in block:
        exec(block, globals())
