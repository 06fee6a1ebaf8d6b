# RUN: %python %s
"""Large f16 products on gfx942 get a lean main loop, and no target's tiles meet bank conflicts."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# The most other instructions for 128 matrix ones. Each operand that is transposed adds some.
ORDERS = {"mk_nk": 80, "mk_kn": 93, "km_nk": 93, "km_kn": 112}
PLAN = '"contract-mma", tile_m=256, tile_n=256, tile_k=64, waves_m=2, waves_n=4, split=1'


def products(size, depth, pin="", orders=ORDERS):
    graphs = []
    for order in orders:
        a, b = order.split("_")
        shapes = [[depth if axis == "k" else size for axis in axes] for axes in (a, b)]
        graphs.append(
            f"export graph {order}(a: f16{shapes[0]}, b: f16{shapes[1]}) -> (y) {{"
            f" y[m, n] = sum[k](a[{', '.join(a)}] * b[{', '.join(b)}]) {pin}; }}"
        )
    return "\n".join(graphs)


def einkorn(command, source, target, *options):
    words = ["einkorn", command, "-", "--target", target, *options]
    return subprocess.run(words, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def check_conflicts(source, target):
    for graph in json.loads(einkorn("explain", source, target, "--counters", "--json")):
        (kernel,) = graph["kernels"]
        assert kernel["counters"]["lds_conflicts"] == 0, (target, kernel)


for size in (4096, 8192):
    planned = einkorn("opt", products(size, size), "gfx942", "-p", "default")
    assert re.findall(r"@plan\((.*?)\)", planned) == [PLAN] * len(ORDERS), planned

with tempfile.TemporaryDirectory() as folder:
    einkorn("build", products(8192, 8192), "gfx942", "--emit", "asm", "-o", folder)
    for order, most in ORDERS.items():
        counter = Path(__file__).parent / "Inputs/main_loop.py"
        limits = ["--matrix", "128", "--others-at-most", str(most)]
        subprocess.run([sys.executable, counter, f"{folder}/{order}.gfx942.s", *limits], check=True)

check_conflicts(products(256, 64, f"@solver({PLAN})", ["mk_nk", "km_kn"]), "gfx942")
small = '@solver("contract-mma", tile_m=64, tile_n=64, tile_k=64, waves_m=2, waves_n=2, split=1)'
for target in ("gfx1100", "gfx1201"):
    check_conflicts(products(64, 64, small, ["mk_kn"]), target)
