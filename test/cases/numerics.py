# RUN: %python %s
"""NaNs, infinities, masked attention rows and f16 sums, which other tools have got wrong."""

import numpy as np
from einkorn_run import Cases

nan, inf = np.nan, np.inf
cases = Cases()


def f32(*values):
    return np.array(values, np.float32)


cases.add("relu(x)", f32(nan, 0, 2), x=f32(nan, -1, 2))
for extreme in ("maximum", "minimum"):
    cases.add(f"{extreme}(a, b)", f32(nan, nan), a=f32(nan, 1), b=f32(1, nan))
cases.add("x - x", f32(nan, 0), x=f32(inf, 1))
cases.add("x * 0", f32(nan, 0), x=f32(inf, 1))

# The long rows put a NaN in every lane, vector and thread's share in turn.
for rows in (f32([nan, 1], [1, nan]), np.where(np.eye(300), nan, 1).astype(np.float32)):
    for reducer in ("reduce_max", "reduce_min"):
        cases.add(f"{reducer}(x, axes=[1])", np.full(len(rows), nan, np.float32), x=rows)

# Two keys with the values 2 and 4, side by side and then far apart, among masked ones.
for keys in (2, 700):
    mask = np.full((1, 3, keys), -inf, np.float32)
    mask[0, :, 0], mask[0, :, -1] = (-inf, -1e5, -inf), (-inf, -1e5, 0)
    v = np.zeros((1, keys, 1), np.float32)
    v[0, 0], v[0, -1] = 2, 4
    tensors = {"q": np.zeros((1, 3, 1), np.float32), "k": np.zeros_like(v), "v": v, "mask": mask}
    cases.add("attention(q, k, v, mask)", f32([[0], [3], [4]]), **tensors)
    cases.add("matmul(softmax(mask, axis=2), v)", f32([[nan], [3], [4]]), mask=mask, v=v)

cases.add("reduce_mean(x, axes=[0])", np.float16(2), 0, x=np.full(65536, 2, np.float16))
cases.add(
    "layer_norm(x, g, axis=0)",
    np.array([1, -1], np.float16),
    x=np.array([300, -300], np.float16),
    g=np.ones(2, np.float16),
)

empty = np.zeros((2, 0), np.float32)
cases.add("reduce_sum(x, axes=[1])", f32(0, 0), x=empty)
cases.add("reduce_max(x, axes=[1])", f32(-inf, -inf), x=empty)
cases.add("matmul(a, b)", np.zeros((2, 3), np.float32), a=empty, b=np.zeros((0, 3), np.float32))
cases.check()
