# RUN: %python %s --target cpu --seeds 0 %if sanitized %{ 12 %} %else %{ 50 %}
# RUN: %python %s --target gfx942 --seeds 1000 %if sanitized %{ 1008 %} %else %{ 1030 %}
# RUN: %python %s --target sm_90 gfx90a gfx950 gfx1100 gfx1201 cpu:x86-64-v3 \
# RUN:   --seeds 2000 %if sanitized %{ 2006 %} %else %{ 2036 %}
"""Random programs agree with the reference evaluator, however they are compiled.

Their printed IR must also parse back, at a stage that the seed picks, to IR that prints the same.
`--show` prints the programs instead.
"""

import argparse
import subprocess
import sys

from random_program import Program

PASSES = "shapes simplify lower views storage layout fuse deps solvers pack memory".split()


def einkorn(source, *arguments):
    command = ["einkorn", arguments[0], "-", *map(str, arguments[1:])]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def wrong_results(source, target, way):
    done = einkorn(source, "verify", "--target", target, "--no-cache", *way)
    if done.returncode != 0:
        yield f"{' '.join(map(str, way))}: status {done.returncode}\n{done.stdout}{done.stderr}"


def misprints(source, target, seed):
    stage = ",".join(PASSES[: seed % (len(PASSES) + 1)])
    passes = ["-p", stage] if stage else []
    printed = einkorn(source, "opt", "--target", target, "--verify-each", *passes)
    again = einkorn(printed.stdout, "opt")
    if printed.returncode != 0 or again.stdout != printed.stdout:
        yield f"-p '{stage}' does not parse back\n{printed.stderr}{again.stderr}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", nargs="+", default=["cpu"], help="the seeds take them in turn")
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "STOP"))
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()

    failures = 0
    for seed in range(*options.seeds):
        source, target = Program(seed).text(), options.target[seed % len(options.target)]
        if options.show:
            print(source)
            continue
        ways = [[], ["-p", "minimal"], ["--scramble", seed + 1]]
        faults = [fault for way in ways for fault in wrong_results(source, target, way)]
        faults += misprints(source, target, seed)
        for fault in faults:
            print(f"seed {seed} on {target}, {fault}", flush=True)
        failures += bool(faults)
    sys.exit(failures > 0)


main()
