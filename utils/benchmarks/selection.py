"""How fast the cost model's choice runs on the CPU, against the best that a search finds.

The shapes are drawn from a seed, so none of them is among those that the model was fitted to.
"""

import random
import re
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import BenchError, Settings, einkorn_json

SEED = 20261225
SHAPES_OF_EACH_KIND = 16
CANDIDATES = 50
MULTIPLY_ADDS = (5e6, 1e8)  # enough to outweigh a launch, and few enough to time quickly


def extent(draw: random.Random, low: int, high: int) -> int:
    """Even on a logarithmic scale, and as often as not a multiple of 16."""
    value: int = round(low * (high / low) ** draw.random())
    return -(-value // 16) * 16 if draw.random() < 0.5 else value


def matmul(draw: random.Random) -> tuple[str, str, int]:
    m, n, k = (extent(draw, 24, 2048) for _ in range(3))
    if draw.random() < 0.5:
        name, head = "weight", f"(a: f32[{m}, {k}]) -> (y) {{ weight b: f32[{k}, {n}];"
    else:
        name, head = "input", f"(a: f32[{m}, {k}], b: f32[{k}, {n}]) -> (y) {{"
    return f"matmul {m}x{n}x{k}, {name}", f"export graph g{head} y = matmul(a, b); }}", m * n * k


def convolution(draw: random.Random) -> tuple[str, str, int]:
    inputs, outputs = extent(draw, 8, 384), extent(draw, 24, 384)
    side, window, stride = draw.randint(9, 80), draw.choice([1, 3, 3, 5]), draw.choice([1, 1, 2])
    source = f"""export graph g(x: f32[1, {inputs}, {side}, {side}]) -> (y) {{
        weight w: f32[{outputs}, {inputs}, {window}, {window}];
        y = conv(x, w, stride={stride}, pad={window // 2});
    }}"""
    name = f"conv {inputs}->{outputs} at {side}, {window}x{window} by {stride}"
    return name, source, inputs * outputs * (window * side // stride) ** 2


def shapes() -> Iterator[tuple[str, str]]:
    draw = random.Random(SEED)
    for kind in (matmul, convolution):
        count = 0
        while count < SHAPES_OF_EACH_KIND:
            name, source, work = kind(draw)
            if MULTIPLY_ADDS[0] <= work <= MULTIPLY_ADDS[1]:
                count += 1
                yield name, source


def search(name: str, source: str, settings: Settings) -> Any:
    """What `tune` says of the graph's contraction."""
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
        path = Path(folder, "case.ein")
        path.write_text(source)
        options = ["--no-db", "--budget", "10m", "--first", str(CANDIDATES)]
        [graph] = einkorn_json(settings, "tune", path, *options, "--threads", str(settings.threads))
    kernel = next(k for k in graph["kernels"] if "contraction" in k["summary"])
    if kernel.get("tried", 0) < CANDIDATES or kernel["wrong"]:
        raise BenchError(f"{name}: fewer than {CANDIDATES} right candidates ran")
    return kernel


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    ratios = []
    print(f"\n{f'selection, in us, of {CANDIDATES}':<36}{'model':>10}{'best':>10}{'ratio':>8}")
    for name, source in shapes():
        if pattern.search(name):
            kernel = search(name, source, settings)
            ratios.append(kernel["best_us"] / kernel["model_us"])
            times = f"{kernel['model_us']:10.1f}{kernel['best_us']:10.1f}"
            print(f"{name:<36}{times}{ratios[-1]:8.2f}  {kernel['pin']}", flush=True)
    if ratios:
        print(f"{f'geometric mean of {len(ratios)}':<56}{statistics.geometric_mean(ratios):8.3f}")
