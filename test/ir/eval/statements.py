# RUN: %python %s ref
"""The reference evaluator against NumPy, at sizes on both sides of the length of its runs."""

import numpy as np
from einkorn_run import Cases

rng = np.random.default_rng(0)
cases = Cases()


def reals(*shape):
    return rng.standard_normal(shape)


for m, n, k in [(1, 1, 1), (3, 5, 700), (2, 257, 3), (17, 16, 256), (300, 1, 9), (2, 3, 0)]:
    a, b = reals(m, k), reals(k, n)
    cases.add("y[m, n] = sum[k](a[m, k] * b[k, n]);", a @ b, a=a, b=b)

for shape in [(2, 3, 4), (3, 2, 513), (40, 9, 7)]:
    x = reals(*shape)
    i, j, k = shape
    cases.add("y[] = sum[i, j, k](x[i, j, k]);", x.sum(), x=x)
    cases.add("y[k, i] = max[j](x[i, j, k]);", x.max(1).T, x=x)
    cases.add("y[i] = min[j](sum[k](x[i, j, k]));", x.sum(2).min(1), x=x)
    cases.add(
        "y[i, j] = sum[k](square(x[i, j, k] - max[l](x[i, j, l])));",
        ((x - x.max(2, keepdims=True)) ** 2).sum(2),
        x=x,
    )
    cases.add(
        "y[i, j, k] = x[i, j, k] / sum[l](exp(x[i, j, l])) - sum[a, b, c](x[a, b, c]);",
        x / np.exp(x).sum(2, keepdims=True) - x.sum(),
        x=x,
    )
    cases.add(
        f"y[n < {x.size}] = x[n % {i}, n // {i} % {j}, n // {i * j}];", x.ravel(order="F"), x=x
    )
    cases.add("y[i] = sum[n < 300](x[i, 0, 0]) + f64(i);", 300 * x[:, 0, 0] + np.arange(i), x=x)

# Guards that fail in some lanes, in all of them, and with a fallback that varies.
x, w = reals(3, 20, 19), reals(4, 3, 3, 3)
windows = np.lib.stride_tricks.sliding_window_view(
    np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2)
)
cases.add(
    "y[k, p < 20, q < 19] = sum[c, r, s]((x[c, p + r - 1, q + s - 1] else 0) * w[k, c, r, s]);",
    np.einsum("cpqrs,kcrs->kpq", windows, w),
    x=x,
    w=w,
)
wanted = np.concatenate([np.broadcast_to(np.arange(19.0), (1, 20, 19)), x])
cases.add("y[c < 4, p, q] = x[c - 1, p, q] else f64(q);", wanted, x=x)

table = reals(5, 3)
for dtype, places in [(np.int8, [4, -1, 0, 5]), (np.uint64, [2**63 + 1, 1, 2**64 - 1, 3])]:
    wanted = np.array([table[p] if 0 <= p < 5 else np.full(3, -2.0) for p in places])
    cases.add("y[n, d] = t[i[n], d] else -2;", wanted, t=table, i=np.array(places, dtype))

small = rng.integers(-128, 128, (3, 600), dtype=np.int8)
cases.add("y[i] = sum[k](x[i, k]);", small.sum(1, dtype=np.int8), x=small)
cases.add("y[k] = prod[i](x[i, k]);", small.prod(0, dtype=np.int8), x=small)
cases.add("y[i] = max[k](x[i, k]);", np.full(2, -np.inf), x=np.zeros((2, 0)))

# The kinds that are no statement.
x, part = reals(4, 5, 6), reals(2, 5, 3)
wanted = x.copy()
wanted[1:3, :, 2:5] = part
cases.add("store(x, part, at=[1, 0, 2])", wanted, x=x, part=part)
cases.add("cumsum(x, axis=1)", x.cumsum(1), x=x)

places, part = np.array([[1, -1], [9, 1]], np.int32), reals(4, 2, 2, 6)
written, added = x.copy(), x.copy()
written[:, 1], written[:, 4] = part[:, 1, 1], part[:, 0, 1]
added[:, 1] += part[:, 0, 0] + part[:, 1, 1]
added[:, 4] += part[:, 0, 1]
cases.add("scatter(x, i, part, axis=1)", written, x=x, i=places, part=part)
cases.add("scatter(x, i, part, axis=1, add=true)", added, x=x, i=places, part=part)

ranked = np.array([-0.0, 2, np.nan, -np.inf, 0, np.inf, 2, -1, -np.nan], np.float32)
cases.add("top_k_indices(x, k=9, axis=0)", np.array([2, 8, 5, 1, 6, 0, 4, 7, 3]), x=ranked)
cases.add("top_k_indices(x, k=2, axis=0)", np.argsort(-small.astype(int), 0, "stable")[:2], x=small)

cases.check()
