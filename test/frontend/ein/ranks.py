# RUN: %python %s %t
"""RANKS, `@shard` and the collectives' shapes: what they give, and what a mistake is told."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter
from safetensors.numpy import save_file

enter(sys.argv[1])


def check(body, says, *options, head="const RANKS = 2;", status=1):
    Path("g.ein").write_text(f"{head}\nexport graph g(x: f32[4, 3]) -> (y) {{ {body} }}\n")
    call("einkorn", "check", "g.ein", *options, status=status, says=says)


GATHER = "y = all_gather(x, axis=0);"
check(GATHER, "y: f32[4, 3]", head="", status=0)
check(GATHER, "y: f32[8, 3]", status=0)
check(GATHER, "y: f32[12, 3]", "-DRANKS=3", status=0)
check("y = all_to_all(x, split=0, concat=-1);", "y: f32[2, 6]", status=0)

# An op sees it, in any file.
Path("lib.ein").write_text("const TWICE = 2 * RANKS;\nop count() -> (y) { y[i < RANKS] = i; }")
check("y = count();", "y: i64[5]", head='const RANKS = 5; import "lib.ein";', status=0)
check(GATHER, "RANKS is in use as 1 already", head='import "lib.ein"; const RANKS = 5;')
check(GATHER, "RANKS must be an integer from 1 to 1048576", "-DRANKS=0")
check(GATHER, "g.ein:1:7: error: RANKS must be an integer", head="const RANKS = 1.5;")
check(GATHER, "cannot be a dim", head="dim RANKS in 1..4;")

check("y = reduce_scatter(x, axis=1);", "RANKS is 2, which does not divide axis 1 of 'x'")
check("y = all_to_all(x, split=0, concat=2);", "axis 2 is out of range")
check("y = all_reduce(x > 0);", "must hold")
check("y = gather_blocks(x, [4, 3]);", "cannot give f32[4, 3] where RANKS is 2")
check("y = all_reduce(x) @shard(axis=0);", "'@shard' belongs on the declaration of a weight")

WEIGHT = "weight w: f32[3, 8] @shard({}); y = matmul(x, w);"
check(WEIGHT.format("axis=1"), "y: f32[4, 4]", status=0)
check(WEIGHT.format("axis=0"), "RANKS is 2, which does not divide axis 0 of 'w'")
check(WEIGHT.format("axis=2"), "axis 2 is out of range for 'w'")
check(WEIGHT.format("1"), "'@shard' takes one value, as in '@shard(axis=0)'")
save_file({"w": np.zeros((3, 4), "f4")}, "w.safetensors")
check(WEIGHT.format("axis=1"), "declared as f32[3, 8], but is f32[3, 4]", "--weights=w.safetensors")
