"""`write DIR` saves seeded tensors for mixed.ein; `compare DIR DIR` checks two sets of results."""

import sys
from pathlib import Path

import numpy as np
from einkorn_run import difference
from safetensors.numpy import save_file

INPUTS = {"a": (29, 37), "b": (37, 83), "image": (7, 5, 19), "planes": (1, 3, 9, 21)}
WEIGHTS = {
    "w": ((70, 37), "f2"),
    "f": ((5, 3, 3, 3), "f4"),
    "g": ((66, 3, 19), "f4"),
    "h": ((22, 19, 3, 3), "f4"),
}
RESULTS = 10


def write(folder):
    normal = np.random.default_rng(0).standard_normal
    for name, shape in INPUTS.items():
        np.save(folder / f"{name}.npy", normal(shape, dtype=np.float32))
    weights = {name: normal(shape).astype(dtype) for name, (shape, dtype) in WEIGHTS.items()}
    save_file(weights, folder / "w.safetensors")


def compare(got, wanted):
    paths = sorted(wanted.glob("*.npy"))
    assert len(paths) == RESULTS, paths
    for path in paths:
        if fault := difference(np.load(got / path.name), np.load(path)):
            sys.exit(f"{path.stem}: {fault}")


{"write": write, "compare": compare}[sys.argv[1]](*map(Path, sys.argv[2:]))
