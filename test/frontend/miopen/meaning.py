# RUN: %python %s
"""What each kind of MIOpenDriver line computes, against NumPy.

Gradients are not restated: they are central differences of the forward function, along a random
direction, so they cannot share a mistake with the reader.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from einkorn_run import difference

rng = np.random.default_rng(4)
faults = []


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def run(line, **inputs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "line.txt").write_text(line)
        for key, array in inputs.items():
            np.save(folder / f"{key}.npy", array.copy(order="C"))
        files = [f"{key}={key}.npy" for key in inputs]
        command = ["einkorn", "run", "line.txt", "--target", "ref", "-o", "out", *files]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return {path.stem: np.load(path) for path in (folder / "out").glob("*.npy")}


def expect(line, name, got, wanted, dtype=np.float32):
    if fault := difference(got, wanted.astype(dtype)):
        faults.append(f"{line}: {name}: {fault}")


def expect_gradient(line, name, got, forward, at, dy):
    step = 1e-6 * rng.standard_normal(at.shape)
    wanted = ((forward(at + step) - forward(at - step)) * dy).sum() / 2
    if got.shape != at.shape or abs((got * step).sum() - wanted) > 1e-5 * abs(got * step).sum():
        faults.append(f"{line}: {name} is not the gradient")


def taps(window, counts, stride, dilation):
    """Each tap, and the slices of a padded image that it meets."""
    for tap in itertools.product(*map(range, window)):
        steps = zip(tap, counts, stride, dilation, strict=True)
        yield tap, (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in steps))


def padded(x, pad, value=0):
    return np.pad(x, [(0, 0), (0, 0), *((p, p) for p in pad)], constant_values=value)


def convolve(x, w, stride, pad, dilation, groups):
    x = padded(x.astype(np.float64), pad)
    spans = (np.array(w.shape[2:]) - 1) * dilation + 1
    counts = (x.shape[2:] - spans) // stride + 1
    x = x.reshape(len(x), groups, -1, *x.shape[2:])
    w = w.reshape(groups, -1, *w.shape[1:])
    y = sum(
        np.einsum("ngc...,gkc->ngk...", x[where], w[..., *tap])
        for tap, where in taps(w.shape[3:], counts, stride, dilation)
    )
    return y.reshape(len(y), -1, *counts)


def deconvolve(x, w, stride, pad, dilation, groups, extra):
    counts = np.array(x.shape[2:])
    whole = (counts - 1) * stride + (np.array(w.shape[2:]) - 1) * dilation + 1 + extra
    y = np.zeros((len(x), groups, w.shape[1], *whole))
    x = x.reshape(len(x), groups, -1, *counts).astype(np.float64)
    w = w.reshape(groups, -1, *w.shape[1:])
    for tap, where in taps(w.shape[3:], counts, stride, dilation):
        y[where] += np.einsum("ngc...,gck->ngk...", x, w[..., *tap])
    kept = (slice(p, n - p) for p, n in zip(pad, whole, strict=True))
    return y.reshape(len(y), -1, *whole)[..., *kept]


def axis_flags(stem, values):
    letters = "dhw"[-len(values) :]
    return " ".join(f"--{stem}_{a} {v}" for a, v in zip(letters, values, strict=True))


def order_of(layout):
    return [("NCDHW" if len(layout) == 5 else "NCHW").index(letter) for letter in layout]


def check_conv(size, window, stride, pad, dilation, groups=1, extra=None, layouts=None):
    layouts = layouts or ["NCDHW" if len(size) == 3 else "NCHW"] * 3
    line = f"conv -n 2 -c 4 -k 8 -b 1 -g {groups} --spatial_dim {len(size)}"
    line += " -I {} -f {} -O {}".format(*layouts)
    axes = {"in": size, "fil": window, "conv_stride": stride, "pad": pad, "dilation": dilation}
    line += "".join(f" {axis_flags(stem, values)}" for stem, values in axes.items())
    if extra:
        line += f" -m trans {axis_flags('trans_output_pad', extra)}"

    def forward(x, w, b):
        settings = (stride, pad, dilation, groups)
        y = deconvolve(x, w, *settings, extra) if extra else convolve(x, w, *settings)
        return y + b.reshape(-1, *[1] * len(size))

    x, b = normal(2, 4, *size), normal(8)
    w = normal(4, 8 // groups, *window) if extra else normal(8, 4 // groups, *window)
    dy = normal(*forward(x, w, b).shape)
    to_x, to_w, to_y = map(order_of, layouts)
    got = run(line, x=x.transpose(to_x), w=w.transpose(to_w), dy=dy.transpose(to_y), b=b)
    dx, dw = got["dx"].transpose(np.argsort(to_x)), got["dw"].transpose(np.argsort(to_w))
    expect(line, "y", got["y"], forward(x, w, b).transpose(to_y))
    expect_gradient(line, "dx", dx, lambda at: forward(at, w, b), x, dy)
    expect_gradient(line, "dw", dw, lambda at: forward(x, at, b), w, dy)
    expect_gradient(line, "db", got["db"], lambda at: forward(x, w, at), b, dy)


def check_conv_variants():
    x, w = (rng.integers(-128, 128, shape, np.int8) for shape in [(1, 8, 5, 6), (4, 8, 3, 3)])
    line = "convint8 -n 1 -c 8 -k 4 -H 5 -W 6 -F 1 -z same -u 2 -I NCHWc -f CHWNc -O NCHWc -L 4"
    wanted = convolve(x, w, (2, 1), (1, 1), (1, 1), 1)

    def packed(t, order):
        return np.moveaxis(t.reshape(len(t), -1, 4, *t.shape[2:]), 2, -1).transpose(*order, 4)

    got = run(line, x=packed(x, range(4)), w=packed(w, order_of("CHWN")))
    expect(line, "y", got["y"], packed(wanted, range(4)), np.int32)

    x, w = normal(1, 8, 5, 6), normal(4, 8, 3, 3)
    line = "conv -n 1 -c 8 -k 4 -H 5 -W 6 -F 1 -p 7 -z valid -U fp16"
    wanted = convolve(x.astype(np.float16), w, (1, 1), (0, 0), (1, 1), 1)
    expect(line, "y", run(line, x=x, w=w)["y"], wanted)


def check_pool(mode, size, window, stride, pad):
    axes = {"win": window, "pool_stride": stride, "pad": pad}
    line = f"pool -m {mode} --input 2x3x{'x'.join(map(str, size))}"
    line += "".join(f" {axis_flags(stem, values)}" for stem, values in axes.items())

    def forward(x):
        x = padded(x, pad, 0 if mode == "avg_in" else np.nan)
        counts = (np.array(x.shape[2:]) - window) // stride + 1
        stack = [x[where] for _, where in taps(window, counts, stride, [1] * len(size))]
        return np.nanmax(stack, axis=0) if mode == "max" else np.nanmean(stack, axis=0)

    x = normal(2, 3, *size)
    dy = normal(*forward(x).shape)
    got = run(line, x=x, dy=dy)
    expect(line, "y", got["y"], forward(x))
    expect_gradient(line, "dx", got["dx"], forward, x, dy)


def check_pool_tie():
    """-u is the stride along w, the strides say NHWC, and the first of equal maxima wins."""
    line = "pool --input 1x2x2x4,16x1x8x2 -y 2 -x 2 -u 2 -v 1 -F 2"
    wanted = np.zeros((1, 2, 4, 2))
    wanted[0, 0, ::2] = dy = normal(1, 1, 2, 2)
    expect(line, "dx", run(line, x=np.ones_like(wanted, np.float32), dy=dy)["dx"], wanted)


def check_gemm(by_columns, a_transposed, b_transposed):
    line = f"gemm -b 2 -m 3 -k 4 -n 5 -A 2 -B -0.5 -C {by_columns} -u {a_transposed}"
    line += f" -v {b_transposed}"
    a, b, c = normal(2, 3, 4), normal(2, 4, 5), normal(2, 3, 5)

    def stored(matrices, transposed=0):
        return matrices.swapaxes(1, 2) if transposed != by_columns else matrices

    got = run(line, a=stored(a, a_transposed), b=stored(b, b_transposed), c=stored(c))
    expect(line, "y", got["y"], stored(2 * a @ b - c / 2))


def check_softmax(algorithm, mode):
    line = f"softmax -n 2 -c 3 -H 4 -W 5 -a {algorithm} -m {mode}"

    def forward(x):
        y = np.exp(x) / np.exp(x).sum(axis=1 if mode else (1, 2, 3), keepdims=True)
        return np.log(y) if algorithm == 2 else y

    x, dy = normal(2, 3, 4, 5), normal(2, 3, 4, 5)
    expect(line, "y", run(line + " -F 1", x=x)["y"], forward(x))
    expect_gradient(line, "dx", run(line + " -F 2", y=forward(x), dy=dy)["dx"], forward, x, dy)


def check_bnorm(spatial):
    line = f"bnorm -n 6 -c 3 -H 4 -W 5 -m {spatial}"
    axes = (0, 2, 3) if spatial else (0,)
    x, dy = normal(6, 3, 4, 5), normal(6, 3, 4, 5)
    centre, spread = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    scale, bias, mean, variance = (normal(*centre.shape) ** 2 for _ in range(4))
    given = {"x": x, "scale": scale, "bias": bias, "mean": mean, "variance": variance}

    def forward(x, scale, bias):
        x = x.astype(np.float64)
        centred = x - x.mean(axes, keepdims=True)
        return centred / np.sqrt(x.var(axes, keepdims=True) + 1e-5) * scale + bias

    wanted = (x - mean) / np.sqrt(variance + 1e-5) * scale + bias
    expect(line, "inference", run(line + " -F 2", **given)["y"], wanted)

    got = run(line + " -F 1 -s 1 -r 1", momentum=np.array(0.25, np.float32), **given)
    unbiased = x.var(axes, keepdims=True, ddof=1)
    expect(line, "y", got["y"], forward(x, scale, bias))
    expect(line, "saved_rstd", got["saved_rstd"], (spread + 1e-5) ** -0.5)
    expect(line, "new_mean", got["new_mean"], 0.75 * mean + 0.25 * centre)
    expect(line, "new_variance", got["new_variance"], 0.75 * variance + 0.25 * unbiased)

    saved = {name: got[name] for name in ("saved_mean", "saved_rstd")}
    for flags, statistics in (("", {}), (" -s 1", saved)):
        got = run(line + " -F 0 -b 1" + flags, x=x, dy=dy, scale=scale, **statistics)
        expect_gradient(line, "dx", got["dx"], lambda at: forward(at, scale, bias), x, dy)
        expect_gradient(line, "dscale", got["dscale"], lambda at: forward(x, at, bias), scale, dy)
        expect_gradient(line, "dbias", got["dbias"], lambda at: forward(x, scale, at), bias, dy)


check_conv((1, 11), (1, 4), (1, 3), (0, 2), (1, 2))
check_conv((7, 8), (3, 2), (2, 1), (1, 0), (1, 3), layouts=["NHWC", "CHWN", "NCHW"])
check_conv((7, 8), (1, 1), (2, 2), (0, 1), (1, 1), groups=2, layouts=["NHWC"] * 3)
check_conv((12, 9), (2, 3), (5, 2), (1, 1), (3, 2), groups=4)
check_conv((4, 5, 6), (2, 3, 1), (2, 1, 2), (1, 1, 0), (1, 1, 1), layouts=["NDHWC"] * 3)
check_conv((4, 5), (3, 1), (2, 2), (1, 0), (1, 1), groups=2, extra=(1, 0))
check_conv((3, 4, 2), (2, 2, 3), (1, 3, 2), (0, 1, 1), (3, 1, 2), extra=(2, 2, 0))
check_conv_variants()
for mode in ("max", "avg", "avg_in"):
    check_pool(mode, (7, 8), (3, 2), (2, 3), (1, 0))
    check_pool(mode, (3, 4, 5), (2, 3, 3), (1, 1, 2), (1, 2, 1))
check_pool_tie()
for flags in ((0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1)):
    check_gemm(*flags)
for algorithm, mode in itertools.product((1, 2), (0, 1)):
    check_softmax(algorithm, mode)
for spatial in (0, 1):
    check_bnorm(spatial)
if faults:
    sys.exit("\n".join(faults))
