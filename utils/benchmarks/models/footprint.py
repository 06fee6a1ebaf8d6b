"""Each side starts a process on what it prepared, from files that are in the page cache."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ..harness import BenchError, Settings, check_close, einkorn_json, einkorn_text, time_einkorn
from .model import BATCH, Model
from .runtimes import save_optimised
from .suite import MODELS

PEER = Path(__file__).parent.parent / "peers/first_result.py"


def start_program(command: list[str | Path], folder: Path, threads: int) -> tuple[float, ...]:
    """Seconds until it prints a result, its peak megabytes by then, and its fastest later run."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:threads])  # it takes a thread for each core
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        os.sched_setaffinity(0, allowed)
        assert process.stdout
        process.stdout.readline()
        seconds = time.perf_counter() - start
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        fastest = re.search(r"(\S+) ms, the fastest", process.stdout.read())
    if process.returncode != 0 or not peak or not fastest:
        raise BenchError(f"{command[0]} ended early, with status {process.returncode}")
    return seconds, int(peak[1]) * 1024e-6, float(fastest[1]) / 1e3


def start_peer(arguments: list[str], folder: Path) -> tuple[float, float]:
    output = subprocess.check_output([sys.executable, PEER, *arguments], cwd=folder)
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def measure(model: Model, folder: Path, settings: Settings) -> str:
    sizes, inputs = {BATCH: 1, **model.sizes}, model.inputs(1)
    defines = [f"-D{name}={size}" for name, size in sizes.items()]
    workload: list[str | Path] = [model.file(), *defines, "--target", settings.target, "--no-db"]
    arena = einkorn_json(settings, "explain", *workload)[0]["workspace_bytes"]
    live = einkorn_json(settings, "deps", *workload)[0]["peak_live_bytes"]

    einkorn_text(settings, "build", *workload, "--main", "-o", folder)
    subprocess.run(["cc", "-O2", *folder.glob("*.c"), "-lm", "-o", folder / "program"], check=True)
    save_optimised(model.file(), sizes, folder / "optimised.onnx")
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    program: list[str | Path] = [folder / "program", *folder.glob("*.weights"), "-o", "out"]
    program += [f"{name}={name}.npy" for name in inputs]
    peer = ["optimised.onnx", str(settings.threads), *(f"{name}.npy" for name in inputs)]
    direct = [str(model.file()), *defines, *(f"{name}={name}.npy" for name in inputs)]

    turns = [
        (
            time_einkorn(direct, folder, settings),
            *start_program(program, folder, settings.threads),
            *start_peer(peer, folder),
        )
        for _ in range(settings.rounds)
    ]
    check_close(model.name, np.load(folder / "out/y.npy"), np.load(folder / "wanted.npy"))
    run_seconds, first, megabytes, steady, their_first, their_megabytes = np.min(turns, axis=0)
    return (
        f"{model.name:<16}{arena / 1e6:10.2f}{arena / live:8.2f}"
        f"{megabytes:10.0f}{their_megabytes:8.0f}{1e3 * first:10.0f}{1e3 * their_first:8.0f}"
        f"{run_seconds / steady:14.2f}"
    )


def run(pattern: re.Pattern[str], settings: Settings) -> None:
    print(f"\n{'footprint':<16}{'arena':>18}{'peak MB':>18}{'first result, ms':>18}{'speed':>14}")
    print(
        f"{'batch 1':<16}{'MB':>10}{'/ live':>8}"
        + f"{'einkorn':>10}{'ORT':>8}" * 2
        + f"{'/ run':>14}"
    )
    for model in MODELS:
        if pattern.search(model.name):
            with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
                print(measure(model, Path(folder), settings), flush=True)
