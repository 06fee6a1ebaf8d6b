# RUN: env CC="%cc -pedantic -Wall -Wextra -Werror" %python %s %t %root/examples/language
"""Both language models, tiny and seeded: a cache changes no answer, and the driver is greedy."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from einkorn_run import difference

EXAMPLES = Path(sys.argv[2])
sys.path.append(str(EXAMPLES))
sys.dont_write_bytecode = True

import generate  # noqa: E402

folder = enter(sys.argv[1])
PROMPT = [5, 60, 17, 33, 2]
COMMON = ["-DVOCAB=61", "-DWIDTH=32", "-DHIDDEN=48", "-DLAYERS=2", "-DHEADS=4", "-DCONTEXT=12"]
SIZES = {"gpt2": [*COMMON, "-DPOSITIONS=12"], "llama": [*COMMON, "-DKV_HEADS=2", "-DTIED=false"]}
CACHES = {"gpt2": (2, 2, 4, 12, 8), "llama": (2, 2, 2, 12, 8)}


def step(kind, target, graph, tokens, past=0, cache=None, ranks=1):
    """The logits and the cache. What no token has written is NaN, so reading it would show."""
    np.save("tokens.npy", np.array(tokens, np.int32))
    np.save("cache.npy", np.full(CACHES[kind], np.nan, np.float32) if cache is None else cache)
    model = [EXAMPLES / f"{kind}.ein", *SIZES[kind], "--random", "--graph", graph]
    inputs = ["tokens=tokens.npy", "cache=cache.npy", f"-DPAST={past}", f"-DRANKS={ranks}"]
    call("einkorn", "run", *model, *inputs, "--target", target, "-o", "out")
    return np.load("out/logits.npy"), np.load("out/cache.npy")


def check_cache(kind):
    wanted = step(kind, "ref", "prefill", PROMPT)
    assert np.isfinite(wanted[0]).all()
    _, cache = step(kind, "ref", "prefill", PROMPT[:2])
    _, cache = step(kind, "cpu", "prefill", PROMPT[2:4], 2, cache)
    for got, expected in zip(
        step(kind, "cpu", "decode", PROMPT[4:], 4, cache), wanted, strict=True
    ):
        assert not (fault := difference(got, expected)), f"{kind}: {fault}"


def check_driver(kind, target, *options):
    tokens = list(PROMPT)
    for _ in range(4):
        tokens.append(int(step(kind, "ref", "prefill", tokens)[0].argmax()))
    driver = generate.build(kind, SIZES[kind], ["--random", *options], target, folder / kind)
    got = list(generate.generate(driver, PROMPT, 4))
    assert PROMPT + got == tokens, (kind, got, tokens)
    call(*driver, 9, *PROMPT, status=1, says="PAST is 12")
    call(*driver, 1, 61, status=2, says="'61' is not a number from 0 to 60")


check_cache("gpt2")
alone = step("gpt2", "ref", "prefill", PROMPT)[0]
assert not difference(step("gpt2", "ref", "prefill", PROMPT, ranks=3)[0], alone)
check_cache("llama")
check_driver("gpt2", "cpu")
check_driver("llama", "gfx942", "--with-sim")

try:
    generate.describe({"model_type": "llama", "rope_scaling": {"rope_type": "llama3"}})
    sys.exit("a checkpoint with scaled rotary positions was accepted")
except generate.GenerateError as error:
    assert "rope_scaling" in str(error)
