# RUN: %python %s %toolchain
"""Emitted C and the executor for sm_90, with the simulator's library standing in for the driver."""

import shutil
from pathlib import Path

import numpy as np
from artefacts import LIBRARIES, STRICT, build
from commands import call
from safetensors.numpy import save_file

random = np.random.default_rng(0)
x = random.uniform(-1, 1, (5, 320)).astype("f2")
w = random.uniform(-1, 1, (320, 64)).astype("f2")
np.save("x.npy", x)
save_file({"w": w}, "w.safetensors")

# The product needs more than the 48 KiB of shared memory that a kernel has without asking.
Path("layer.ein").write_text("""weights "w.safetensors";
dim N in 0..=8;
export graph layer(x: f16[N, 320]) -> (y) {
  weight w: f16[320, 64];
  t = matmul(x, w)
      @solver("contract-mma", tile_m=64, tile_n=64, tile_k=64, waves_m=2, waves_n=2, split=1);
  y = softmax(t, axis=1);
}""")
link = build("layer.ein", "sm_90", "--main")
wanted = {"layer.h", "layer.c", "layer_main.c", "layer.weights", "layer.sm_90.ptx"}
assert {path.name for path in Path("out").iterdir()} == wanted
assert "CUstream" in Path("out/layer.h").read_text()
assert "    65536, /* ek_layer_" in Path("out/layer.c").read_text()

sources = ["out/layer.c", "out/layer_main.c"]
program = ["./layer", "out/layer.weights", "x=x.npy", "-o", "results"]
call(*STRICT, *sources, *link, "-lm", "-o", "layer")
call(*program, says="y: f16[5, 64]")
powers = np.exp(x.astype("f8") @ w.astype("f8"))
assert np.allclose(np.load("results/y.npy"), powers / powers.sum(1, keepdims=True), atol=1e-2)
call(*program, status=3, says="cuInit failed", EINKORN_SIM_ARCH="gfx942")

# Under NVIDIA's own header, the calls have the same symbols.
if (nvcc := shutil.which("nvcc")) and (headers := Path(nvcc).parents[1] / "include").is_dir():
    call(*STRICT, f"-isystem{headers}", *sources, *link, "-lm", "-o", "layer")
    call(*program, says="y: f16[5, 64]")

Path("no_context.c").write_text("""#include <stdio.h>
#include "out/layer.h"
int main(void)
{
    static char weights[1 << 16];
    FILE *file = fopen("out/layer.weights", "rb");
    layer *model;
    layer_status status = layer_create(&model, weights, fread(weights, 1, sizeof weights, file));

    puts(layer_status_text(status));
    return fclose(file) || model || status != LAYER_STATUS_WRONG_DEVICE;
}
""")
call(*STRICT, "no_context.c", "out/layer.c", *link, "-o", "no_context")
call("./no_context", says="no CUDA context is current")

Path("driver").mkdir()
Path("driver/libcuda.so.1").symlink_to(LIBRARIES / "libeinkorn-sim.so")
verify = ["einkorn", "verify", "layer.ein", "--target", "sm_90", "-D", "N=3"]
found = ["running on GPU 0, Simulated sm_90 (sm_90)", "layer: ok on sm_90"]
call(*verify, "--with-sim", says=found, LD_LIBRARY_PATH="driver")
verify += ["--device", "gpu"]
call(*verify, status=3, says="finds no GPU", LD_LIBRARY_PATH="driver", EINKORN_SIM_ARCH="gfx942")

for targets in ["gfx942,sm_90", "sm_90,gfx942"]:
    mixed = ["einkorn", "build", "layer.ein", "--target", targets, "-o", "mixed"]
    call(*mixed, status=2, says="'sm_90' cannot share a build with other targets")
