"""Compiles emitted C as strictly as a user might. The command line is lit's `%toolchain`."""

import sys
from pathlib import Path

from commands import call, enter

enter(sys.argv[1])
LIBRARIES, COMPILER = Path(sys.argv[2]), sys.argv[3:]
WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
STRICT = [*COMPILER, "-std=c99", *WARNINGS]
SIMULATOR = [
    f"-isystem{LIBRARIES.parent / 'include/einkorn-sim'}",
    f"-L{LIBRARIES}",
    f"-Wl,-rpath,{LIBRARIES}",
    "-leinkorn-sim",
]


def build(source, target, *options, folder="out"):
    """Returns what a program that uses the build must be linked with, after its C files."""
    on_cpu = target.startswith("cpu")
    simulated = [] if on_cpu else ["--with-sim"]
    call("einkorn", "build", source, "--target", target, "-o", folder, *simulated, *options)
    return sorted(Path(folder).glob("*.o")) if on_cpu else SIMULATOR
