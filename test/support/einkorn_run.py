"""Runs `.ein` source through the `einkorn` command, and compares its results with NumPy's."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TARGETS = ("ref", "cpu", "gfx942")

# Relative to a result's largest finite value.
TOLERANCES = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-12}


def type_name(dtype):
    """A NumPy element type, as `.ein` spells it."""
    dtype = np.dtype(dtype)
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def type_of(array, shape=None):
    return f"{type_name(array.dtype)}[{', '.join(map(str, shape or array.shape))}]"


def run(source, inputs, target, options=()):
    """Runs the source's one graph on a dict of arrays, and returns its results as another."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.ein").write_text(source)
        command = ["einkorn", "run", "graph.ein", "--target", target, "-o", "out", *options]
        for key, array in inputs.items():
            np.save(folder / f"{key}.npy", array)
            command.append(f"{key}={key}.npy")
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"status {done.returncode} on {target}:\n{done.stderr}")
        return {path.stem: np.load(path) for path in (folder / "out").glob("*.npy")}


def difference(got, wanted, tolerance=None):
    """How two arrays differ, or None. A tolerance of 0 also tells 0 from -0."""
    if got.dtype != wanted.dtype or got.shape != wanted.shape:
        return f"the type is {type_of(got)}, not {type_of(wanted)}"
    same = got == wanted
    if wanted.dtype.kind == "f":
        tolerance = TOLERANCES[wanted.dtype.name] if tolerance is None else tolerance
        finite = np.isfinite(wanted)
        with np.errstate(invalid="ignore"):
            error = np.abs(got.astype(np.float64) - wanted)
        if tolerance == 0:
            same &= np.signbit(got) == np.signbit(wanted)
        else:
            same |= finite & (error <= tolerance * float(np.abs(wanted[finite]).max(initial=0)))
        same |= np.isnan(got) & np.isnan(wanted)
    if same.all():
        return None
    at = tuple(np.argwhere(~same)[0].tolist())
    return f"{(~same).sum()} of {same.size} differ; at {list(at)}: {got[at]}, not {wanted[at]}"


@dataclass
class Sized:
    """An input whose declared shape uses dims."""

    array: np.ndarray
    shape: tuple


@dataclass
class Case:
    body: str
    wanted: np.ndarray
    tolerance: float | None
    arguments: dict


class Cases:
    """Many small computations, run as the results of one graph."""

    def __init__(self, prelude=""):
        self.prelude = prelude
        self.cases = []
        self.inputs = {}  # by the identity of the array, so that cases can share one

    def add(self, body, wanted, tolerance=None, **tensors):
        """`body` is an expression of the named tensors, or statements that define `y`."""
        arguments = {}
        for name, tensor in tensors.items():
            sized = tensor if isinstance(tensor, Sized) else Sized(tensor, tensor.shape)
            key = (id(sized.array), sized.shape)
            arguments[name] = self.inputs.setdefault(key, (f"x{len(self.inputs)}", sized))
        self.cases.append(Case(body, np.asarray(wanted), tolerance, arguments))

    def source(self):
        def parameters(pairs):
            return ", ".join(f"{name}: {type_of(x.array, x.shape)}" for name, x in pairs)

        lines, calls = [self.prelude], []
        for number, case in enumerate(self.cases):
            own = parameters((name, x) for name, (_, x) in case.arguments.items())
            body = case.body if case.body.endswith(";") else f"y = {case.body};"
            lines.append(f"graph case{number}({own}) -> (y) {{ {body} }}")
            given = ", ".join(name for name, _ in case.arguments.values())
            calls.append(f"  y{number} = case{number}({given});")
        results = ", ".join(f"y{number}" for number in range(len(self.cases)))
        lines.append(f"export graph cases({parameters(self.inputs.values())}) -> ({results}) {{")
        return "\n".join([*lines, *calls, "}\n"])

    def failures(self, target, options=()):
        arrays = {name: x.array for name, x in self.inputs.values()}
        results = run(self.source(), arrays, target, options)
        for number, case in enumerate(self.cases):
            if fault := difference(results[f"y{number}"], case.wanted, case.tolerance):
                types = ", ".join(type_of(x.array) for _, x in case.arguments.values())
                yield f"{target}: case{number}: {case.body} of {types}: {fault}"

    def check(self, options=()):
        """Exits with a list of the cases that differ. The command line may name the targets."""
        targets = sys.argv[1:] or TARGETS
        faults = [fault for target in targets for fault in self.failures(target, options)]
        if faults:
            sys.exit("\n".join(faults))
