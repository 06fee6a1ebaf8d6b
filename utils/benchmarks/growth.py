"""How each pass's time and memory grow with the graph, up to a million nodes."""

import math
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from .build import measure
from .harness import BenchError, Settings

SIZES = (10_000, 100_000, 1_000_000)
TARGETS = ("cpu", "gfx942")
LEAST_MS, LEAST_MB = 5.0, 5.0  # below these, a ratio shows only the caches and the allocator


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


SHAPES: dict[str, Callable[[int], str]] = {f.__name__: f for f in (chain, fan, layers, views)}


@dataclass(frozen=True)
class Cost:
    ms: float
    megabytes: float  # at the process's peak so far


def run_passes(settings: Settings, source: Path, target: str) -> dict[str, Cost]:
    command: list[str | Path] = [settings.einkorn, "opt", source, "--target", target, "--no-db"]
    command += ["-p", "default", "--time-passes"]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise BenchError(f"einkorn ended with status {done.returncode}:\n{done.stderr}")
    rows = re.findall(r"([\d.]+) ms  (\S+) +([\d.]+) MB", done.stderr)
    return {name: Cost(float(ms), float(megabytes)) for ms, name, megabytes in rows}


def costs(settings: Settings, source: Path, target: str, rounds: int) -> dict[str, Cost]:
    """The least of several runs, for reading and printing the source and then for each pass."""

    def once() -> dict[str, Cost]:
        seconds, megabytes = measure([settings.einkorn, "opt", source])
        return {"reading": Cost(1e3 * seconds, megabytes)} | run_passes(settings, source, target)

    runs = [once() for _ in range(rounds)]
    return {name: min((run[name] for run in runs), key=lambda cost: cost.ms) for name in runs[0]}


def worst(ratios: dict[str, float]) -> str:
    name = max(ratios, key=lambda name: ratios[name], default=None)
    return f"{ratios[name]:8.1f} {name:<10}" if name else f"{math.nan:8} {'':<10}"


def compare(small: dict[str, Cost], large: dict[str, Cost], empty: dict[str, Cost]) -> str:
    """Memory is counted above what a graph of ten nodes takes."""
    times, memories = {}, {}
    for name, cost in small.items():
        base = empty[name].megabytes
        if cost.ms >= LEAST_MS:
            times[name] = large[name].ms / cost.ms
        if cost.megabytes - base >= LEAST_MB:
            memories[name] = (large[name].megabytes - base) / (cost.megabytes - base)
    total = sum(cost.ms for cost in large.values())
    ratio = total / sum(cost.ms for cost in small.values())
    peak = max(cost.megabytes for cost in large.values())
    return f"{total / 1e3:9.2f}{peak:9.0f}{ratio:8.1f}{worst(times)}{worst(memories)}"


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    print(
        f"\n{'growth, from a tenth the nodes':<32}{'seconds':>9}{'peak MB':>9}{'time':>8}", end=""
    )
    print(f"{'worst time':>13}{'worst memory':>21}")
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
                print(f"{title:<32}{figures}".rstrip(), flush=True)
