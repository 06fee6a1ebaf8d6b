#!/usr/bin/env python3
"""Builds a folder whose `run` checks and times sm_90 kernels on a machine with an H100.

Building needs NumPy, and nvcc with cuBLAS and cuDNN, but no GPU. Running needs only the driver;
the comparison with the peer also needs those two libraries.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PARAMETER = re.compile(r"(\w+): (\w+)\[([\d, ]+)\]")

# Beside the solver's own choice, to show how good that is.
PLANS = [(128, 128, 64, 2, 2), (128, 128, 32, 2, 2), (128, 128, 64, 2, 4), (256, 128, 64, 4, 2)]


@dataclass
class Timed:
    """A graph from f16 inputs, whose names are in the order that the peer takes them, to `y`."""

    name: str
    peer: str
    inputs: dict[str, tuple[int, ...]]
    body: str

    def source(self) -> str:
        parameters = ", ".join(f"{name}: f16{list(shape)}" for name, shape in self.inputs.items())
        return f"export graph {self.name}({parameters}) -> (y) {{ {self.body}; }}\n"

    def line(self) -> str:
        shapes = (f"{name}={'x'.join(map(str, shape))}" for name, shape in self.inputs.items())
        return " ".join([self.name, self.peer, *shapes])


def timed_cases(size: int) -> list[Timed]:
    def both(*shape: int) -> dict[str, tuple[int, ...]]:
        return {"a": shape, "b": shape}

    square, wide = both(size, size), (4 * size, size)
    product, linear = "y = matmul(a, b)", "y[m, n] = sum[k](a[m, k] * b[n, k])"
    pin = (
        ' @solver("contract-mma", tile_m={}, tile_n={}, tile_k={}, waves_m={}, waves_n={}, split=1)'
    )
    channels, heads = size // 16, (1, size // 64, size, 128)
    taps = "sum[r, s, c]((a[n, p + r - 1, q + s - 1, c] else 0) * b[o, r, s, c])"
    return [
        Timed("matmul", "matmul", square, product),
        *(
            Timed(
                "matmul_" + "_".join(map(str, plan)), "matmul", square, product + pin.format(*plan)
            )
            for plan in PLANS
        ),
        Timed("matmul_larger", "matmul", both(2 * size, 2 * size), product),
        Timed("linear", "linear", square, linear),
        Timed("matrix_vector", "linear", {"a": (1, size), "b": (8 * size, size)}, linear),
        Timed(
            "convolution",
            "convolution",
            {"a": (size // 64, 56, 56, channels), "b": (channels, 3, 3, channels)},
            f"y[n, p < 56, q < 56, o] = {taps}",
        ),
        Timed("attention", "none", both(*heads) | {"c": heads}, "y = attention(a, b, c)"),
        Timed("softmax", "softmax", {"a": wide}, "y = softmax(a, axis=1)"),
        Timed("add", "add", both(*wide), "y = a + b"),
        Timed("copy", "copy", {"a": wide}, "y = a"),
    ]


def call(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"bundle: error: {' '.join(map(str, command))} failed:\n{done.stderr}")


@dataclass
class Bundle:
    folder: Path
    einkorn: Path
    toolkit: Path

    def add_program(self, name: str, source: str) -> Path:
        """With the simulator's code too, so that the very same program can be tried with no GPU."""
        case = self.folder / "cases" / name
        case.mkdir(parents=True)
        (case / "source.ein").write_text(source)
        options = ["--target", "sm_90", "--random", "--main", "--with-sim"]
        call(self.einkorn, "build", case / "source.ein", *options, "-o", case)
        stubs = [f"-L{path}" for path in self.toolkit.glob("lib*/stubs")]
        link = [f"-I{self.toolkit / 'include'}", *stubs, "-lcuda", "-lm"]
        call("cc", case / f"{name}.c", case / f"{name}_main.c", *link, "-o", case / "program")
        for emitted in case.glob("*.[ch]"):
            emitted.unlink()
        return case

    def add_check(self, name: str, source: str) -> None:
        case = self.add_program(name, source)
        random = np.random.default_rng(0)
        (case / "inputs").mkdir()
        inputs = []
        for parameter, dtype, extents in PARAMETER.findall(source[: source.index("->")]):
            values = random.uniform(-1, 1, [int(extent) for extent in extents.split(",")])
            stored = {"f16": "f2", "i8": "i1"}.get(dtype, "f4")
            path = case / "inputs" / f"{parameter}.npy"
            np.save(path, (values * 127 if dtype == "i8" else values).astype(stored))
            inputs.append(f"{parameter}={path}")
        options = ["--target", "ref", "--random", *inputs]
        call(self.einkorn, "run", case / "source.ein", *options, "-o", case / "expected")

    def add_timed(self, case: Timed) -> None:
        self.add_program(case.name, case.source())

    def add_tools(self, with_peer: bool) -> None:
        shutil.copy(HERE / "run", self.folder)
        call("cc", "-O2", HERE / "tensors.c", "-lm", "-o", self.folder / "tensors")
        if with_peer:
            call("nvcc", HERE / "peer.cu", "-lcublas", "-lcudnn", "-o", self.folder / "peer")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="to make; it must not exist")
    parser.add_argument("--filter", type=re.compile, default="", help="a pattern for case names")
    parser.add_argument("--size", type=int, default=4096, help="of the timed matrices (4096)")
    parser.add_argument("--einkorn", type=Path, default=HERE.parents[1] / "build/bin/einkorn")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already")
    if arguments.size < 64:
        parser.error("--size must be at least 64")
    if not shutil.which(arguments.einkorn):
        parser.error(f"{arguments.einkorn} does not exist; build it, or name it with --einkorn")
    if not (nvcc := shutil.which("nvcc")):
        parser.error("nvcc is not on the PATH")
    arguments.toolkit = Path(nvcc).resolve().parents[1]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    bundle = Bundle(arguments.folder, arguments.einkorn, arguments.toolkit)
    graphs = re.findall(
        r"^(export graph (\w+).*?^}\n)", (HERE / "checks.ein").read_text(), re.M | re.S
    )
    checks = {name: source for source, name in graphs if arguments.filter.search(name)}
    timed = [case for case in timed_cases(arguments.size) if arguments.filter.search(case.name)]

    bundle.folder.mkdir(parents=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(bundle.add_tools, bool(timed))]
        jobs += [pool.submit(bundle.add_check, *check) for check in checks.items()]
        jobs += [pool.submit(bundle.add_timed, case) for case in timed]
    for job in jobs:
        job.result()
    lines = [*checks, *(case.line() for case in timed)]
    (bundle.folder / "cases.txt").write_text("".join(f"{line}\n" for line in lines))
    size = sum(path.stat().st_size for path in bundle.folder.rglob("*")) / 2**20
    print(f"{len(lines)} cases in {size:.1f} MiB. On the GPU's machine: {bundle.folder}/run")


if __name__ == "__main__":
    main()
