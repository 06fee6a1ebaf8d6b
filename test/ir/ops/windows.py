# RUN: %python %s
"""Contractions and pools, against loops in NumPy that follow PyTorch's definitions."""

import json
import math

import numpy as np
from einkorn_run import Cases, Sized

rng = np.random.default_rng(4)
cases = Cases("dim N in 0..=4; dim H in 1..=16;")


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


def add(op, wanted, tensors, attributes):
    keywords = [f"{key}={json.dumps(value)}" for key, value in attributes.items()]
    cases.add(f"{op}({', '.join([*tensors, *keywords])})", wanted, **tensors)


for left, right in (
    ((5, 7), (7, 3)),
    ((7,), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 5, 7), (7,)),
    ((2, 1, 5, 1), (3, 1, 4)),
    ((2, 0), (0, 3)),
):
    a, b = floats(*left), floats(*right)
    cases.add("matmul(a, b)", a @ b, a=a, b=b)
a, b = rng.integers(-128, 128, (2, 9, 9)).astype(np.int8)
cases.add("matmul(a, b)", a @ b, a=a, b=b)
ones = np.ones((2, 4100), np.float16)  # a sum in f16 would stop at 2048
cases.add("linear(x, x)", np.full((2, 2), 4100, np.float16), 0, x=ones)
x, w, bias = floats(2, 3, 7), floats(5, 7), floats(5)
cases.add("linear(x, w, b)", x @ w.T + bias, x=Sized(x, ("N", 3, 7)), w=w, b=bias)
cases.add("linear(x, w)", w @ x[0, 0], x=x[0, 0], w=w)


def per_axis(value, rank):
    return value if isinstance(value, list) else [value] * rank


def pairs(pad, rank):
    return [per_axis(entry, 2) for entry in per_axis(pad, rank)]


def tap_slices(tap, counts, stride, dilation):
    """The positions that one tap meets as the window slides."""
    steps = zip(tap, counts, per_axis(stride, len(tap)), per_axis(dilation, len(tap)), strict=True)
    return (..., *(slice(r * d, r * d + n * s, s) for r, n, s, d in steps))


def spans(window, dilation):
    return np.array(per_axis(dilation, len(window))) * (np.array(window) - 1) + 1


def with_bias(y, b):
    return (y if b is None else y + b.reshape(-1, *[1] * (y.ndim - 2))).astype(np.float32)


def conv(x, w, b=None, stride=1, pad=0, dilation=1, groups=1):
    x = np.pad(x, [(0, 0), (0, 0), *pairs(pad, x.ndim - 2)])
    counts = (x.shape[2:] - spans(w.shape[2:], dilation)) // stride + 1
    y = np.zeros((len(x), len(w), *counts))
    for xs, ws, ys in zip(
        np.split(x, groups, 1), np.split(w, groups), np.split(y, groups, 1), strict=True
    ):
        for tap in np.ndindex(w.shape[2:]):
            seen = xs[tap_slices(tap, counts, stride, dilation)]
            ys += np.einsum("nc...,oc->no...", seen, ws[(..., *tap)])
    return with_bias(y, b)


def conv_transpose(x, w, b=None, stride=1, pad=0, dilation=1, groups=1, out_pad=0):
    whole = (np.array(x.shape[2:]) - 1) * stride + spans(w.shape[2:], dilation) + out_pad
    y = np.zeros((len(x), w.shape[1] * groups, *whole))
    for xs, ws, ys in zip(
        np.split(x, groups, 1), np.split(w, groups), np.split(y, groups, 1), strict=True
    ):
        for tap in np.ndindex(w.shape[2:]):
            part = np.einsum("nc...,co->no...", xs, ws[(..., *tap)])
            ys[tap_slices(tap, x.shape[2:], stride, dilation)] += part
    kept = (slice(lo, n - hi) for n, (lo, hi) in zip(whole, pairs(pad, len(whole)), strict=True))
    return with_bias(y[(..., *kept)], b)


