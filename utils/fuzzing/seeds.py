"""Writes a reader's first inputs into FOLDER/corpus, from the tests and examples, and their words
into FOLDER/words, as a dictionary for libFuzzer.

    seeds.py READER FOLDER [SOURCE_FOLDER...]

Files of the reader's kind in the source folders, such as those that tests leave, are seeds too.
`einkorn` must be on the PATH, and test/support on PYTHONPATH.
"""

import gzip
import importlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 1 << 15


def kept_files(pattern: str) -> Iterator[bytes]:
    for folder in ("examples", "test"):
        yield from (path.read_bytes() for path in sorted((ROOT / folder).rglob(pattern)))


def random_programs(count: int) -> Iterator[bytes]:
    program = importlib.import_module("random_program").Program
    return (program(seed).text().encode() for seed in range(count))


def ein() -> Iterator[bytes]:
    """Only a file's first graph goes through the passes, so each one is a seed."""
    for source in kept_files("*.ein"):
        head, *graphs = re.split(rb"(?m)^(?=export )", re.sub(rb"(?m)^ *#.*\n", b"", source))
        yield from (head + graph for graph in graphs or [b""])
    yield from random_programs(50)


def converted(sources: Iterable[bytes], *arguments: str) -> Iterator[bytes]:
    """The files that a command writes for each source."""
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            command = ["einkorn", *arguments, "-", "-o", f"{folder}/out"]
            subprocess.run(command, input=source, capture_output=True, check=False)
            yield from (
                path.read_bytes() for path in sorted(Path(folder).rglob("*")) if path.is_file()
            )


def bytecode() -> Iterator[bytes]:
    yield from kept_files("*.einb")
    for stage in ([], ["-p", "shapes"], ["-p", "default", "--target", "cpu:x86-64-v3"]):
        yield from converted(random_programs(10), "opt", "--format", "bytecode", *stage)


def onnx() -> Iterator[bytes]:
    model = importlib.import_module("random_onnx").Model
    return (model(seed).finish()[0].SerializeToString() for seed in range(120))


def timeloop() -> Iterator[bytes]:
    for test in sorted((ROOT / "test/frontend/timeloop").glob("*.py")):
        yield from re.findall(rb'(?s)"""\\\n(.*?)"""', test.read_bytes())
    yield from converted(random_programs(20), "export", "timeloop")


def chakra() -> Iterator[bytes]:
    for trace in converted(random_programs(6), "export", "chakra"):
        yield from (trace, gzip.compress(trace, mtime=0))


def miopen() -> Iterator[bytes]:
    for folder in ("test/frontend/miopen", "docs"):
        for path in sorted((ROOT / folder).rglob("*.*")):
            yield from re.findall(rb"MIOpenDriver [a-z]\w+ -[-\w .]+", path.read_bytes())
    yield (ROOT / "test/frontend/miopen/Inputs/small.txt").read_bytes()


def npy() -> Iterator[bytes]:
    return (content for _, content, _ in importlib.import_module("npy_cases").good())


def stored_weights() -> Iterator[bytes]:
    for code in ("b1", "u1", "i4", "i8", "f2", "f4", "f8"):
        tensors = {"w": np.ones((2, 3), code), "b": np.ones((), code), "none": np.ones(0, code)}
        yield safetensors.numpy.save(tensors, metadata={"format": code} if code == "f4" else None)


READERS: dict[str, tuple[Callable[[], Iterable[bytes]], str]] = {
    "ein": (ein, "*.ein"),
    "bytecode": (bytecode, "*.einb"),
    "onnx": (onnx, "*.onnx"),
    "timeloop": (timeloop, "*.yaml"),
    "chakra": (chakra, "*.et"),
    "miopen": (miopen, "*.log"),
    "npy": (npy, "*.npy"),
    "safetensors": (stored_weights, "*.safetensors"),
    "database": (lambda: kept_files("*.db"), "*.db"),
}


def gather(reader: str, sources: list[str]) -> list[bytes]:
    make, pattern = READERS[reader]
    paths = (path for source in sources for path in sorted(Path(source).rglob(pattern)))
    # A runaway takes seconds to reach its limit, and minutes when it is instrumented.
    paths = (path for path in paths if "runaway" not in str(path))
    found = (p.read_bytes() for p in paths if p.is_file() and p.stat().st_size <= LARGEST)
    return [seed for seed in dict.fromkeys([*make(), *found]) if len(seed) <= LARGEST]


def main() -> None:
    folder = Path(sys.argv[2])
    seeds = gather(sys.argv[1], sys.argv[3:])
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"corpus/seed-{number:04}").write_bytes(seed)
    words = {word for seed in seeds for word in re.findall(rb"[A-Za-z_@][\w-]{1,30}", seed)}
    words |= {b"%d" % (2**bits - less) for bits in (16, 31, 32, 62, 63, 64) for less in (0, 1)}
    (folder / "words").write_bytes(b"".join(b'"%s"\n' % word for word in sorted(words)))


if __name__ == "__main__":
    main()
