# RUN: %python %s
"""Reductions, positions of extremes, scans and sorts, against NumPy."""

import numpy as np
from einkorn_run import Cases, Sized

rng = np.random.default_rng(3)
cases = Cases("dim N in 1..=8;")

x = rng.normal(size=(3, 4, 5)).astype(np.float32)
dynamic = Sized(x, ("N", 4, 5))
for name in ("sum", "mean", "max", "min", "prod"):
    for axes, keep in (([0, -1], False), ([1], True)):
        wanted = getattr(np, name)(x, tuple(axes), keepdims=keep)
        cases.add(f"reduce_{name}(x, axes={axes}, keep={str(keep).lower()})", wanted, x=dynamic)
cases.add("reduce_sum(x, axes=[2, 0, 1])", x.sum(), x=x)
cases.add("reduce_mean(x, axes=[])", x, x=x)

empty = np.zeros((2, 0), np.float32)
for name, value in {"sum": 0, "prod": 1, "max": -np.inf, "min": np.inf, "mean": np.nan}.items():
    cases.add(f"reduce_{name}(x, axes=[1])", np.float32([value, value]), x=empty)

nans = np.float32([[np.nan, 1, 2], [1, np.nan, np.nan], [2, 1, 2], [-np.inf, -np.inf, -np.inf]])
cases.add("reduce_max(x, axes=[1])", nans.max(1), x=nans)
cases.add("reduce_min(x, axes=[1])", nans.min(1), x=nans)

twos = np.full(65536, 2, np.float16)
cases.add("reduce_mean(x, axes=[0])", np.float16(2), 0, x=twos)
cases.add("reduce_sum(slice(x, axis=0, start=0, stop=5000), axes=[0])", np.float16(1e4), 0, x=twos)

small = rng.integers(-128, 128, (4, 37)).astype(np.int8)
cases.add("reduce_sum(x, axes=[1])", small.sum(1, dtype=np.int8), x=small)
cases.add("reduce_min(u8(x), axes=[0])", small.astype(np.uint8).min(0), x=small)
cases.add("reduce_max(x > 110, axes=[0])", (small > 110).any(0), x=small)

ties = rng.integers(0, 3, (5, 70)).astype(np.float16)
for name in ("argmax", "argmin"):
    for tensor, axis in ((x, 1), (nans, -1), (ties, 1), (small, 0)):
        cases.add(f"{name}(x, axis={axis})", getattr(np, name)(tensor, axis), x=tensor)
cases.add("argmax(exp(x) * 0.3, axis=0)", x.argmax(0), x=dynamic)

cases.add("cumsum(x, axis=0)", x.cumsum(0), x=dynamic)
cases.add("cumsum(x, axis=-1)", ties.cumsum(-1), x=ties)
cases.add("cumsum(x, axis=1)", small.cumsum(1, dtype=np.int8), x=small)
cases.add("cumsum(x, axis=1)", empty, x=empty)


def top_k(x, k, axis):
    """Largest first, NaN above all, and equals in their own order."""
    keys = np.where(np.isnan(x), -np.inf, -x.astype(float))
    indices = np.argsort(keys, axis, kind="stable").take(range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


for tensor, k, axis in ((x, 2, 1), (x, 0, 0), (nans, 3, 1), (ties, 40, -1), (small, 1, 1)):
    values, indices = top_k(tensor, k, axis)
    cases.add(f"y, i = top_k(x, k={k}, axis={axis});", values, 0, x=tensor)
    cases.add(f"v, y = top_k(x, k={k}, axis={axis});", indices, x=tensor)
cases.add("y, i = top_k(x, k=N - 1, axis=0);", top_k(x, 2, 0)[0], 0, x=dynamic)

cases.check()
