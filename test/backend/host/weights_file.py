# RUN: %python %s %toolchain
"""Version 1 of the weights file, as docs/formats.md gives it, and a kept sample of it."""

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


def block_of(contents):
    magic, version, _, size, stored, reserved = struct.unpack_from("<8s4Q24s", contents)
    block = contents[64:]
    assert (magic, version, size, reserved) == (b"EINKORNW", 1, len(block), bytes(24))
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
