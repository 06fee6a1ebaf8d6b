# REQUIRES: ptxas
# RUN: %python %s %t
"""ptxas accepts our PTX, and no chosen plan spills. A number asks for more kinds and shapes."""

import random
import re
import sys
from pathlib import Path

from commands import call, enter
from random_kernels import convolution, depthwise, product, quantised, row, thin


def attention(draw):
    dtype, head = draw.choice(("f16", "f16", "bf16", "f32")), draw.choice((32, 64, 128, 256))
    keys = f"{dtype}[2, 8, 2048, {head}]"
    parameters = f"q: {dtype}[2, 32, {draw.choice((1, 'N', 2048))}, {head}], k: {keys}, v: {keys}"
    return parameters, f"y = attention(q, k, v, causal={draw.choice(('true', 'false'))});"


enter(sys.argv[1])
draw = random.Random("sm_90")
makers = [product, convolution, row]
if sys.argv[2:]:
    makers = [*makers, attention, thin, quantised, depthwise] * int(sys.argv[2])
faults = []

for make in makers:
    graph = "export graph g({}) -> (y) {{ {} }}".format(*make(draw))
    Path("g.ein").write_text(f"dim N in 1..=512;\n{graph}\n")
    call("einkorn", "build", "g.ein", "--target", "sm_90", "--random", "--with-sim", "-o", ".")
    report = call("ptxas", "-arch=sm_90", "-v", "g.sm_90.ptx", "-o", "g.cubin")
    if set(re.findall(r"(\d+) bytes stack frame", report)) != {"0"} or "warning" in report:
        faults.append(f"{graph}\n{report}")
assert not faults, "\n".join(faults)
