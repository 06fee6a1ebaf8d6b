# REQUIRES: full
# RUN: %python %s
"""The ops that take their meanings from PyTorch, against PyTorch, at seeded attributes."""

import numpy as np
import torch
import torch.nn.functional as F
from einkorn_run import Cases
from torch.nn.attention.bias import causal_lower_right

random = np.random.default_rng(3)
cases = Cases()


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def draw(rank, lowest, highest):
    return random.integers(lowest, highest + 1, rank).tolist()


def spell(value):
    return str(value).lower() if isinstance(value, bool) else repr(value).replace("'", '"')


def add(op, tensors, attributes, peer):
    """`peer` takes the tensors in f64, so that only our rounding counts."""
    wide = [torch.from_numpy(x if x.dtype == bool else x.astype(np.float64)) for x in tensors]
    wanted = peer(*wide).numpy().astype(np.float32)
    names = [f"t{i}" for i in range(len(tensors))]
    arguments = [*names, *(f"{key}={spell(value)}" for key, value in attributes.items())]
    cases.add(f"{op}({', '.join(arguments)})", wanted, **dict(zip(names, tensors, strict=True)))


def add_convolution(rank, transposed):
    groups, ins, outs = draw(3, 1, 3)
    window, stride, dilation = draw(rank, 1, 3), draw(rank, 1, 3), draw(rank, 1, 2)
    ours = {"stride": stride, "pad": draw(rank, 0, 2), "dilation": dilation, "groups": groups}
    theirs = {"stride": stride, "padding": ours["pad"], "dilation": dilation, "groups": groups}
    if transposed:
        ours["out_pad"] = random.integers(np.maximum(stride, dilation)).tolist()
        theirs["output_padding"] = ours["out_pad"]
    x = normal(2, groups * ins, *draw(rank, 5, 8))
    w = normal(groups * ins, outs, *window) if transposed else normal(groups * outs, ins, *window)
    op = "conv_transpose" if transposed else "conv"
    peer = getattr(F, f"{op}{rank}d")
    add(op, [x, w, normal(groups * outs)], ours, lambda *tensors: peer(*tensors, **theirs))


def add_pools(rank, ceil):
    window, stride, dilation = draw(rank, 1, 4), draw(rank, 1, 4), draw(rank, 1, 2)
    pad = random.integers(np.array(window) // 2 + 1).tolist()
    x = normal(1, 2, *draw(rank, 7, 10))
    ours = {"window": window, "stride": stride, "pad": pad, "ceil": ceil}
    largest, mean = getattr(F, f"max_pool{rank}d"), getattr(F, f"avg_pool{rank}d")
    common = window, stride, pad
    add(
        "max_pool",
        [x],
        ours | {"dilation": dilation},
        lambda x: largest(x, *common, dilation, ceil),
    )
    add("avg_pool", [x], ours, lambda x: mean(x, *common, ceil))
    add("avg_pool", [x], ours | {"count_pad": False}, lambda x: mean(x, *common, ceil, False))


def add_norms(eps):
    x, gain, bias = normal(3, 6, 5, 6) + 2, normal(6), normal(6)
    last, second = {"axis": -1, "eps": eps}, {"axis": 1, "eps": eps}
    add("layer_norm", [x, gain, bias], last, lambda x, g, b: F.layer_norm(x, [6], g, b, eps))
    add("layer_norm", [x, gain], last, lambda x, g: F.layer_norm(x, [6], g, None, eps))
    add("rms_norm", [x, gain], last, lambda x, g: F.rms_norm(x, [6], g, eps))
    add(
        "batch_norm",
        [x, gain, bias, normal(6), normal(6) ** 2],
        second,
        lambda x, g, b, mean, variance: F.batch_norm(x, mean, variance, g, b, eps=eps),
    )
    for groups in (1, 3, 6):
        add(
            "group_norm",
            [x, gain, bias],
            second | {"groups": groups},
            lambda x, g, b, groups=groups: F.group_norm(x, groups, g, b, eps),
        )


def add_attention(heads, groups, queries, keys, size):
    qkv = [normal(2, heads, queries, size), normal(2, groups, keys, size)]
    qkv.append(normal(2, groups, keys, size))
    kept = random.random((2, 1, queries, keys)) < 0.7
    kept[0, 0, 0] = False  # a row with no key gives zeros

    def peer(**options):
        return lambda *tensors: F.scaled_dot_product_attention(*tensors, enable_gqa=True, **options)

    add("attention", qkv, {}, peer())
    add("attention", qkv, {"scale": 0.3}, peer(scale=0.3))
    add("attention", [*qkv, kept], {}, peer())
    add("attention", [*qkv, normal(heads, 1, keys)], {}, peer())
    add("attention", qkv, {"causal": True}, peer(attn_mask=causal_lower_right(queries, keys)))


def add_elementwise():
    x = np.linspace(-9, 9, 144, dtype=np.float32).reshape(8, 18)
    for approx in ("none", "tanh"):
        add("gelu", [x], {"approx": approx}, lambda x, how=approx: F.gelu(x, approximate=how))
    for op in ("silu", "relu", "sigmoid"):
        add(op, [x], {}, getattr(F, op))
    for op in ("softmax", "log_softmax"):
        add(op, [10 * x], {"axis": 0}, lambda x, op=op: getattr(F, op)(x, 0))
    add("linear", [normal(2, 3, 18), x, normal(8)], {}, F.linear)


for rank in (1, 2, 3):
    for turn in range(8):
        add_convolution(rank, transposed=turn % 2 == 1)
        add_pools(rank, ceil=turn % 4 != 0)
for eps in (1e-5, 0.5):
    add_norms(eps)
for sizes in ((2, 2, 9, 9, 8), (6, 2, 5, 37, 32), (4, 1, 1, 70, 64)):
    add_attention(*sizes)
add_elementwise()
cases.check()
