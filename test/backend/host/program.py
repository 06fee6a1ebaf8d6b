# RUN: %python %s %toolchain
"""The program that `--main` adds: its files, the dims that it finds, and its errors."""

import subprocess
from pathlib import Path

import npy_cases
import numpy as np
from artefacts import STRICT, build
from commands import call
from safetensors.numpy import save_file

cases = list(npy_cases.good())
Path("copy.ein").write_text(npy_cases.copying_graph(cases))
build("copy.ein", "cpu", "--main", folder="copy")
call(*STRICT, "copy/copy.c", "copy/copy_main.c", "-o", "copier")  # the kernels are in copy.c
call("./copier", *npy_cases.write_inputs(cases, Path()), "-o", "deep/er", says="ms, the fastest")
npy_cases.check_results(cases, Path("deep/er"))

Path("step.ein").write_text("""weights "w.safetensors";
dim S in 1..=8;
dim PAST in 0..=8;
dim SCALE in 1..=9;
require SCALE & (SCALE - 1) == 0;
require PAST >= S;
export graph step(inout cache: f32[PAST + S, 3], x: f32[2 * S, 3]) -> (y, spare) {
  weight w: f32[3, 3];
  y = matmul(x, w) * f32(SCALE);
  spare[i < PAST - S] = f32(i);
  cache = cache + 1;
}""")
rng = np.random.default_rng(0)
cache, x, w = (rng.standard_normal((rows, 3), "f4") for rows in [5, 4, 3])
save_file({"w": w}, "w.safetensors")
for name, array in {"cache": cache, "x": x, "wide": x.T, "long": np.tile(x, (5, 1))}.items():
    np.save(name, array)
np.save("most", np.tile(x, (2, 1)))
np.save("double", x.astype("f8"))
Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-4])

for target in ["cpu", "gfx942"]:
    links = build("step.ein", target, "--main", folder=target)
    call(*STRICT, f"{target}/step.c", f"{target}/step_main.c", *links, "-o", f"{target}/step")
    step = [f"{target}/step", f"{target}/step.weights", "cache=cache.npy"]
    call(*step, "x=x.npy", "SCALE=4", "-o", target, says=["cache: f32[5, 3]", "y: f32[4, 3]"])
    np.testing.assert_allclose(np.load(f"{target}/y.npy"), 4 * x @ w, atol=1e-5)
    np.testing.assert_array_equal(np.load(f"{target}/cache.npy"), cache + 1)

call(*step, "x=x.npy", "SCALE=1", status=3, says="device 0 is gfx90a", EINKORN_SIM_ARCH="gfx90a")
for arguments, status, message in [
    (["SCALE=1"], 2, "input 'x' is missing"),
    (["x=x.npy"], 2, "give it as SCALE=N"),
    (["x=x.npy", "SCALE=two"], 2, "not 'two'"),
    (["x=x.npy", "z=x.npy"], 2, "'z=x.npy' is unknown"),
    (["x=x.npy", "SCALE=3"], 1, "step.ein:5 requires"),
    (["x=most.npy", "SCALE=1"], 1, "step.ein:6 requires"),
    (["x=long.npy", "SCALE=1"], 1, "'long.npy' makes S 10, but it must be from 1 to 8"),
    (["x=wide.npy", "SCALE=1"], 1, "must have shape [2, 3], but 'wide.npy' has [3, 4]"),
    (["x=double.npy", "SCALE=1"], 1, "is f32, but 'double.npy' holds NumPy's type f8"),
    (["x=cut.npy", "SCALE=1"], 1, "'cut.npy' is cut off"),
    (["x=step.ein", "SCALE=1"], 1, "not an .npy file"),
    (["x=absent.npy", "SCALE=1"], 1, "cannot read 'absent.npy'"),
]:
    call(*step, *arguments, status=status, says=message, ASAN_OPTIONS="detect_leaks=0")

# A damaged file is refused in the program's own words, or else it still fits the graph.
whole = Path("x.npy").read_bytes()
words = [b"", b"\0", b"\xff", b"(", b")", b",", b"'", b"-", b">", b"0", b"9" * 20, b"1," * 17]
for trial in range(150):
    at = int(rng.integers(whole.index(b"}") + 1))
    word = words[rng.integers(len(words))]
    Path("bad.npy").write_bytes(
        whole[:at] + word + whole[at + len(word) :] if word else whole[: at * 2]
    )
    done = subprocess.run(
        ["cpu/step", "cpu/step.weights", "cache=cache.npy", "x=bad.npy", "SCALE=1"],
        capture_output=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
        check=False,
    )
    if done.returncode:
        assert done.returncode in (1, 2) and done.stderr.startswith(b"step: error: "), (trial, done)
    else:
        assert b"y: f32[" in done.stdout and not done.stderr, (trial, done)
