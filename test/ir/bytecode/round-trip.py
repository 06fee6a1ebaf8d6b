# RUN: %python %s %S/../print/Inputs %root/passes/manager/passes.def
# UNSUPPORTED: sanitized
"""After every pass, bytecode loads as the same IR, and the other passes go on from it alike."""

import re
import subprocess
import sys
from pathlib import Path

from random_program import Program

PASSES = re.findall(r"^EK_PASS\((\w+)\)", Path(sys.argv[2]).read_text(), re.MULTILINE)


def opt(content, passes=(), form="ein", target="gfx942"):
    pipeline = ["-p", ",".join(passes)] if passes else []
    command = ["einkorn", "opt", "-", "--target", target, "--format", form, *pipeline]
    done = subprocess.run(command, input=content, capture_output=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
    return done.stdout


def check(source, count, target):
    saved = opt(source, PASSES[:count], "bytecode", target)
    assert opt(saved) == opt(source, PASSES[:count], target=target), (source, count)
    assert opt(saved, PASSES[count:], target=target) == opt(source, PASSES, target=target)


programs = sorted(Path(sys.argv[1]).glob("*.ein"))
assert programs and PASSES
for path in programs:
    for count in range(len(PASSES) + 1):
        check(path.read_bytes(), count, "gfx942")
for seed in range(int(sys.argv[3]) if sys.argv[3:] else 15):
    check(Program(seed).text().encode(), seed % (len(PASSES) + 1), "cpu")
