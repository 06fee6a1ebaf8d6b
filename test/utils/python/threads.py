# RUN: %python %s
"""Threads and child processes may share a model, and a call leaves the interpreter free."""

import gc
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import einkorn
import numpy as np

SOURCE = "dim N in 1..=600; export graph f(x: f32[N, N]) -> (y) { y = matmul(x, x) + 1; }"
shared = einkorn.compile(SOURCE, threads=2)


def work(seed):
    own = einkorn.compile(SOURCE, define={"N": range(1, 40)}, threads=1)
    for count in np.random.default_rng(seed).integers(1, 40, 100):
        x = np.full((count, count), seed, np.float32)
        for model in (shared, own):
            assert np.all(model(x) == count * seed * seed + 1)
    return einkorn.Type.tensor("f32", [einkorn.Size.dim("N", 1, 9) * 2])


with ThreadPoolExecutor(4) as pool:
    assert len(set(map(id, pool.map(work, range(4))))) == 1

# No thread is ever made to give up the GIL, so the second runs only if a call gives it up.
sys.setswitchinterval(1000)
x, may_run, ran = np.ones((600, 600), np.float32), threading.Event(), []
other = threading.Thread(target=lambda: ran.append(may_run.wait()))
out = {"y": shared(x)}
other.start()
may_run.set()
for _ in range(2000):
    if not ran:
        shared.run({"x": x}, out)
assert ran
other.join()
sys.setswitchinterval(0.005)

# The child has the model, but none of its threads.
child = multiprocessing.get_context("fork").Process(
    target=lambda: sys.exit(int(shared(x)[0, 0] != 601))
)
child.start()
child.join(60)
assert child.exitcode == 0

# Dropping a model frees it at once, with no collection.
gc.disable()
held = len(os.listdir("/proc/self/fd"))
WEIGHTED = "export graph f(x: f32[2]) -> (y) { weight w: f32[2]; y = x * w; }"
for _ in range(20):
    assert einkorn.compile(WEIGHTED, weights={"w": [2, 3]})([1, 1]).tolist() == [2, 3]
assert held == len(os.listdir("/proc/self/fd"))
