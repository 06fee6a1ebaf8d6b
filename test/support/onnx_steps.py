"""The steps of random_onnx.py. Each adds nodes to the model `m` that start from its value `x`.

An option of None is left to its default. In a shape, None is an extent that varies.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

STEPS = []
END = 2**63 - 1


class Unfit(Exception):
    """The chosen step does not suit the chosen value."""


def need(condition):
    if not condition:
        raise Unfit


def step(weight):
    def enter(function):
        STEPS.extend([function] * weight)
        return function

    return enter


def maybe(m, *values):
    return m.choice([None, *values])


def flag(m):
    return maybe(m, 0, 1, 1)


def real(m):
    return maybe(m, 0.25, 0.5, 1.0, 1.5, -0.75)


def some_axis(m, x, extra=0):
    need(x.rank + extra)
    return m.randrange(x.rank + extra) - (x.rank + extra) * (m.opset >= 11 and m.chance())


def some_axes(m, x):
    return list({a % x.rank: a for a in (some_axis(m, x) for _ in range(m.randint(1, 3)))}.values())


def fixed(extent):
    need(extent)
    return extent


def narrower(m, shape):
    """A shape that broadcasts to `shape`."""
    return [1 if m.chance(0.3) else e for e in shape[m.choice([0, m.randint(0, len(shape))]) :]]


def partner(m, x, dtype=None):
    shape = [m.extent() if e == 1 and m.chance(0.3) else e for e in narrower(m, x.shape)]
    return m.operand([2] * (len(shape) == x.rank and m.chance(0.1)) + shape, dtype or x.dtype)


@step(6)
def smooth(m, x):
    ops = """Abs Neg Relu Relu Sigmoid Tanh Erf Sin Cos Atan Asinh Softplus Softsign Mish HardSwish
        LeakyRelu HardSigmoid Elu Celu Selu Swish Gelu Identity Dropout"""
    need(x.kind == "f")
    options = {"alpha": real(m), "beta": real(m), "gamma": real(m)}
    m.add(m.choice(ops.split()), x, rounds=True, approximate=maybe(m, "tanh"), **options)


@step(2)
def steep(m, x):
    need(x.exact and x.kind == "f")
    ops = "Exp Log Sqrt Reciprocal Tan Sinh Cosh Asin Acos Acosh Atanh"
    if m.chance():
        x = m.add("Add", m.add("Abs", x), x.dtype.type(1))
    m.add(m.choice(ops.split()), x, rounds=True)


@step(3)
def stepped(m, x):
    need(x.exact)
    ops = "Abs Neg Relu Floor Ceil Round Sign ThresholdedRelu Shrink Not BitwiseNot IsNaN IsInf"
    m.add(m.choice(ops.split()), x, alpha=real(m), bias=real(m), lambd=maybe(m, 0.25, 1.5))


@step(8)
def arithmetic(m, x):
    op = m.choice("Add Add Sub Mul Mul Max Min Sum Mean PRelu".split())
    others = [partner(m, x) for _ in range(m.randint(0, 2) if op in "Max Min Sum Mean" else 1)]
    if op == "PRelu":
        m.add(op, x, m.operand(narrower(m, x.shape), x.dtype))
    else:
        m.add(op, *m.sample([x, *others], 1 + len(others)), rounds=op == "Mean")


@step(3)
def divide(m, x):
    need(x.kind != "b")
    op = m.choice(["Div", "Mod", "Pow"])
    need(x.exact or op == "Div")
    by = m.array([e or 1 for e in narrower(m, x.shape)], x.dtype, -5, 5)
    by = np.where(by == 0, x.dtype.type(3), by)
    if op == "Pow":
        by = m.choice([np.array(m.choice([0, 1, 2, 3, 0.5]), m.choice([x.dtype, "i8"])), abs(by)])
        need(x.kind == "f" or by.dtype.kind == "i")
    m.add(op, x, by, rounds=True, fmod=1 if x.kind == "f" else flag(m))


@step(3)
def logic(m, x):
    y = partner(m, x)
    need(x.exact and y.exact)
    ops = "And Or Xor Equal" if x.kind == "b" else "Equal Less Greater LessOrEqual GreaterOrEqual"
    ops += " BitwiseAnd BitwiseOr BitwiseXor" * (x.kind in "iu")
    mask = m.add(m.choice(ops.split()), x, y)
    if mask.kind == "b" and m.chance(0.7):
        m.add("Where", mask, *m.sample([x, partner(m, x)], 2))


@step(2)
def clip(m, x):
    low, high = (maybe(m, *m.array([2], x.dtype)) for _ in range(2))
    need(x.kind == "f" or m.opset >= 12)
    m.add("Clip", x, min=low, max=high)


@step(3)
def cast(m, x):
    to = np.dtype(m.choice([*"ffffd?", "i4", "i8", "i1", "u1", "f2"]))
    need(x.exact or to.char in "fd")
    need(x.kind != "f" or to.itemsize > 1 or to.kind == "b")  # overflow is undefined
    need(x.finite or to.kind in "fb")
    y = m.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(to))
    if to == "f2":
        m.values.remove(y)  # ONNX Runtime computes on it in f32, and may skip the rounding
        m.add("CastLike", y, x) if m.opset >= 15 else m.add("Cast", y, to=1)
        m.values[-1].exact = False


@step(5)
def reduce(m, x):
    op = m.choice("Sum Sum Mean Mean Max Min Prod L1 L2 SumSquare LogSum LogSumExp".split())
    need(x.kind == "f" or op in ("Sum", "Max", "Min", "L1", "Mean"))
    need(x.exact or op != "LogSum")
    need(op != "Prod" or max(run.size for run in x.runs) < 100)  # or the order decides an overflow
    need(0 not in x.least or op in ("Sum", "Prod", "L1", "L2", "SumSquare"))
    axes = some_axes(m, x) if m.chance(0.8) else None
    rounds = op not in ("Sum", "Max", "Min")
    m.add(
        f"Reduce{op}", x, rounds=rounds, axes=axes, keepdims=flag(m), noop_with_empty_axes=flag(m)
    )


@step(3)
def order(m, x):
    op, axis = m.choice(["ArgMax", "ArgMin", "Hardmax", "TopK"]), some_axis(m, x)
    need(x.exact and 0 not in x.least)
    options = {"keepdims": flag(m), "select_last_index": flag(m), "largest": flag(m)}
    if op == "TopK":
        k = m.randint(1, x.least[axis])
        m.add(op, x, results=2, axis=axis, k=k, K=[k], **options)
    else:
        m.add(op, x, axis=maybe(m, axis, axis), **options)


@step(1)
def scan(m, x):
    m.add("CumSum", x, some_axis(m, x), exclusive=flag(m), reverse=flag(m))


@step(3)
def softmax(m, x):
    op = m.choice(["Softmax", "Softmax", "LogSoftmax"])
    m.add(op, x, rounds=True, axis=m.choice([None, some_axis(m, x)]))


@step(8)
def norm(m, x):
    need(x.rank >= 2 and x.kind == "f" and 0 not in x.least)
    op = m.choice("Layer Layer RMS Batch Instance Group Lp LRN".split())
    axis = m.choice([-1, some_axis(m, x)])
    options = {"rounds": True, "epsilon": m.choice([0.01, 0.5]), "axis": axis}
    if op == "LRN":
        m.add(op, x, size=m.choice([1, 3, 5]), alpha=0.5, beta=maybe(m, 0.5), bias=maybe(m, 2.0))
    elif op == "Lp":
        need(x.exact)
        m.add("LpNormalization", x, p=maybe(m, 1, 2), **options)
    elif op in ("Layer", "RMS"):
        gain, bias = (m.operand(x.shape[axis:], x.dtype) for _ in range(2))
        results = m.choice([1, 1, 3]) if op == "Layer" else 1
        m.add(f"{op}Normalization", x, gain, B=maybe(m, bias), results=results, **options)
    else:
        channels = fixed(x.shape[1])
        groups = m.choice([g for g in range(1, channels + 1) if channels % g == 0])
        shape = [groups if op == "Group" and m.opset < 21 else channels]
        vectors = [m.operand(shape, x.dtype) for _ in range(3 if op == "Batch" else 2)]
        vectors += [m.array(shape, x.dtype, 1)] * (op == "Batch")
        m.add(f"{op}Normalization", x, *vectors, num_groups=groups, **options)


@step(5)
def product(m, x):
    need(x.rank)
    if x.rank == 2 and m.chance():
        turn_a, turn_b = flag(m), flag(m)
        (rows, depth), columns = x.shape[:: -1 if turn_a else 1], m.extent()
        b = m.operand([depth, columns][:: -1 if turn_b else 1], x.dtype)
        c = m.operand(narrower(m, [rows, columns]), x.dtype) if m.opset < 11 or m.chance() else None
        m.add("Gemm", x, b, c, alpha=real(m), beta=real(m), transA=turn_a, transB=turn_b)
        return
    lead = narrower(m, x.shape[:-2])
    if m.chance(0.7):
        shape = [x.shape[-1]] if m.chance(0.15) else [*lead, x.shape[-1], m.extent()]
        m.add("MatMul", x, m.operand(shape, x.dtype))
    else:
        m.add("MatMul", m.operand([*lead, m.extent(), x.shape[-2:][0]], x.dtype), x)


@step(2)
def einsum(m, x):
    extents = dict(zip("bAcdef", x.shape, strict=False))
    left = "".join(extents)
    extents["z"] = m.extent()
    right = "".join(m.sample(list(extents), m.randint(1, min(len(extents), 3))))
    need(0 not in [*x.least, extents["z"]])  # ONNX Runtime would divide by it
    letters = sorted({*left, *right})
    result = "->" + "".join(m.sample(letters, m.randint(0, len(letters)))) if m.chance(0.8) else ""
    equation = f"{left},{right}{result}"
    if "b" not in right and "b" in result and m.chance():
        equation = equation.replace("b", "...")
    m.add("Einsum", x, m.operand([extents[i] for i in right], x.dtype), equation=equation)


def window(m, x):
    need(x.rank >= 3 and 0 not in x.least[1:])

    def each(*values):
        return [m.choice(values) for _ in x.shape[2:]]

    kernel = each(1, 2, 3, 3)
    options = {"kernel_shape": kernel, "strides": maybe(m, each(1, 2, 3))}
    if m.chance(0.25):  # ONNX Runtime pads oddly for dilations, and for strides past the kernel
        options["strides"] = maybe(m, [m.randint(1, k) for k in kernel])
        return {**options, "auto_pad": m.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    pads = [m.randrange(k) for k in kernel * 2]
    return {**options, "pads": maybe(m, pads, pads), "dilations": maybe(m, each(1, 2))}


def need_room(x, options):
    """ONNX does not say what a window that is wider than its padded input gives."""
    count = x.rank - 2
    pads, gaps = options.get("pads") or [0] * 2 * count, options.get("dilations") or [1] * count
    for i, k in enumerate(options["kernel_shape"]):
        fits = x.least[2 + i] + pads[i] + pads[count + i] > gaps[i] * (k - 1)
        need(fits or "SAME" in options.get("auto_pad", ""))


@step(10)
def convolve(m, x):
    options = window(m, x)
    channels, kernel = fixed(x.shape[1]), options["kernel_shape"]
    group = m.choice([1, *(g for g in range(1, channels + 1) if channels % g == 0)])
    each = m.choice([1, 2, 3, 8])
    bias = maybe(m, m.operand([each * group], x.dtype))
    if x.dtype == "u1":
        need_room(x, options)
        w = m.array([each * group, channels // group, *kernel], "u1")
        m.add("ConvInteger", x, w, np.uint8(3), maybe(m, np.uint8(5)), group=group, **options)
    elif m.chance(0.65):
        need_room(x, options)
        w = m.operand([each * group, channels // group, *kernel], x.dtype)
        m.add("Conv", x, w, bias, group=group, **options)
    else:
        strides = options["strides"] or [1] * len(kernel)
        options["output_padding"] = maybe(m, [m.randrange(s) for s in strides])
        w = m.operand([channels, each, *kernel], x.dtype)
        m.add("ConvTranspose", x, w, bias, group=group, **options)


@step(10)
def pool(m, x):
    op, options = m.choice(["MaxPool", "AveragePool", "LpPool"]), window(m, x)
    if m.chance(0.15):
        m.add(f"Global{op}", x, rounds=True, p=maybe(m, 1, 3))
        return
    need_room(x, options)
    need(not options.get("dilations") or 1 not in x.least[2:])  # or a window may hold only padding
    options |= {"count_include_pad": flag(m), "p": maybe(m, 1, 3), "storage_order": flag(m)}
    results = 1 + (op == "MaxPool" and x.exact and m.chance(0.3))
    m.add(op, x, results=results, rounds=op != "MaxPool", ceil_mode=flag(m), **options)


@step(8)
def resize(m, x):
    need(x.rank in (2, 4) and x.kind == "f" and 0 not in x.least)
    mode = m.choice(["nearest", "linear", "cubic"][: 2 + (m.opset >= 11)])
    lead, factors = x.rank - 2, [1, 2, 3, 1.5, 0.5, 0.75][: 4 if m.opset < 10 else 6]
    scales = np.float32([1] * lead + m.choices(factors, k=2))
    if m.opset < 11:
        m.add("Upsample" if m.opset < 10 else "Resize", x, rounds=True, scales=scales, mode=mode)
        return
    ways = ["asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel"]
    options = {
        "coordinate_transformation_mode": maybe(
            m, *ways, *["half_pixel_symmetric"] * (m.opset > 18)
        ),
        "nearest_mode": maybe(m, "floor", "ceil", "round_prefer_ceil"),
        "cubic_coeff_a": maybe(m, -0.5),
        "exclude_outside": flag(m) if mode == "cubic" else None,
        "antialias": flag(m) if mode != "nearest" else None,
        "roi": np.float32([]) if m.opset < 13 else None,
    }
    if m.chance():
        options["scales"] = scales
    else:
        options["scales"] = options["roi"]
        options["sizes"] = [*map(fixed, x.shape[:lead]), m.randint(1, 9), m.randint(1, 9)]
    m.add("Resize", x, rounds=True, mode=mode, **options)


@step(6)
def rearrange(m, x):
    op = m.choice("Transpose Transpose Flatten Squeeze Unsqueeze Tile Trilu DepthToSpace".split())
    if op == "Transpose":
        m.add(op, x, perm=maybe(m, *[m.sample(range(x.rank), x.rank)] * 3))
    elif op == "Flatten":
        m.add(op, x, axis=maybe(m, some_axis(m, x), x.rank))
    elif op == "Squeeze":
        need(1 in x.shape)
        m.add(op, x, axes=m.choice([None, [x.shape.index(1)]]))
    elif op == "Unsqueeze":
        m.add(op, x, axes=[some_axis(m, x, 1)] if m.chance() else m.sample(range(x.rank + 2), 2))
    elif op == "Tile":
        m.add(op, x, [m.choice([1, 1, 1, 2, 2, 3, m.extent() % 2]) for _ in x.shape])
    elif op == "Trilu":
        m.add(op, x, maybe(m, m.randint(-3, 3)), upper=flag(m))
    else:
        need(None not in x.shape[1:])
        m.add(m.choice([op, "SpaceToDepth"]), x, blocksize=2, mode=maybe(m, "CRD"))


@step(3)
def reshape(m, x):
    kept = m.randint(0, x.rank)
    shape = [0 if e is None or m.chance() else e for e in x.shape[:kept]]
    rest = int(np.prod([e or 1 for e in x.shape[kept:]]))
    part = m.choice([d for d in range(1, rest + 1) if rest % d == 0])
    m.add("Reshape", x, shape + m.sample([part, -1], 2), allowzero=None if 0 in shape else flag(m))


def size_of(m, x, axis):
    """An extent as a vector of one element, in one of the ways that exporters have."""
    if m.opset >= 15 and m.chance(0.3):
        return m.add("Shape", x, start=axis, end=axis + 1 or None)
    if m.chance():
        return m.add("Unsqueeze", m.add("Gather", m.add("Shape", x), axis), axes=[0])
    return m.add("Slice", m.add("Shape", x), starts=[axis], ends=[axis + 1 or END])


@step(3)
def from_sizes(m, x):
    axis = some_axis(m, x)
    size = size_of(m, x, axis)
    op = m.choice("Reshape Reshape Expand ConstantOfShape Range Slice Tile Pad".split())
    if op == "Reshape":
        need(0 not in x.least)
        m.add(op, x, m.add("Concat", *m.sample([size, [-1], [1]], m.randint(2, 3)), axis=0))
        return
    if m.chance():
        size = m.add(m.choice(["Add", "Sub", "Mul", "Div", "Min", "Max", "Mod"]), size, [2])
    if op == "Expand":
        m.add(op, x, m.add("Concat", size, *[[1]] * x.rank, axis=0))
    elif op == "ConstantOfShape":
        value = maybe(m, numpy_helper.from_array(m.array([1], x.dtype)))
        m.add(op, m.choice([size, [3, 2]]), value=value)
    elif op == "Range":
        ends = m.sample([m.randint(-2, 2), m.add("Squeeze", size, axes=[0])], 2)
        m.add(op, *ends, m.choice([1, 1, 2, -1, -3]))
    elif op == "Slice":
        need(m.opset >= 10)
        ends = m.sample([m.add("Neg", size) if m.chance(0.3) else size, [m.randint(-3, 3)]], 2)
        m.add(op, x, *ends, [some_axis(m, x)], [m.choice([1, 1, 2, -1])])
    elif op == "Tile":
        m.add(op, x, m.add("Concat", size, *[[1]] * (x.rank - 1), axis=0))
    else:
        need(m.opset >= 11 and 0 not in x.least and min(run[0] for run in size.runs) >= 0)
        m.add(op, x, m.add("Concat", *m.sample([size, [0] * (2 * x.rank - 1)], 2), axis=0))


@step(3)
def cut(m, x):
    axes = some_axes(m, x)
    if m.chance(0.7):
        places = [0, 0, 1, 2, 3, -1, -2, -4, 20, -20, END, -END]
        starts, ends = m.choices(places[:-2], k=len(axes)), m.choices(places, k=len(axes))
        steps = maybe(m, m.choices([1, 2, 3, -1, -2], k=len(axes)))
        if steps:  # ONNX Runtime takes the largest end for the start of a reversed axis
            ends = [-END if s < 0 and e == END else e for s, e in zip(steps, ends, strict=True)]
        m.add("Slice", x, starts=starts, ends=ends, axes=axes, steps=steps)
    elif m.chance():
        m.add("Split", x, results=(parts := m.randint(2, 3)), axis=axes[0], num_outputs=parts)
    else:
        first = m.randint(0, fixed(x.shape[axes[0]]))
        m.add("Split", x, results=2, axis=axes[0], split=[first, x.shape[axes[0]] - first])


@step(3)
def join(m, x):
    axis, parts = some_axis(m, x), [x]
    for _ in range(m.randint(0, 3)):
        shape = list(x.shape)
        shape[axis] = m.choice([shape[axis], m.extent(), m.extent(), 0])
        parts.insert(m.randint(0, len(parts)), m.operand(shape, x.dtype))
    rests = {(i, *np.delete(run.shape, axis)) for v in parts for i, run in enumerate(v.runs)}
    need(len(rests) == 2)  # ONNX Runtime does not check an empty part
    m.add("Concat", *parts, axis=axis)


@step(3)
def pad(m, x):
    need(x.rank and 0 not in x.least)
    mode = maybe(m, "constant", "reflect", "edge", *["wrap"] * (m.opset >= 19))
    axes = some_axes(m, x) if m.opset >= 18 and m.chance() else None
    least = [x.least[axis] for axis in axes or range(x.rank)]
    pads = [m.choice([0, 0, 1, 2, -1 if n > 2 else 0]) for n in least * 2]
    filler = maybe(m, *m.array([1], x.dtype))
    m.add("Pad", x, pads=pads, mode=mode, axes=axes, value=filler, constant_value=filler)


def positions(m, shape, extent):
    need(extent)
    kind = m.choice(["i8", "i8", "i4"]), -extent * (m.opset >= 11), extent - 1
    return m.input(shape, *kind) if None in shape or m.chance() else m.array(shape, *kind)


@step(4)
def gather(m, x):
    op, axis = m.choice(["Gather", "Gather", "GatherElements", "GatherND"]), some_axis(m, x)
    if op == "Gather":
        shape = m.choice([[], [], [1], [3], [2, 2], [None], [0]])
        m.add(op, x, positions(m, shape, x.least[axis]), axis=axis)
    elif op == "GatherElements":
        shape = [m.choice([e, min(n, 2)]) for e, n in zip(x.shape, x.least, strict=True)]
        shape[axis] = m.extent()
        m.add(op, x, positions(m, shape, x.least[axis]), axis=axis)
    else:
        batch = m.randrange(x.rank) * (m.opset >= 12)
        depth = m.randint(1, x.rank - batch)
        at = positions(m, [*x.shape[:batch], 2, depth], min(x.least[batch : batch + depth]))
        m.add(op, x, at, batch_dims=batch)


@step(2)
def scatter(m, x):
    axis = some_axis(m, x)
    need(0 not in x.least)
    reduction = maybe(m, *["add", "mul"] * (m.opset >= 16), *["max", "min"] * (m.opset >= 18))
    op = m.choice(["ScatterND", "ScatterElements" if m.opset >= 11 else "Scatter"])
    count = 3 if reduction else 1  # which of two writes lasts is not defined
    if op == "ScatterND":
        depth = m.randint(1, x.rank)
        at, shape = positions(m, [count, depth], min(x.least[:depth])), [count, *x.shape[depth:]]
    else:
        shape = [m.choice([e, 1]) for e in x.shape]
        shape[axis] = count
        at = positions(m, shape, x.least[axis])
    m.add(op, x, at, m.operand(shape, x.dtype), axis=axis, reduction=reduction)


@step(1)
def one_hot(m, x):
    need(x.kind == "i" and m.opset >= 11)
    m.add("OneHot", x, m.randint(1, 6), m.array([2]), axis=maybe(m, some_axis(m, x, 1)))


@step(3)
def quantise(m, x):
    need(x.exact and x.dtype == "f4" and 0 not in x.least)
    axis = some_axis(m, x)
    shape = [fixed(x.shape[axis])] if m.opset >= 13 and m.chance() else []
    scale = np.float32(2.0 ** m.array(shape, "i4", -6, 0))
    zero = maybe(m, m.array(shape, "u1", 0, 200), m.array(shape, "i1"))
    codes = m.add("QuantizeLinear", x, scale, zero, axis=axis)
    if m.chance():
        m.add("DequantizeLinear", codes, scale, zero, axis=axis)
    else:
        w = m.array([fixed(x.shape[-1]), m.randint(1, 9)], codes.dtype, -2, 2)
        m.add("MatMulInteger", codes, w, None if shape else zero, maybe(m, w.dtype.type(1)))


@step(10)
def recur(m, x):
    need(x.rank == 3 and x.dtype == "f4" and 0 not in x.least and fixed(x.shape[0]) < 6)
    op, gates = m.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction, hidden = maybe(m, "reverse", "bidirectional"), m.randint(1, 3)
    ways = 1 + (direction == "bidirectional")
    options = {
        "B": maybe(m, m.array([ways, 2 * gates * hidden])),
        "sequence_lens": m.input([x.shape[1]], "i4", 1, x.shape[0]) if m.chance(0.3) else None,
        "initial_h": maybe(m, m.operand([ways, x.shape[1], hidden])),
        "initial_c": maybe(m, m.operand([ways, x.shape[1], hidden])),
        "P": maybe(m, m.array([ways, 3 * hidden])),
        "linear_before_reset": flag(m),
        "input_forget": flag(m),
        "clip": maybe(m, 1.5),
    }
    w, r = (m.array([ways, gates * hidden, n], "f4", -2, 2) for n in (fixed(x.shape[2]), hidden))
    m.add(op, x, w, r, results=2, rounds=True, hidden_size=hidden, direction=direction, **options)


def body(m, nodes, inputs, outputs):
    """A subgraph that combines `state` with `item`, and ends its outputs with two results."""
    nodes = [
        *nodes,
        helper.make_node(m.choice(["Add", "Sub"]), m.sample(["state", "item"], 2), ["new"]),
        helper.make_node("Neg", [m.choice(["state", "new"])], ["shown"]),
    ]
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(p) if isinstance(p, str) else p for p in ports]
        for ports in (inputs, [*outputs, "new", "shown"])
    )
    return helper.make_graph(nodes, "body", inputs, outputs)


@step(2)
def loop(m, x):
    """It ends by its count, or by a condition on the turn."""
    need(x.kind in "fi" and 0 not in x.least)
    last = numpy_helper.from_array(np.array(m.randint(0, 3)))
    nodes = [
        helper.make_node("Cast", ["turn"], ["item"], to=helper.np_dtype_to_tensor_dtype(x.dtype)),
        helper.make_node("Constant", [], ["last"], value=last),
        helper.make_node("Less", ["turn", "last"], ["more"]),
    ]
    turn = helper.make_tensor_value_info("turn", TensorProto.INT64, [])
    going = helper.make_tensor_value_info("going", TensorProto.BOOL, [])
    graph = body(m, nodes, [turn, going, "state"], ["more"])
    m.add("Loop", maybe(m, 1, 3), True, x, results=2, body=graph)


@step(2)
def sweep(m, x):
    need(x.kind in "fi" and m.opset >= 9 and 0 not in x.least)
    axis = some_axis(m, x)
    need(fixed(x.shape[axis]) < 6)
    state = m.operand(np.delete(np.array(x.shape, object), axis), x.dtype)
    options = {
        "scan_input_axes": [axis],
        "scan_input_directions": maybe(m, [0], [1]),
        "scan_output_axes": maybe(m, [some_axis(m, x)]),
        "scan_output_directions": maybe(m, [0], [1]),
    }
    graph = body(m, [], ["state", "item"], [])
    m.add("Scan", state, x, results=2, body=graph, num_scan_inputs=1, **options)


@step(8)
def attend(m, x):
    need(x.rank == 4 and x.dtype == m.real and 0 not in x.least)
    batch, heads, tokens, width = x.shape
    keys, groups = m.choice([tokens, 1, 5]), m.choice([1, heads])
    k, v = (m.operand([batch, groups, keys, n], x.dtype) for n in (width, m.choice([width, 3])))
    mask = maybe(m, m.operand([tokens, keys], x.dtype))
    if m.opset >= 23:
        options = {"is_causal": flag(m), "scale": maybe(m, 0.5), "softcap": maybe(m, 2.0)}
        m.add("Attention", x, k, v, mask, rounds=True, **options)
        return
    scores = m.add("MatMul", x, m.add("Transpose", k, perm=[0, 1, 3, 2]))
    scores = m.add(m.choice(["Mul", "Div"]), scores, x.dtype.type(m.choice([0.5, 2])))
    scores = m.add("Add", scores, mask) if mask else scores
    m.add("MatMul", m.add("Softmax", scores, rounds=True, axis=m.choice([3, 3, 2])), v)
