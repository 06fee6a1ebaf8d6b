# RUN: %python %s --target cpu --seeds 0 60
# RUN: %python %s --target gfx942 --seeds 1000 1040
# RUN: %python %s --target sm_90 --seeds 2000 2008
# RUN: %python %s --target gfx90a --seeds 3000 3006
# RUN: %python %s --target gfx950 --seeds 4000 4006
# RUN: %python %s --target gfx1100 --seeds 5000 5006
# RUN: %python %s --target gfx1201 --seeds 6000 6006
"""Random programs agree with the reference evaluator, with the optimising passes on and off.

Their printed IR must also parse back, at a stage that the seed picks, to IR that prints the same.
For a longer hunt, give more seeds; `--show` prints the programs instead.
"""

import argparse
import subprocess
import sys

from random_program import Program

PASSES = "shapes simplify lower views storage layout fuse deps solvers pack memory".split()


def einkorn(source, *arguments):
    return subprocess.run(
        ["einkorn", *arguments], input=source, capture_output=True, text=True, check=False
    )


def faults(seed, target):
    source = Program(seed).text()
    for pipeline in ("default", "minimal"):
        done = einkorn(source, "verify", "-", "--target", target, "-p", pipeline, "--no-cache")
        if done.returncode != 0:
            yield f"-p {pipeline}: status {done.returncode}\n{done.stdout}{done.stderr}"

    stage = ",".join(PASSES[: seed % (len(PASSES) + 1)])
    printed = einkorn(
        source, "opt", "-", "--target", target, "--verify-each", *(["-p", stage] if stage else [])
    )
    again = einkorn(printed.stdout, "opt", "-")
    if printed.returncode != 0 or again.stdout != printed.stdout:
        yield f"-p '{stage}' does not parse back\n{printed.stderr}{again.stderr}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "STOP"))
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()

    failed = False
    for seed in range(*options.seeds):
        if options.show:
            print(Program(seed).text())
            continue
        for fault in faults(seed, options.target):
            print(f"seed {seed} on {options.target}, {fault}", flush=True)
            failed = True
    sys.exit(failed)


main()
