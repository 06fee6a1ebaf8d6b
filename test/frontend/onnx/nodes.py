# The node tests of the `onnx` package, through `einkorn run`: none may be wrong or crash, and most
# must pass. This runs a seeded sample; nodes-full.test runs them all.
#
# UNSUPPORTED: sanitized
# RUN: %python %s %t --sample 420 --targets cpu --least 90
# RUN: %python %s %t --sample 120 --seed 1 --targets gfx942 --least 85

import argparse
import collections
import random
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

RANDOM_OR_TRAINING = re.compile(r"bernoulli|random|training")

# Tests that exact arithmetic on their own graph fails, with the absolute error that they need.
UNREACHABLE = {
    r"dft_inverse": 1e-6,  # where the answer is 0, it expects NumPy's rounding error of 1.9e-7
    r"(small_log_probability|sce_small_loss).*expanded": 1e-7,  # it expects log1p from Log
}


def tensors(values):
    return [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values]


def is_tensor(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OUSc"


def is_plain(value):
    return is_tensor(value) and value.dtype.kind in "biuf" and value.dtype.isbuiltin == 1


def is_counted(case):
    """Of the default domain, on plain numeric tensors, and neither random nor training."""
    return (
        all(opset.domain in ("", "ai.onnx") for opset in case.model.opset_import)
        and all(is_plain(v) for pair in case.data_sets for side in pair for v in tensors(side))
        and not RANDOM_OR_TRAINING.search(case.name)
    )


def as_saved(value):
    """Types that NumPy lacks travel as f32."""
    return np.asarray(value) if is_plain(value) else np.asarray(value).astype(np.float32)


def tolerances(case, expected):
    """A test's own, but no finer than two steps of a 16-bit type, which we hold wider."""
    step = {"float16": 2**-10, "bfloat16": 2**-7}.get(expected.dtype.name, 0)
    atol = next((atol for name, atol in UNREACHABLE.items() if re.search(name, case.name)), 0)
    return {"rtol": max(case.rtol, 2 * step), "atol": max(case.atol, atol)}


def compare(case, path, expected):
    actual, wanted = np.load(path), as_saved(expected)
    if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
        return f"{actual.dtype}{actual.shape} is not {wanted.dtype}{wanted.shape}"
    if wanted.dtype.kind == "f":
        close = np.isclose(actual, wanted, equal_nan=True, **tolerances(case, expected))
    else:
        close = actual == wanted
    return None if close.all() else f"{actual[~close][:4]} is not {wanted[~close][:4]}"


def run(case, folder, target):
    """Gives the verdict, and what was said."""
    graph = case.model.graph
    inputs, outputs = (tensors(side) for side in case.data_sets[0])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    command = ["einkorn", "run", folder / "model.onnx", "-o", folder / "out", "--target", target]
    for number, (port, value) in enumerate(zip(graph.input, inputs, strict=True)):
        if is_tensor(value):
            np.save(folder / f"{number}.npy", as_saved(value))
            command.append(f"{port.name}={folder}/{number}.npy")
    command += ["--threads", "1"] + ["--device", "sim"] * (target != "cpu" and target != "ref")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    said = " ".join(done.stderr.replace(str(folder), "").split())
    if done.returncode == 1 and "error:" in said:
        return "refused", said
    if done.returncode:
        return "crashed", said
    for port, expected in zip(graph.output, outputs, strict=True):
        if fault := compare(case, folder / "out" / f"{port.name}.npy", expected):
            return "wrong", f"{port.name}: {fault}"
    return "passed", said


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--targets", default="cpu", help="the later must pass what the first does")
    parser.add_argument("--filter", default="")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--least", type=float, default=0, help="the share that must pass, in %%")
    options = parser.parse_args()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [case for case in collect_testcases() if re.search(options.filter, case.name)]
    cases.sort(key=lambda case: case.name)
    if options.sample:
        cases = random.Random(options.seed).sample(cases, options.sample)

    first, *others = options.targets.split(",")
    tally, faults = collections.Counter(), 0
    for case in cases:
        verdict, said = run(case, options.folder, first)
        for target in others if verdict == "passed" else []:
            if (outcome := run(case, options.folder, target))[0] != "passed":
                verdict, said = "wrong", f"on {target}, {outcome[0]}: {outcome[1]}"
        tally[verdict] += is_counted(case)
        faults += verdict in ("wrong", "crashed")
        if verdict != "passed" and (verdict != "refused" or is_counted(case)):
            print(f"{verdict}: {case.name}: {said[:300]}", flush=True)

    share = 100 * tally["passed"] / max(tally.total(), 1)
    print(f"{tally['passed']} of {tally.total()} passed ({share:.1f}%), and {faults} went wrong")
    return 1 if faults or share < options.least else 0


sys.exit(main())
