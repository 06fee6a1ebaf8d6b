# REQUIRES: emulator
# RUN: %python %s "%cc" "%isa-run" gfx942
"""The machine code of attention: causal with grouped heads, and masked with its keys split."""

from attention_reference import attention
from emulator import check, random

SOURCE = """
export graph model(q: f16[4, 19, 32], k: f16[2, 70, 32], v: f16[2, 70, 32],
                   a: f32[1, 3, 12], b: f32[1, 37, 12], c: f32[1, 37, 12], mask: f32[3, 37])
    -> (causal, split) {
  causal = attention(q, k, v, causal=true)
      @solver("attention-mma", tile_q=32, tile_k=32, tile_v=32, waves=2, split=1);
  split = attention(a, b, c, mask)
      @solver("attention-mma", tile_q=16, tile_k=16, tile_v=16, waves=1, split=2);
}
"""

halves = {
    "q": 4 * random(1, "f2", 4, 19, 32),
    "k": random(2, "f2", 2, 70, 32),
    "v": random(3, "f2", 2, 70, 32),
}
singles = {
    "a": 4 * random(4, "f4", 1, 3, 12),
    "b": random(5, "f4", 1, 37, 12),
    "c": random(6, "f4", 1, 37, 12),
    "mask": random(7, "f4", 3, 37),
}
wanted = {
    "causal": attention(*halves.values(), causal=True),
    "split": attention(*singles.values()),
}
check(SOURCE, halves | singles, wanted)
