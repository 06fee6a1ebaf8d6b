# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %S/Inputs
"""`run` and `build` as a user drives them: files in and out, weights, timing and the cache."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

LAYER, PAIR = (Path(sys.argv[1], name) for name in ("layer.ein", "pair.ein"))
os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())


def einkorn(*arguments, status=0):
    done = subprocess.run(["einkorn", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done
    return done


random = np.random.default_rng(1)
x, w = (random.standard_normal(shape, dtype=np.float32) for shape in ((5, 4), (8, 4)))
y = np.maximum(x.astype(np.float64) @ w.T, 0)
np.save("x=1.npy", x)
save_file({"fc.weight": w}, "w.safetensors")
run = ("run", LAYER, "x=x=1.npy", "--weights", "w.safetensors")

einkorn(*run, "-o", "out/new", "--no-cache")
assert np.allclose(np.load("out/new/y.npy"), y, atol=1e-5)
assert np.array_equal(np.load("out/new/best.npy"), y.argmax(axis=1))
assert not Path("cache").exists()

summary = einkorn(*run).stdout
assert "y: f32[5, 8] = [" in summary and f"best: i64[5] = {y.argmax(axis=1).tolist()}" in summary
assert any(path.is_file() for path in Path("cache/einkorn").rglob("*"))

# An expected value may be of a wider type. A mismatch writes nothing.
np.save("y.npy", y)
assert "y: ok" in einkorn(*run, "--expect", "y=y.npy").stdout
y[3, 2] += y.max() / 100
np.save("y.npy", y)
message = einkorn(*run, "--expect", "y=y.npy", "-o", "unmade", status=1).stderr
assert "1 of 40 elements differs; at [3, 2]" in message and not Path("unmade").exists(), message
einkorn(*run, "--expect", "y=y.npy", "--tolerance", "0.02")
y[3, 2] = np.nan
np.save("y.npy", y)
assert "not nan" in einkorn(*run, "--expect", "y=y.npy", "--tolerance", "9", status=1).stderr
assert "but f32[5, 4] is expected" in einkorn(*run, "--expect", "y=x=1.npy", status=1).stderr

[timed] = json.loads(einkorn(*run, "--bench", "--json", "--threads", "1").stdout)
assert timed["graph"] == "layer" and timed["dims"] == {"B": 5}
assert timed["compile_ms"] > 0 and 0 <= timed["min_ms"] <= timed["median_ms"]
[profiled] = json.loads(einkorn(*run, "--trace", "t.json", "--json", "--threads", "1").stdout)
[explained] = json.loads(einkorn("explain", LAYER, "--json").stdout)
assert [k["name"] for k in profiled["kernels"]] == [k["name"] for k in explained["kernels"]]
product = profiled["kernels"][0]
assert product["lines"] == explained["kernels"][0]["lines"] and product["flops"] == 2 * 5 * 8 * 4
rate = product["flops"] / product["median_ms"] / 1e6
assert np.isclose(product["of_peak_flops"], rate / profiled["peak_gflops"])
spans = [e for e in json.loads(Path("t.json").read_text())["traceEvents"] if e["ph"] == "X"]
assert [span["name"] for span in spans] == [k["name"] for k in profiled["kernels"]]
assert np.isclose(spans[0]["dur"], product["median_ms"] * 1e3)

# Seeded values follow the seed, and dims are at their highest.
first, again, other = (einkorn("run", LAYER, "--random", "--seed", seed) for seed in "112")
assert first.stdout == again.stdout != other.stdout and "B = 32" in first.stderr
both = json.loads(einkorn("run", PAIR, "--random", "--json").stdout)
assert [record["graph"] for record in both] == ["twice", "halve"]

save_file({"fc.weight": w[:7]}, "short.safetensors")
for command in (("check",), ("verify",), ("build", "--target", "cpu", "-o", "unmade")):
    message = einkorn(*command, LAYER, "--weights", "short.safetensors", status=1).stderr
    assert "layer.ein:5:" in message and "[7, 4]" in message and not Path("unmade").exists()
assert "stored weights" in einkorn("verify", LAYER, "--weights", "w.safetensors").stdout

listed = einkorn("build", LAYER, "--target", "gfx942,gfx90a", "--random", "-o", "built").stdout
assert sorted(listed.split()) == sorted(map(str, Path("built").iterdir()))
assert "built/layer.gfx90a.hsaco" in listed

# A name stays one file inside the folder, and a path that is not UTF-8 still gives JSON.
odd = Path(os.fsdecode(b"caf\xe9.EIN"))
odd.write_text("export graph g(x: f32[2]) -> (`../y`) { `../y` = x + 1; }")
[record] = json.loads(einkorn("run", odd, "--random", "-o", "odd/in", "--json").stdout)
assert record["file"] == "café.EIN"
assert [path.parent for path in Path("odd").rglob("*.npy")] == [Path("odd/in")]
