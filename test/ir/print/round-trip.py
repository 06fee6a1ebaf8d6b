# RUN: %python %s %S/Inputs %root/passes/manager/passes.def
# UNSUPPORTED: sanitized
"""After every pass, printed IR reads back as itself, and the other passes can go on from it."""

import difflib
import re
import subprocess
import sys
from pathlib import Path

NAME = r"`[^`]*`|\w+"
PASSES = re.findall(r"^EK_PASS\((\w+)\)", Path(sys.argv[2]).read_text(), re.MULTILINE)


def opt(text, target, passes):
    pipeline = ["-p", ",".join(passes)] if passes else []
    command = ["einkorn", "opt", "-", "--target", target, *pipeline]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{text}\n{done.stderr}"
    return done.stdout


def anonymous(text):
    """Numbers each graph's nodes: printing changes names that collide, and passes build on them."""
    text = re.sub(rf" -> \(.*?\)|\n  (?:{NAME}) = (?:{NAME});", "", text)  # results name nodes too
    graphs = text.split("export graph")
    for at, graph in enumerate(graphs):
        defined = re.findall(rf"^  (?:weight )?({NAME})[\[:]", graph, re.MULTILINE)
        numbers = {name: f"%{number}" for number, name in enumerate(defined)}
        graphs[at] = re.sub(NAME, lambda name, known=numbers: known.get(name[0], name[0]), graph)
    return "export graph".join(graphs)


def check_same(wanted, found, what):
    changes = difflib.unified_diff(wanted.splitlines(), found.splitlines(), n=0, lineterm="")
    assert wanted == found, "\n".join([what, *changes])


programs = sorted(Path(sys.argv[1]).glob("*.ein"))
assert programs and PASSES
for path in programs:
    source = path.read_text()
    for target in ("cpu:x86-64-v3", "gfx942"):
        final = anonymous(opt(source, target, PASSES))
        for count in range(len(PASSES) + 1):
            stage = f"{path.name} on {target} after {PASSES[:count]}"
            printed = opt(source, target, PASSES[:count])
            check_same(printed, opt(printed, target, []), f"{stage}, read back")
            check_same(final, anonymous(opt(printed, target, PASSES[count:])), f"{stage}, resumed")
