"""Runs the machine code of a built artefact under an AMD instruction-set emulator.

A test that uses this is run as `%python %s "%cc" "%isa-run" TARGET...`.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from einkorn_run import difference
from safetensors.numpy import save_file


def random(seed, dtype, *shape):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(dtype)


def run(source, inputs, weights, target):
    """Builds the graph `model`, links it against HIP, and returns its emulated results."""
    compiler, emulator = map(shlex.split, sys.argv[1:3])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.ein").write_text(source)
        save_file(weights, folder / "weights.safetensors")
        for key, array in inputs.items():
            np.save(folder / f"{key}.npy", array)

        build = ["einkorn", "build", "model.ein", "--weights", "weights.safetensors", "--main"]
        hip = ["-D__HIP_PLATFORM_AMD__", "-lamdhip64"]
        program = ["./model", "model.weights", *(f"{key}={key}.npy" for key in inputs)]
        for command in (
            [*build, "--target", target, "-o", "."],
            [compiler[0], "-std=c99", "model.c", "model_main.c", *hip, "-o", "model"],
            [*emulator, "--arch", target, "--", *program, "-o", "out"],
        ):
            subprocess.run(command, cwd=folder, check=True)
        return {path.stem: np.load(path) for path in (folder / "out").glob("*.npy")}


def check(source, inputs, wanted, weights=None, targets=None):
    """Exits with a list of the results that differ, on `targets` or else those that are named."""
    assert sys.argv[3:], "no target is named"
    faults = []
    for target in targets or sys.argv[3:]:
        results = run(source, inputs, weights or {}, target)
        for name, array in wanted.items():
            if fault := difference(results[name], array):
                faults.append(f"{target}: {name}: {fault}")
    if faults:
        sys.exit("\n".join(faults))
