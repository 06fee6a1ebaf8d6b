# RUN: %python %s
"""Each row of each target's table of matrix instructions is chosen for its type, and is right."""

import subprocess
import tempfile
from pathlib import Path

PLAIN = "v_fma"

INSTRUCTIONS = {
    "gfx90a": {
        "i8": "v_mfma_i32_16x16x16i8",
        "f16": "v_mfma_f32_16x16x16f16",
        "bf16": "v_mfma_f32_16x16x16bf16_1k",
        "f32": "v_mfma_f32_16x16x4f32",
    },
    "gfx942": {
        "i8": "v_mfma_i32_16x16x32_i8",
        "f8e4m3fnuz": "v_mfma_f32_16x16x32_fp8_fp8",
        "f8e5m2fnuz": "v_mfma_f32_16x16x32_bf8_bf8",
        "f8e4m3": "v_mfma_f32_16x16x16_f16",  # not this target's format, but f16 holds it
        "f64": PLAIN,
    },
    "gfx950": {
        "i8": "v_mfma_i32_16x16x64_i8",
        "f8e4m3": "v_mfma_f32_16x16x32_fp8_fp8",
        "f8e5m2": "v_mfma_f32_16x16x32_bf8_bf8",
        "f16": "v_mfma_f32_16x16x32_f16",
        "bf16": "v_mfma_f32_16x16x32_bf16",
    },
    "gfx1100": {
        "i8": "v_wmma_i32_16x16x16_iu8",
        "f16": "v_wmma_f32_16x16x16_f16",
        "bf16": "v_wmma_f32_16x16x16_bf16",
        "f32": PLAIN,
    },
    "gfx1201": {
        "i8": "v_wmma_i32_16x16x16_iu8",
        "f8e4m3": "v_wmma_f32_16x16x16_fp8_fp8",
        "f8e5m2": "v_wmma_f32_16x16x16_bf8_bf8",
        "f16": "v_wmma_f32_16x16x16_f16",
        "bf16": "v_wmma_f32_16x16x16_bf16",
        "i32": "v_mul_lo_u32",
    },
    "sm_90": {
        "i8": "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",
        "f8e4m3": "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32",
        "f8e5m2": "mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32",
        "f16": "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
        "bf16": "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32",
        "f32": "fma.rn.f32",
    },
}


def graph(dtype):
    wide = "i32" if dtype[0] == "i" else "f64" if dtype == "f64" else "f32"
    return f"""export graph of_{dtype}(a: {dtype}[19, 80], b: {dtype}[32, 80]) -> (y) {{
  y[m, n] = sum[k]({wide}(a[m, k]) * {wide}(b[n, k])) @solver("contract-mma");
}}
"""


for target, wanted in INSTRUCTIONS.items():
    with tempfile.TemporaryDirectory() as name:
        source = Path(name) / "types.ein"
        source.write_text("".join(map(graph, wanted)))
        options = [source, "--target", target]
        # Products of narrow types are exact in f32, so the usual allowance for them is not needed.
        subprocess.run(
            ["einkorn", "verify", *options, "--device", "sim", "--tolerance", "1e-5"], check=True
        )
        subprocess.run(["einkorn", "build", *options, "--emit", "asm", "-o", name], check=True)
        for dtype, instruction in wanted.items():
            (listing,) = Path(name).glob(f"of_{dtype}.*s")
            assert instruction in listing.read_text(), f"{target}: no {instruction} for {dtype}"
