# REQUIRES: emulator, full
# RUN: %python %s "%cc" "%isa-run" gfx90a gfx942 gfx950 gfx1100 gfx1201
"""The machine code of each operand type and kernel family that the other tests here leave out.

Operands are small integers, which every type holds, so rounding cannot hide a wrong layout.
"""

import sys

import numpy as np
from emulator import check
from numpy.lib.stride_tricks import sliding_window_view

# The operand types whose contraction the emulator can run. On gfx90a and gfx1100, which have no
# instruction for them, 8-bit floats are multiplied as f16.
TYPES = {
    "gfx90a": ["f8e4m3", "f64"],
    "gfx942": ["bf16", "f8e4m3", "f64"],
    "gfx950": ["bf16", "f8e4m3", "f8e5m2", "f64"],
    "gfx1100": ["bf16", "i8", "f8e4m3", "f64"],
    "gfx1201": ["bf16", "i8", "f64"],
}
MMA = '@solver("contract-mma", tile_m=16, tile_n=16, tile_k={}, waves_m=1, waves_n=1, split=1)'

draw = np.random.default_rng(1)
a, b = draw.integers(-7, 8, (2, 16, 128), dtype="i1")
codes, zeros = (
    draw.integers(0, 16, (16, 128), dtype="u1"),
    draw.integers(6, 10, (16, 2), dtype="u1"),
)
scales = (draw.integers(1, 5, (16, 2)) / 8).astype("f2")
image, taps = draw.integers(-3, 4, (1, 4, 5, 8)), draw.integers(-3, 4, (3, 3, 8))

INPUTS = {"a": a, "x": a.astype("f2"), "v": a[0].astype("f2"), "image": image.astype("f2")}
WEIGHTS = {
    "b": b,
    "dense": b.astype("f2"),
    "nibbles": codes[:, 0::2] | codes[:, 1::2] << 4,
    "zeros": zeros,
    "scales": scales,
    "taps": taps.astype("f2"),
}
PARAMETERS = "a: i8[16, 128], x: f16[16, 128], v: f16[128], image: f16[1, 4, 5, 8]"
HEADER = """
  weight b: i8[16, 128];
  weight dense: f16[16, 128];
  weight nibbles: u8[16, 64];
  weight zeros: u8[16, 2];
  weight scales: f16[16, 2];
  weight taps: f16[3, 3, 8];
"""
INT8 = "(f16(b[n, k]) * scales[n, k // 64])"
INT4 = (
    "((f16(nibbles[n, k // 2] >> u8(k % 2 * 4) & 15) - f16(zeros[n, k // 64]))"
    " * scales[n, k // 64])"
)

x = a.astype("f8")
int8 = b * scales.astype("f8").repeat(64, axis=1)
int4 = (codes.astype("f8") - zeros.repeat(64, axis=1)) * scales.repeat(64, axis=1)
windows = sliding_window_view(np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), axis=(1, 2))

# A result's statement, and its value.
FAMILIES = {
    "int8": (f"[m, n] = sum[k](x[m, k] * {INT8}) {MMA.format(64)}", (x @ int8.T).astype("f2")),
    "int4": (f"[m, n] = sum[k](x[m, k] * {INT4}) {MMA.format(64)}", (x @ int4.T).astype("f2")),
    "vector": (
        '[n] = sum[k](v[k] * dense[n, k]) @solver("rows-wave", width=8, lanes=16)',
        (b @ x[0]).astype("f2"),
    ),
    "int4_vector": (
        f'[n] = sum[k](v[k] * {INT4}) @solver("rows-wave", width=16, lanes=8)',
        (int4 @ x[0]).astype("f2"),
    ),
    "columns": (
        '[k] = sum[m](x[m, k]) @solver("rows-block", width=2, block=128, across=16)',
        x.sum(axis=0).astype("f2"),
    ),
    "depthwise": (
        "[z, p < 4, q < 5, c] ="
        " sum[r, s]((image[z, p + r - 1, q + s - 1, c] else 0) * taps[r, s, c])"
        ' @solver("rows-thread", width=2, block=64)',
        np.einsum("zpqcrs,rsc->zpqc", windows, taps).astype("f2"),
    ),
    "turned": (
        '[k, m] = x[m, k] @solver("rows-thread", width=2, block=64, turn=8)',
        a.T.astype("f2"),
    ),
    "scanned": (" = cumsum(image, axis=2)", image.cumsum(axis=2).astype("f2")),
    "generic": ('[m] = max[k](x[m, k]) @solver("generic")', x.max(axis=1).astype("f2")),
}


def product(dtype):
    wide, result, size = {
        "i8": ("i32", "i4", 1),
        "f64": ("f64", "f8", 8),
        "bf16": ("f32", "f4", 2),
    }.get(dtype, ("f32", "f4", 1))
    sides = [f"{wide}({dtype}({read}))" for read in ("a[m, k]", "b[n, k]")]
    statement = f"[m, n] = sum[k]({sides[0]} * {sides[1]}) {MMA.format(min(128 // size, 64))}"
    return statement, (x @ b.T).astype(result)


for target in sys.argv[3:]:
    cases = FAMILIES | {f"of_{dtype}": product(dtype) for dtype in TYPES[target]}
    body = "".join(f"  {name}{statement};\n" for name, (statement, _) in cases.items())
    source = f"export graph model({PARAMETERS}) -> ({', '.join(cases)}) {{{HEADER}{body}}}"
    check(source, INPUTS, {name: value for name, (_, value) in cases.items()}, WEIGHTS, [target])
