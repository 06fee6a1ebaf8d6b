# RUN: %python %s %t
"""Every matrix instruction of every architecture gives NumPy's product, alone and in a chain."""

import sys

import numpy as np
from simulated import CodeObject

random = np.random.default_rng(1)

# Bytes, mantissa bits and bias.
FLOATS = {
    "f32": (4, 23, 127),
    "f16": (2, 10, 15),
    "bf16": (2, 7, 127),
    "fp8": (1, 3, 7),
    "bf8": (1, 2, 15),
}
PAIRS = [(a, b) for a in ("fp8", "bf8") for b in ("fp8", "bf8")]

# Name, operand type, tile, depth, formats.
CDNA = [
    ("mfma.f32.16x16x4f32", "float", 16, 4, "f32", "f32"),
    ("mfma.f32.32x32x2f32", "float", 32, 2, "f32", "f32"),
    ("mfma.f32.16x16x16f16", "<4 x half>", 16, 16, "f16", "f16"),
    ("mfma.f32.32x32x8f16", "<4 x half>", 32, 8, "f16", "f16"),
    ("mfma.f32.16x16x16bf16.1k", "<4 x i16>", 16, 16, "bf16", "bf16"),
    ("mfma.f32.32x32x8bf16.1k", "<4 x i16>", 32, 8, "bf16", "bf16"),
]
CDNA3 = [
    *CDNA,
    ("mfma.i32.16x16x32.i8", "i64", 16, 32, "i8", "i8"),
    ("mfma.i32.32x32x16.i8", "i64", 32, 16, "i8", "i8"),
    *((f"mfma.f32.16x16x32.{a}.{b}", "i64", 16, 32, a, b) for a, b in PAIRS),
    ("mfma.f32.32x32x16.fp8.bf8", "i64", 32, 16, "fp8", "bf8"),
]
INSTRUCTIONS = {
    "gfx90a": [
        *CDNA,
        ("mfma.i32.16x16x16i8", "i32", 16, 16, "i8", "i8"),
        ("mfma.i32.32x32x8i8", "i32", 32, 8, "i8", "i8"),
    ],
    "gfx942": CDNA3,
    "gfx950": [
        *CDNA3[-3:],
        ("mfma.f32.16x16x32.f16", "<8 x half>", 16, 32, "f16", "f16"),
        ("mfma.f32.32x32x16.f16", "<8 x half>", 32, 16, "f16", "f16"),
        ("mfma.f32.16x16x32.bf16", "<8 x bfloat>", 16, 32, "bf16", "bf16"),
        ("mfma.f32.32x32x16.bf16", "<8 x bfloat>", 32, 16, "bf16", "bf16"),
        ("mfma.i32.16x16x64.i8", "<4 x i32>", 16, 64, "i8", "i8"),
        ("mfma.i32.32x32x32.i8", "<4 x i32>", 32, 32, "i8", "i8"),
    ],
    "gfx1100": [
        ("wmma.f32.16x16x16.f16", "<16 x half>", 16, 16, "f16", "f16"),
        ("wmma.f32.16x16x16.bf16", "<16 x i16>", 16, 16, "bf16", "bf16"),
        ("wmma.i32.16x16x16.iu8", "<4 x i32>", 16, 16, "u8", "i8"),
    ],
    "gfx1201": [
        ("wmma.f32.16x16x16.f16", "<8 x half>", 16, 16, "f16", "f16"),
        ("wmma.f32.16x16x16.bf16", "<8 x i16>", 16, 16, "bf16", "bf16"),
        ("wmma.i32.16x16x16.iu8", "<2 x i32>", 16, 16, "i8", "u8"),
        *((f"wmma.f32.16x16x16.{a}.{b}", "<2 x i32>", 16, 16, a, b) for a, b in PAIRS),
    ],
}


