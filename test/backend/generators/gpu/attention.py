# RUN: %python %s gfx90a gfx942 gfx950 gfx1100 gfx1201 sm_90
"""Attention against NumPy on each target, and rows whose scores are extreme or not finite."""

import numpy as np
from attention_reference import attention
from einkorn_run import Cases

nan, inf, lowest = np.nan, np.inf, np.finfo("f4").min
KEYS = 70
cases = Cases()

draw = np.random.default_rng(1)
q, k, v = (
    draw.normal(size=(heads, n, 40)).astype("f2") for heads, n in ((4, 37), (2, 71), (2, 71))
)
pin = '@solver("attention-mma", tile_q=64, tile_k=32, tile_v=64, waves=4, split=1)'
wanted = attention(q, k, v, causal=True)
cases.add(f"y = attention(q, k, v, causal=true) {pin};", wanted, q=q, k=k, v=v)

# The first key has the value 2 and the last, in another tile, has 4. All others are masked.
rows = [
    ((-inf, -inf), 0),
    ((-1e5, -1e5), 3),
    ((-inf, 0), 4),
    ((0, -inf), 2),
    ((lowest, lowest), 3),
    ((1e30, -1e30), 2),
    ((nan, 0), nan),
    ((-inf, nan), nan),
    ((0, inf), nan),
]
mask = np.full((len(rows), KEYS), -inf, "f4")
mask[:, [0, -1]] = [scores for scores, _ in rows]
values = np.zeros((1, KEYS, 2), "f4")
values[0, 0], values[0, -1] = 2, 4
zeros = {"q": np.zeros((1, len(rows), 2), "f4"), "k": np.zeros_like(values)}
wanted = np.array([[[result] * 2 for _, result in rows]], "f4")

pin = '@solver("attention-mma", tile_k=16, split=2)'
cases.add(f"y = attention(q, k, v, mask) {pin};", wanted, v=values, mask=mask, **zeros)

# A plain softmax makes NaN of a row that is all masked.
wanted = wanted.copy()
wanted[0, 0] = nan
body = """p = softmax(matmul(q, transpose(k, perm=[0, 2, 1])) + mask, axis=2);
          y = matmul(p, v) @solver("attention-mma", tile_k=16, split=1);"""
cases.add(body, wanted, v=values, mask=mask, **zeros)

# One key far above all the others, whose powers are subnormal in f16 or too small for it.
mask = np.repeat(np.array([[-10], [-18]], "f2"), KEYS, axis=1)
mask[:, -1] = 0
values = np.full((1, KEYS, 2), 60000, "f2")
values[0, -1] = 0
zeros = {"q": np.zeros((1, 2, 2), "f2"), "k": np.zeros_like(values)}
wanted = attention(zeros["q"], zeros["k"], values, mask)
body = """z = attention(q, k, v, mask) @solver("attention-mma", tile_k=32, split=1);
          y = log(z);"""
cases.add(body, np.log(wanted), v=values, mask=mask, **zeros)
cases.check()
