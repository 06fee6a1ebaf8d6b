# RUN: %python %s %t
"""All ranks in one process, against NumPy and against the reference evaluator."""

import re
import sys
from pathlib import Path

import numpy as np
from collectives import INPUTS, SOURCE, WEIGHTS, check, prepare
from commands import call, enter

enter(sys.argv[1])
RUN = ["einkorn", "run", SOURCE, *INPUTS, *WEIGHTS]
SIM = ["--target", "gfx942", "--device", "sim", "--streams", 3]

for ranks, rows, *options in [(1, 3), (3, 3, "--target", "ref"), (3, 3), (3, 0), (2, 3, *SIM)]:
    wanted = prepare(ranks, rows)
    call(*RUN, f"-DRANKS={ranks}", *options, "-o", "out")
    check("out", wanted)

call(*RUN, "-DRANKS=2", *SIM, "--expect", "last=out/last.npy", status=1, says="that is on rank 1")
call(*RUN, "-DRANKS=2", *SIM, "-o", "by{rank}")
call(*RUN, "-DRANKS=2", *SIM, "--expect", "last=by{rank}/last.npy", says="rank 1: last: ok")
prepare(1, 2)
call(*RUN, "-DRANKS=2", *SIM, status=1, says="input 'x'")
for wrong, shown in [
    (np.ones((3, 6, 6), "i1"), "i8[3, 6, 6]"),
    (np.ones((3, 6), "f4"), "f32[3, 6]"),
]:
    prepare(2)
    np.save("x1.npy", wrong)
    call(*RUN, "-DRANKS=2", status=1, says=f"input 'x' is {shown}, but the graph takes")

call("einkorn", "verify", SOURCE, "-DRANKS=3", says="ok on 3 ranks of cpu")
call("einkorn", "verify", SOURCE, "-DRANKS=2", *SIM, says="ok on 2 ranks of simulated gfx942")

# Printed IR keeps its ranks, whatever its arena says. A mismatch names the first rank at fault.
Path("two.ein").write_text("""export graph g(x: f32[8, 8]) -> (y) {
  weight w: f32[16, 8] @shard(axis=0);
  a = matmul(x, w);
  y = matmul(all_reduce(matmul(x, x)), a);
}""")
printed = call("einkorn", "opt", "two.ein", "-DRANKS=2", "-p", "default")
Path("printed.ein").write_text(printed)
call("einkorn", "verify", "printed.ein", says="ok on 2 ranks")
Path("broken.ein").write_text(re.sub(r"@arena\(\d+\)", "@arena(0)", printed))
call("einkorn", "verify", "broken.ein", says="ok on 2 ranks")
call("einkorn", "verify", "printed.ein", "--tolerance=1e-12", status=1, says="'y' of rank 0 on cpu")
