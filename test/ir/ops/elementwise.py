# RUN: %python %s
"""Every elementwise op and kind of cast, against NumPy."""

import math

import numpy as np
from einkorn_run import Cases

np.seterr(all="ignore")
rng = np.random.default_rng(1)
cases = Cases()
erf = np.vectorize(math.erf, otypes=[float])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu_tanh(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


FLOAT_OPS = {
    "-x": np.negative,
    "neg(x)": np.negative,
    "abs(x)": np.abs,
    "sign(x)": np.sign,
    "floor(x)": np.floor,
    "ceil(x)": np.ceil,
    "round(x)": np.rint,
    "sqrt(x)": np.sqrt,
    "rsqrt(x)": lambda x: 1 / np.sqrt(x),
    "square(x)": np.square,
    "exp(x)": np.exp,
    "log(x)": np.log,
    "sin(x)": np.sin,
    "cos(x)": np.cos,
    "tanh(x)": np.tanh,
    "erf(x)": erf,
    "sigmoid(x)": sigmoid,
    "relu(x)": lambda x: np.maximum(x, 0),
    "silu(x)": lambda x: x * sigmoid(x),
    "gelu(x)": lambda x: 0.5 * x * (1 + erf(x / math.sqrt(2))),
    'gelu(x, approx="tanh")': gelu_tanh,
    "clip(x, -1, 1.5)": lambda x: np.clip(x, -1, 1.5),
    "x - x": lambda x: x - x,
}
SPECIALS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, np.inf, -np.inf, np.nan]
values = np.concatenate([SPECIALS, rng.uniform(-4, 4, 27)])
x = values.astype(np.float32)
for text, meaning in FLOAT_OPS.items():
    cases.add(text, meaning(x.astype(float)).astype(x.dtype), x=x)
for x in (values.astype(np.float16), values):
    for text in ("round(x)", "rsqrt(x)", "exp(x)", "sin(x)", "gelu(x)"):
        cases.add(text, FLOAT_OPS[text](x.astype(float)).astype(x.dtype), x=x)

# A column against a row: every pair of values meets, and both sides broadcast.
a = np.float32([-3, -1.5, 0, 0.5, 2, np.inf, np.nan]).reshape(-1, 1)
b = np.float32([-2, -0.5, 0, 0.5, 3, -np.inf, np.nan])
for text, meaning in {
    "a + b": np.add,
    "a - b": np.subtract,
    "a * b": np.multiply,
    "a / b": np.divide,
    "pow(a, b)": np.power,
    "minimum(a, b)": np.minimum,
    "maximum(a, b)": np.maximum,
    "a == b": np.equal,
    "a != b": np.not_equal,
    "a < b": np.less,
    "a <= b": np.less_equal,
    "a > b": np.greater,
    "a >= b": np.greater_equal,
    "select(a < b, a, b)": lambda a, b: np.where(a < b, a, b),
}.items():
    cases.add(text, meaning(a, b), a=a, b=b)
a, b = a[:5], np.float32([-2, -0.5, 0.5, 3])
cases.add("a // b", a // b, a=a, b=b)
cases.add("a % b", a % b, a=a, b=b)

p, q = np.array([[False], [True]]), np.array([False, True])
cases.add("p and q", p & q, p=p, q=q)
cases.add("p or not q", p | ~q, p=p, q=q)
cases.add("p != q", p ^ q, p=p, q=q)
cases.add("select(p, 1, 2)", np.where(p, 1, 2), p=p)
cases.add("select(p, 1, 2.5)", np.where(p, 1, 2.5).astype(np.float32), p=p)


def wrapped(meaning, a, b):
    """Python's unbounded arithmetic, wrapped into the operands' type."""
    mask = 2 ** (8 * a.itemsize) - 1
    rows = [[meaning(i, j) & mask for j in b.tolist()] for i in a.ravel().tolist()]
    return np.array(rows, dtype=np.uint64).astype(a.dtype)


for dtype in (np.int8, np.uint32, np.int64):
    info = np.iinfo(dtype)
    b = np.array([info.min, info.max, 0, 1, 3, 7, info.bits, -1, -7]).astype(dtype)
    a = b.reshape(-1, 1)
    for text, meaning in {
        "a * b + a - b": lambda i, j: i * j + i - j,
        "a // b": lambda i, j: i // j if j else 0,
        "a % b": lambda i, j: i % j if j else 0,
        "(a & b) ^ (~a | 5)": lambda i, j: (i & j) ^ (~i | 5),
        "a << b": lambda i, j: i << j if 0 <= j < 64 else 0,
        "a >> b": lambda i, j: i >> (j if 0 <= j < 64 else 64),
        "minimum(a, b) - maximum(a, b)": lambda i, j: min(i, j) - max(i, j),
        "abs(a) + sign(b) + relu(a)": lambda i, j: abs(i) + (j > 0) - (j < 0) + max(i, 0),
        "pow(a, b & 3) - square(b)": lambda i, j: i ** (j & 3) - j * j,
    }.items():
        cases.add(text, wrapped(meaning, a, b), a=a, b=b)
    cases.add("a < b", a < b, a=a, b=b)

x = np.float32([0, -0.0, 0.9, -0.9, 2.5, -200.7, 300, 65519, 65520, 3e9, -1e19, np.inf, np.nan])
for name, dtype in {"i8": np.int8, "u8": np.uint8, "i32": np.int32, "u64": np.uint64}.items():
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    saturated = [0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()]
    cases.add(f"{name}(x)", np.array(saturated, dtype), x=x)
cases.add("bool(x)", x != 0, x=x)
cases.add("f16(x)", x.astype(np.float16), 0, x=x)
cases.add("f64(x)", x.astype(np.float64), 0, x=x)
cases.add("f32(f16(x))", x.astype(np.float16).astype(np.float32), 0, x=x)
cases.add("f32(p)", p.astype(np.float32), 0, p=p)

i = np.int64([0, -1, 127, 128, -129, 65537, 2**31, 2**24 + 1, -(2**63)])
for name, dtype in {"i8": np.int8, "u16": np.uint16, "u64": np.uint64, "f32": np.float32}.items():
    cases.add(f"{name}(i)", i.astype(dtype), 0, i=i)
cases.add("i64(u32(i)) + i64(i16(i))", i.astype(np.uint32) + i.astype(np.int16), i=i)
cases.add("f64(u64(i))", i.astype(np.uint64).astype(np.float64), 0, i=i)
cases.add("bool(i)", i != 0, i=i)


def narrowed(x, mantissa_bits, lowest_exponent, largest):
    exponent = np.maximum(np.floor(np.log2(np.abs(x.astype(float)))), lowest_exponent)
    step = 2.0 ** (exponent - mantissa_bits)
    return np.clip(np.rint(x / step) * step, -largest, largest).astype(np.float32)


ties = [1.0625, 1.1875, 1.125, 1.375, 1 + 2**-8, 1 + 3 * 2**-8, 2**-9, 3 * 2**-10]
x = np.float32([*ties, 464, 1e5, -1e5, np.nan, *rng.normal(size=20) * 10])
for name, form in {
    "bf16": (7, -126, np.inf),
    "f8e4m3": (3, -6, 448),
    "f8e5m2": (2, -14, 57344),
    "f8e4m3fnuz": (3, -7, 240),
    "f8e5m2fnuz": (2, -15, 57344),
}.items():
    cases.add(f"f32({name}(x))", narrowed(x, *form), 0, x=x)

cases.check()
