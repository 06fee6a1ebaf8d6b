# RUN: %python %s %t
"""ONNX Runtime's own operators, against it."""

import math
import sys

import numpy as np
import onnx
from commands import enter
from onnx_text import check_against_runtime, normal, random, run, save

enter(sys.argv[1])
TYPES = {"float32": "float", "int32": "int32", "int64": "int64", "uint8": "uint8"}


def check(nodes, results, inputs, *options, tolerance=1e-5, **weights):
    """`@` is the domain. `results` are floats, unless they have a type."""
    ports = ", ".join(r if "[" in r else f"float[] {r}" for r in results.split(", "))
    given = ", ".join(f"{TYPES[x.dtype.name]}{list(x.shape)} {n}" for n, x in inputs.items())
    model = save(
        f"({given}) => ({ports}) {{ {nodes.replace('@', 'com.microsoft.')} }}", 21, weights
    )
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    onnx.save(model, "model.onnx")
    check_against_runtime(inputs, *options, tolerance=tolerance)


def codes(*shape, dtype=np.uint8):
    return random.integers(0, 256, shape).astype(dtype)


x = normal(2, 5, 8)
check(
    """a = @Gelu(x) b = @BiasGelu(x, v) c = @FastGelu(x, v) d = @QuickGelu<alpha=1.5>(x)
       e, , , f = @SkipLayerNormalization<epsilon=0.001>(x, a, v, u, v)
       g, , , h = @SkipSimplifiedLayerNormalization(x, b, u)
       i = SimplifiedLayerNormalization(x, u)
       j = @FusedMatMul<transB=1, alpha=0.25>(x, c)
       k = @FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, d)
       l = @FusedConv<activation="Clip", activation_params=[0.0, 1.0], pads=[1, 1]>(x, w)
       m = @FusedGemm<activation="LeakyRelu", activation_alpha=0.25, transB=1>(table, table)
       n, lengths = @EmbedLayerNormalization(ids, kinds, table, table, table, u, v, mask)""",
    "a, b, c, d, e, f, g, h, i, j, k, l, m, n, int32[] lengths",
    {"x": x, "ids": codes(2, 5, dtype=np.int32) % 9, "mask": np.int32([[1] * 5, [1, 1, 0, 0, 0]])},
    **{"u": normal(8), "v": normal(8), "w": normal(3, 5, 3), "table": normal(9, 8)},
    kinds=codes(2, 5, dtype=np.int32) % 2,
)

padding = np.int32([[1] * 8, [0, 0, 1, 1, 1, 1, 1, 1]])
check(
    """a = @Attention<num_heads=2>(x, w, b, lengths)
       c, present = @Attention<num_heads=2, unidirectional=1>(x, w, b, padding, past)
       d = @MultiHeadAttention<num_heads=2, scale=0.25>(x, other, other, b, , bias)
       e, keys, values = @MultiHeadAttention<num_heads=2, unidirectional=1>(
           x, a, c, , padding, , held, held)
       f = @RotaryEmbedding(x, places, cosines, sines)
       g = @RotaryEmbedding<interleaved=1>(held, start, cosines, sines)""",
    "a, c, present, d, e, keys, values, f, g",
    {"x": x, "padding": padding, "lengths": np.int32([5, 3]), "start": np.int64([2])},
    **{
        "w": normal(8, 24),
        "b": normal(24),
        "past": normal(2, 2, 2, 3, 4),
        "held": normal(2, 2, 3, 4),
    },
    **{
        "other": normal(2, 7, 8),
        "bias": normal(1, 2, 5, 7),
        "places": codes(2, 5, dtype=np.int64) % 9,
    },
    **{"cosines": normal(9, 2), "sines": normal(9, 2)},
)

# A prompt; a step with sequences of two lengths; and a step in a cache that has room.
for new, room, last, total in (5, 0, [4, 4], 5), (1, 6, [6, 3], 7), (1, 9, [6, 6], 7):
    check(
        """y, keys, values = @GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1>(
               q, k, v, past, past, last, total, cosines, sines)
           packed = Concat<axis=2>(q, k, v)
           z, more, most = @GroupQueryAttention<num_heads=4, kv_num_heads=2, softcap=2.0,
               local_window_size=3>(packed, , , past, past, last, total)""",
        "y, keys, values, z",
        {"q": normal(2, new, 64), "k": normal(2, new, 32), "v": normal(2, new, 32)}
        | {"past": normal(2, 2, room, 16), "last": np.int32(last)},
        **{"total": np.int32(total), "cosines": normal(12, 8), "sines": normal(12, 8)},
    )

