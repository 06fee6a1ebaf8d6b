# RUN: %python %s %t
"""Bank conflicts and wasted bytes, for patterns whose cost can be worked out on paper."""

import sys

import numpy as np
from simulated import CodeObject

# Each lane writes at one offset in LDS, and later reads at another, `rounds` times.
LDS = """
define amdgpu_kernel void @lds{size}(ptr addrspace(1) %offsets, i32 %rounds) {{
start:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr <2 x i32>, ptr addrspace(1) %offsets, i32 %item
  %pair = load <2 x i32>, ptr addrspace(1) %source
  %places = getelementptr i8, ptr addrspace(3) @lds, <2 x i32> %pair
  %to = extractelement <2 x ptr addrspace(3)> %places, i32 0
  %from = extractelement <2 x ptr addrspace(3)> %places, i32 1
  store <{size} x i8> zeroinitializer, ptr addrspace(3) %to
  call void @llvm.amdgcn.s.barrier()
  br label %head
head:
  %round = phi i32 [0, %start], [%next, %body]
  %more = icmp ult i32 %round, %rounds
  br i1 %more, label %body, label %done
body:
  %value = load volatile <{size} x i8>, ptr addrspace(3) %from
  %next = add i32 %round, 1
  br label %head
done:
  ret void
}}
"""
SOURCE = """
@lds = internal addrspace(3) global [16384 x i8] poison, align 32

define amdgpu_kernel void @strided(ptr addrspace(1) %values, i32 %stride, i32 %start) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %step = mul i32 %item, %stride
  %index = add i32 %step, %start
  %source = getelementptr float, ptr addrspace(1) %values, i32 %index
  %value = load volatile float, ptr addrspace(1) %source
  ret void
}
""" + "".join(LDS.format(size=size) for size in (2, 4, 8, 16, 32))


def conflicts(size, writes, reads=None, rounds=1):
    offsets = np.stack([writes, writes if reads is None else reads], 1).astype(np.int32)
    code.launch(f"lds{size}", 1, len(writes), offsets, 0 if reads is None else rounds)
    return code.counters["conflicts"]


def clash(lanes, a, b):
    """Dense 16-byte reads, but that lane b reads other words in the banks of lane a."""
    reads = np.zeros(lanes, int)
    reads[a], reads[b] = 16, 16 + 256
    return conflicts(16, np.arange(lanes) * 16, reads)


lane = np.arange(64)
code = CodeObject("gfx942", SOURCE, sys.argv[1])
for size in (2, 4, 8, 16):
    assert conflicts(size, lane * size, lane * size) == 0
assert conflicts(4, lane * 4, lane * 0) == 0  # a broadcast
assert conflicts(4, lane * 8) == 2 * 1
assert conflicts(4, lane * 128) == 2 * 31
assert conflicts(4, lane * 132) == 0
assert conflicts(8, lane * 128) == 4 * 15
assert conflicts(16, lane * 128) == 8 * 7
assert conflicts(32, lane * 32) == 2 * 8 * 1 and code.counters["lds"] == 2
assert conflicts(4, lane * 8, lane * 8, rounds=3) == 4 * 2 and code.counters["lds"] == 4
assert (clash(64, 0, 20), clash(64, 0, 4), clash(64, 44, 56), clash(64, 0, 32)) == (1, 0, 1, 0)

for stride, start, fetched, wasted in [
    (1, 0, 256, 0),
    (1, 1, 384, 128),
    (2, 0, 512, 256),
    (0, 0, 128, 124),
    (64, 0, 64 * 128, 64 * 124),
]:
    code.launch("strided", 3, 64, np.zeros(4096, np.float32), stride, start)
    assert (code.counters["fetched"], code.counters["wasted"]) == (3 * fetched, 3 * wasted)

code = CodeObject("gfx950", SOURCE, sys.argv[1])
assert conflicts(4, lane * 128) == 31
assert (clash(64, 0, 12), clash(64, 0, 4), clash(64, 4, 28)) == (1, 0, 1)

code = CodeObject("gfx1201", SOURCE, sys.argv[1])
assert (clash(32, 0, 20), clash(32, 0, 4)) == (0, 1)
