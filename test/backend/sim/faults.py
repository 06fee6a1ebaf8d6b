# RUN: %python %s %S/Inputs/faults.ll %t
"""Each planted fault is reported with its place, and the same kernel passes without it."""

import sys
from pathlib import Path

import numpy as np
from simulated import CodeObject

source = Path(sys.argv[1]).read_text()
code = CodeObject("gfx942", source, sys.argv[2])


def words(count):
    return np.zeros(count, np.int32)


def expect(wanted, *launch):
    found = code.error_of(*launch)
    assert found == wanted, (launch[0], found)


def fault(group, wave, lane, deed, *launch):
    place = f"kernel '{launch[0]}', workgroup ({group}, 0, 0), wave {wave}, lane {lane}"
    expect(f"{place}: {deed}", *launch)


def beyond(access, offset, what, size):
    return f"out of bounds: {access} 4 bytes at offset {offset} of {what}, which has {size} bytes"


# Global memory. Of many workgroups that fail, the first is reported.
TO, FROM = (f"the allocation of argument {n}" for n in (0, 1))
expect(None, "copy", 9, 128, words(1152), words(1152), 0)
fault(2, 1, 3, beyond("writes", 1292, TO, 1292), "copy", 9, 128, words(323), words(1152), 0)
fault(0, 0, 0, beyond("reads", -4, FROM, 512), "copy", 1, 128, words(128), words(128), -4)
fault(0, 0, 0, beyond("reads", 2**40, FROM, 512), "copy", 1, 128, words(128), words(128), 2**40)
deed = "out of bounds: reads 4 bytes at offset 0 of argument 1, which is not device memory"
fault(0, 0, 0, deed, "copy", 1, 128, words(128), 0, 0)
deed = f"misaligned: reads 4 bytes at offset 2 of {FROM}, but promises an alignment of 4"
fault(0, 0, 0, deed, "copy", 1, 128, words(128), words(129), 2)
fault(
    0, 0, 0, f"writes 4 bytes at offset 0 of {TO}, which is read-only", "scribble", 1, 1, words(1)
)
expect(None, "either", 1, 2, words(8), words(4), 3)
fault(0, 0, 1, beyond("writes", 16, FROM, 16), "either", 1, 2, words(8), words(4), 4)

# LDS. One variable's neighbour is out of its bounds too.
TILE = "LDS variable 'tile'"
out = words(128)
expect(None, "exchange", 3, 128, out, 64, 3)
assert np.array_equal(out, np.arange(128) ^ 64)
fault(0, 0, 0, beyond("reads", 512, TILE, 512), "exchange", 1, 128, out, 128, 3)
fault(
    0, 0, 0, f"unwritten LDS: reads 4 bytes at offset 256 of {TILE}", "exchange", 1, 64, out, 64, 3
)
fault(1, 0, 0, f"unwritten LDS: reads 4 bytes at offset 0 of {TILE}", "stale", 2, 1, out)


def race(access, offset, wave, lane, earlier):
    return (
        f"missing barrier: {access} 4 bytes at offset {offset} of {TILE}, "
        f"which wave {wave}, lane {lane} {earlier} since the last one"
    )


fault(0, 1, 0, race("writes", 256, 0, 0, "read"), "exchange", 1, 128, out, 64, 2)
fault(0, 1, 0, race("reads", 0, 0, 0, "wrote"), "exchange", 1, 128, out, 64, 1)
fault(0, 0, 1, race("writes", 4, 0, 0, "read"), "exchange", 1, 128, out, 1, 2)
expect(None, "exchange", 1, 128, out, 1, 6)
fault(0, 1, 0, race("writes", 256, 0, 0, "read"), "exchange", 1, 128, out, 64, 6)
expect(None, "crowd", 1, 128, 0)
fault(0, 0, 1, race("writes", 0, 0, 0, "wrote"), "crowd", 1, 128, 1)

# Divergence.
BARRIER, PERMUTE = "llvm.amdgcn.s.barrier", "llvm.amdgcn.ds.bpermute"
expect(None, "some_wait", 1, 128, 128)
fault(0, 0, 7, f"divergence: returns while lane 0 waits at {BARRIER}", "some_wait", 1, 128, 7)
fault(0, 1, 0, f"divergence: returns while wave 0 waits at {BARRIER}", "some_wait", 1, 128, 64)
deed = f"divergence: waits at {BARRIER}, but lane 0 waits elsewhere, at {PERMUTE}"
fault(0, 0, 5, deed, "some_permute", 1, 64, out)

# What would crash the host.
expect(None, "small", 1, 1, out, 2, 2, 4)
assert out[0] == 2**28
fault(0, 0, 0, beyond("reads", 16, "table 'table'", 16), "small", 1, 1, out, 4, 0, 1)
fault(0, 0, 0, beyond("writes", 12, "a private variable", 12), "small", 1, 1, out, 0, 3, 1)
fault(0, 0, 0, "divides by zero", "small", 1, 1, out, 0, 0, 0)
fault(0, 0, 0, "divides the least integer by -1", "small", 1, 1, out, 0, 0, -1)
fault(0, 0, 0, "traps", "traps", 1, 1)

# What cannot run at all.
for kernel, reason in [
    ("clock", "it calls llvm.amdgcn.s.memtime"),
    ("assembly", "it has inline assembly or an indirect call"),
    ("flat", "it uses address space 0"),
]:
    expect(f"cannot simulate kernel '{kernel}' on gfx942: {reason}", kernel, 1, 1, out)
expect("the code object has no kernel 'cop'", "cop", 1, 1)
expect("kernel 'copy' takes blocks of up to 128 work-items, not 130", "copy", 1, (65, 2))

image = code.path.read_bytes()
code.path.write_bytes(image.replace(b"BC\xc0\xde", b"BC\xc0\xdf"))
assert "its bitcode is damaged" in code.error_of("traps", 1, 1)
code.architecture = "gfx90a"
expect("the code object is for gfx942, but the simulated GPU is gfx90a", "traps", 1, 1)
code = CodeObject("gfx942", source, sys.argv[2], with_sim=False)
assert code.error_of("traps", 1, 1).endswith("has no code for the simulator: build it --with-sim")