def kernel(number, wave, name, operand, tile, _depth, *formats):
    """D = A B + (A B + C). The unsigned variants also saturate."""
    sums = f"<{tile * tile // wave} x {'i32' if '.i32.' in name else 'float'}>"

    def call(start):
        words = [f"{operand} %a", f"{operand} %b", f"{sums} {start}"]
        if "iu8" in name:
            signs = [f"i1 {int(each == 'i8')}" for each in formats]
            words = [signs[0], words[0], signs[1], words[1], words[2], "i1 1"]
        words += ["i32 0"] * 3 if "mfma" in name else []
        return f"call {sums} @llvm.amdgcn.{name}({', '.join(words)})"

    return f"""
define amdgpu_kernel void @k{number}(ptr addrspace(1) %as, ptr addrspace(1) %bs,
                                     ptr addrspace(1) %cs) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr {operand}, ptr addrspace(1) %as, i32 %lane
  %pb = getelementptr {operand}, ptr addrspace(1) %bs, i32 %lane
  %pc = getelementptr {sums}, ptr addrspace(1) %cs, i32 %lane
  %a = load {operand}, ptr addrspace(1) %pa
  %b = load {operand}, ptr addrspace(1) %pb
  %c = load {sums}, ptr addrspace(1) %pc
  %once = {call("%c")}
  %twice = {call("%once")}
  store {sums} %twice, ptr addrspace(1) %pc
  ret void
}}
"""


def draw(architecture, name, shape):
    """Codes and their values. The floats have few bits, so every sum is exact."""
    if name in ("i8", "u8"):
        codes = random.integers(0, 256, shape, np.uint8)
        return codes, (codes.view(np.int8) if name == "i8" else codes).astype(float)
    size, mantissa, bias = FLOATS[name]
    bias += size == 1 and architecture == "gfx942"
    sign, power, quarters = (random.integers(0, end, shape) for end in (2, 3, 4))
    codes = sign << (8 * size - 1) | (power + bias) << mantissa | quarters << (mantissa - 2)
    return codes.astype(f"u{size}"), (-1.0) ** sign * 2.0**power * (1 + quarters / 4)


def check(code, number, wave, name, _operand, tile, depth, *formats):
    lane = np.arange(wave)[:, None]
    line, group = lane % tile, lane // tile
    held, out = np.arange(tile * depth // wave), np.arange(tile * tile // wave)
    k, row = group * len(held) + held, 8 * (out // 4) + 4 * group + out % 4
    if code.architecture == "gfx1100":
        k, row = np.arange(16), 2 * out + group
    if code.architecture == "gfx1201":
        k, row = 8 * (held // 4) + 4 * group + held % 4, 8 * group + out

    (a_codes, a), (b_codes, b) = (draw(code.architecture, f, (tile, depth)) for f in formats)
    c = random.integers(-99, 99, (tile, tile)).astype(np.int32 if ".i32." in name else np.float32)
    wanted = 2 * a @ b.T + c
    if "iu8" in name:
        c[0], c[1] = 2**31 - 1, -(2**31)
        wanted = np.clip(2 * a @ b.T + c, -(2**31), 2**31 - 1)
    sums = c[row, line]
    code.launch(f"k{number}", 1, wave, a_codes[line, k], b_codes[line, k], sums)
    assert np.array_equal(sums, wanted[row, line]), (code.architecture, name)
    assert code.counters["matrix"] == 2


for architecture, rows in INSTRUCTIONS.items():
    wave = 64 if architecture.startswith("gfx9") else 32
    source = "".join(kernel(number, wave, *row) for number, row in enumerate(rows))
    code = CodeObject(architecture, source, sys.argv[1])
    for number, row in enumerate(rows):
        check(code, number, wave, *row)

    # Only gfx90a reads a subnormal operand as 0.
    if rows[2][0] == "mfma.f32.16x16x16f16":
        sums = np.zeros((wave, 4), np.float32)
        tiny = np.full(sums.shape, 0x3FF, np.uint16).view(np.float16)
        code.launch("k2", 1, wave, tiny, np.ones_like(tiny), sums)
        assert np.all(sums == (0 if architecture == "gfx90a" else 32 * tiny)), sums

    room = [np.arange(1024, dtype=np.float32) for _ in range(3)]
    assert "needs a whole wave, but this one has 20 lanes" in code.error_of("k0", 1, 20, *room)
    if architecture == "gfx1100":
        error = code.error_of("k0", 1, 32, *room)
        assert "lane 16: its A operand of llvm.amdgcn.wmma" in error, error
