"""Compiles one Triton kernel for gfx942, and prints its assembly and compile time as JSON.

    triton_kernels.py '{"kernel": "matmul", "constants": {...}, "options": {...}, "warm": false}'

Sizes are constants and pointers are aligned and into small buffers, since einkorn knows as much.
With `warm`, a trivial kernel is compiled first, so that Triton's start-up is not counted.
"""

import json
import sys
import time
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def clear(y):
    tl.store(y, 0)


@triton.jit
def matmul(
    a,
    b,
    y,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    B_TRANSPOSED: tl.constexpr,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
):
    rows = tl.program_id(0) * TILE_M + tl.arange(0, TILE_M)[:, None]
    columns = tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)[None, :]
    depths = tl.arange(0, TILE_K)
    b_step: tl.constexpr = 1 if B_TRANSPOSED else N
    a_at = rows * K + depths[None, :]
    b_at = depths[:, None] * b_step + columns * (K if B_TRANSPOSED else 1)
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for _ in range(K // TILE_K):
        total = tl.dot(tl.load(a + a_at), tl.load(b + b_at), total)
        a += TILE_K
        b += TILE_K * b_step
    tl.store(y + rows * N + columns, total.to(tl.float16))


@triton.jit
def attention(
    q, k, v, y, S: tl.constexpr, E: tl.constexpr, TILE_M: tl.constexpr, TILE_N: tl.constexpr
):
    head = tl.program_id(1) * S * E
    features, keys = tl.arange(0, E), tl.arange(0, TILE_N)
    own = head + (tl.program_id(0) * TILE_M + tl.arange(0, TILE_M))[:, None] * E + features[None, :]
    k_at = keys[None, :] * E + features[:, None]
    v_at = keys[:, None] * E + features[None, :]
    scale: tl.constexpr = 1.4426950408889634 / E**0.5  # exponentials are of base 2
    k += head
    v += head

    queries = tl.load(q + own)
    peak = tl.full((TILE_M,), -float("inf"), tl.float32)
    mass = tl.zeros((TILE_M,), tl.float32)
    mix = tl.zeros((TILE_M, E), tl.float32)
    for _ in range(S // TILE_N):
        scores = tl.dot(queries, tl.load(k + k_at))
        higher = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights = tl.exp2(scores * scale - higher[:, None])
        fade = tl.exp2(peak - higher)
        mass = mass * fade + tl.sum(weights, 1)
        mix = tl.dot(weights.to(tl.float16), tl.load(v + v_at), mix * fade[:, None])
        peak = higher
        k += TILE_N * E
        v += TILE_N * E
    tl.store(y + own, (mix / mass[:, None]).to(tl.float16))


def compile_kernel(kernel: Any, constants: dict[str, int], options: dict[str, int]) -> Any:
    """Every parameter that is not a constant points to f16."""
    signature = {name: "constexpr" if name in constants else "*fp16" for name in kernel.arg_names}
    promises = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    attributes = {(i,): promises for i, kind in enumerate(signature.values()) if kind == "*fp16"}
    source = ASTSource(kernel, signature, constants, attributes)
    return triton.compile(source, GPUTarget("hip", "gfx942", 64), options)


def main() -> None:
    request = json.loads(sys.argv[1])
    kernel = {"matmul": matmul, "attention": attention}[request["kernel"]]
    if request["warm"]:
        compile_kernel(clear, {}, {})
    start = time.process_time()
    compiled = compile_kernel(kernel, request["constants"], request["options"])
    seconds = time.process_time() - start
    answer = {"assembly": compiled.asm["amdgcn"], "lds_bytes": compiled.metadata.shared}
    print(json.dumps(answer | {"seconds": seconds}))


if __name__ == "__main__":
    main()
