# RUN: %python %s %t
"""Long sums stay accurate, and no result depends on the number of threads."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def run(source: str, threads: int, **inputs: np.ndarray) -> np.ndarray:
    command = ["einkorn", "run", "-", "--threads", str(threads), "-o", str(folder / "out")]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        command.append(f"{name}={folder / name}.npy")
    subprocess.run(command, input=source, text=True, check=True)
    return np.load(folder / "out/y.npy")


# Equal terms round the same way each time: a plain f32 loop is out by several per cent here.
TERMS = 30_000_000
tenths = np.full((3, 16), 0.1, np.float32)
for pin in ('"cpu-reduce", parts=1', '"cpu-reduce", parts=32', '"cpu-map", parts=1'):
    source = f"""export graph g(x: f32[3, 16]) -> (y) {{
        y[r] = sum[i < {TERMS // 16}, c](x[r, c]) @solver({pin});
    }}"""
    np.testing.assert_allclose(run(source, 2, x=tenths), 0.1 * TERMS, rtol=2e-5, err_msg=pin)

random = np.random.default_rng(0)
a = random.standard_normal((3, 67, 1100), dtype=np.float32)
b = random.standard_normal((3, 1100, 83), dtype=np.float32)
for pin in ('"cpu-contract"', '"cpu-map", parts=4', '"cpu-reduce", parts=4'):
    source = f"""export graph g(a: f32{list(a.shape)}, b: f32{list(b.shape)}) -> (y) {{
        y[i, m, n] = sum[k](a[i, m, k] * b[i, k, n]) @solver({pin});
    }}"""
    alone = run(source, 1, a=a, b=b)
    np.testing.assert_allclose(alone, a @ b, atol=1e-3, err_msg=pin)
    for threads in (2, 6):
        np.testing.assert_array_equal(run(source, threads, a=a, b=b), alone, err_msg=pin)
