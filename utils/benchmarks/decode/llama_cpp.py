"""The peer: llama.cpp's own programs, on a GGUF file that its own package quantises."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import gguf
import numpy as np

from ..harness import Array, BenchError, Unavailable
from .model import CONTEXT, EPS, HEAD, THETA, Model

PROGRAMS = ["llama-bench", "llama-debug"]

# conda-forge's build uses only SSE. For a fair race, put a native one first on the PATH.
VECTORS = ["AVX512", "AVX2", "SSE3", "NEON"]


def find() -> None:
    for program in PROGRAMS:
        if not shutil.which(program):
            raise Unavailable(f"{program} is not on the PATH; --full installs it with micromamba")


def call(*command: str | Path | int) -> tuple[str, str]:
    """What it wrote to each stream."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, errors="replace", check=False
    )
    if done.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout, done.stderr


def describe(writer: gguf.GGUFWriter, model: Model) -> None:
    """The tokens that matter are the bytes."""
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.hidden)
    writer.add_block_count(model.layers)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.kv_heads)
    writer.add_layer_norm_rms_eps(EPS)
    writer.add_rope_freq_base(THETA)
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kinds = [gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.BYTE] * 256
    others = range(len(tokens), model.vocabulary)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens + [f"[{number}]" for number in others])
    writer.add_token_types(kinds + [gguf.TokenType.NORMAL] * len(others))


def write(model: Model, weights: dict[str, Array], kind: str, path: Path) -> int:
    """Returns the bytes of its tensors. llama.cpp turns neighbouring features, not halves."""
    writer = gguf.GGUFWriter(path, "llama")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
    total = 0
    describe(writer, model)
    for key, array in weights.items():
        if re.search("[qk]_proj", key):
            array = array.reshape(-1, 2, HEAD // 2, model.width).swapaxes(1, 2).reshape(array.shape)
        stored = gguf.GGMLQuantizationType[kind if array.ndim > 1 else "F32"]
        data = gguf.quants.quantize(array, stored)
        writer.add_tensor(str(names.get_name(key, [".weight"])), data, raw_dtype=stored)
        total += data.nbytes
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return total


def answer(path: Path, threads: int) -> tuple[list[int], Array, str]:
    """The tokens of a short prompt, the logits that follow them, and the widest vectors in use."""
    folder = path.parent / "logits"
    saving = ["--save-logits", "--logits-output-dir", str(folder), "--no-warmup"]
    logs = call("llama-debug", "-m", path, "-t", threads, "-c", CONTEXT, "-p", "einkorn", *saving)
    tokens = np.fromfile(folder / f"llamacpp-{path.stem}-tokens.bin", np.int32)
    logits = np.fromfile(folder / f"llamacpp-{path.stem}.bin", np.float32)
    vectors = [name for name in VECTORS if f" {name} = 1" in "".join(logs)]
    return tokens.tolist(), logits, vectors[0] if vectors else "-"


def time(path: Path, threads: int, tokens: int, repeats: int) -> float:
    """The best seconds for a token, with or without flash attention."""
    counts = ["-p", 0, "-n", tokens, "-r", repeats, "-t", threads, "-fa", "0,1"]
    runs = json.loads(call("llama-bench", "-m", path, *map(str, counts), "-o", "json")[0])
    return float(min(min(run["samples_ns"]) for run in runs) / 1e9 / tokens)
