# RUN: %python %s gfx942
"""Kernels with 64-bit offsets and grids that fold. Bounds decide both, so small inputs run them."""

import numpy as np
from einkorn_run import Cases, Sized
from numpy.lib.stride_tricks import sliding_window_view

random = np.random.default_rng(0)
x = random.uniform(-1, 1, (35, 9, 24)).astype("f4")
w = random.uniform(-1, 1, (20, 3, 24)).astype("f4")
unbounded = Sized(x, ("N", 9, 24))
windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (0, 0)]), 3, axis=1)

cases = Cases("dim N in 1..=10000000000;")
cases.add(
    """y[n, p < 9, o] = sum[r, c]((x[n, p + r - 1, c] else 0) * w[o, r, c])
           @solver("contract-mma", tile_m=32, tile_n=32, tile_k=16, waves_m=2, waves_n=1);""",
    np.einsum("npcr,orc->npo", windows, w),
    x=unbounded,
    w=w,
)
cases.add('y = x + 1 @solver("rows-thread");', x + 1, x=unbounded)
cases.add('y = reduce_max(x, axes=[1]) @solver("rows-block");', x.max(axis=1), x=unbounded)
cases.add('y = reduce_min(x, axes=[0]) @solver("rows-split");', x.min(axis=0), x=unbounded)
cases.check()
