# REQUIRES: mpirun
# RUN: %python %s %toolchain
"""A process for each rank, by `einkorn run` and by emitted code."""

import json
from pathlib import Path

import numpy as np
from artefacts import STRICT, build
from collectives import INPUTS, SOURCE, WEIGHTS, check, prepare
from commands import call
from jobs import mpi_flags, mpirun

RUN = ["einkorn", "run", SOURCE, *INPUTS, *WEIGHTS]

# One rank needs no MPI.
wanted = prepare(1)
build(SOURCE, "cpu", *WEIGHTS, "--main", folder="alone")
assert "mpi" not in Path("alone/all.h").read_text().lower().replace("compiled", "")
call(*STRICT, "alone/all.c", "alone/all_main.c", "-lm", "-o", "main")
call("./main", "alone/all.weights", "x=x0.npy", "communicator=c0.npy", "-o", "one")
check("one", wanted)

wanted = prepare(2)
[record] = json.loads(mpirun(2, *RUN, "-o", "run", "--bench", "--json"))
assert record["ranks"] == 2 and record["repeats"] >= 3
check("run", wanted)
mpirun(2, *RUN, "--target", "gfx942", "--device", "sim", "--streams", 3, "-o", "sim{rank}")
check("sim{rank}", wanted)
mpirun(2, *RUN, "-DRANKS=3", status=2, says="RANKS is 3, but the job has 2 processes")

build(SOURCE, "cpu", "-DRANKS=2", *WEIGHTS, "--main")
call(*STRICT, "out/all.c", "out/all_main.c", *mpi_flags(), "-lm", "-o", "main")
mpirun(2, "./main", "out/all.{rank}.weights", *INPUTS, "-o", "built")
check("built", wanted)
mpirun(2, "./main", "out/all.0.weights", *INPUTS, status=1, says="weights are those of rank 0")
mpirun(1, "./main", "out/all.0.weights", *INPUTS, status=2, says="start it with 'mpirun -n 2'")

# Processes that each run a graph alone do not overwrite each other's results.
Path("copy.ein").write_text("export graph copy(x: f32[3, 6, 6]) -> (y) { y = x; }")
mpirun(2, "einkorn", "run", "copy.ein", INPUTS[0], "--target", "ref", "-o", "apart")
check("apart", [{"y": np.load(f"x{rank}.npy")} for rank in range(2)])

# A rank that fails does not leave the other waiting.
Path("x1.npy").unlink()
mpirun(2, *RUN, status=1, says="x1.npy")
