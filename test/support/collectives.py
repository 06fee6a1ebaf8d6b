"""Inputs for test/backend/ranks/Inputs/all.ein, and what NumPy makes of them on each rank."""

from pathlib import Path

import numpy as np
from einkorn_run import difference
from safetensors.numpy import save_file

SOURCE = Path(__file__).parent / "../backend/ranks/Inputs/all.ein"
INPUTS = ["x=x{rank}.npy", "communicator=c{rank}.npy"]
WEIGHTS = ["--weights", "w.safetensors"]


def prepare(ranks, rows=3):
    """Writes the inputs and the weights, and returns each rank's results."""
    random = np.random.default_rng(ranks)
    x = random.standard_normal((ranks, rows, 6, 6), "f4")
    c = random.integers(-128, 128, (ranks, 6, 2), "i2")
    w, v = random.standard_normal((6, 12), "f4"), random.standard_normal((12, 5), "f4")
    save_file({"w": w, "v": v}, "w.safetensors")
    for rank in range(ranks):
        np.save(f"x{rank}.npy", x[rank])
        np.save(f"c{rank}.npy", c[rank])

    def part(array, rank, axis):
        return np.split(array, ranks, axis)[rank]

    hidden = [x[rank] @ part(w, rank, 1) for rank in range(ranks)]
    return [
        {
            "product": sum(hidden[peer] @ part(v, peer, 0) for peer in range(ranks)),
            "rows": np.concatenate(x, 0),
            "columns": np.concatenate(hidden, 2),
            "first": part(c.sum(0, "f8"), rank, 0),
            "last": part(x.sum(0), rank, 2),
            "swapped": np.concatenate([part(own, rank, 2) for own in x], 1),
            "half": x.astype("f2").sum(0, "f4").astype("f2"),
            "wrapped": c.sum(0).astype("i1"),
            "moved": np.concatenate([part(own, rank, 0) for own in c], 0),
            "flags": np.concatenate(c > 0, 1),
        }
        for rank in range(ranks)
    ]


def check(folder, wanted):
    for rank, results in enumerate(wanted):
        own = Path(folder.format(rank=rank), f"rank{rank}" if rank and "{" not in folder else "")
        for name, array in results.items():
            fault = difference(np.load(own / f"{name}.npy"), array)
            assert not fault, f"{own}/{name}: {fault}"
