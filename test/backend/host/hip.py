# REQUIRES: hip-headers
# RUN: %python %s %toolchain
"""Emitted C against AMD's own headers and library, and against a runtime that fails."""

from pathlib import Path

import numpy as np
from artefacts import COMPILER, STRICT
from commands import call
from safetensors.numpy import save_file

here = Path(__file__).parent
save_file({"w": np.ones(4, "f4")}, "w.safetensors")
options = ["--target", "gfx942,gfx1100", "--main", "--emit", "asm", "--weights", "w.safetensors"]
call("einkorn", "build", here / "Inputs/scale.ein", "-o", "out", *options)

per_target = [f"scale.{t}.{kind}" for t in ["gfx942", "gfx1100"] for kind in ["hsaco", "s"]]
wanted = {"scale.h", "scale.c", "scale_main.c", "scale.weights", *per_target}
assert {path.name for path in Path("out").iterdir()} == wanted
source = Path("out/scale.c").read_text()
for label in ["Kernel 0:", "Source: scale.ein:5", "Fused:", "Solver:"]:
    assert source.count(label) == 2, label

call(*STRICT, "-O2", "out/scale.c", "out/scale_main.c", "-lamdhip64", "-o", "real")

# The same weights in the same layout, but in the host's memory.
Path("host.ein").write_text((here / "Inputs/scale.ein").read_text().replace("scale(", "host("))
call("einkorn", "build", "host.ein", "-o", "out", "--target", "cpu", "--weights", "w.safetensors")

mock = [here / "Inputs/failing_hip.c", "-D__HIP_PLATFORM_AMD__", "-I.", f"-I{here / '../../unit'}"]
call(*COMPILER, *mock, "out/scale.c", "out/host.c", "-o", "mocked")
call("./mocked")
