# RUN: %python %s %toolchain
"""Emitted GPU code, with the simulator's library in place of RCCL and NCCL."""

from pathlib import Path

from artefacts import COMPILER, STRICT, build
from collectives import INPUTS, SOURCE, WEIGHTS, check, prepare
from commands import call

here = Path(__file__).parent
MAIN = ["./main", "out/all.{rank}.weights", *INPUTS]

for target, ranks in [("sm_90", 2), ("gfx942", 3)]:
    wanted = prepare(ranks)
    linked = build(SOURCE, target, f"-DRANKS={ranks}", *WEIGHTS, "--main", "--streams", 3)
    call(*STRICT, "out/all.c", "out/all_main.c", *linked, "-pthread", "-lm", "-o", "main")
    call(*MAIN, "-o", target, EINKORN_SIM_DEVICES=str(ranks))
    check(target, wanted)
call(*MAIN, status=3, says="each rank needs a device; set EINKORN_SIM_DEVICES")

build(here / "Inputs/sum.ein", "gfx942", "-DRANKS=2")
sources = [here / "Inputs/client.c", "out/sum.c", "-Iout", f"-I{here / '../../unit'}"]
call(*COMPILER, *sources, *linked, "-o", "client")
call("./client", EINKORN_SIM_DEVICES="2", says="ncclAllReduce on rank 1 does not match rank 0's")
