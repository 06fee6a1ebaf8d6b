# RUN: %python %s %t
"""Random projections, of results too, compute what the problem's own loops do."""

import itertools
import math
import random
import sys

import numpy as np
import yaml
from commands import call, enter
from einkorn_run import difference
from reports import record

PROBLEMS = 24

folder = enter(sys.argv[1])
rng = random.Random(6)
entries, wanted, inputs, macs = [], {}, {}, 0

for number in range(PROBLEMS):
    bounds = {name: rng.randint(1, 4) for name in "ABCD"[: rng.randint(1, 4)]}

    def random_axis(names=tuple(bounds)):
        chosen = rng.sample(names, min(rng.choice([1, 1, 2, 3]), len(names)))
        return [[name, rng.choice([1, 1, 2, 3, 4])] for name in chosen]

    names = [f"in{number}_{i}" for i in range(rng.randint(1, 3))] + [f"out{number}"]
    spaces = {name: [random_axis() for _ in range(rng.randint(0, 3))] for name in names}
    arrays = {}
    for name, axes in spaces.items():
        shape = [1 + sum(step * (bounds[d] - 1) for d, step in axis) for axis in axes]
        arrays[name] = np.random.default_rng(number).integers(1, 5, shape).astype(np.float32)
    result = wanted[names[-1]] = np.zeros_like(arrays.pop(names[-1]))
    inputs |= arrays
    for values in itertools.product(*map(range, bounds.values())):
        point = dict(zip(bounds, values, strict=True))
        at = {n: tuple(sum(c * point[d] for d, c in axis) for axis in spaces[n]) for n in names}
        result[at[names[-1]]] += math.prod(arrays[name][at[name]] for name in arrays)
        macs += 1

    listed = [{"name": n, "projection": spaces[n], "read_write": n in wanted} for n in names]
    entries.append(
        {"shape": {"dimensions": list(bounds), "data_spaces": listed}, "instance": bounds}
    )

(folder / "all.yaml").write_text(yaml.safe_dump({"problem": entries}))
for name, array in inputs.items():
    np.save(f"{name}.npy", array)
assert record("stats", "all.yaml")["macs"] == macs
for target in ("ref", "cpu", "gfx942"):
    given = [f"{name}={name}.npy" for name in inputs]
    call("einkorn", "run", "all.yaml", *given, "--target", target, "-o", target)
    for name, array in wanted.items():
        fault = difference(np.load(f"{target}/{name}.npy"), array, 0)
        assert not fault, f"{name} on {target}: {fault}"
