# RUN: %python %s %t
"""A name that is not UTF-8 is refused where it enters. A path may be any bytes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx_text
from commands import call, enter

enter(sys.argv[1])


def output(*arguments):
    """Decoding is strict."""
    return subprocess.run(["einkorn", *arguments], capture_output=True, check=True).stdout.decode()


onnx_text.save("(float[2] spoilt) => (float[2] y) { y = Relu(spoilt) }")
model = Path("model.onnx").read_bytes()
Path("bad.onnx").write_bytes(model.replace(b"spoilt", b"spoil\xe2"))
call("einkorn", "check", "bad.onnx", status=1, says="field 'input' is not UTF-8")

problem = """problem:
  shape:
    dimensions: [M]
    data-spaces:
    - {name: In, projection: [[[M]]]}
    - {name: Out, projection: [[[M]]], read-write: true}
  instance: {M: 4}
"""
Path("bad.yaml").write_bytes(problem.replace("In", "\xc4").encode("latin-1"))
call("einkorn", "check", "bad.yaml", status=1, says="byte 0xC4 is not valid here in UTF-8")

source = b'weights "w.safetensors"; export graph gr__e(x: f32[2]) -> (y) { y = -x; }'
folder = Path(os.fsdecode(b"f\xfcr"))
folder.mkdir()
for extension, content in [(b"onnx", model), (b"yaml", problem.encode()), (b"ein", source)]:
    path = folder / os.fsdecode(b"gr\xf6\xdfe." + extension)
    path.write_bytes(content)
    output("opt", path, "-o", "stored.einb")
    Path("printed.ein").write_text(output("opt", "stored.einb"), "utf-8")
    assert json.loads(output("check", "printed.ein", "--json"))[0]["graph"] == "gr__e"
assert "give it with --weights" in Path("printed.ein").read_text()
assert "gr&#xFFFD;&#xFFFD;e.ein" in output("explain", path, "--html")
