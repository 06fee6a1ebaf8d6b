#!/usr/bin/env python3
"""Continues a prompt with a GPT-2 or Llama-style checkpoint, which einkorn compiles first.

It needs `einkorn` on the PATH, a C compiler ($CC, or cc), and the package `tokenizers`.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FILES = ["config.json", "tokenizer.json", "model.safetensors"]

# For each source, the keys of config.json that set its consts.
CONSTS = {
    "gpt2": {
        "VOCAB": "vocab_size",
        "WIDTH": "n_embd",
        "HIDDEN": "n_inner",
        "LAYERS": "n_layer",
        "HEADS": "n_head",
        "POSITIONS": "n_positions",
        "EPS": "layer_norm_epsilon",
    },
    "llama": {
        "VOCAB": "vocab_size",
        "WIDTH": "hidden_size",
        "HIDDEN": "intermediate_size",
        "LAYERS": "num_hidden_layers",
        "HEADS": "num_attention_heads",
        "KV_HEADS": "num_key_value_heads",
        "HEAD": "head_dim",
        "THETA": "rope_theta",
        "EPS": "rms_norm_eps",
        "TIED": "tie_word_embeddings",
    },
}

# The sources would compute something else for a checkpoint that sets one of these otherwise.
ASSUMED = {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "rope_scaling": None,
    "rope_type": "default",
}


class GenerateError(Exception):
    pass


def find_checkpoint(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=FILES))


def describe(config: dict[str, Any]) -> tuple[str, list[str]]:
    """The source for a checkpoint, and the options that give it the checkpoint's sizes."""
    kind = config.get("model_type")
    if kind not in CONSTS:
        raise GenerateError(f"the model's type is {kind}, which is not one of {', '.join(CONSTS)}")
    # What transformers takes an absent key to mean, where the source has another default.
    defaults = {
        "num_key_value_heads": config.get("num_attention_heads"),
        "rope_theta": 10000.0,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": False,
    }
    given = config | (config.get("rope_parameters") or {})
    config = defaults | {key: value for key, value in given.items() if value is not None}
    for key, value in ASSUMED.items():
        if config.get(key, value) != value:
            raise GenerateError(f"{kind}.ein does not support {key} = {json.dumps(config[key])}")
    consts = CONSTS[kind].items()
    return kind, [f"-D{name}={json.dumps(config[key])}" for name, key in consts if key in config]


def read_keys(weights: Path) -> list[str]:
    """A safetensors file starts with the length of a JSON object that has its keys."""
    with weights.open("rb") as file:
        length = min(int.from_bytes(file.read(8), "little"), weights.stat().st_size)
        return list(json.loads(file.read(length)))


