"""The time and memory of a cold `einkorn build` of ResNet-18."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from .harness import ROOT, BenchError, Settings, einkorn_json

MODEL = ROOT / "examples/resnet18.ein"
CASES = {
    "ResNet-18, gfx942, f32": ["--target", "gfx942"],
    "ResNet-18, gfx942, f16": ["--target", "gfx942", "--precision", "f16"],
    "ResNet-18, cpu, f32": ["--target", "cpu"],
}


def write_weights(settings: Settings, path: Path) -> None:
    random = np.random.default_rng(0)
    tensors = einkorn_json(settings, "stats", MODEL)[0]["tensors"]
    weights = {key: shape for key, shape in tensors.items() if key not in ("image", "logits")}
    save_file({k: random.random(shape, dtype=np.float32) for k, shape in weights.items()}, path)


def measure(command: list[str | Path]) -> tuple[float, float]:
    """Seconds by the wall clock, and peak megabytes."""
    launcher = Path(__file__).parent / "peers/measure.py"
    done = subprocess.run([sys.executable, launcher, *command], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    print(f"\n{'cold build':<36}{'seconds':>10}{'peak MB':>10}")
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as name:
        folder = Path(name)
        write_weights(settings, folder / "model.safetensors")
        common: list[str | Path] = [settings.einkorn, "build", MODEL, "--no-cache", "-o", folder]
        common += ["--weights", folder / "model.safetensors", "--threads", str(settings.threads)]
        for title, options in CASES.items():
            if pattern.search(title):
                seconds, megabytes = min(
                    measure([*common, *options]) for _ in range(settings.rounds)
                )
                print(f"{title:<36}{seconds:10.2f}{megabytes:10.0f}", flush=True)
