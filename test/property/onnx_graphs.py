# UNSUPPORTED: sanitized
# RUN: %python %s %t --target ref ref cpu ref ref gfx942 ref --seeds 0 100
"""Random ONNX models give what ONNX Runtime gives with its optimisations off, or are unsupported.

One artefact serves both values of a model's size `N`. Some models go through `import` first,
and some have nodes moved into functions and branches.
For a longer hunt, give more seeds; `--show` prints the models instead.
"""

import argparse
import collections
import sys
import warnings

import einkorn
import numpy as np
import onnx
from commands import call, enter
from onnx_nesting import nested
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from random_onnx import Model, run_in_runtime


def difference(actual, expected, slack):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    if expected.dtype.kind == "f":
        largest = abs(expected[np.isfinite(expected)]).max(initial=1)
        close = np.isclose(actual, expected, 0, max(2e-4 * largest, slack), equal_nan=True)
    else:
        close = actual == expected
    return None if close.all() else f"{actual[~close][:4]} is not {expected[~close][:4]}"


def compiled(model, target, sizes, imports):
    named = any(axis.dim_param for x in model.graph.input for axis in x.type.tensor_type.shape.dim)
    low, high = min(sizes), max(sizes) + 3
    if not imports:
        define = {"N": range(low, high + 1)} if named else {}
        return einkorn.compile(model, target, cache=False, define=define)
    onnx.save(model, "model.onnx")
    call("einkorn", "import", "model.onnx", "-o", "model.ein", *[f"-DN={low}..={high}"] * named)
    return einkorn.compile("model.ein", target, cache=False)


def faults(model, feeds, ours, theirs, slack):
    for feed, expected in zip(feeds, theirs, strict=True):
        results = ours(*feed.values())
        results = results if isinstance(results, tuple) else [results]
        for port, actual, wanted in zip(model.graph.output, results, expected, strict=True):
            if fault := difference(actual, wanted, slack):
                yield f"{port.name}: {fault}"


def verdict(seed, target):
    grown = Model(seed)
    model, feeds = grown.finish()
    try:
        theirs = run_in_runtime(model, feeds)
    except Fail:  # ONNX's shape inference disagrees with one of the runtime's kernels
        return "undecided"
    # Runtimes round to f16 at different steps, and any value on the way may carry that error.
    slack = 1e-2 * max(1, *(v.largest for v in grown.values)) if grown.real == "f2" else 0
    try:
        given = nested(grown, model) if seed % 3 == 0 and grown.nodes else model
        ours = compiled(given, target, grown.sizes, imports=seed % 5 == 0)
        fault = next(faults(model, feeds, ours, theirs, slack), None)
    except (einkorn.Error, AssertionError) as error:
        if "unsupported:" in str(error):
            return "unsupported"
        fault = error
    if fault:
        print(f"seed {seed} on {target}, N in {grown.sizes}: {fault}", flush=True)
    return "wrong" if fault else "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--target", nargs="+", default=["cpu"], help="the seeds take them in turn")
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "STOP"))
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    enter(options.folder)
    warnings.simplefilter("ignore", einkorn.CompileWarning)
    np.seterr(all="ignore")

    tally = collections.Counter()
    for seed in range(*options.seeds):
        if options.show:
            print(onnx.printer.to_text(Model(seed).finish()[0]))
        else:
            tally[verdict(seed, options.target[seed % len(options.target)])] += 1
    print(dict(tally))
    sys.exit(tally["right"] < 0.95 * tally.total() or tally["wrong"] > 0)


main()
