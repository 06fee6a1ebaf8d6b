# RUN: %python %s
"""Seeded values suit what they are used for, and depend on names rather than on order."""

import numpy as np
from einkorn_run import run

DEEP = """
graph layer(x: f16[N, C]) -> (y) {
  weight w: f16[C, C];
  weight gain: f16[C];
  weight shift: f16[C];
  weight mean: f16[C];
  weight variance: f16[C];
  y = relu(batch_norm(matmul(x, transpose(w, perm=[1, 0])), gain, shift, mean, variance, axis=1));
}

export graph deep(ids: i32[200], noise: i8[200], packed: u8[200]) -> (y, i, n, p, nibbles) {
  weight table: f16[50, 64];
  y = gather(table, ids, axis=0);
  for l in 0..40 { y = layer(y) @scope("{l}"); }
  i = ids; n = noise; p = packed; nibbles = packed >> 4;
}
"""

found = run(DEEP, {}, "ref", ["--random"])
assert 0.05 < np.abs(found["y"]).max() < 100, np.abs(found["y"]).max()
assert found["i"].min() >= 0 and 40 < found["i"].max() < 50
assert found["n"].min() == -8 and found["n"].max() == 8
assert found["p"].max() > 240


def pair(parameters, *options):
    source = f"export graph pair({parameters}) -> (x, y) {{ x = a; y = b; }}"
    return run(source, {}, "ref", ["--random", *options])


first, swapped = pair("a: f32[9], b: f32[9]"), pair("b: f32[9], a: f32[9]")
assert (first["x"] == swapped["x"]).all() and (first["x"] != first["y"]).all()
assert (first["x"] != pair("a: f32[9], b: f32[9]", "--seed", "7")["x"]).all()

# A weight is the same at every size, even one that indexes an axis of run-time length.
PICK = """dim N in 1..=100;
export graph pick(x: f32[N]) -> (y, i) { weight at: i32[64]; y = gather(x, at, axis=0); i = at; }"""
short = run(PICK, {"x": np.ones(2, "f4")}, "ref", ["--random"])
long = run(PICK, {"x": np.ones(90, "f4")}, "cpu", ["--random"])
assert (short["i"] == long["i"]).all() and long["y"].all()
