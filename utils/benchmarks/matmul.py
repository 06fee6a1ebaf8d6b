"""f32 matrix products in which neither operand is a weight, so nothing is packed ahead of time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .harness import Case, random_array

PEER = "OpenBLAS"
UNIT = "GFLOP/s"

# m, n, k
SHAPES = {
    "square": [(128, 128, 128), (256, 256, 256), (512, 512, 512), (1024,) * 3, (2048,) * 3],
    "skinny": [
        (16, 4096, 1024),
        (4096, 16, 1024),
        (64, 64, 16384),
        (2048, 2048, 32),
        (128, 3072, 768),
        (3136, 64, 576),
    ],
    "odd": [(97, 101, 103), (257, 255, 253), (49, 511, 2049), (1001, 37, 333), (769, 1021, 641)],
}


def cases() -> Iterator[Case]:
    for kind, shapes in SHAPES.items():
        for m, n, k in shapes:
            a, b = random_array(m, k), random_array(k, n)
            yield Case(
                name=f"{kind} {m}x{n}x{k}",
                source=f"export graph g(a: f32[{m}, {k}], b: f32[{k}, {n}]) -> (y)"
                " { y = matmul(a, b); }",
                inputs={"a": a, "b": b},
                peer=partial(np.matmul, a, b, out=np.empty((m, n), np.float32)),
                work=2e-9 * m * n * k,
            )
