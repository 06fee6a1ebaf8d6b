# RUN: %python %s cpu gfx942
"""Sweeps whose order matters: ranked ones and serial ones."""

import numpy as np
from einkorn_run import Cases, Sized

random = np.random.default_rng(2)
cases = Cases("dim N in 1..=500;")


def ranks(x, k):
    """Largest first, NaN above all, and equals in their own order."""
    keys = x.astype(np.float64)
    return np.lexsort((-np.nan_to_num(keys, nan=0), ~np.isnan(keys)))[..., :k]


# Few distinct values, so that there are many ties.
choices = [np.nan, np.inf, -np.inf, 0.0, -0.0, *range(-5, 6)]
floats = random.choice(choices, (70, 37)).astype(np.float32)
for k in (0, 1, 2, 7, 36, 37):
    cases.add(f"v, y = top_k(x, k={k}, axis=1);", ranks(floats, k), x=floats)
cases.add("v, y = top_k(x, k=9, axis=0);", ranks(floats.T, 9).T, x=floats)

for dtype in (np.uint8, np.int32, np.float16):
    x = random.integers(-200, 200, (3, 300)).astype(dtype)
    cases.add("v, y = top_k(x, k=20, axis=1);", ranks(x, 20), x=Sized(x, (3, "N")))
cases.add("v, y = top_k(x, k=N, axis=1);", ranks(x, 300), x=Sized(x, (3, "N")))

counts = random.integers(-9, 9, (5, 67)).astype(np.int32)
for axis in (0, 1):
    cases.add(f"cumsum(x, axis={axis})", np.cumsum(counts, axis, np.int32), x=counts)
cases.check(["--verify-each"])
