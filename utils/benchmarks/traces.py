"""The time and memory of `einkorn deps` on large Chakra traces, and of exporting for many ranks."""

import re
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .build import measure
from .harness import ROOT, BenchError, Settings, einkorn_json

Numbers = NDArray[np.int64]

NODES = 5_000_000
BLOCK = 50_000  # nodes made at a time: a child's peak memory starts from this process's
REACH = 64  # how far back a parent lies
RANKS = 1024
METADATA = b"\x07\x0a\x051.0.0"
ID_STEPS = {"consecutive ids": 1, "sparse ids": 37, "shuffled ids": 165_902_235}
ID_RANGE = 1 << 28  # an odd step visits each id in it once


def varints(values: Numbers, width: int) -> Numbers:
    """Padded to one width, which protobuf allows, so that all nodes have one layout."""
    groups = values[:, None] >> 7 * np.arange(width) & 0x7F
    groups[:, :-1] |= 0x80
    return groups


def encode_block(positions: Numbers, id_step: int) -> bytes:
    """Each node has a name of its own, a duration, three attributes, and three edges."""

    def earlier(distance: Numbers | int) -> Numbers:
        return varints(np.maximum(positions - distance, 0) * id_step % ID_RANGE, 4)

    far = np.random.default_rng(int(positions[0])).integers(1, REACH, len(positions))
    digits = ord("0") + positions[:, None] // 10 ** np.arange(6, -1, -1) % 10
    fields: list[bytes | Numbers] = [
        *(b"\x08", earlier(0), b"\x12\x0ekernel_", digits, b"\x18\x04"),
        *(b"\x22\x04", earlier(REACH), b"\x2a\x08", earlier(1), earlier(far)),
        *(b"\x38", varints(1 + positions % 100, 1)),
        b"\x52\x0e\x0a\x09is_cpu_op\xd8\x01\x00",
        *(b"\x52\x0d\x0a\x07num_ops\x48", varints(1000 * far, 3)),
        *(b"\x52\x11\x0a\x0btensor_size\x68", varints(4096 * far, 3)),
    ]
    columns = [
        np.broadcast_to(np.frombuffer(f, np.uint8), (len(positions), len(f)))
        if isinstance(f, bytes)
        else f.astype(np.uint8)
        for f in fields
    ]
    length = np.full((len(positions), 1), sum(c.shape[1] for c in columns), np.uint8)
    return np.hstack([length, *columns]).tobytes()


def write_trace(path: Path, count: int, id_step: int) -> None:
    with path.open("wb") as file:
        file.write(METADATA + b"\x02\x08\x00")  # the root
        for start in range(1, count, BLOCK):
            file.write(encode_block(np.arange(start, min(start + BLOCK, count)), id_step))


def measure_deps(path: Path, count: int, id_step: int, settings: Settings) -> tuple[float, float]:
    write_trace(path, count, id_step)
    (found,) = einkorn_json(settings, "deps", path)
    chain = int((1 + np.arange(1, 101) % 100).sum()) * count // 100 - 1
    if (found["nodes"], found["critical_path_us"]) != (count, chain):
        raise BenchError(f"the analysis of {count} nodes is wrong")
    return min(measure([settings.einkorn, "deps", path, "--json"]) for _ in range(settings.rounds))


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    print(f"\n{f'deps, {NODES:,} nodes':<36}{'seconds':>10}{'bytes/node':>12}{'over a tenth':>14}")
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as name:
        path = Path(name) / "trace.et"
        for title, id_step in ID_STEPS.items():
            if pattern.search(title):
                tenth, _ = measure_deps(path, NODES // 10, id_step, settings)
                seconds, megabytes = measure_deps(path, NODES, id_step, settings)
                figures = f"{seconds:10.2f}{megabytes * 1e6 / NODES:12.0f}{seconds / tenth:14.1f}"
                print(f"{title:<36}{figures}", flush=True)

        if pattern.search(title := f"export Llama, {RANKS:,} ranks"):
            command: list[str | Path] = [settings.einkorn, "export", "chakra", "-o", path]
            command += [ROOT / "examples/language/llama.ein", "--target=gfx942", f"-DRANKS={RANKS}"]
            print(f"{title:<36}{min(measure(command)[0] for _ in range(settings.rounds)):10.2f}")
