# RUN: %python %s
"""Calls give NumPy's answers on each kind of device, use arrays in place, and refuse misuse."""

import tracemalloc

import einkorn
import ml_dtypes
import numpy as np
from raising import raises

SOURCE = """
dim N in 0..=4096, AT in 0..8;
export graph step(x: f32[N, 8], inout log: f32[8, 8]) -> (y, same, peak) {
  weight w: f32[5, 8] = "dense.w";
  y = softmax(linear(x, w), axis=-1);
  same = x;
  peak = reduce_max(x, axes=[0], keep=true);
  log = store(log, peak, at=[AT, 0]);
}
"""
random = np.random.default_rng(0)
w = random.standard_normal((5, 8), np.float32)


def check(model, x, at):
    log = np.zeros((8, 8), np.float32)
    y, same, peak, updated = model(x, log, AT=at)
    scores = np.exp(np.asarray(x, np.float64) @ w.T)
    np.testing.assert_allclose(y, scores / scores.sum(-1, keepdims=True), rtol=1e-4)
    assert np.array_equal(same, x) and not np.shares_memory(same, x)
    assert np.array_equal(log[at], np.max(x, 0, initial=-np.inf)) and np.array_equal(
        peak[0], log[at]
    )
    assert np.shares_memory(updated, log) and not np.delete(log, at, 0).any()


for target, device in [("ref", "ref"), ("gfx942", "sim"), ("cpu", "cpu")]:
    model = einkorn.compile(
        SOURCE, target, weights={"dense.w": w}, device="sim" if device == "sim" else "auto"
    )
    assert model.device == device
    for count, at in [(3, 1), (3, 2), (0, 7), (70, 0), (1, 1)]:
        check(model, random.standard_normal((count, 8), np.float32), at)

# Whatever is not dense, aligned and native is copied first.
x = random.standard_normal((6, 8), np.float32)
unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
frozen = np.frombuffer(x.tobytes(), np.float32).reshape(x.shape)
for spelling in (x[::-2], np.asfortranarray(x), x.astype(">f4"), unaligned, frozen, x.tolist()):
    check(model, spelling, 0)

# With `out`, a call allocates nothing of its tensors' size. Large results start on a cache line.
x, log = random.standard_normal((4096, 8), np.float32), np.zeros((8, 8), np.float32)
inputs = {"x": x, "log": log, "AT": 0}
first = model.run(inputs)
assert first["same"].ctypes.data % 64 == 0
out = {name: np.empty_like(first[name]) for name in ("y", "same")}
tracemalloc.start()
again = model.run(inputs, out)
assert tracemalloc.get_traced_memory()[1] < x.nbytes // 8
tracemalloc.stop()
assert all(np.shares_memory(again[n], out[n]) and np.array_equal(out[n], first[n]) for n in out)

with raises(einkorn.MisuseError, "'same' overlaps 'x'"):
    model.run(inputs, {"same": x})
with raises(einkorn.MisuseError, "'log' overlaps 'x'"):
    model(log[:2], log, AT=0)
with raises(einkorn.InvalidError, "but out= gives float32 of the shape (8, 8)"):
    model.run(inputs, {"y": log.copy()})
with raises(einkorn.MisuseError, "out= names 'z'"):
    model.run(inputs, {"z": x})
for unfit in (log.T, frozen, log.tolist()):
    with raises(einkorn.MisuseError, "'log' is written in place"):
        model(x, unfit, AT=0)
with raises(ValueError, "input 'x' holds float64, but the graph takes f32[N, 8]"):
    model(x.astype(np.float64), log, AT=0)
with raises(einkorn.InvalidError, "input 'x' has the shape (8,)"):
    model(x[0], log, AT=0)
with raises(einkorn.InvalidError, "N = 4097 is outside its range"):
    model(np.zeros((4097, 8), np.float32), log, AT=0)
with raises(einkorn.InvalidError, "do not say what dim 'AT' is"):
    model(x, log)
for at in (8, -1, 2**64 + 1):
    with raises(einkorn.InvalidError, f"AT = {at} is"):
        model(x, log, AT=at)
with raises(TypeError, "no value is given for 'log'"):
    model(x)
with raises(TypeError, "'x' is given twice"):
    model(x, log, x=x)
with raises(TypeError, "'at' is no input or dim"):
    model(x, log, at=0)
check(model, x, 3)
model.close()
with raises(einkorn.MisuseError, "closed"):
    model(x, log, AT=0)
assert np.array_equal(first["same"], x)

# Each element type is NumPy's or ml_dtypes', and crosses DLPack both ways with no copy.
KINDS = {
    "bool": np.bool_, "i8": np.int8, "u8": np.uint8, "i16": np.int16, "u16": np.uint16,
    "i32": np.int32, "u32": np.uint32, "i64": np.int64, "u64": np.uint64, "f16": np.float16,
    "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64,
    "f8e4m3": ml_dtypes.float8_e4m3fn, "f8e5m2": ml_dtypes.float8_e5m2,
    "f8e4m3fnuz": ml_dtypes.float8_e4m3fnuz, "f8e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
}  # fmt: skip


class Foreign:
    """Offers DLPack, and nothing else."""

    def __init__(self, array):
        tensor = einkorn.to_dlpack(array)
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


parameters = ", ".join(f"inout x{name}: {name}[2]" for name in KINDS)
body = "".join(f"weight w{n}: {n}[2]; x{n} = {n}(f32(x{n}) + f32(w{n}));" for n in KINDS)
weights = {f"w{name}": np.array([0, 1], kind) for name, kind in KINDS.items()}
model = einkorn.compile(f"export graph all({parameters}) -> () {{ {body} }}", weights=weights)
with raises(einkorn.InvalidError, "is not in the dict of weights"):
    einkorn.compile(SOURCE, "ref", weights=weights)
arrays = [np.array([3, 5], kind) for kind in KINDS.values()]
for array, result in zip(arrays, model(*map(Foreign, arrays)), strict=True):
    assert result.dtype == array.dtype and np.shares_memory(result, array)
    assert np.array_equal(array, np.array([3, 6], array.dtype)), array

scalars = einkorn.compile("export graph f(a: u8[], self: f32[]) -> (y) { y = f32(a) * self; }")
assert scalars(3, self=0.5) == 1.5 and scalars(np.uint8(2), 2).shape == ()
with raises(einkorn.InvalidError, "input 'a' holds float64"):
    scalars(0.5, 1)
with raises(einkorn.InvalidError, "'a': "):
    scalars(256, 1)
