"""The `attention` op in NumPy."""

import numpy as np


def attention(q, k, v, mask=None, causal=False):
    """Of [heads, tokens, features] arrays, with an additive mask. Every row must see some key."""
    k, v = (np.repeat(x.astype("f8"), len(q) // len(x), axis=0) for x in (k, v))
    scores = q.astype("f8") @ k.swapaxes(1, 2) / np.sqrt(q.shape[2])
    queries, keys = scores.shape[1:]
    if mask is not None:
        scores += mask
    if causal:
        scores[:, ~np.tri(queries, keys, keys - queries, dtype=bool)] = -np.inf
    powers = np.exp(scores - scores.max(axis=2, keepdims=True))
    return (powers / powers.sum(axis=2, keepdims=True) @ v).astype(q.dtype)
