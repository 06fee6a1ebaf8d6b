# RUN: %python %s %t
"""Every form of `.npy` is read, and a bad file is named with what is wrong in it."""

import sys
from pathlib import Path

import npy_cases
import numpy as np
from commands import call, enter
from npy_cases import raw, saved

folder = enter(sys.argv[1])
cases = list(npy_cases.good())
Path("copy.ein").write_text(npy_cases.copying_graph(cases))
call(
    "einkorn",
    "run",
    "copy.ein",
    "--target",
    "ref",
    "-o",
    "out",
    *npy_cases.write_inputs(cases, folder),
)
npy_cases.check_results(cases, folder / "out")
assert Path("out/y10.npy").read_bytes()[:8] == b"\x93NUMPY\1\0"


def header(shape):
    return raw(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


whole = saved(np.zeros(4, "f4"))
Path("one.ein").write_text("export graph one(x: f32[4]) -> (y) { y = x; }")
for contents, message in [
    (b"", "it is empty"),
    (b"PK\3\4" + bytes(40), "a zip archive"),
    (whole[:9], "cut off at byte 9"),
    (whole[:50], "cut off at byte 50 of a header of 128"),
    (whole[:-1], "f32[4] takes 16 bytes, but it has 15"),
    (whole[:6] + b"\4" + whole[7:], "version 4.0"),
    (saved(np.zeros(4, "c8")), "'<c8' is not an element type"),
    (saved(np.zeros(4, "f4,i4")), "'descr' is not a simple type"),
    (saved(np.zeros(4)), "f64[4]"),
    (saved(np.zeros((1,) * 17, "f4")), "limit of 16"),
    (header("(-4,)"), "an extent is not a number"),
    (header(f"({2**63},)"), "an extent is not a number"),
    (header(f"({2**62}, {2**62})"), "cut off"),
    (raw("{'descr': '<f4'}"), "it must give"),
    (raw("{'descr"), "a key is missing"),
]:
    Path("bad.npy").write_bytes(contents)
    call("einkorn", "run", "one.ein", "--target", "ref", "x=bad.npy", status=1, says=message)
