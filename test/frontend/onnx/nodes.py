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

# These miss their own tolerance, and are not counted as passes. Each must still miss it on the
# targets listed and on no other, and by no more than this. docs/onnx.md gives the causes.
KNOWN_DIFFERENCES = {
    "test_dft_inverse": ({"cpu", "gfx942"}, 2e-7),
    "test_dft_inverse_opset19": ({"cpu", "gfx942"}, 2e-7),
    "test_attention_4d_causal_fp16_expanded": ({"cpu", "gfx942"}, 2**-10),
    "test_attention_4d_causal_fp16": ({"gfx942"}, 2**-10),
    "test_attention_4d_fp16": ({"gfx942"}, 2**-10),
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


def compare(case, path, expected, atol):
    """As ONNX's own runner does, which allows bfloat16 two steps."""
    actual, wanted = np.load(path), as_saved(expected)
    if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
        return f"{actual.dtype}{actual.shape} is not {wanted.dtype}{wanted.shape}"
    if wanted.dtype.kind == "f":
        rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
        close = np.isclose(actual, wanted, rtol, atol, equal_nan=True)
    else:
        close = actual == wanted
    return None if close.all() else f"{actual[~close][:4]} is not {wanted[~close][:4]}"


def judge(case, folder, target):
    results = list(zip(case.model.graph.output, tensors(case.data_sets[0][1]), strict=True))

    def fault(atol):
        faults = (compare(case, folder / f"{port.name}.npy", y, atol) for port, y in results)
        return next(filter(None, faults), None)

    targets, bound = KNOWN_DIFFERENCES.get(case.name, ((), 0))
    said = fault(case.atol)
    if target not in targets:
        return "wrong" if said else "passed", said
    if not said:
        return "wrong", "it is listed as a known difference, but passes"
    return "wrong" if fault(bound) else "differs", said


def run(case, folder, target):
    """Gives the verdict, and what was said."""
    graph = case.model.graph
    inputs = tensors(case.data_sets[0][0])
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
    return judge(case, folder / "out", target)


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
        for target in others if verdict in ("passed", "differs") else []:
            there, told = run(case, options.folder, target)
            if there != "passed":
                verdict = "differs" if there == "differs" else "wrong"
                said = f"on {target}, {there}: {told}"
        tally[verdict] += is_counted(case)
        faults += verdict in ("wrong", "crashed")
        if verdict != "passed" and (verdict != "refused" or is_counted(case)):
            print(f"{verdict}: {case.name}: {said[:300]}", flush=True)

    share = 100 * tally["passed"] / max(tally.total(), 1)
    print(f"{share:.1f}% of {tally.total()} passed, and {faults} went wrong: {dict(tally)}")
    return 1 if faults or share < options.least else 0


sys.exit(main())
