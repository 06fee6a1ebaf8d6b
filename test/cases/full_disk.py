# UNSUPPORTED: sanitized
# RUN: %python %s %t
"""A write that fails, or a kill in the middle of one, leaves every earlier file as it was.

A cap on a file's size does both: it kills the writer, unless that ignores the signal.
"""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from safetensors.numpy import save_file
from tuning import record

folder = enter(sys.argv[1])
os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
save_file({"w": np.ones((8192, 4), "f4")}, "w.safetensors")
np.save("x.npy", np.ones((1, 4), "f4"))
Path("g.ein").write_text(
    'weights "w.safetensors";\n'
    "export graph g(x: f32[1, 4]) -> (first, y) {\n"
    "  weight w: f32[8192, 4]; first = x; y = linear(x, w);\n}"
)
Path("more.db").write_text(record("1") + record("2"))
call("einkorn", "build", "g.ein", "--target", "cpu", "--main", "-o", "built")
call(*os.environ["CC"].split(), "built/g.c", "built/g_main.c", "-lm", "-o", "g")

WRITERS = [
    "einkorn build g.ein --target cpu --main --emit asm -o out --depfile out/g.d",
    "einkorn run g.ein x=x.npy -o out",
    "einkorn opt g.ein -o out/g.ein",
    "einkorn opt g.ein -o out/g.einb",
    "einkorn import g.ein -o out/g.ein",
    "einkorn export timeloop g.ein -o out",
    "einkorn export chakra g.ein -DRANKS=2 -o out/g",
    "einkorn deps g.ein --dot out/g.dot",
    "einkorn deps g.ein --trace out/g.json",
    "einkorn explain g.ein --html -o out/g.html",
    "einkorn reduce g.ein -o out/small.ein -- false",
    "einkorn db merge -o out/g.db more.db",
    "./g built/g.weights x=x.npy -o out",
]


def files():
    return {path: path.read_bytes() for path in Path("out").iterdir()}


def capped(command, size, on_signal):
    def cap():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        signal.signal(signal.SIGXFSZ, on_signal)

    return subprocess.run(command.split(), capture_output=True, text=True, preexec_fn=cap)


for command in WRITERS:
    Path("out").mkdir()
    call(*command.split())
    size = max(map(len, files().values())) - 1

    # Those that would be written whole must not be replaced either, so tell them from new ones.
    for path in files():
        if path.suffix not in (".safetensors", ".db"):
            path.write_text("earlier")
    earlier = files()

    done = capped(command, size, signal.SIG_IGN)
    assert done.returncode == 1 and "cannot write" in done.stderr, done
    assert files() == earlier, command

    done = capped(command, size, signal.SIG_DFL)
    gives_up = " db " in command  # at its first short write, which comes before the signal
    assert done.returncode == (1 if gives_up else -signal.SIGXFSZ), done
    assert files().items() >= earlier.items(), command
    call(*command.split())
    call("rm", "-r", "out")

# The kernel cache keeps no part of an entry.
os.environ["XDG_CACHE_HOME"] = str(folder / "cold")
assert capped(WRITERS[0], 100, signal.SIG_IGN).returncode == 1
assert list(Path("cold").glob("*/*/*")) and not list(Path("cold").glob("*/*/*/*"))
