# REQUIRES: emulator
# RUN: %python %s "%cc" "%isa-run" gfx942
"""The machine code of matrix products: ragged, transposed in the loader, and with k split."""

import numpy as np
from emulator import check, random

SOURCE = """
export graph model(a: f16[70, 200], b: f16[200, 72], bias: f16[72],
                   c: f32[19, 100], d: f32[21, 100]) -> (y, z) {
  t = matmul(a, b)
      @solver("contract-mma", tile_m=64, tile_n=64, tile_k=64, waves_m=2, waves_n=2, split=1);
  y = relu(t + bias);
  z[m, n] = sum[k](c[m, k] * d[n, k])
      @solver("contract-mma", tile_m=16, tile_n=32, tile_k=16, waves_m=1, waves_n=2, split=2);
}
"""

a, b, bias = random(1, "f2", 70, 200), random(2, "f2", 200, 72), random(3, "f2", 72)
c, d = random(4, "f4", 19, 100), random(5, "f4", 21, 100)
y = np.maximum(a.astype("f8") @ b + bias, 0)
z = c.astype("f8") @ d.T
check(
    SOURCE,
    {"a": a, "b": b, "bias": bias, "c": c, "d": d},
    {"y": y.astype("f2"), "z": z.astype("f4")},
)
