# RUN: %python %s cpu gfx942
"""Holding a value wide, or fusing a product, never makes it differ from itself."""

import numpy as np
from einkorn_run import TARGETS, Cases, run

random = np.random.default_rng(3)
cases = Cases()
x = random.uniform(1e9, 1e10, (4, 33)).astype(np.float32)
zeros = np.zeros(4, np.float32)

# With the product fused, its rounding error of up to 256 would be left.
cases.add("y[i] = max[j](x[i, j] * 0.3 - max[k](x[i, k] * 0.3));", zeros, 0, x=x)
cases.add("a * a + b * -b", np.zeros_like(x), 0, a=x, b=x.copy())

# Comparisons see narrow floats rounded.
a, b = random.uniform(1, 2, (2, 100)).astype(np.float16)
cases.add("a * b == c", np.full(100, True), a=a, b=b, c=a * b)
cases.add("a / b", a / b, 0, a=a, b=b)
cases.check()

# A stored f8e5m2 may be infinite. A cast saturates it, even to its own type.
SATURATE = "export graph g(x: f8e5m2[3]) -> (y, z) { y = f32(x); z = f32(f8e5m2(x)); }"
for target in TARGETS:
    got = run(SATURATE, {"x": np.array([0x7C, 0xFC, 0x3C], np.uint8)}, target)
    assert got["y"].tolist() == [np.inf, -np.inf, 1], (target, got)
    assert got["z"].tolist() == [57344, -57344, 1], (target, got)
