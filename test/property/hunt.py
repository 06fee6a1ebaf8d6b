# RUN: %python %s --seeds 0 64 --batch 1
"""Hunts for wrong code: each target and each solver in turn, with sampled parameters.

A process verifies a batch of programs, since starting one costs as much as a small program.
"""

import argparse
import collections
import re
import subprocess
import sys

import aimed_programs as aimed
from random_program import PRELUDE, Program

CPUS = ["cpu", "cpu:x86-64-v3"]
GPUS = ["gfx942", "sm_90", "gfx1100", "gfx90a", "gfx950", "gfx1201"]

# The solver that is forced wherever it applies, its targets, and programs to which it does.
ROUNDS = [
    ("cpu-contract", CPUS, [Program, aimed.Product, aimed.Convolution]),
    ("cpu-map", CPUS, [Program, aimed.Rows]),
    ("cpu-reduce", CPUS, [Program, aimed.Rows, aimed.Product]),
    ("cpu-quantised", CPUS, [aimed.Quantised]),
    ("cpu-winograd", CPUS, [aimed.Winograd]),
    ("cpu-window", CPUS, [aimed.Window]),
    ("cpu-attention", CPUS, [aimed.Attention]),
    ("cpu-decode", CPUS, [aimed.Attention]),
    ("contract-mma", GPUS, [aimed.Product, aimed.Convolution, aimed.Quantised, Program]),
    ("attention-mma", GPUS, [aimed.Attention]),
    ("rows-thread", GPUS, [Program, Program, aimed.Rows]),
    ("rows-wave", GPUS, [Program, aimed.Rows]),
    ("rows-block", GPUS, [Program, aimed.Rows]),
    ("rows-split", GPUS, [Program, aimed.Rows]),
    ("generic", CPUS + GPUS, [Program]),
    (None, CPUS * 3 + GPUS, [Program]),
]


def einkorn(graphs, *arguments):
    source = PRELUDE + "".join(graphs)
    return subprocess.run(["einkorn", *arguments], input=source, capture_output=True, text=True)


def failures(graphs, way):
    """Verifies the graphs together, and one by one only if that fails."""
    together = einkorn(graphs, "verify", "-", "--no-cache", *way)
    if together.returncode == 0:
        return []
    if len(graphs) == 1:
        return [f"{PRELUDE}{graphs[0]}status {together.returncode}\n{together.stderr}"]
    alone = [failure for graph in graphs for failure in failures([graph], way)]
    return alone or [f"{PRELUDE}{''.join(graphs)}only together: {together.stderr}"]


def batch(number, seeds):
    """The batch's graphs, its target, and the flags that force its solver."""
    turn, row = divmod(number, len(ROUNDS))
    solver, targets, kinds = ROUNDS[row]
    graphs = [kinds[(turn + seed) % len(kinds)](seed).graph(f"seed{seed}") for seed in seeds]
    forced = ["--solver", solver, "--scramble", str(number + 1)] if solver else []
    return graphs, targets[turn % len(targets)], forced


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "STOP"))
    parser.add_argument("--batch", type=int, default=25, help="programs for each process")
    options = parser.parse_args()

    failed, programs, kernels = 0, collections.Counter(), collections.Counter()
    first, stop = options.seeds
    for start in range(first, stop, options.batch):
        seeds = range(start, min(start + options.batch, stop))
        graphs, target, forced = batch(start // options.batch, seeds)
        way = ["--target", target, *forced]
        for failure in failures(graphs, way):
            print(f"{' '.join(way)}\n{failure}", flush=True)
            failed += 1
        planned = einkorn(graphs, "opt", "-", "-p", "default", *way).stdout
        kernels.update(re.findall(r'@plan\("([\w-]+)"', planned))
        programs[target] += len(graphs)

    print(f"{failed} of {programs.total()} programs failed: {dict(programs)}")
    print(f"kernels: {dict(kernels)}")
    unused = [solver for solver, _, _ in ROUNDS if solver and not kernels[solver]]
    sys.exit(f"no kernel went to {unused}" if unused else failed > 0)


main()
