# REQUIRES: corpus
# RUN: %python %s
"""Every possible line of the corpus gets tuned solvers on gfx942."""

import os
import re
import subprocess
from pathlib import Path

files = sorted(Path(os.environ["EINKORN_CORPUS"], "miopen").glob("cmd_*.txt"))
assert files
for path in files:
    command = ["einkorn", "opt", path, "--target", "gfx942", "-p", "default"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for warning in re.findall(r": warning: (.*)", done.stderr):
        assert "the output is empty" in warning, f"{path.name}: {warning}"

    graphs = re.findall(r"^export graph (\w+)(.*?)^}", done.stdout, re.MULTILINE | re.DOTALL)
    assert graphs, path.name
    for name, text in graphs:
        solvers = re.findall(r'@plan\("(.*?)"', text)
        assert solvers and "generic" not in solvers, f"{path.name}: {name}: {solvers}"
