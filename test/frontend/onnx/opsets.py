# RUN: %python %s %t
"""Older opsets, and forms that the node tests leave out, against ONNX Runtime."""

import sys

import numpy as np
import onnx
from commands import enter
from onnx_text import check_against_runtime, normal, run, save

enter(sys.argv[1])


def check(opset, nodes, results, x, **weights):
    """`results` are floats, unless they have a type."""
    ports = ", ".join(r if "[" in r else f"float[] {r}" for r in results.split(", "))
    model = save(f"(float{list(x.shape)} x) => ({ports}) {{ {nodes} }}", opset, weights)
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    onnx.save(model, "model.onnx")
    check_against_runtime({"x": x})


image = normal(2, 4, 7, 6)
check(
    9,
    """a = Slice<starts=[1, -5], ends=[100, -1], axes=[1, 3]>(x)
       b = Pad<pads=[0,0,1,2,0,0,2,1], mode="reflect">(x)
       c = Pad<pads=[0,0,-1,2,0,0,2,-1], value=1.5>(x)
       d = Clip<max=0.5>(x)
       e, f = Split<axis=1, split=[1, 3]>(x)
       g = ReduceSum<axes=[0, 2]>(x)
       h = Squeeze<axes=[0]>(g)
       i = Unsqueeze<axes=[0, 5]>(x)
       j, k = TopK<k=2, axis=2>(x)
       l = LogSoftmax<axis=2>(x)
       m = Hardmax(x)
       n = Upsample(x, grow)
       o = Upsample<mode="linear">(x, grow)
       ones = ConstantOfShape<value=int64[1] {1}>(five)
       p = NonZero(ones)""",
    "a, b, c, d, e, f, h, i, j, int64[] k, l, m, n, o, int64[] p",
    image,
    grow=np.float32([1, 1, 2, 1.5]),
    five=[5],
)
check(10, "a = Resize(x, less)", "a", image, less=np.float32([1, 1, 0.6, 0.6]))

modes = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
roundings = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
forms = [
    f'coordinate_transformation_mode="{m}", nearest_mode="{r}"' for m in modes for r in roundings
]
check(
    19,
    " ".join(
        f"a{i} = Resize<{form}>(x, , , sizes) b{i} = Resize<{form}>(x, , scales)"
        for i, form in enumerate(forms)
    ),
    ", ".join(f"a{i}, b{i}" for i in range(len(forms))),
    normal(1, 1, 6, 10),
    sizes=[1, 1, 14, 7],
    scales=np.float32([1, 1, 3, 0.7]),
)
check(
    19,
    """a = ConvTranspose<strides=[2, 3], auto_pad="SAME_LOWER", group=2>(x, w, bias)
       b = ConvTranspose<strides=[2, 2], output_shape=[14, 13], group=2>(x, w)
       c, d = MaxPool<kernel_shape=[3, 2], strides=[2, 2], pads=[1,0,1,1], storage_order=1>(x)
       e = AveragePool<kernel_shape=[3, 3], strides=[2, 3], auto_pad="SAME_LOWER">(x)
       f = Einsum<equation="nchw,ckij,k->nwi">(x, w, row)
       g = Einsum<equation="...hw,...hw">(x, plane)
       h = Slice(x, starts, ends, axes, steps)
       i = Pad<mode="edge">(x, pads)
       j = Gemm<transB=1, alpha=0.5>(g, g, one)""",
    "a, b, c, int64[] d, e, f, g, h, i, j",
    image,
    w=normal(4, 3, 3, 3),
    bias=normal(6),
    row=normal(3),
    plane=normal(1, 4, 7, 6),
    starts=[-1, 100],
    ends=[-(2**63), 1],
    axes=[3, 2],
    steps=[-2, -1],
    pads=[0, 0, -2, 3, 0, 0, 2, -1],
    one=np.float32([1]),
)

state = {"lengths": np.int32([4, 2, 1]), "h": normal(2, 3, 5)}
check(
    14,
    """y, last, cell = LSTM<hidden_size=5, direction="bidirectional", clip=1.5>(
           x, w, r, b, lengths, h, h, peep)""",
    "y, last, cell",
    normal(4, 3, 2),
    **state | {"w": normal(2, 20, 2), "r": normal(2, 20, 5), "b": normal(2, 40)},
    peep=normal(2, 15),
)
check(
    14,
    """y, last = GRU<hidden_size=5, direction="bidirectional", linear_before_reset=1,
           activations=["HardSigmoid", "Tanh", "Sigmoid", "LeakyRelu"],
           activation_alpha=[0.3, 0.1], activation_beta=[0.4]>(x, w, r, b, lengths, h)""",
    "y, last",
    normal(4, 3, 2),
    **state | {"w": normal(2, 15, 2), "r": normal(2, 15, 5), "b": normal(2, 30)},
)

# Weights of 4 bits, with an odd count and a short last block.
int4 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
check(
    21,
    """w = DequantizeLinear<axis=0, block_size=2>(codes, scales, zeros)
       y = MatMul(x, w)
       q = QuantizeLinear(x, step, zero)
       z = DequantizeLinear(q, step, zero)""",
    "y, z",
    normal(2, 5),
    codes=np.arange(-8, 7).reshape(5, 3).astype(int4),
    scales=normal(3, 3),
    zeros=np.arange(-4, 5).reshape(3, 3).astype(int4),
    step=np.float32(0.125),
    zero=np.array(-2).astype(int4),
)

# In f32, the mean of these would round to one of them.
save(
    """(float[1, 1, 2] x) => (float[1, 1, 2] y) {
       y = GroupNormalization<num_groups=1, epsilon=0.0, stash_type=11>(x, gain, shift) }""",
    weights={"gain": np.ones(1, "f4"), "shift": np.zeros(1, "f4")},
)
assert run({"x": np.array([[[2**23, 2**23 + 1]]], "f4")})["y"].tolist() == [[[-1, 1]]]
check(
    18,
    """rows = SplitToSequence<axis=2, keepdims=0>(x)
       threes = SplitToSequence<axis=-2>(x, three)
       uneven = SplitToSequence<axis=1>(x, lengths)
       a = SequenceAt(rows, last)
       b = SequenceAt(threes, last)
       first = SequenceAt(uneven, zero)
       fewer = SequenceErase(rows, three)
       fewest = SequenceErase(fewer)
       more = SequenceInsert(fewest, a, last)
       c = ConcatFromSequence<axis=-1, new_axis=1>(more)
       d = SequenceLength(threes)
       none = SequenceEmpty()
       one = SequenceInsert(none, first)
       two = SequenceInsert(one, x, zero)
       e = ConcatFromSequence<axis=1>(two)
       pair = SequenceConstruct(b, x)
       f = ConcatFromSequence<axis=2>(pair)""",
    "a, b, c, int64[] d, e, f",
    image,
    zero=np.int64(0),
    three=np.int64(3),
    last=np.int64(-1),
    lengths=[3, 1],
)
