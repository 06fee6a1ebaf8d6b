# RUN: rm -rf %t && mkdir -p %t && localedef -i de_DE -f ISO-8859-1 %t/de_DE.ISO-8859-1
# RUN: env LOCPATH=%t %python %s %t/work
"""A host that writes 1,5 and 1.024 gets the same bytes as any other, from every thread."""

import locale
import os
import subprocess
import sys
from pathlib import Path

import einkorn
from commands import enter
from onnx_text import save

GERMAN = "de_DE.ISO-8859-1"
enter(sys.argv[1])
save("(float[1024] x) => (float[] y) { a = Elu<alpha=1.5e-3>(x) b = Selu(a) y = Softmax(b) }")


def made_by_the_library():
    options = {"cache": False, "threads": 2}
    files = einkorn.build("model.onnx", "out", "gfx942", main=True, emit="llvm", **options)
    graph = einkorn.load("model.onnx").run_passes("shapes,lower")
    made = [Path(file).read_bytes() for file in files]
    made += [str(graph), graph.dump("yaml"), graph.dump("dot")]
    return [*made, einkorn.explain_html("model.onnx", "gfx942", **options)]


def printed_by_the_command(name):
    command = "einkorn run model.onnx --random --target ref --tolerance 0.5".split()
    return subprocess.check_output(command, env=os.environ | {"LC_ALL": name})


plain = made_by_the_library()
locale.setlocale(locale.LC_ALL, GERMAN)
assert locale.str(1.5) == "1,5"
assert made_by_the_library() == plain
assert locale.str(1.5) == "1,5"
assert printed_by_the_command(GERMAN) == printed_by_the_command("C")
