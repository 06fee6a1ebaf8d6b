# RUN: %python %s %S/Inputs/warps.ll %t
"""sm_90: a copy is visible only after its wait, and ldmatrix deals cells as the PTX ISA says."""

import sys
from pathlib import Path

import numpy as np
from simulated import Ptx

code = Ptx("sm_90", Path(sys.argv[1]).read_text(), sys.argv[2])
COMMIT, WAIT, WAIT_BUT_ONE, BARRIER = 1, 2, 4, 8
source = np.arange(256, dtype=np.int32).reshape(64, 4)
out = np.zeros_like(source)


def copy(steps, other=0, read=16, data=source):
    return code.error_of("copy", 3, 64, out, data, read, other, steps)


assert copy(COMMIT | WAIT) is None and np.array_equal(out, source)
assert copy(COMMIT | WAIT | BARRIER, other=33) is None
assert np.array_equal(out, source[np.arange(64) ^ 33])
assert copy(COMMIT | WAIT, read=0, data=source[:1].copy()) is None and not out.any()
assert "out of bounds: reads 16 bytes at offset 16" in copy(COMMIT | WAIT, data=source[:1].copy())
assert "missing barrier" in copy(COMMIT | WAIT, other=33)
for steps in (COMMIT | BARRIER, WAIT | BARRIER, COMMIT | WAIT_BUT_ONE | BARRIER):
    assert copy(steps) == (
        "kernel 'copy', workgroup (0, 0, 0), wave 0, lane 0: missing wait: reads 16 bytes at "
        "offset 0 of LDS variable 'tile', where a copy is still in flight"
    ), steps

matrices = np.arange(256, dtype=np.int16).reshape(4, 8, 8)
dealt = np.zeros((32, 2, 4, 2), np.int16)
code.launch("deal", 1, 32, dealt, matrices)
for kind, wanted in enumerate([matrices, matrices.transpose(0, 2, 1)]):
    assert np.array_equal(dealt[:, kind], wanted.reshape(4, 32, 2).transpose(1, 0, 2))
assert code.counters["conflicts"] == 0, code.counters
