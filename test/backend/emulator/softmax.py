# REQUIRES: emulator
# RUN: %python %s "%cc" "%isa-run" gfx942
"""The machine code of a softmax, from each of the row solvers."""

import numpy as np
from emulator import check, random

SOURCE = """
export graph model(a: f32[70, 5], b: f32[5, 100], c: f16[3, 1024], d: f32[2, 700])
    -> (by_thread, by_wave, by_block, by_split) {
  by_thread = softmax(a, axis=1) @solver("rows-thread", width=1, block=64);
  by_wave = softmax(b, axis=1) @solver("rows-wave", width=4, lanes=32);
  by_block = softmax(c, axis=1) @solver("rows-block", width=8, block=128, across=1);
  by_split = softmax(d, axis=1) @solver("rows-split", width=2, block=64, across=1, split=3);
}
"""


def softmax(x):
    powers = np.exp(x.astype("f8"))
    return (powers / powers.sum(axis=1, keepdims=True)).astype(x.dtype)


inputs = {
    "a": 8 * random(1, "f4", 70, 5),
    "b": 8 * random(2, "f4", 5, 100),
    "c": 8 * random(3, "f2", 3, 1024),
    "d": 8 * random(4, "f4", 2, 700),
}
results = ("by_thread", "by_wave", "by_block", "by_split")
check(SOURCE, inputs, dict(zip(results, map(softmax, inputs.values()), strict=True)))
