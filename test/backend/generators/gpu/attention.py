# RUN: %python %s gfx90a gfx942 gfx950 gfx1100 gfx1201 sm_90
"""Attention against NumPy on each target, and rows whose scores are extreme or not finite."""

import numpy as np
from attention_reference import attention
from attention_rows import KEYS, add_extreme_rows
from einkorn_run import Cases

cases = Cases()

draw = np.random.default_rng(1)
q, k, v = (
    draw.normal(size=(heads, n, 40)).astype("f2") for heads, n in ((4, 37), (2, 71), (2, 71))
)
pin = '@solver("attention-mma", tile_q=64, tile_k=32, tile_v=64, waves=4, split=1)'
wanted = attention(q, k, v, causal=True)
cases.add(f"y = attention(q, k, v, causal=true) {pin};", wanted, q=q, k=k, v=v)

add_extreme_rows(cases, *(f'@solver("attention-mma", tile_k=16, split={n})' for n in (2, 1)))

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