check(
    """a = @MatMulNBits<K=40, N=6, bits=4, block_size=16>(x, four, scales)
       b = @MatMulNBits<K=40, N=6, bits=4, block_size=16>(x, four, scales, zeros, , bias)
       c = @MatMulNBits<K=40, N=6, bits=8, block_size=16>(x, eight, scales)
       d = @GatherBlockQuantized<block_size=16>(table, ids, scales)
       e = @DynamicQuantizeMatMul(x, w, bias, zero, bias)
       q, step, middle = DynamicQuantizeLinear(x)
       f = @MatMulIntegerToFloat(q, w, step, bias, middle, zero)""",
    "a, b, c, d, e, f",
    {"x": normal(3, 40), "ids": np.int64([[5, 0], [2, 2]])},
    **{
        "four": codes(6, 3, 8),
        "eight": codes(6, 3, 16),
        "scales": normal(6, 3),
        "zeros": codes(6, 2),
    },
    **{"bias": normal(6), "table": codes(6, 24), "w": codes(40, 6), "zero": codes(6)},
)

# The runtime rounds in another order, so a code may differ by one.
check(
    """a = @QLinearAdd(x, s, z, x, t, z, s, z)
       b = @QLinearMul(x, s, z, x, t, z, s, z)
       c = @QLinearSigmoid(x, s, z, t, z)
       d = @QLinearLeakyRelu<alpha=0.25>(x, s, z, s, z)
       e = @QLinearGlobalAveragePool<channels_last=0>(x, s, z, t, z)
       f = @QGemm<transB=1>(m, s, z, m, t, z, bias, s, z)""",
    ", ".join(f"uint8[] {name}" for name in "abcdef"),
    {"x": codes(2, 3, 4, 4), "m": codes(3, 5)},
    tolerance=1,
    **{
        "s": np.float32(0.02),
        "t": np.float32(0.007),
        "z": np.uint8(120),
        "bias": np.int32([5, -90, 700]),
    },
)

check(
    """q = @QuantizeLinear<axis=0>(x, steps, zeros)
       a = @DequantizeLinear<axis=0>(q, steps, zeros)
       wide = @QuantizeLinear(x, step, middle)
       b = @DequantizeLinear(wide, step, middle)""",
    "uint8[] q, a, b",
    {"x": normal(3, 8)},
    **{"steps": np.float32([0.01, 0.02, 0.5]), "zeros": codes(3)},
    **{"step": np.float32(0.001), "middle": np.int16(-7)},
)


def normalised(x, gain, bias, groups):
    """The channels are last."""
    parts = x.reshape(len(x), -1, groups, x.shape[-1] // groups)
    parts = parts - parts.mean((1, 3), keepdims=True)
    return (parts / np.sqrt(parts.var((1, 3), keepdims=True) + 0.1)).reshape(x.shape) * gain + bias


# The runtime has these only for GPUs, so they are checked against their definitions.
save(
    """(float[2,3,6] x, float[2,3,6] skip, float[2,6,2,6] image)
       => (float[] a, float[] b, float[] c, float[] d) {
       a = @BiasAdd(x, bias, skip)
       b = @BiasSplitGelu(x, bias)
       c = @GroupNorm<groups=2, epsilon=0.1, activation=1>(image, gain, bias)
       d = @GroupNorm<groups=3, epsilon=0.1, activation=0, channels_last=0>(image, gain, bias)
    }""".replace("@", "com.microsoft."),
    weights={"gain": (gain := normal(6)), "bias": (bias := normal(6))},
)
x, skip, image = normal(2, 3, 6), normal(2, 3, 6), normal(2, 6, 2, 6)
left, right = np.split(x + bias, 2, axis=2)
grouped = normalised(image, gain, bias, 2)
results = run({"x": x, "skip": skip, "image": image})
for name, expected in {
    "a": x + bias + skip,
    "b": left * right * (1 + np.vectorize(math.erf)(right / math.sqrt(2))) / 2,
    "c": grouped / (1 + np.exp(-grouped)),
    "d": normalised(image.transpose(0, 2, 3, 1), gain, bias, 3).transpose(0, 3, 1, 2),
}.items():
    np.testing.assert_allclose(results[name], expected, 1e-5, 1e-5, err_msg=name)
