"""Our gfx942 kernels beside Triton's, by static figures and compile time. It needs no GPU."""

import importlib.metadata
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .harness import BenchError, Settings, Unavailable

PEER = Path(__file__).parent / "peers/triton_kernels.py"
STEP = 16 * 16 * 16  # multiply-adds in the unit of matrix work
TRITON_OPTIONS = {"num_warps": 8, "num_stages": 2}


@dataclass(frozen=True)
class Case:
    name: str
    source: str  # with PIN where a @solver note would go
    reduced: list[str]  # options that make it small enough to simulate
    kernel: str
    constants: dict[str, int]


@dataclass(frozen=True)
class Figures:
    vgprs: int
    lds_bytes: int
    scratch_bytes: int
    steps: float  # of matrix work, in one turn of the main loop
    others: int  # instructions in that turn

    @property
    def overhead(self) -> float:
        return self.others / self.steps


def cases() -> Iterator[Case]:
    tiles = {"TILE_M": 256, "TILE_N": 256, "TILE_K": 64}
    for m, n, k, op in (
        (4096, 4096, 4096, "matmul"),
        (4096, 4096, 4096, "linear"),
        (8192, 8192, 8192, "matmul"),
    ):
        b = "N, K" if op == "linear" else "K, N"
        yield Case(
            name=f"{op} {m}x{n}x{k}",
            source=f"const M = {m}, N = {n}, K = {k};"
            f"export graph g(a: f16[M, K], b: f16[{b}]) -> (y) {{ y = {op}(a, b) PIN; }}",
            reduced=["-DM=256", "-DN=256", "-DK=256"],
            kernel="matmul",
            constants={"M": m, "N": n, "K": k, "B_TRANSPOSED": op == "linear"} | tiles,
        )
    operands = ", ".join(f"{name}: f16[H, S, 128]" for name in "qkv")
    yield Case(
        name="attention 32x4096x128",
        source="const H = 32, S = 4096;"
        f"export graph g({operands}) -> (y) {{ y = attention(q, k, v) PIN; }}",
        reduced=["-DH=1", "-DS=256"],
        kernel="attention",
        constants={"S": 4096, "E": 128, "TILE_M": 256, "TILE_N": 64},
    )


def loops(assembly: str) -> Iterator[list[str]]:
    """The mnemonics from each label to the last branch back to it."""
    for loop in re.finditer(r"^(\.LBB\w+):(?=(.*s_c?branch\w* \1$))", assembly, re.M | re.S):
        yield re.findall(r"^\t([a-z]\w+)", loop[2], re.M)


def steps_of(mnemonic: str) -> float:
    shape = re.match(r"v_mfma_\w+?_(\d+)x(\d+)x(\d+)", mnemonic)
    return int(shape[1]) * int(shape[2]) * int(shape[3]) / STEP if shape else 0


def read_figures(assembly: str, lds_bytes: int) -> Figures:
    """The main loop is the one with the most matrix work, and of equals the innermost."""

    def metadata(key: str) -> int:
        return max(map(int, re.findall(rf"\.{key}: +(\d+)", assembly)))

    main = max(loops(assembly), key=lambda loop: (sum(map(steps_of, loop)), -len(loop)), default=[])
    steps = [steps_of(mnemonic) for mnemonic in main]
    if not any(steps):
        raise BenchError("a kernel has no loop with matrix instructions")
    scratch_bytes = metadata("private_segment_fixed_size")
    return Figures(metadata("vgpr_count"), lds_bytes, scratch_bytes, sum(steps), steps.count(0))


def output_of(command: list[Any], source: str = "", **environment: str) -> str:
    done = subprocess.run(
        command,
        input=source,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def einkorn(settings: Settings, case: Case, command: str, *options: str, pin: str = "") -> Any:
    common = ["-", "--target=gfx942", "--no-cache", "--threads=1", "--json"]
    source = case.source.replace("PIN", pin)
    return json.loads(output_of([settings.einkorn, command, *common, *options], source))[0]


def study_ours(case: Case, settings: Settings) -> tuple[Figures, int]:
    """The figures, and the cycles that the same plan loses to bank conflicts at a small size."""
    kernels = einkorn(settings, case, "explain")["kernels"]
    if len(kernels) != 1:
        raise BenchError(f"{case.name}: einkorn makes {len(kernels)} kernels, and Triton one")
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
        einkorn(settings, case, "build", "--emit=asm", "-o", folder)
        figures = read_figures(Path(folder, "g.gfx942.s").read_text(), kernels[0]["lds_bytes"])
    small = einkorn(settings, case, "explain", "--counters", *case.reduced, pin=kernels[0]["pin"])
    return figures, sum(kernel["counters"]["lds_conflicts"] for kernel in small["kernels"])


def time_ours(case: Case, settings: Settings) -> float:
    """Processor seconds for the whole command, from starting it to having written the files."""
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        einkorn(settings, case, "build", "-o", folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compile_theirs(case: Case, matrix_size: int, warm: bool) -> tuple[Figures, float]:
    """The figures, and the processor seconds inside triton.compile(), with an empty cache."""
    options = TRITON_OPTIONS | {"matrix_instr_nonkdim": matrix_size}
    request = {"kernel": case.kernel, "constants": case.constants, "options": options, "warm": warm}
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as cache:
        command = [sys.executable, PEER, json.dumps(request)]
        answer = json.loads(output_of(command, TRITON_CACHE_DIR=cache))
    return read_figures(answer["assembly"], answer["lds_bytes"]), answer["seconds"]


def print_row(label: str, ours: float, theirs: float | None, ratio: bool = False) -> None:
    cells = [f"{value:10.5g}" if value is not None else f"{'-':>10}" for value in (ours, theirs)]
    ending = f"{theirs / ours:8.2f}" if ratio and theirs else ""
    print(f"  {label:<34}{''.join(cells)}{ending}", flush=True)


def compare(case: Case, settings: Settings) -> None:
    ours, conflicts = study_ours(case, settings)
    # Triton gets whichever of its two matrix instructions leaves the leaner loop.
    tried = {size: compile_theirs(case, size, warm=False)[0] for size in (16, 32)}
    size = min(tried, key=lambda size: tried[size].overhead)
    theirs = tried[size]

    print(f"\n{case.name:<36}{'einkorn':>10}{'Triton':>10}{'ratio':>8}")
    print_row("VGPRs", ours.vgprs, theirs.vgprs)
    print_row("LDS, bytes", ours.lds_bytes, theirs.lds_bytes)
    print_row("scratch, bytes", ours.scratch_bytes, theirs.scratch_bytes)
    print_row("bank conflicts, simulated", conflicts, None)
    print_row("main loop: 16x16x16 steps", ours.steps, theirs.steps)
    print_row("main loop: other instructions", ours.others, theirs.others)
    print_row("others for each step", round(ours.overhead, 2), round(theirs.overhead, 2), True)

    rounds = range(settings.rounds)
    our_ms = round(1e3 * min(time_ours(case, settings) for _ in rounds))
    for label, warm in (("cold compile, ms", False), ("the same, Triton started up", True)):
        seconds = min(compile_theirs(case, size, warm)[1] for _ in rounds)
        print_row(label, our_ms, round(1e3 * seconds), True)


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    try:
        version = importlib.metadata.version("triton")
    except importlib.metadata.PackageNotFoundError:
        raise Unavailable("Triton is not installed; --full installs it") from None
    print(f"\nStatic figures for gfx942 in f16, beside Triton {version}. No kernel is timed.")
    for case in cases():
        if pattern.search(case.name):
            compare(case, settings)
