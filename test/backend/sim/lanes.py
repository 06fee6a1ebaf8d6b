# RUN: %python %s %S/Inputs/lanes.ll %t
"""Ids, wave operations, barriers, masks and scalar intrinsics give what NumPy does."""

import sys
from pathlib import Path

import numpy as np
from simulated import CodeObject

random = np.random.default_rng(1)

for architecture, wave in [("gfx942", 64), ("gfx1100", 32)]:
    code = CodeObject(architecture, Path(sys.argv[1]).read_text(), sys.argv[2])

    lanes = np.full((2 * 3 * 4, 3 * 5 * 7), -1, np.int32)
    code.launch("ids", (4, 3, 2), (7, 5, 3), lanes)
    assert (lanes == np.arange(105) % wave).all()

    values = random.integers(0, 1000, (2, wave), np.int32)
    out = np.zeros((2, wave, 4), np.int32)
    code.launch("exchange", 1, 2 * wave, values, out)
    permuted = np.take_along_axis(values, values % wave, 1)
    ninth = permuted[:, 9:10]
    wanted = [permuted, ninth, values[:, :1] + ninth, (values % 2).sum(1, keepdims=True)]
    assert np.array_equal(out, np.stack(np.broadcast_arrays(*wanted), -1))

    rows, sums = random.integers(-99, 99, (11, 128)).astype(np.float32), np.zeros(11, np.float32)
    code.launch("sum", 11, 128, rows, sums)
    assert np.array_equal(sums, rows.sum(1))

ramp, totals = np.arange(37, dtype=np.float32), np.ones(37, np.float32)
code.launch("reverse", 1, 64, ramp, totals, 37)
assert np.array_equal(totals, ramp[::-1] + 1)

x = 0.3
results = np.full(9, x, np.float32)
code.launch("scalars", 1, 1, results)
turn = 2 * np.pi * x
wanted = [1 / x, x**-0.5, x**0.5, 2**x, np.log2(x), np.sin(turn), np.cos(turn), np.exp(x), 77 / 256]
assert np.allclose(results, wanted, rtol=1e-6), results

# As on the GPU, a subnormal counts as zero.
results = np.full(9, 1e-38, np.float32)
code.launch("scalars", 1, 1, results)
assert list(results[:5]) == [np.inf, np.inf, 0, 1, -np.inf], results

word = np.zeros(1, np.uint32)
for selectors, picked in [(0x07000502, 0x87000502), (0x0D0C0B08, 0xFF00FF00)]:
    code.launch("bytes", 1, 1, word, selectors)
    assert word[0] == picked, hex(word[0])
