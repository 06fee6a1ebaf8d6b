# RUN: %python %s
"""No plan that the solvers choose spills or overflows LDS. An argument asks for more shapes.

The driver replaces a plan that spills, which would hide a planner's mistake. So the plans that were
compiled must also be those that the planners chose first.
"""

import json
import random
import re
import subprocess
import sys
import tempfile

from random_kernels import convolution, depthwise, product, quantised, row, thin

LDS_KIB = {"gfx90a": 64, "gfx942": 64, "gfx950": 160, "gfx1100": 64, "gfx1201": 64, "sm_90": 227}


def einkorn(*arguments):
    return subprocess.run(["einkorn", *arguments], stdout=subprocess.PIPE, check=True).stdout


def check(target, makers):
    draw = random.Random(target)
    graphs = ["export graph g{}({}) -> (y) {{ {} }}".format(i, *make(draw)) for i, make in makers]
    # Graphs that share a weight must pack it alike, which would limit the later ones' plans.
    graphs = [re.sub(r"\bw\b", f"w{i}", graph) for i, graph in enumerate(graphs)]
    with tempfile.NamedTemporaryFile("w", suffix=".ein") as source:
        print("dim N in 1..=512;", *graphs, sep="\n", file=source, flush=True)
        planned = einkorn("opt", source.name, "--target", target, "-p", "default").decode()
        explained = json.loads(einkorn("explain", source.name, "--target", target, "--json"))

    for graph, plans, report in zip(graphs, planned.split("graph ")[1:], explained, strict=True):
        for kernel in report["kernels"]:
            values = "".join(f", {name}={value}" for name, value in kernel["params"].items())
            plan = f'@plan("{kernel["solver"]}"{values})'
            where = f"{target}: {graph}: {plan}"
            assert kernel["scratch_bytes"] == 0, where
            assert kernel["lds_bytes"] <= LDS_KIB[target] * 1024, where
            assert kernel["solver"] != "generic", where
            assert plan in plans, f"{where} replaced {re.findall('@plan.*?[)]', plans)}"


rounds = int(sys.argv[1]) if sys.argv[1:] else 1
for name in LDS_KIB:
    check(
        name, enumerate([product, product, thin, quantised, convolution, depthwise, row] * rounds)
    )