def call(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def link_flags(target: str, simulated: bool, folder: Path) -> list[str]:
    if target.startswith("cpu"):
        return [*map(str, folder.glob("*.o")), "-pthread", "-lm"]
    if simulated:
        prefix = Path(shutil.which("einkorn") or "").resolve().parent.parent
        headers, library = prefix / "include/einkorn-sim", "einkorn-sim"
    else:
        prefix = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
        headers, library = prefix / "include", "amdhip64"
    paths = [f"-isystem{headers}", f"-L{prefix / 'lib'}", f"-Wl,-rpath,{prefix / 'lib'}"]
    return ["-DUSE_HIP", "-D__HIP_PLATFORM_AMD__", *paths, f"-l{library}"]


def build(
    kind: str,
    defines: Sequence[str],
    options: Sequence[str],
    target: str,
    folder: Path,
    ranks: int = 1,
) -> list[str | Path]:
    """Compiles the model and the driver, and gives the start of the driver's command line."""
    source = HERE / f"{kind}.ein"
    defines = [*defines, f"-DRANKS={ranks}"]
    call("einkorn", "build", source, *defines, *options, "--target", target, "-o", folder)
    [graph] = json.loads(call("einkorn", "stats", source, *defines, "--graph=decode", "--json"))
    sizes = [
        f"-D{name.upper()}_BYTES={4 * math.prod(graph['tensors'][name])}"
        for name in ("logits", "cache")
    ]
    sources = [HERE / "generate.c", folder / "prefill.c", folder / "decode.c"]
    compiler = [*shlex.split(os.environ.get("CC", "cc")), f"-I{folder}", *sizes]
    flags = link_flags(target, "--with-sim" in options, folder)
    if ranks > 1:
        if "communicator" not in (folder / "decode.h").read_text():
            raise GenerateError(f"{kind}.ein shares no part of this model among {ranks} ranks")
        flags += ["-DUSE_MPI", *shlex.split(call("mpicc", "--showme"))[1:]]
    call(*compiler, *sources, *flags, "-o", folder / "generate")
    if ranks > 1:
        return ["mpirun", "-n", str(ranks), folder / "generate", folder / kind]
    return [folder / "generate", folder / f"{kind}.weights"]


def generate(driver: Sequence[str | Path], prompt: Sequence[int], count: int) -> Iterator[int]:
    command = [*map(str, driver), str(count), *map(str, prompt)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield from map(int, process.stdout)
        except GeneratorExit:
            process.terminate()
            raise
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", help=f"a Hugging Face name, or a folder with {', '.join(FILES)}")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="the most to generate (32)")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--precision", choices=["f16", "bf16"])
    parser.add_argument("--ranks", type=int, default=1, help="MPI processes that share the model")
    parser.add_argument("--bits", type=int, choices=[8, 4], help="quantise a Llama-style model")
    parser.add_argument("--sim", action="store_true", help="run a GPU target on the simulator")
    parser.add_argument("--ids", action="store_true", help="print token ids, not text")
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error("--tokens must be at least 1")
    if arguments.ranks > 1 and not arguments.target.startswith("cpu"):
        parser.error("--ranks is for a CPU target")
    return arguments


def continue_prompt(arguments: argparse.Namespace, folder: Path) -> None:
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    checkpoint = find_checkpoint(arguments.model)
    config, vocabulary, weights = (checkpoint / name for name in FILES)
    settings = json.loads(config.read_bytes())
    kind, defines = describe(settings)
    if "transformer.wte.weight" in read_keys(weights):
        defines.append("-DROOT=transformer.")
    if arguments.bits and kind != "llama":
        raise GenerateError(f"--bits is for Llama-style models, and this is {kind}")
    defines += [f"-DBITS={arguments.bits}"] if arguments.bits else []
    tokenizer = Tokenizer.from_buffer(vocabulary.read_bytes())
    prompt = tokenizer.encode(arguments.prompt).ids
    if not prompt:
        raise GenerateError("the prompt has no tokens")

    # Rounded up, so that runs of about one length find their kernels in einkorn's cache.
    needed = len(prompt) + arguments.tokens - 1
    limit = settings.get("n_positions") or settings.get("max_position_embeddings") or needed
    if needed > limit:
        raise GenerateError(f"this needs {needed} positions, but the model has {limit}")
    defines.append(f"-DCONTEXT={min(limit, 256 * math.ceil(needed / 256))}")
    options = [f"--weights={weights}"]
    options += ["--with-sim"] if arguments.sim else []
    options += [f"--precision={arguments.precision}"] if arguments.precision else []
    driver = build(kind, defines, options, arguments.target, folder, arguments.ranks)

    ends = settings.get("eos_token_id")
    text = DecodeStream(ids=prompt, skip_special_tokens=True)
    for token in generate(driver, prompt, arguments.tokens):
        piece = f"{token} " if arguments.ids else text.step(tokenizer, token)
        print(piece or "", end="", flush=True)
        if token in (ends if isinstance(ends, list) else [ends]):
            break
    print()


def main() -> None:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="einkorn-generate-") as folder:
            continue_prompt(arguments, Path(folder))
    except subprocess.CalledProcessError as error:
        sys.exit(f"generate.py: error: {error.cmd[0]} ended with status {error.returncode}")
    except (GenerateError, ImportError, OSError, ValueError) as error:
        sys.exit(f"generate.py: error: {error}")


if __name__ == "__main__":
    main()
