# REQUIRES: qemu-aarch64, aarch64-linux-gnu-gcc
# RUN: %python %s %t %root/examples/language/llama.ein
"""NEON's attention and quantised products, in a tiny language model, under emulation."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from einkorn_run import difference

enter(sys.argv[1])
SIZES = ["-DVOCAB=37", "-DWIDTH=64", "-DHIDDEN=96", "-DLAYERS=1", "-DHEADS=4", "-DKV_HEADS=2"]
draw = np.random.default_rng(0)
np.save("cache.npy", draw.normal(size=(1, 2, 2, 90, 16)).astype("f4"))

for graph, tokens, bits, solver in (("prefill", 19, 4, "attention"), ("decode", 1, 8, "decode")):
    model = [sys.argv[2], *SIZES, "-DCONTEXT=90", "-DPAST=70", f"-DBITS={bits}", "--random"]
    model += ["--graph", graph]
    inputs = ["tokens=tokens.npy", "cache=cache.npy"]
    np.save("tokens.npy", draw.integers(37, size=tokens, dtype="i4"))
    call("einkorn", "run", *model, *inputs, "--target", "ref", "-o", "wanted")
    call("einkorn", "build", *model, "--target", "cpu:aarch64", "--main", "-o", graph)
    source = Path(graph, f"{graph}.c")
    assert f"cpu-{solver}" in source.read_text() and "cpu-quantised" in source.read_text()
    call("aarch64-linux-gnu-gcc", "-static", *Path(graph).glob("*.c"), "-lm", "-o", "model")
    call("qemu-aarch64", "./model", *Path(graph).glob("*.weights"), *inputs, "-o", "got")
    assert not (fault := difference(np.load("got/logits.npy"), np.load("wanted/logits.npy"))), fault
