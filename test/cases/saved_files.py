# RUN: %python %s %t
"""Every kind of input gives the clean file's result however it was saved, or names the cause."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from onnx_text import save
from reports import refused, report
from safetensors.numpy import save_file

enter(sys.argv[1])
w = np.array([0.5, 1.25], "f4")
np.save("x.npy", w)
save_file({"w": w}, "w.safetensors")
save("(float[2] x) => (float[] y) { y = LeakyRelu<alpha=0.25>(w) }", weights={"w": -w})
for name, text in {
    "g.ein": "export graph g(x: f32[2]) -> (y) {\n  weight w: f32[2];\n  y = x * w + 1.5e-1;\n}\n",
    "w.json": json.dumps({"weight_map": {"w": "w.safetensors"}}, indent=1) + "\n",
    "g.log": "MIOpen(HIP): Command [Log] ./bin/MIOpenDriver conv -n 2 -c 3 -H 5 -W 5 -k 1024\n",
    "g.yaml": "problem:\n  shape: gemm_ABZ\n  instance: {M: 2, N: 3, K: 1024}\n",
}.items():
    Path(name).write_text(text)
shutil.copy(Path(__file__).parent / "../passes/tuning/Inputs/version-1.db", "g.db")
call("einkorn", "opt", "g.ein", "-o", "g.einb")
call("einkorn", "export", "chakra", "g.ein", "-o", "g")
call("einkorn", "export", "chakra", "g.ein", "-o", "g", "--gzip")

# Each file, a command that reads it, and the key of the result.
RUN = "run --target ref --random"
READERS = {
    "g.ein": (f"{RUN} {{}}", "results"),
    "w.json": (f"{RUN} g.ein --weights {{}}", "results"),
    "g.log": ("stats {}", "macs"),
    "g.yaml": ("stats {}", "macs"),
    "g.db": ("db list --db {}", "measured_us"),
    "w.safetensors": (f"{RUN} g.ein --weights {{}}", "results"),
    "x.npy": (f"{RUN} g.ein x={{}}", "results"),
    "model.onnx": (f"{RUN} {{}}", "results"),
    "g.einb": (f"{RUN} {{}}", "results"),
    "g.0.et": ("deps {}", "total_us"),
    "g.0.et.gz": ("deps {}", "total_us"),
}
TEXT_FILES = list(READERS)[:5]
HABITS = [
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    lambda text: text.replace(": ", ":\t").replace(" -", "\t-"),
    lambda text: "\n" + text.replace("\n", " \n\n"),
]
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def result(name, path):
    command, key = READERS[name]
    (only,), said = report(*(word.format(path) for word in command.split()))
    assert not said, said
    return only[key]


for name, (command, _) in READERS.items():
    clean, odd = result(name, name), Path(f"Größe (1) 名 {name.upper()}")
    shutil.copy(name, odd)
    assert result(name, odd) == clean, name

    bad = Path(f"bad.{name}")
    if name in TEXT_FILES:
        for habit in HABITS:
            odd.write_bytes(habit(Path(name).read_text()).encode())
            assert result(name, odd) == clean, odd.read_bytes()
        bad.write_text(Path(name).read_text(), "utf-16")
        refused(command.format(bad), str(bad), "UTF-16")
    bad.write_text(POINTER)
    refused(command.format(bad), str(bad), "Git LFS pointer")
