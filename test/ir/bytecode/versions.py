# RUN: %python %s %t %S/Inputs
"""The kept samples of each version open, and mean what their source does. Never make them again.

They are stamped as from release 0.0.0, so that to every real release their decisions are another's.
"""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter

inputs = Path(sys.argv[2])
kept = inputs / "version-1"
enter(sys.argv[1])

call("einkorn", "run", inputs / "sample.ein", "--random", "-D", "N=3", "-D", "AT=2", "-o", "wanted")
expected = [f"--expect={name}=wanted/{name}.npy" for name in ("y", "z", "log")]
for name in ("written", "planned"):
    call("einkorn", "run", kept / f"{name}.einb", "--random", "-D", "N=3", "-D", "AT=2", *expected)

# It was planned for a GPU. The graph and its pin stay, and this release decides the rest.
assert b"kernel" in (kept / "planned.einb").read_bytes()
printed = call("einkorn", "opt", kept / "planned.einb", says=['@holds("shapes") {', "@solver("])
assert "@kernel" not in printed and "@plan" not in printed
call("einkorn", "verify", kept / "planned.einb")
call("einkorn", "verify", kept / "ranks.einb")

np.save("x.npy", np.array([[1, 10]], np.float32))
np.save("y.npy", np.array([[41, 52, 63]], np.float32))
call("einkorn", "run", kept / "held.einb", "x=x.npy", "--expect=y=y.npy")
call("einkorn", "check", kept / "type.einb", status=1, says="holds a type, not a module")
