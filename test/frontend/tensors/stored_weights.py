# RUN: %python %s %t
"""Safetensors, whole and sharded: what is read, and what a bad file or declaration is told."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from safetensors.numpy import save_file

enter(sys.argv[1])
Path("net.ein").write_text("""export graph net() -> (a, b) {
  weight w: f16[2, 3] = "fc.weight";
  weight n: i32[2] = "fc.counts";
  a = w; b = n;
}""")
w, n = np.linspace(-1, 7e4, 6).reshape(2, 3), np.array([3, -4], "i4")


def loads(path):
    call("einkorn", "run", "net.ein", "--target", "ref", "--weights", path, "-o", "out")
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(np.load("out/a.npy"), w.astype("f2"), strict=True)
    np.testing.assert_array_equal(np.load("out/b.npy"), n, strict=True)


def refused(path, *messages):
    call("einkorn", "check", "net.ein", "--weights", path, status=1, says=messages)


def packed(header, data):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="I32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


save_file({"fc.weight": w, "fc.counts": n}, "whole.safetensors", {"format": "pt"})
loads("whole.safetensors")

# Misaligned tensors, beside one of a type that nothing here needs.
table = {
    "other": entry("F8_E8M0", [1], [0, 1]),
    "fc.weight": entry("F64", [2, 3], [1, 49]),
    "fc.counts": entry(offsets=[49, 57]),
}
Path("odd.safetensors").write_bytes(packed(table, b"\0" + w.tobytes() + n.tobytes()))
loads("odd.safetensors")

Path("set/parts").mkdir(parents=True)
save_file({"fc.weight": w}, "set/one.safetensors")
save_file({"fc.counts": n}, "set/parts/two.safetensors")


def index(shard):
    shards = {"fc.weight": "one.safetensors", "fc.counts": shard}
    Path("set/m.index.JSON").write_text("\ufeff" + json.dumps({"weight_map": shards}), "utf-8")
    return "set/m.index.JSON"


loads(index("parts/two.safetensors"))
refused(index("parts/../../whole.safetensors"), "outside the index's folder")
refused(index(str(Path("whole.safetensors").resolve())), "outside the index's folder")
refused(index("absent.safetensors"), "cannot read 'set/absent.safetensors'")
refused(index("one.safetensors"), "'fc.counts' is not in its shard 'one.safetensors'")
refused(index(2), "is not a file's name")

# Every declaration that does not fit is reported, where it is made.
save_file({"fc.weight": w.T.copy(), "fc.counts": n.astype("i8")}, "other.safetensors")
refused(
    "other.safetensors",
    "net.ein:2:",
    "'fc.weight' is declared as f16[2, 3], but is f64[3, 2] in 'other.safetensors'",
    "net.ein:3:",
    "i32[2], but is i64[2] in 'other.safetensors'; only floats are converted",
)
save_file({"model.fc.weight": w, "fc.count": n}, "near.safetensors")
refused("near.safetensors", "did you mean 'model.fc.weight'?", "did you mean 'fc.count'?")

whole = Path("whole.safetensors").read_bytes()
for contents, message in [
    (b"", "it is empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "a Git LFS pointer"),
    (whole[:20], "but there are only 12"),
    (whole[:-3], "tensor 'fc.counts' ends at byte 56 of the data, but there are only 53"),
    (whole + b"\n", "the tensors take 56 bytes, but the file has 57"),
    (b"\xff" * 8 + b"{}", f"its header takes {2**64 - 1} bytes"),
    (packed(b'{"a": ', b""), "not valid JSON"),
    (packed(b'{"a": {}, "a": {}}', b""), "duplicate"),
    (packed({"a": 1}, b""), "tensor 'a': \"dtype\" must be a string, but is missing"),
    (packed({"a": entry(shape=[-2])}, bytes(8)), "a list of sizes, but is [-2]"),
    (packed({"a": entry(offsets=[8, 0])}, bytes(8)), "two offsets in order, but is [8, 0]"),
    (packed({"a": entry(shape=[3])}, bytes(8)), "i32[3], which takes 12 bytes"),
    (packed({"a": entry(shape=[2**62, 2**62, 2])}, bytes(8)), "give it 8"),
    (packed({"a": entry(), "b": entry(offsets=[4, 12])}, bytes(12)), "'b' starts at byte 4"),
    (packed({"fc.counts": entry("C64")}, bytes(8)), "'C64' is not an element type"),
]:
    Path("bad.safetensors").write_bytes(contents)
    refused("bad.safetensors", "bad.safetensors", message)
