# REQUIRES: ptxas
# RUN: %python %s %t
"""ptxas accepts our PTX, and no chosen plan spills. A second argument asks for more shapes."""

import random
import re
import sys
from pathlib import Path

from commands import call, enter
from random_kernels import convolution, product, row

enter(sys.argv[1])
draw = random.Random("sm_90")
makers = [product, product, convolution, row] * (int(sys.argv[2]) if sys.argv[2:] else 1)
graphs = ["export graph g{}({}) -> (y) {{ {} }}".format(i, *m(draw)) for i, m in enumerate(makers)]

for number, graph in enumerate(graphs):
    Path("case.ein").write_text(f"dim N in 1..=512;\n{graph}\n")
    call("einkorn", "build", "case.ein", "--target", "sm_90", "--random", "--with-sim", "-o", ".")
    report = call("ptxas", "-arch=sm_90", "-v", f"g{number}.sm_90.ptx", "-o", "case.cubin")
    frames = re.findall(r"(\d+) bytes stack frame", report)
    assert frames and set(frames) == {"0"} and "warning" not in report, f"{graph}\n{report}"
    Path(f"g{number}.weights").unlink()
