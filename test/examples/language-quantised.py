# RUN: %python %s %t %root/examples/language/quantise.ein
"""quantise.ein rounds as its comments say, and a build stores only the codes and scales."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from einkorn_run import difference
from safetensors.numpy import save_file

enter(sys.argv[1])
Path("quantise.ein").write_text(Path(sys.argv[2]).read_text())
Path("g.ein").write_text("""import "quantise.ein";
const BITS = 8, ROUNDS = false;
export graph g(x: f32[3, 256]) -> (y) {
  weight w: f32[64, 256];
  y = product(x, w, bits=BITS, rounds_input=ROUNDS);
}""")
draw = np.random.default_rng(0)
x, w = (draw.normal(size=(rows, 256)).astype("f4") for rows in (3, 64))
w[5, :32] = 0
np.save("x.npy", x)
save_file({"w": w}, "w.safetensors")


def rounded(values, bits, scale_type):
    groups = values.reshape(-1, 32)
    extremes = np.take_along_axis(groups, np.abs(groups).argmax(1)[:, None], 1)
    steps = np.abs(extremes) / 127 if bits == 8 else extremes / -8
    codes = np.round(groups / np.where(steps == 0, 1, steps)).clip(max=2 ** (bits - 1) - 1)
    return (codes * steps.astype(scale_type)).reshape(values.shape)


for bits, rounds in ((8, False), (4, True)):
    model = [
        "g.ein",
        "--weights=w.safetensors",
        f"-DBITS={bits}",
        f"-DROUNDS={str(rounds).lower()}",
    ]
    call("einkorn", "run", *model, "x=x.npy", "-o", ".")
    wanted = (rounded(x, 8, "f4") if rounds else x) @ rounded(w, bits, "f2").T
    assert not (fault := difference(np.load("y.npy"), wanted)), fault
    call("einkorn", "build", *model, "--target", "cpu", "-o", ".")
    assert Path("g.weights").stat().st_size == 64 + w.size * bits // 8 + w.size // 16