line, image, volume = floats(2, 4, 9), floats(2, 4, 7, 6), floats(1, 2, 4, 3, 5)
for meaning, x, shape, attributes in (
    (conv, line, (3, 4, 3), {"dilation": 2, "pad": 2}),
    (conv, line, (3, 4, 9), {}),
    (conv, image, (5, 4, 1, 1), {"stride": 2}),
    (conv, image, (5, 4, 3, 2), {"stride": [2, 1], "pad": [[1, 0], [2, 3]], "dilation": [1, 2]}),
    (conv, image, (6, 2, 3, 3), {"groups": 2, "pad": 1}),
    (conv, image, (8, 1, 3, 3), {"groups": 4, "pad": [1, 0], "stride": 2}),
    (conv, volume, (3, 2, 2, 3, 2), {"pad": 1, "stride": [1, 2, 3]}),
    (conv_transpose, line, (4, 3, 3), {"pad": 1}),
    (conv_transpose, line, (4, 3, 2), {"stride": 3, "out_pad": 2}),
    (conv_transpose, line, (4, 3, 4), {"stride": 5, "dilation": 3, "pad": [[4, 1]]}),
    (conv_transpose, line, (4, 3, 5), {"stride": 6, "dilation": 4, "pad": 3}),
    (conv_transpose, line, (4, 3, 3), {"stride": 2, "dilation": 2}),
    (conv_transpose, image, (4, 3, 3, 3), {"stride": 2, "pad": 1, "out_pad": 1}),
    (conv_transpose, image, (4, 3, 4, 2), {"stride": [2, 1], "groups": 2, "dilation": [1, 2]}),
    (conv_transpose, volume, (2, 1, 2, 2, 2), {"stride": 2, "groups": 2}),
):
    tensors = {"x": x, "w": floats(*shape)}
    if "groups" in attributes:
        tensors["b"] = floats(meaning(**tensors, **attributes).shape[1])
    add(meaning.__name__, meaning(**tensors, **attributes), tensors, attributes)

w, attributes = floats(4, 4, 3, 3), {"stride": 2, "pad": 1}
for meaning in (conv, conv_transpose):
    tensors = {"x": Sized(image, ("N", 4, "H", 6)), "w": w}
    add(meaning.__name__, meaning(image, w, **attributes), tensors, attributes)

# An infinity reaches just the outputs that its taps land on.
spike, w = np.float32([[[1, np.inf, 1, 1]]]), np.float32([[[1, 2, 3]]])
add("conv_transpose", conv_transpose(spike, w, stride=2), {"x": spike, "w": w}, {"stride": 2})


def pool(op, x, window, stride, pad=0, dilation=1, ceil=False, count_pad=True):
    """One axis at a time, which is exact for both kinds: the windows are boxes."""
    rank = x.ndim - 2
    settings = (per_axis(value, rank) for value in (window, stride, dilation))
    for axis, (k, s, d, (lo, hi)) in enumerate(zip(*settings, pairs(pad, rank), strict=True), 2):
        size = x.shape[axis]
        count = (math.ceil if ceil else math.floor)((size + lo + hi - d * (k - 1) - 1) / s) + 1
        if ceil and (count - 1) * s >= size + lo:
            count -= 1
        results = []
        for start in range(-lo, count * s - lo, s):
            taps = [p for p in range(start, start + k * d, d) if p < size + hi]
            seen = x.take([p for p in taps if 0 <= p < size], axis)
            divisor = len(taps) if count_pad else seen.shape[axis]
            results.append(seen.max(axis) if op == "max_pool" else seen.sum(axis) / divisor)
        x = np.stack(results, axis)
    return x


negative = -np.abs(image)
dynamic = Sized(negative, ("N", 4, "H", 6))
for x, attributes in (
    (line, {"window": 3, "stride": 2, "dilation": 2, "pad": 1}),
    (line, {"window": 10, "stride": 2, "ceil": True}),
    (negative, {"window": [3, 2], "stride": [2, 1], "pad": [[1, 0], [0, 1]]}),
    (dynamic, {"window": [2, 3], "stride": 2, "pad": 1, "ceil": True}),
    (volume, {"window": 2, "stride": 2, "ceil": True}),
):
    array = negative if x is dynamic else x
    for op, more in (("max_pool", {}), ("avg_pool", {}), ("avg_pool", {"count_pad": False})):
        add(op, pool(op, array, **attributes, **more), {"x": x}, attributes | more)
cases.add("avg_pool(x, window=[H, 6], stride=1)", negative.mean((2, 3), keepdims=True), x=dynamic)

rising, bytes_ = np.float32([[[1, 2, 3, 4, 5]]]), np.int8([[[-128, -5, -7]]])
cases.add("max_pool(x, window=2, stride=2, pad=1, ceil=true)", rising[..., ::2], x=rising)
cases.add("max_pool(x, window=2, stride=2, pad=1)", np.int8([[[-128, -5]]]), x=bytes_)
large = np.full((1, 1, 4), 60000, np.float16)
cases.add("avg_pool(x, window=4, stride=1)", large[..., :1], x=large)

cases.check()
