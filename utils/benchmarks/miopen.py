"""The GPU cost model beside times that AMD measured, and how long it takes to choose.

No kernel runs. It reads MIOpen's find-dbs (`*fdb.txt`), aiter's tuned GEMMs (`*.csv`) and
MIOpenDriver lines (`cmd_*.txt`) from `$EINKORN_CORPUS/miopen`.
"""

import csv
import importlib.util
import itertools
import os
import re
import resource
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .harness import Settings, Unavailable, einkorn_json, einkorn_text

BASES = {"FP32": "conv", "FP16": "convfp16", "BF16": "convbfp16"}
DIRECTIONS = {"F": 1, "B": 2, "W": 4}
TILE_SIDES, TILE_DEPTHS = (16, 32, 64, 128, 256), (32, 64, 128)
CACHE_HINTS = ((0, 0), (4, 0), (0, 4))  # Origami insists on one for an operand that is streamed

Tile = tuple[int, int, int]


@dataclass(frozen=True)
class Chip:
    """Published figures of the MI300X and the MI355X. Rates are for a microsecond."""

    narrow_macs: float
    f32_macs: float
    bytes: float
    units: int
    lds_bytes: int
    kilohertz: int
    matrix_depth: int


CHIPS = {
    "gfx942": Chip(654e6, 82e6, 5.3e6, 304, 64 << 10, 2_100_000, 16),
    "gfx950": Chip(1258e6, 79e6, 8e6, 256, 160 << 10, 2_400_000, 32),
}


def plan(settings: Settings, path: Path, target: str) -> dict[str, str]:
    """Each graph's IR by its name, with its plans and their estimates."""
    text = einkorn_text(settings, "opt", path, "--target", target, "-p", "default,estimate")
    return dict(re.findall(r"^export graph (\w+)(.*?)^}", text, re.MULTILINE | re.DOTALL))


def line_of_key(key: str) -> str:
    """The MIOpenDriver line for a find-db's key."""
    fields = key.split("-")
    rank = next(i for i, field in enumerate(fields) if "x" in field) - 1
    first, window, second = fields[: rank + 1], fields[rank + 1], fields[rank + 2 : 2 * rank + 3]
    batch, pad, stride, dilation, _, *layouts, dtype, ending = fields[2 * rank + 3 :]
    direction, _, groups = ending.partition("_g")
    wide, narrow = (first, second) if direction == "F" else (second, first)

    words = [BASES[dtype], f"-n {batch} -c {wide[0]} -k {narrow[0]} -g {groups or 1}"]
    words.append(f"-F {DIRECTIONS[direction]} --spatial_dim {rank}")
    words += [f"-{flag} {layout}" for flag, layout in zip("IfO", layouts * 3, strict=False)]
    axes = {"in": "x".join(wide[1:]), "fil": window, "pad": pad}
    for stem, values in (axes | {"conv_stride": stride, "dilation": dilation}).items():
        pairs = zip("dhw"[-rank:], values.split("x"), strict=True)
        words += [f"--{stem}_{letter} {value}" for letter, value in pairs]
    return " ".join(words)


def read_find_db(path: Path) -> Iterator[tuple[str, float]]:
    """Lines, and the microseconds of each of their solvers."""
    for record in path.read_text().splitlines():
        key, _, entries = record.partition("=")
        for entry in entries.split(";"):
            yield line_of_key(key), 1e3 * float(entry.partition(":")[2].split(",")[0])


def read_gemms(path: Path, target: str) -> Iterator[tuple[str, float]]:
    for row in csv.DictReader(path.read_text().splitlines()):
        if row["gfx"] == target:
            line = f"gemmbfp16 -m {row['M']} -n {row['N']} -k {row['K']} -C 0 -v 1"
            yield line, float(row["us"])


def measurements(folder: Path) -> Iterator[tuple[str, str, dict[str, float]]]:
    """A title, a target, and the best time for each line. A time of 0 is a failed measurement."""
    for target in CHIPS:
        sources = [(p.name, read_find_db(p)) for p in sorted(folder.glob(f"{target}*fdb.txt"))]
        sources += [(p.name, read_gemms(p, target)) for p in sorted(folder.glob("*.csv"))]
        for title, times in sources:
            best: dict[str, float] = {}
            for line, time in times:
                if time > 0:
                    best[line] = min(time, best.get(line, time))
            if best:
                yield title, target, best


def ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """Equal values share the mean of their ranks."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - (counts - 1) / 2, np.float64)[place]


def rank_correlation(a: Sequence[float], b: Sequence[float]) -> float:
    return float(np.corrcoef(ranks(a), ranks(b))[0, 1])


@dataclass(frozen=True)
class Problem:
    line: str
    measured: float
    ir: str
    macs: float
    roofline: float

    @property
    def estimate(self) -> float:
        return sum(map(float, re.findall(r"@estimate\((.*?)\)", self.ir)))


def study(settings: Settings, target: str, times: dict[str, float]) -> list[Problem]:
    lines, chip = list(times), CHIPS[target]
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as name:
        path = Path(name) / "lines.txt"
        path.write_text("\n".join(lines))
        graphs = plan(settings, path, target)
        statistics = einkorn_json(settings, "stats", path)

    problems = []
    for graph in statistics:
        base, number = graph["graph"].split("_")
        line = lines[int(number) - 1]
        rate = chip.f32_macs if base == "conv" else chip.narrow_macs
        moved = graph["input_bytes"] + graph["result_bytes"]
        roofline = max(graph["macs"] / rate, moved / chip.bytes)
        problems.append(Problem(line, times[line], graphs[graph["graph"]], graph["macs"], roofline))
    return problems


def print_correlations(title: str, target: str, problems: list[Problem]) -> None:
    measured = [p.measured for p in problems]
    columns = zip(*((p.estimate, p.macs, p.roofline) for p in problems), strict=True)
    figures = "".join(f"{rank_correlation(column, measured):10.3f}" for column in columns)
    ratio = np.median([p.estimate / p.measured for p in problems])
    print(f"{title:<36}{target:>8}{len(problems):10}{figures}{ratio:14.2f}", flush=True)


def origami_latencies(target: str, line: str) -> dict[Tile, float]:
    """Origami's estimate for each tile that `contract-mma` could take, and that fits in LDS."""
    origami = importlib.import_module("origami")
    chip = CHIPS[target]
    architecture = getattr(origami.architecture_t, target)
    hardware = origami.get_hardware_for_arch(
        architecture, chip.units, chip.lds_bytes, 4 << 20, chip.kilohertz
    )

    # Its matrices are column-major, so its m is our n.
    m, n, k = map(int, line.split()[2:7:2])
    problem = origami.problem_t()
    problem.size, problem.batch = origami.dim3_t(n, m, k), 1
    problem.a_transpose, problem.b_transpose = origami.transpose_t.T, origami.transpose_t.N
    for operand in ("a", "b", "c", "d", "mi"):
        setattr(problem, f"{operand}_dtype", origami.data_type_t.BFloat16)

    configs = []
    for *tile, hints in itertools.product(TILE_SIDES, TILE_SIDES, TILE_DEPTHS, CACHE_HINTS):
        config = origami.config_t()
        config.mt, config.mi = origami.dim3_t(*tile), origami.dim3_t(16, 16, chip.matrix_depth)
        config.occupancy = 1
        config.cache_hints_a, config.cache_hints_b = hints
        configs.append(config)
    slowest_first = origami.rank_configs(problem, hardware, configs)[::-1]
    return {(r.config.mt.n, r.config.mt.m, r.config.mt.k): r.latency for r in slowest_first}


def print_tiles(target: str, problems: list[Problem]) -> None:
    """Of the matmuls that we tile: how often the tiles agree, and Origami's price for ours."""
    rows = []
    for problem in problems:
        if found := re.search(r"tile_m=(\d+), tile_n=(\d+), tile_k=(\d+)", problem.ir):
            ours = (int(found[1]), int(found[2]), int(found[3]))
            latencies = origami_latencies(target, problem.line)
            theirs = min(latencies, key=latencies.__getitem__)
            apart = np.abs(np.log2(np.divide(ours[:2], theirs[:2]))).max()
            rows.append((apart == 0, apart <= 1, latencies.get(ours, np.nan) / latencies[theirs]))
    same, near, prices = np.array(rows).T
    figures = f"{same.mean():10.0%}{near.mean():10.0%}{np.nanmedian(prices):14.2f}"
    print(f"{target:<36}{len(rows):8}{figures}{np.isnan(prices).sum():10}")


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_selection(settings: Settings, paths: list[Path]) -> None:
    """Processor time from reading a file to printing its plans, less the program's start."""
    start = children_seconds()
    einkorn_text(settings, "--version")
    idle = children_seconds() - start

    print(f"\n{'choosing solvers for gfx942':<36}{'graphs':>8}{'ms each':>10}{'generic':>10}")
    for path in paths:
        start = children_seconds()
        graphs = plan(settings, path, "gfx942")
        milliseconds = 1e3 * (children_seconds() - start - idle) / len(graphs)
        solvers = Counter(re.findall(r'@plan\("(.*?)"', "".join(graphs.values())))
        print(f"{path.name:<36}{len(graphs):8}{milliseconds:10.2f}{solvers['generic']:10}")


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    if "EINKORN_CORPUS" not in os.environ:
        raise Unavailable("EINKORN_CORPUS is not set")
    folder = Path(os.environ["EINKORN_CORPUS"]) / "miopen"
    print_selection(settings, [p for p in sorted(folder.glob("cmd_*")) if pattern.search(p.name)])

    heads = "".join(f"{head:>10}" for head in ("problems", "einkorn", "MACs", "roofline"))
    print(f"\n{'rank correlation with measured times':<44}{heads}{'median ratio':>14}")
    matmuls = {}
    for title, target, times in measurements(folder):
        if pattern.search(title):
            problems = study(settings, target, times)
            print_correlations(title, target, problems)
            if title.endswith(".csv"):
                matmuls[target] = problems

    if not importlib.util.find_spec("origami"):
        print("\nmatmul tiles: skipped, since rocm-origami is not installed")
        return
    heads = f"{'same':>10}{'within 2x':>10}{'median price':>14}{'unpriced':>10}"
    print(f"\n{'matmul tiles beside rocm-origami':<36}{'matmuls':>8}{heads}")
    for target, problems in matmuls.items():
        print_tiles(target, problems)
