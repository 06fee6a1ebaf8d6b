# RUN: %python %s
"""Views and copies, against NumPy. Each must keep every bit, of -0 too."""

import numpy as np
from einkorn_run import Cases, Sized

rng = np.random.default_rng(2)
cases = Cases("dim N in 0..=8; dim M in 1..=8;")


def exact(body, wanted, **tensors):
    cases.add(body, wanted, 0, **tensors)


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


x = floats(2, 3, 4)
x[0, 0] = [-0.0, np.nan, np.inf, -np.inf]
dynamic = Sized(x, ("N", "M", 4))
empty, scalar = floats(2, 0, 4), floats()

for shape in ([24], [6, 4], [2, 12], [4, 3, 2], [1, 2, 1, 3, 2, 2, 1]):
    exact(f"reshape(x, {shape})", x.reshape(shape), x=x)
exact("reshape(x, [N * M, 2, 2])", x.reshape(6, 2, 2), x=dynamic)
exact("reshape(x, [M, 4 * N])", x.reshape(3, 8), x=dynamic)
exact("reshape(x, [N, 12])", x.reshape(2, 12), x=dynamic)
exact("reshape(x, [0, 5])", empty.reshape(0, 5), x=empty)
exact("reshape(x, [1, 1])", scalar.reshape(1, 1), x=scalar)
exact("reshape(reshape(x, [1]), [])", scalar, x=scalar)

exact("transpose(x, perm=[2, 0, 1])", x.transpose(2, 0, 1), x=dynamic)
exact("transpose(x, perm=[0, -1, -2])", x.transpose(0, 2, 1), x=x)
exact("unsqueeze(x, axis=-1)", x[..., None], x=x)
exact("squeeze(unsqueeze(x, axis=1), axis=-3)", x, x=dynamic)
column = floats(3, 1)
exact("broadcast(x, [2, 3, 5])", np.broadcast_to(column, (2, 3, 5)), x=column)
exact("broadcast(x, [3, 0])", np.broadcast_to(column, (3, 0)), x=column)

exact("slice(x, axis=-1, start=1, stop=4)", x[..., 1:4], x=x)
exact("slice(x, axis=-1, start=i32(1), stop=u8(4))", x[..., 1:4], x=x)
exact("slice(x, axis=2, start=0, stop=4, step=3)", x[..., 0:4:3], x=x)
exact("slice(x, axis=2, start=1, stop=5, step=2)", x[..., 1:5:2], x=x)
exact("slice(x, axis=1, start=2, stop=1)", x[:, 2:1], x=x)
exact("slice(x, axis=1, start=M - 2, stop=M)", x[:, -2:], x=dynamic)

exact("concat(x, axis=0)", x, x=x)
exact("concat(x, e, x, axis=1)", np.concatenate([x, empty, x], 1), x=x, e=empty)
exact("concat(x, -x, axis=0)", np.concatenate([x, -x]), x=dynamic)
parts = {f"p{i}": floats(2, i % 4) for i in range(73)}
exact(f"concat({', '.join(parts)}, axis=-1)", np.concatenate([*parts.values()], -1), **parts)

exact("pad(x, pad=[[0, 1], [2, 0], [1, 1]])", np.pad(x, [(0, 1), (2, 0), (1, 1)]), x=dynamic)
exact("pad(x, pad=1, value=-inf)", np.pad(x, 1, constant_values=-np.inf), x=x)
exact("pad(x, pad=[0, 0, [-1, 2]])", np.pad(x[..., 1:], [(0, 0), (0, 0), (0, 2)]), x=x)
exact("pad(x, pad=[0, 1, 0], value=3)", np.full((2, 2, 4), 3, np.float32), x=empty)
flags, small = np.array([True, True]), np.int8([1, 2])
exact("pad(x, pad=1)", np.pad(flags, 1), x=flags)
exact("pad(x, pad=1, value=-128)", np.pad(small, 1, constant_values=-128), x=small)


def in_range(positions, extent):
    return np.array([-extent <= p < extent for p in positions.ravel().tolist()], bool)


def take(x, positions, axis):
    valid = in_range(positions, x.shape[axis]).reshape(positions.shape)
    widths = [(0, int(i == axis % x.ndim)) for i in range(x.ndim)]
    wrapped = np.where(valid, positions.astype(np.int64) % x.shape[axis], x.shape[axis])
    return np.take(np.pad(x, widths), wrapped, axis)


def scatter(x, positions, part, axis, add):
    y = np.moveaxis(x.copy(), axis, 0)
    part = np.moveaxis(part.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :]), axis, 0)
    for p, valid, values in zip(positions.ravel(), in_range(positions, len(y)), part, strict=True):
        if valid:
            y[p] = y[p] + values if add else values
    return np.moveaxis(y, 0, axis)


signed = np.int32([[0, -1, 2], [-3, 3, -4]])
unsigned = np.uint64([1, 2**64 - 1, 2**32, 0])
for positions, axis in ((signed, 1), (signed, -1), (unsigned, 0), (np.array(-1, np.int8), 1)):
    exact(f"gather(x, i, axis={axis})", take(x, positions, axis), x=dynamic, i=positions)
exact("gather(x, i, axis=1)", np.zeros((2, 2, 3, 4), np.float32), x=empty, i=signed)

for positions, axis, add in ((signed, 1, False), (signed, 1, True), (unsigned, 2, False)):
    part = floats(*take(x, positions, axis).shape)
    text = f"scatter(x, i, p, axis={axis}, add={str(add).lower()})"
    cases.add(text, scatter(x, positions, part, axis, add), x=x, i=positions, p=part)

part, stored = floats(1, 2, 3), x.copy()
stored[1:, 1:, :3] = part
exact("store(x, p, at=[1, 1, 0])", stored, x=x, p=part)
exact("store(x, p, at=[N - 1, M - 2, 0])", stored, x=dynamic, p=part)
exact("store(x, p, at=[0, 9, 0])", x, x=x, p=empty)

cases.check()
