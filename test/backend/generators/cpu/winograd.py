# RUN: %python %s %t
"""Winograd's sums keep to their stated error, and treat infinities and NaN as plain sums do."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

USUAL_ERROR = {2: 1e-6, 4: 5e-6}  # of the largest result, by the side of a square

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def run(x, w, side, threads):
    np.save(folder / "x.npy", x)
    save_file({"w": w}, folder / "w.safetensors")
    source = f"""export graph g(x: f32{list(x.shape)}) -> (y) {{
        weight w: f32{list(w.shape)};
        y[p, q, o] = sum[r, s, c](x[p + r, q + s, c] * w[o, c, r, s])
            @solver("cpu-winograd", side={side});
    }}"""
    options = ["x=x.npy", "--weights", "w.safetensors", "--threads", str(threads), "-o", "out"]
    subprocess.run(
        ["einkorn", "run", "-", *options], input=source, text=True, cwd=folder, check=True
    )
    return np.load(folder / "out/y.npy")


def exact(x, w):
    windows = sliding_window_view(x.astype(np.float64), (3, 3), axis=(0, 1))
    with np.errstate(invalid="ignore"):
        return (windows[:, :, None] * w).sum(axis=(3, 4, 5))


random = np.random.default_rng(0)
image = random.standard_normal((16, 13, 256), dtype=np.float32)
filters = random.standard_normal((40, 256, 3, 3), dtype=np.float32)
filters[3, 7, 1, 1] = 0
spoilt = image.copy()
spoilt[0, 0, 5] = spoilt[7, 6, 7] = np.inf
spoilt[15, 12, 0] = -np.inf
spoilt[4, 11, 255] = np.nan

for side, error in USUAL_ERROR.items():
    wanted = exact(image, filters)
    allowed = error * np.abs(wanted).max()
    alone = run(image, filters, side, 1)
    np.testing.assert_allclose(alone, wanted, rtol=0, atol=allowed)
    np.testing.assert_array_equal(run(image, filters, side, 3), alone)
    np.testing.assert_allclose(
        run(spoilt, filters, side, 2), exact(spoilt, filters), 0, 4 * allowed
    )
    print(side, np.abs(alone - wanted).max() / np.abs(wanted).max())
