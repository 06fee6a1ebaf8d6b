# RUN: %python %s %S/Inputs
"""After every pass, printed IR reads back as itself, and the other passes can go on from it."""

import subprocess
import sys
from pathlib import Path

PASSES = ["shapes", "simplify", "lower", "layout", "fuse", "deps", "solvers", "pack", "memory"]


def opt(text, target, passes):
    pipeline = ["-p", ",".join(passes)] if passes else []
    command = ["einkorn", "opt", "-", "--target", target, *pipeline]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{text}\n{done.stderr}"
    return done.stdout


programs = sorted(Path(sys.argv[1]).glob("*.ein"))
assert programs
for path in programs:
    source = path.read_text()
    for target in ("cpu:x86-64-v3", "gfx942"):
        final = opt(source, target, PASSES)
        for count in range(len(PASSES) + 1):
            stage = f"{path.name} on {target} after {PASSES[:count]}"
            printed = opt(source, target, PASSES[:count])
            assert opt(printed, target, []) == printed, f"{stage} does not read back:\n{printed}"
            assert opt(printed, target, PASSES[count:]) == final, f"{stage} ends differently"
