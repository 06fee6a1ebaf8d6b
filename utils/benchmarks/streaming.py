"""Kernels that memory should bound. Rates count each input and result once.

NumPy uses OpenBLAS for the two products, and one thread and temporaries for the rest.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .harness import Array, Case, random_array

PEER = "NumPy"
UNIT = "GB/s"
SIDE = 4096


def softmax(x: Array) -> Array:
    powers: Array = np.exp(x - x.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def layer_norm(x: Array, v: Array) -> Array:
    centred = x - x.mean(axis=1, keepdims=True)
    scaled: Array = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-5) * v
    return scaled


def cases() -> Iterator[Case]:
    x, v = random_array(SIDE, SIDE), random_array(SIDE)
    peers: dict[str, Callable[[], Array]] = {
        "matmul(x, v)": partial(np.matmul, x, v),
        "matmul(v, x)": partial(np.matmul, v, x),
        "reduce_sum(x, axes=[0])": partial(x.sum, axis=0),
        "reduce_max(x, axes=[1])": partial(x.max, axis=1),
        "x + v": partial(np.add, x, v, out=np.empty_like(x)),
        "transpose(x, perm=[1, 0])": partial(np.ascontiguousarray, x.T),
        "softmax(x, axis=1)": partial(softmax, x),
        "layer_norm(x, v, axis=1)": partial(layer_norm, x, v),
    }
    for expression, peer in peers.items():
        yield Case(
            name=expression,
            source=f"export graph g(x: f32[{SIDE}, {SIDE}], v: f32[{SIDE}]) -> (y)"
            f" {{ y = {expression}; }}",
            inputs={"x": x, "v": v},
            peer=peer,
            work=1e-9 * (x.nbytes + peer().nbytes),
        )
