"""Runs cases: einkorn and the peer take turns, and each is judged by its fastest run."""

import importlib
import json
import pkgutil
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from threadpoolctl import threadpool_info, threadpool_limits

Array = NDArray[np.float32]

ROOT = Path(__file__).resolve().parents[2]

TOLERANCE = 1e-4  # of the largest value in the result
PEER_SECONDS = 1.0  # of each turn, as long as `einkorn run --bench` takes
SETTLE_SECONDS = 0.2  # a peer's threads spin for a while after a call

# OpenBLAS falls back on these when it does not know the processor, and would be too easy to beat.
SLOW_KERNELS = {"katmai", "prescott", "core2", "nehalem", "sandybridge", "armv8"}


class BenchError(Exception):
    """The comparison would not be fair, or an answer is wrong."""


class Unavailable(Exception):
    """A suite lacks its peer or its data, and is skipped."""


@dataclass(frozen=True)
class Settings:
    einkorn: Path
    threads: int
    rounds: int
    target: str = "cpu"
    chart: Path | None = None


@dataclass(frozen=True)
class Case:
    """One graph with the result `y`, and a peer that computes the same."""

    name: str
    source: str
    inputs: dict[str, Array]
    peer: Callable[[], Array]
    work: float  # in the suite's UNIT, times seconds
    weights: dict[str, Array] = field(default_factory=dict)


def random_array(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def suite_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [
        module.name for module in modules if module.name not in ("__main__", "harness", "peers")
    ]


def einkorn_text(settings: Settings, *arguments: str | Path) -> str:
    command = [settings.einkorn, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"einkorn ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def einkorn_json(settings: Settings, *arguments: str | Path) -> Any:
    return json.loads(einkorn_text(settings, *arguments, "--json"))


def measure_bandwidth(settings: Settings) -> float:
    """In GB/s, as `run --profile` finds it."""
    with tempfile.NamedTemporaryFile("w", prefix="einkorn-bench-", suffix=".ein") as source:
        print("export graph g(x: f32[1]) -> (y) { y = -x; }", file=source, flush=True)
        options = ["--random", "--profile", "--threads", str(settings.threads)]
        return float(einkorn_json(settings, "run", source.name, *options)[0]["peak_gbytes_per_s"])


def describe_blas() -> str:
    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            kernel = library["architecture"]
            if kernel.lower() in SLOW_KERNELS:
                raise BenchError(f"OpenBLAS runs its {kernel} kernels; set OPENBLAS_CORETYPE")
            return (
                f"OpenBLAS {library['version']}, {kernel} kernels, {library['num_threads']} threads"
            )
    raise BenchError("this NumPy does not use OpenBLAS")


def time_peer(peer: Callable[[], Array]) -> float:
    """Seconds for the fastest call."""
    times: list[float] = []
    deadline = time.perf_counter() + PEER_SECONDS
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        peer()
        times.append(time.perf_counter() - start)
    time.sleep(SETTLE_SECONDS)
    return min(times)


def write_case(case: Case, folder: Path) -> list[str]:
    """Saves a case's files, and returns the arguments that name them."""
    (folder / "case.ein").write_text(case.source)
    arguments = ["case.ein"]
    for name, array in case.inputs.items():
        np.save(folder / f"{name}.npy", array)
        arguments.append(f"{name}={name}.npy")
    if case.weights:
        save_file(case.weights, folder / "case.safetensors")
        arguments += ["--weights", "case.safetensors"]
    return arguments


def time_einkorn(arguments: list[str], folder: Path, settings: Settings) -> float:
    """Seconds for the fastest run. The result is left in the folder `out`."""
    command = [str(settings.einkorn), "run", *arguments, "--bench", "--json", "-o", "out"]
    command += ["--threads", str(settings.threads), "--target", settings.target, "--no-db"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"einkorn ended with status {done.returncode}:\n{done.stderr}")
    return float(json.loads(done.stdout)[0]["min_ms"]) / 1e3


def check_close(name: str, ours: Array, theirs: Array) -> None:
    error = np.abs(ours - theirs.reshape(ours.shape)).max() / np.abs(theirs).max()
    if not error <= TOLERANCE:
        raise BenchError(f"{name}: the results differ by {error:.3g} of the largest value")


def measure(case: Case, settings: Settings) -> tuple[float, float]:
    """The best seconds of einkorn and of the peer."""
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as name:
        folder = Path(name)
        arguments = write_case(case, folder)
        turns = [
            (time_peer(case.peer), time_einkorn(arguments, folder, settings))
            for _ in range(settings.rounds)
        ]
        check_close(case.name, np.load(folder / "out/y.npy"), case.peer())
    return min(ours for _, ours in turns), min(theirs for theirs, _ in turns)


def run_suite(name: str, pattern: re.Pattern[str], settings: Settings) -> None:
    """A suite has `cases()`, its PEER's name and the UNIT of its rates, or its own `report`."""
    suite = importlib.import_module(f"{__package__}.{name}")
    if hasattr(suite, "report"):
        suite.report(pattern, settings)
        return
    ratios = []
    print(f"\n{name + ', in ' + suite.UNIT:<36}{'einkorn':>10}{suite.PEER:>10}{'ratio':>8}")
    for case in suite.cases():
        if pattern.search(case.name):
            ours, theirs = measure(case, settings)
            ratios.append(theirs / ours)
            rates = f"{case.work / ours:10.1f}{case.work / theirs:10.1f}"
            print(f"{case.name:<36}{rates}{ratios[-1]:8.2f}", flush=True)
    if ratios:
        print(f"{'geometric mean':<56}{statistics.geometric_mean(ratios):8.2f}")


def run_suites(names: Iterable[str], pattern: re.Pattern[str], settings: Settings) -> None:
    with threadpool_limits(settings.threads):
        print(f"NumPy {np.__version__} with {describe_blas()}")
        for name in names:
            try:
                run_suite(name, pattern, settings)
            except Unavailable as reason:
                print(f"\n{name}: skipped, since {reason}")
