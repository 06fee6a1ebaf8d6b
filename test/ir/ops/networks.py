# RUN: %python %s
"""Norms, softmax and attention, against their definitions in f64."""

import numpy as np
from einkorn_run import Cases, Sized

np.seterr(all="ignore")
rng = np.random.default_rng(5)
cases = Cases("dim N in 0..=8; dim T in 1..=64;")


def floats(*shape, dtype=np.float32):
    return rng.normal(size=shape).astype(dtype)


def along(vector, x, axis):
    return vector.astype(float).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


def standardised(x, axis, eps=1e-5):
    x = x.astype(float)
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + eps)


for dtype, vector_type, axis in (
    (np.float32, np.float32, -1),
    (np.float16, np.float32, 1),
    (np.float64, np.float64, 0),
):
    x = floats(2, 6, 3, 4, dtype=dtype)
    g, b, m, v = floats(4, x.shape[axis], dtype=vector_type)
    v = np.abs(v)
    gain, bias, mean, variance = (along(vector, x, axis) for vector in (g, b, m, v))
    sized = Sized(x, ("N", 6, 3, 4))

    y = standardised(x, axis) * gain + bias
    cases.add(f"layer_norm(x, g, b, axis={axis})", y.astype(dtype), x=sized, g=g, b=b)
    y = x / np.sqrt(np.mean(x.astype(float) ** 2, axis, keepdims=True) + 0.5) * gain
    cases.add(f"rms_norm(x, g, axis={axis}, eps=0.5)", y.astype(dtype), x=sized, g=g)
    y = (x - mean) / np.sqrt(variance + 1e-5) * gain + bias
    text = f"batch_norm(x, g, b, m, v, axis={axis})"
    cases.add(text, y.astype(dtype), x=sized, g=g, b=b, m=m, v=v)
    y = standardised(x.reshape(*x.shape[:axis], 2, -1), -1).reshape(x.shape) * gain + bias
    cases.add(f"group_norm(x, g, b, groups=2, axis={axis})", y.astype(dtype), x=x, g=g, b=b)

wide, ones = np.float16([300, -300]), np.ones(2, np.float16)
cases.add("layer_norm(x, g, axis=0)", np.float16([1, -1]), x=wide, g=ones)
offset, ones = 4096 + np.float32([0, 1, 2, 5]), np.ones(4, np.float32)
cases.add("layer_norm(x, g, axis=0)", standardised(offset, 0).astype(np.float32), x=offset, g=ones)


def log_softmax(x, axis):
    shifted = x - x.astype(float).max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


corners = np.float32([[1e4, 9999, 0], [-np.inf, 0, 1], [-np.inf] * 3, [np.nan, 1, 2]])
for x, axis in ((floats(3, 5, 4), 1), (floats(2, 70, dtype=np.float16), -1), (corners, 1)):
    cases.add(f"softmax(x, axis={axis})", np.exp(log_softmax(x, axis)).astype(x.dtype), x=x)
    cases.add(f"log_softmax(x, axis={axis})", log_softmax(x, axis).astype(x.dtype), x=x)


def attention(q, k, v, mask=None, causal=False, scale=None):
    k, v = (np.repeat(x.astype(float), q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    z = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    if mask is not None:
        z = np.where(mask, z, -np.inf) if mask.dtype == bool else z + mask
    if causal:
        rows, columns = z.shape[-2:]
        z = np.where(np.tri(rows, columns, columns - rows, bool), z, -np.inf)
    masked = np.isneginf(z).all(-1, keepdims=True)
    return (np.where(masked, 0, np.exp(log_softmax(z, -1))) @ v).astype(q.dtype)


q, k, v = floats(2, 4, 3, 8), floats(2, 2, 5, 8), floats(2, 2, 5, 6)
keep, added = rng.random((2, 1, 3, 5)) < 0.6, floats(3, 5)
keep[0, 0, 1], added[2] = False, -np.inf
cases.add("attention(q, k, v, m)", attention(q, k, v, keep), q=q, k=k, v=v, m=keep)
wanted = attention(q, k, v, added, causal=True, scale=0.25)
cases.add("attention(q, k, v, m, causal=true, scale=0.25)", wanted, q=q, k=k, v=v, m=added)
sized = {"k": Sized(k, ("N", 2, "T", 8)), "v": Sized(v, ("N", 2, "T", 6))}
wanted = attention(q, k, v, causal=True)
cases.add("attention(q, k, v, causal=true)", wanted, q=Sized(q, ("N", 4, 3, 8)), **sized)

# With more queries than keys, the first queries see nothing.
q, k = floats(3, 6, 16, dtype=np.float16), floats(3, 4, 16, dtype=np.float16)
cases.add("attention(q, k, k, causal=true)", attention(q, k, k, causal=True), q=q, k=k)
wanted = attention(q, k, k).astype(np.float32)
cases.add("f32(attention(bf16(q), bf16(k), bf16(k)))", wanted, 2e-2, q=q, k=k)
cases.add("attention(q, k, k)", np.zeros_like(q), q=q, k=k[:, :0])

q, v = np.zeros((1, 3, 1), np.float32), np.float32([[[2], [4]]])
scores = np.float32([[-np.inf, -np.inf], [-1e5, -1e5], [-np.inf, 0]])
cases.add("attention(q, v, v, m)", np.float32([[[0], [3], [4]]]), q=q, v=v, m=scores)

cases.check()
