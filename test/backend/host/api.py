# RUN: %python %s %toolchain
"""Three models in one strict C99 program, on the CPU and on the simulator."""

import shutil
from pathlib import Path

import numpy as np
from artefacts import STRICT, build
from commands import call
from safetensors.numpy import save_file

here = Path(__file__).parent
save_file({"w": 2 * np.eye(4, dtype="f4"), "v": np.eye(4, dtype="f4")}, "w.safetensors")

for target, flags in [("cpu", ["-fopenmp"]), ("gfx942", ["-DON_GPU", "-D__HIP_PLATFORM_AMD__"])]:
    links = build(here / "Inputs/pair.ein", target, "--weights", "w.safetensors")
    more = build(here / "Inputs/more.ein", target, "--weights", "w.safetensors", folder="other")
    links = [*links, *more]
    sources = [here / "Inputs/client.c", "out/twice.c", "out/tally.c", "other/twice_more.c"]
    call(*STRICT, *flags, "-I.", f"-I{here / '../../unit'}", *sources, *links, "-o", "client")
    call("./client", OMP_NUM_THREADS="3")
    shutil.rmtree("out")
    shutil.rmtree("other")
