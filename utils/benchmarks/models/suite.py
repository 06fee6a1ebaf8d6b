"""Times each model in each mode: the peers and einkorn take turns on one ONNX file."""

import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..harness import Settings, check_close, time_einkorn, time_peer
from . import chart, encoders, images
from .model import BATCH, Model
from .runtimes import PEERS, VERSIONS

MODELS = [*images.MODELS, *encoders.MODELS]
LARGEST_BATCH = 32


@dataclass(frozen=True)
class Mode:
    name: str
    batch: int
    fixed: bool  # every side knows the sizes when it compiles


MODES = [Mode("batch 1", 1, True), Mode("batch 8", 8, True), Mode("run-time sizes", 1, False)]


def measure(model: Model, mode: Mode, settings: Settings) -> dict[str, float]:
    """The best seconds of einkorn, and then of each peer."""
    path, inputs = model.file(), model.inputs(mode.batch)
    fixed = {BATCH: mode.batch, **model.sizes} if mode.fixed else {}
    ranges = {name: f"1..={most}" for name, most in {BATCH: LARGEST_BATCH, **model.bounds}.items()}
    peers = {name: load(path, inputs, fixed, settings.threads) for name, load in PEERS.items()}
    arguments = [str(path), *(f"{name}={name}.npy" for name in inputs)]
    for name, size in (fixed or ranges).items():
        arguments += ["-D", f"{name}={size}"]

    times: dict[str, list[float]] = {name: [] for name in ["einkorn", *peers]}
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as temporary:
        folder = Path(temporary)
        for name, array in inputs.items():
            np.save(folder / f"{name}.npy", array)
        for _ in range(settings.rounds):
            for name, peer in peers.items():
                times[name].append(time_peer(peer))
            times["einkorn"].append(time_einkorn(arguments, folder, settings))
        for name, peer in peers.items():
            check_close(f"{model.name} beside {name}", np.load(folder / "out/y.npy"), peer())
    return {name: min(turns) for name, turns in times.items()}


def run_mode(mode: Mode, models: list[Model], settings: Settings) -> dict[str, float]:
    ratios = {}
    names = "".join(f"{name:>14}" for name in ["einkorn", *PEERS])
    print(f"\n{f'models, {mode.name}, in ms':<30}{names}{'ratio':>8}")
    for model in models:
        ours, *theirs = measure(model, mode, settings).values()
        ratios[model.name] = min(theirs) / ours
        times = "".join(f"{1e3 * seconds:14.2f}" for seconds in [ours, *theirs])
        print(f"{model.name:<30}{times}{ratios[model.name]:8.2f}", flush=True)
    print(f"{'geometric mean':<{30 + len(names)}}{statistics.geometric_mean(ratios.values()):8.2f}")
    return ratios


def run(pattern: re.Pattern[str], settings: Settings) -> None:
    ratios = {}
    print(f"\n{VERSIONS}; the ratio is to the faster of the two")
    for mode in MODES:
        if models := [model for model in MODELS if pattern.search(f"{model.name}, {mode.name}")]:
            ratios[mode.name] = run_mode(mode, models, settings)
    if settings.chart and ratios:
        title = f"einkorn's speed over the faster of {' and '.join(PEERS)}, in f32"
        settings.chart.write_text(chart.draw(title, ratios), encoding="utf-8")
