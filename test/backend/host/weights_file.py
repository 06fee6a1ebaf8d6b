# RUN: %python %s %toolchain
"""Version 1 of the weights file, as docs/formats.md gives it, and kept samples of it."""

import struct
from pathlib import Path

import numpy as np
from artefacts import STRICT, build
from commands import call
from safetensors.numpy import save_file


def step(total, word):
    total = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
    return total ^ total >> 32


def checksum(block):
    sums = [1, 2, 3, 4]
    for words in struct.iter_unpack("<4Q", block + bytes(-len(block) % 32)):
        sums = [step(total, word) for total, word in zip(sums, words, strict=True)]
    total = len(block)
    for part in sums:
        total = step(total, part)
    return total


def block_of(contents, rank=0):
    magic, version, _, size, stored, owner, reserved = struct.unpack_from("<8s5Q16s", contents)
    block = contents[64:]
    assert (magic, version, size, owner, reserved) == (b"EINKORNW", 1, len(block), rank, bytes(16))
    assert stored == checksum(block)
    return block


w = np.arange(5, dtype="f4")
save_file({"w": w}, "w.safetensors")
Path("kept.ein").write_text("export graph kept() -> (y) { weight w: f32[5]; y = w; }")
links = build("kept.ein", "cpu", "--main", "--weights", "w.safetensors")
fresh = Path("out/kept.weights").read_bytes()
assert block_of(fresh).startswith(w.tobytes())

# A layout belongs to one build, so the sample takes this one's. The rest must load as it is.
sample = (Path(__file__).parent / "Inputs/version-1.weights").read_bytes()
assert block_of(sample).startswith((-w).tobytes())
Path("sample.weights").write_bytes(sample[:16] + fresh[16:24] + sample[24:])
call(*STRICT, "out/kept.c", "out/kept_main.c", *links, "-o", "kept")
call("./kept", "sample.weights", "-o", "results")
np.testing.assert_array_equal(np.load("results/y.npy"), -w)

Path("later.weights").write_bytes(fresh[:8] + struct.pack("<Q", 2) + fresh[16:])
call("./kept", "later.weights", status=1, says="format version 2, but this code reads 1")

# A rank's file holds its own shards, and says whose they are.
save_file({"w": np.arange(6, dtype="f4")}, "w.safetensors")
Path("kept.ein").write_text(
    "export graph kept() -> (y) { weight w: f32[6] @shard(axis=0); y = w; }"
)
build("kept.ein", "cpu", "-DRANKS=2", "--weights", "w.safetensors")
fresh = Path("out/kept.1.weights").read_bytes()
sample = (Path(__file__).parent / "Inputs/version-1.1.weights").read_bytes()
assert block_of(sample, rank=1).startswith(np.arange(3, 6, dtype="f4").tobytes())
assert fresh == sample[:16] + fresh[16:24] + sample[24:]
