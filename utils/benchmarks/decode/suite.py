"""Each side generates from an empty cache. einkorn's is the emitted build of llama.ein."""

import ctypes
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from ..harness import ROOT, Array, BenchError, Settings, einkorn_text, measure_bandwidth
from . import llama_cpp
from .model import MODELS, Model

TOKENS, REPEATS = 32, 2


@dataclass(frozen=True)
class Precision:
    name: str
    options: list[str]
    gguf: str
    tolerance: float  # of the largest logit. llama.cpp's cache is f16, and it rounds inputs


PRECISIONS = [
    Precision("f32", [], "F32", 2e-3),
    Precision("f16", ["--precision=f16"], "F16", 1e-2),
    Precision("bf16", ["--precision=bf16"], "BF16", 5e-2),
    Precision("int8", ["-DBITS=8"], "Q8_0", 5e-2),
    Precision("int4", ["-DBITS=4"], "Q4_0", 5e-2),
    Precision("int4 by int8", ["-DBITS=4", "-DROUND_INPUTS=true"], "Q4_0", 5e-2),
]


class Decoder:
    """The graph `decode`, through the API that a build emits. It shares weights with `prefill`."""

    def __init__(self, model: Model, options: list[str], folder: Path, settings: Settings) -> None:
        consts = [f"-D{name}={value}" for name, value in model.consts().items()]
        source, library = ROOT / "examples/language/llama.ein", folder / "decode.so"
        where = ["--target", settings.target, "--no-db", "-o", str(folder)]
        einkorn_text(settings, "build", source, *consts, *options, *where)
        subprocess.run(["cc", "-shared", "-fPIC", folder / "decode.c", "-o", library], check=True)

        self.code, self.model = ctypes.CDLL(str(library)), ctypes.c_void_p()
        self.code.decode_workspace_size.restype = ctypes.c_size_t
        weights = (folder / "llama.weights").read_bytes()
        size = ctypes.c_size_t(len(weights))
        self.check(self.code.decode_create(ctypes.byref(self.model), weights, size))
        self.check(self.code.decode_set_threads(self.model, settings.threads))
        self.token, self.best = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self.cache = np.zeros(model.cache_shape, np.float32)
        self.logits = np.zeros(model.vocabulary, np.float32)
        self.workspace = np.zeros(self.code.decode_workspace_size(None), np.uint8)

    def check(self, status: int) -> None:
        if status:
            raise BenchError(f"the emitted code failed with status {status}")

    def step(self, past: int, token: int) -> float:
        """Gives the seconds that it took."""
        tensors = (self.token, self.cache, self.logits, self.best)
        io = (ctypes.c_void_p * len(tensors))(*(tensor.ctypes.data for tensor in tensors))
        workspace = ctypes.c_void_p(self.workspace.ctypes.data)
        size, dims = ctypes.c_size_t(self.workspace.size), ctypes.c_int64(past)
        self.token[0] = token
        start = time.perf_counter()
        self.check(self.code.decode_run(self.model, ctypes.byref(dims), io, workspace, size, None))
        return time.perf_counter() - start

    def run(self, tokens: Iterable[int]) -> list[float]:
        return [self.step(past, token) for past, token in enumerate(tokens)]

    def close(self) -> None:
        self.code.decode_destroy(self.model)


def measure(
    model: Model, weights: dict[str, Array], precision: Precision, stored: Path, settings: Settings
) -> float:
    """Prints a row, and gives its ratio."""
    name = f"{model.name}, {precision.name}"
    with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as temporary:
        folder = Path(temporary)
        size = llama_cpp.write(model, weights, precision.gguf, folder / "model.gguf")
        decoder = Decoder(model, [f"--weights={stored}", *precision.options], folder, settings)
        prompt, wanted, vectors = llama_cpp.answer(folder / "model.gguf", settings.threads)
        decoder.run(prompt)
        error = np.abs(decoder.logits - wanted).max() / np.abs(wanted).max()
        if not error <= precision.tolerance:
            raise BenchError(f"{name}: the logits differ by {error:.3g} of the largest")

        runs, theirs, bandwidth = [], np.inf, 0.0
        for _ in range(settings.rounds):
            seconds = llama_cpp.time(folder / "model.gguf", settings.threads, TOKENS, REPEATS)
            theirs = min(theirs, seconds)
            runs += [decoder.run(range(TOKENS)) for _ in range(REPEATS)]
            bandwidth = max(bandwidth, measure_bandwidth(settings))
        decoder.close()

    # The peak is that of the fastest pass over memory, so it is set beside the fastest token.
    ours, rate = min(map(statistics.mean, runs)), size / min(map(min, runs)) / 1e9
    rates = f"{rate:8.1f}{bandwidth:8.1f}{rate / bandwidth:8.0%}"
    speeds = f"{1 / ours:10.1f}{1 / theirs:10.1f}{theirs / ours:8.2f}"
    print(f"{name:<24}{speeds}{rates}{error:9.1e}  {vectors}", flush=True)
    return theirs / ours


def run(pattern: re.Pattern[str], settings: Settings) -> None:
    ratios = []
    llama_cpp.find()
    heads = f"{'einkorn':>10}{'llama.cpp':>10}{'ratio':>8}{'GB/s':>8}{'peak':>8}{'share':>8}"
    print(f"\n{'decode, in tokens/s':<24}{heads}{'error':>9}  llama.cpp's vectors")
    for model in MODELS:
        chosen = [p for p in PRECISIONS if pattern.search(f"{model.name}, {p.name}")]
        if not chosen:
            continue
        with tempfile.NamedTemporaryFile(prefix="einkorn-bench-", suffix=".safetensors") as stored:
            weights = model.weights()
            save_file(weights, stored.name)
            ratios += [measure(model, weights, p, Path(stored.name), settings) for p in chosen]
    if ratios:
        print(f"{'geometric mean':<44}{statistics.geometric_mean(ratios):8.2f}")
