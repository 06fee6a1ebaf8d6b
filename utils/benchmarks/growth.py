"""How each pass's time and memory grow with the graph, up to a million nodes."""

import re
import resource
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from .build import measure
from .harness import BenchError, Settings

SIZES = (10_000, 100_000, 1_000_000)
TARGETS = ("cpu", "gfx942")
GOAL = 13  # times the cost, for ten times the nodes
LEAST_MS, LEAST_MB = 50.0, 50.0  # of the larger graph; below these, a ratio is mostly noise
WHOLE = "whole"


def graph(statements: Iterable[str]) -> str:
    return "\n".join(["export graph main(x: f32[8, 64]) -> (y) { y = x;", *statements, "}"])


def chain(nodes: int) -> str:
    return graph([f"for i in 0..{nodes // 2} {{ y = tanh(y + x); }}"])


def fan(nodes: int) -> str:
    """One value with very many readers, whose results are all live at the end."""
    branches = range(nodes // 2)
    sums = (f"v{i} = reduce_sum(x * {i}.5, axes=[1]);" for i in branches)
    return graph([*sums, f"y = concat({', '.join(f'v{i}' for i in branches)}, axis=0);"])


def layers(nodes: int) -> str:
    layer = 'weight w: f32[64, 64] = "w{i}"; weight b: f32[64] = "b{i}";'
    return graph([f"for i in 0..{nodes // 5} {{ {layer} y = y + relu(linear(y, w, b)); }}"])


def views(nodes: int) -> str:
    turn = "y = reshape(transpose(y, perm=[1, 0]), [8, 64]);"
    return graph([f"for i in 0..{nodes // 2} {{ {turn} }}"])


def updates(nodes: int) -> str:
    """Each update's old value is read only after the last."""
    steps = range(nodes // 2)
    stores = (f"v{i} = y; y = store(y, row, at=[1, 0]);" for i in steps)
    row = "row = slice(x, axis=0, start=0, stop=1);"
    return graph([row, *stores, *(f"y = y * v{i};" for i in steps)])


SHAPES: dict[str, Callable[[int], str]] = {
    f.__name__: f for f in (chain, fan, layers, views, updates)
}


@dataclass(frozen=True)
class Cost:
    ms: float
    megabytes: float  # at the process's peak so far


def children_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def run_passes(settings: Settings, source: Path, target: str) -> dict[str, Cost]:
    """Each pass by the wall clock, and the whole command by the steadier CPU time."""
    # A child's peak starts from its parent's, and this process has held the largest source.
    command: list[str | Path] = [sys.executable, Path(__file__).parent / "peers/measure.py"]
    command += [settings.einkorn, "opt", source, "--target", target, "--no-db"]
    command += ["-p", "default", "--time-passes"]
    start = children_ms()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise BenchError(f"einkorn ended with status {done.returncode}:\n{done.stderr}")
    rows = re.findall(r"([\d.]+) ms  (\S+) +([\d.]+) MB", done.stderr)
    passes = {name: Cost(float(ms), float(megabytes)) for ms, name, megabytes in rows}
    peak = max(cost.megabytes for cost in passes.values())
    return passes | {WHOLE: Cost(children_ms() - start, peak)}


def costs(settings: Settings, source: Path, target: str, rounds: int) -> dict[str, Cost]:
    """The least of several runs, for reading and printing the source and then for each pass."""

    def once() -> dict[str, Cost]:
        seconds, megabytes = measure([settings.einkorn, "opt", source])
        return {"reading": Cost(1e3 * seconds, megabytes)} | run_passes(settings, source, target)

    runs = [once() for _ in range(rounds)]
    return {name: min((run[name] for run in runs), key=lambda cost: cost.ms) for name in runs[0]}


def misses(what: str, ratios: dict[str, float]) -> str:
    worst_first = sorted(ratios.items(), key=lambda item: -item[1])
    listed = ", ".join(f"{name}={ratio:.1f}" for name, ratio in worst_first if ratio > GOAL)
    text = textwrap.fill(
        listed, 100, initial_indent=f"  {what} over {GOAL}: ", subsequent_indent="    "
    )
    return f"\n{text}" if listed else ""


def compare(small: dict[str, Cost], large: dict[str, Cost], empty: dict[str, Cost]) -> str:
    """Both are counted above what a graph of ten nodes takes."""
    times, memories = {}, {}
    for name, cost in large.items():
        base = empty[name]
        if cost.ms - base.ms >= LEAST_MS or name == WHOLE:
            times[name] = (cost.ms - base.ms) / max(small[name].ms - base.ms, 1e-3)
        if cost.megabytes - base.megabytes >= LEAST_MB or name == WHOLE:
            above = max(small[name].megabytes - base.megabytes, 0.1)
            memories[name] = (cost.megabytes - base.megabytes) / above
    whole = large[WHOLE]
    figures = f"{whole.ms / 1e3:12.2f}{whole.megabytes:9.0f}"
    figures += f"{times.pop(WHOLE):8.1f}{memories.pop(WHOLE):8.1f}"
    return figures + misses("time", times) + misses("memory", memories)


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    heading = "growth, from a tenth the nodes"
    print(f"\n{heading:<32}{'CPU seconds':>12}{'peak MB':>9}{'time':>8}{'memory':>8}")
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
        source = Path(folder) / "main.ein"

        def cost_at(shape: str, target: str, nodes: int) -> dict[str, Cost]:
            source.write_text(SHAPES[shape](nodes))
            return costs(settings, source, target, settings.rounds if nodes < SIZES[-1] else 1)

        for shape, target in ((shape, target) for shape in SHAPES for target in TARGETS):
            known: dict[int, dict[str, Cost]] = {}
            for nodes in SIZES[1:]:
                if not pattern.search(title := f"{shape}, {target}, {nodes:,}"):
                    continue
                for size in sorted({10, nodes // 10, nodes} - known.keys()):
                    known[size] = cost_at(shape, target, size)
                figures = compare(known[nodes // 10], known[nodes], known[10])
                print(f"{title:<32}{figures}", flush=True)
