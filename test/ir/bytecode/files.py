# RUN: %python %s %t %S/Inputs
"""Every command takes bytecode, and bytecode that is not as it was written is refused by cause."""

import shutil
import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from safetensors.numpy import save_file

inputs = Path(sys.argv[2])
enter(sys.argv[1])
Path("here").mkdir()
Path("here/m.ein").write_text('weights "m.safetensors";\n' + (inputs / "sample.ein").read_text())
save_file({"layer.weight": np.full((6, 4), -1, np.float16)}, "here/m.safetensors")
np.save("x.npy", np.arange(8, dtype=np.float32).reshape(2, 4))
np.save("log.npy", np.zeros((8, 6), np.float32))
arguments = ["x=x.npy", "log=log.npy", "-D", "AT=3"]
call("einkorn", "run", "here/m.ein", *arguments, "-o", "wanted")
expected = [f"--expect={name}=wanted/{name}.npy" for name in ("y", "z", "log")]

# It needs no source, and finds weights that moved with it. `-o` alone picks the format.
call("einkorn", "opt", "here/m.ein", "-o", "here/m.einb")
call("einkorn", "opt", "here/m.ein", "-p", "default", "--format", "bytecode", "-o", "here/done")
Path("here/m.ein").unlink()
shutil.move("here", "there ü")
for file in ("there ü/m.einb", "there ü/done"):
    call("einkorn", "run", file, *arguments, *expected)
    call("einkorn", "check", file, says="sample(x: f32[N, 4]")
call("einkorn", "verify", file)
call("einkorn", "stats", file, says="h.linear")
call("einkorn", "explain", file, says="m.ein:13: h = relu(linear(s, f32(w)))")
call("einkorn", "build", "there ü/m.einb", "--target", "gfx942", "-o", "out")
assert Path("out/sample.gfx942.hsaco").exists()

# A dim can be fixed or narrowed, and then the decisions are made again.
assert "@plan" in call("einkorn", "opt", file)
assert "@plan" not in call("einkorn", "opt", file, "-D", "N=2..4", says="dim N in 2..=3;")
call("einkorn", "check", file, "-D", "N=5", says="y: f32[10, 3]")
call("einkorn", "check", file, "-D", "N=1..=7", status=1, says="within 1..=6, but it is '1..=7'")
call("einkorn", "check", file, "-D", "K=1", status=1, says="-D K names no dim")
call("einkorn", "check", file, "--max-nodes", "3", status=1, says="past the limit of 3 nodes")

for passes in ([], ["-p", "default"]):
    call("einkorn", "opt", inputs / "ranks.ein", *passes, "-o", "ranks.einb")
    printed = call("einkorn", "opt", "ranks.einb", "-D", "RANKS=2", says=["@shard", "all_reduce"])
    assert printed == call("einkorn", "opt", inputs / "ranks.ein", *passes)

# Whatever a reader took can be stored: empty names, and a log with NULs in it.
Path("empty.ein").write_text("dim `` in 1..=2; export graph ``(x: f32[``]) -> (y) { y = -x; }")
Path("torn.log").write_text("gemm -m 2\n\0\0\ngemm -m 3\n")
for source in ("empty.ein", "torn.log"):
    call("einkorn", "opt", source, "-o", "odd.einb")
    assert call("einkorn", "opt", "odd.einb") == call("einkorn", "opt", source)

# Edited IR is not trusted: neither its reads nor its places in the arena.
printed = call("einkorn", "opt", file)
for old, new, status, says in [
    ("x[r, c] * 0.5", "x[r, c + 1] * 0.5", 1, "this read leaves axis 1 of 'x'"),
    ("  require AT + N <= 8;\n", "", 1, "error: store: "),
    ("@arena(0)", "@arena(1099511627776)", 0, "sample"),
]:
    assert old in printed
    Path("edited.ein").write_text(printed.replace(old, new))
    call("einkorn", "verify", "edited.ein", status=status, says=says)
call("einkorn", "opt", "edited.ein", "-o", "edited.einb")
call("einkorn", "verify", "edited.einb", says="sample")

good = Path(file).read_bytes()
for content, says in [
    (good[:8] + (2).to_bytes(8, "little") + good[16:], "bytecode of version 2, and einkorn"),
    (good[:20], "cut off inside its header"),
    (good[:-1], "is cut off"),
    (good + b"\n", "runs on"),
    (good[:-1] + b"\x7f", "its checksum does not match"),
    (good.replace(b"\r\n", b"\n"), "was it copied as text?"),
    (b"", "this is not einkorn's bytecode"),
]:
    Path("bad.EINB").write_bytes(content)
    call("einkorn", "check", "bad.EINB", status=1, says=["bad.EINB: error: ", says])
