# REQUIRES: mpirun
# RUN: env CC="%cc -pedantic -Wall -Wextra -Werror" %python %s %t %root/examples/language
"""Llama, tiny and random, gives the same tokens on two MPI ranks as on one."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from einkorn_run import difference
from jobs import SETTINGS, mpirun
from safetensors.numpy import save_file

EXAMPLES = Path(sys.argv[2])
sys.path.append(str(EXAMPLES))
sys.dont_write_bytecode = True

import generate  # noqa: E402

folder = enter(sys.argv[1])
os.environ.update(SETTINGS)
PROMPT = [5, 60, 17, 33, 2]
SIZES = ["-DVOCAB=62", "-DWIDTH=32", "-DHIDDEN=48", "-DLAYERS=2", "-DHEADS=4", "-DKV_HEADS=2"]
SIZES += ["-DCONTEXT=16", "-DTIED=false"]

# einkorn's own seeded weights are so tame that the model would repeat one token.
random = np.random.default_rng(0)
[graph, _] = json.loads(call("einkorn", "stats", EXAMPLES / "llama.ein", *SIZES, "--json"))
shapes = {key: shape for key, shape in graph["tensors"].items() if key.endswith(".weight")}
save_file(
    {key: random.standard_normal(shape, "f4") for key, shape in shapes.items()}, "w.safetensors"
)

tokens = {}
for ranks in (1, 2):
    driver = generate.build(
        "llama", SIZES, ["--weights=w.safetensors"], "cpu", folder / str(ranks), ranks
    )
    tokens[ranks] = list(generate.generate(driver, PROMPT, 10))
assert tokens[1] == tokens[2] and len(set(tokens[1])) > 3, tokens

# Attention, the feed-forward layers and the vocabulary are all shared.
source = Path("2/decode.c").read_text()
assert source.count("(ek_exchange(EK_ALL_REDUCE") == 4 and "(ek_exchange(EK_ALL_GATHER" in source
assert Path("2/llama.1.weights").stat().st_size < 0.7 * Path("1/llama.weights").stat().st_size

# Seeded weights do not depend on the number of ranks either.
np.save("tokens.npy", np.array(PROMPT, np.int32))
RUN = ["einkorn", "run", EXAMPLES / "llama.ein", *SIZES, "--random", "--graph=prefill", "-DPAST=0"]
call(*RUN, "tokens=tokens.npy", "-o", "one")
mpirun(2, *RUN, "tokens=tokens.npy", "-o", "two")
for own in ("two", "two/rank1"):
    assert not (fault := difference(np.load(f"{own}/logits.npy"), np.load("one/logits.npy"))), fault
