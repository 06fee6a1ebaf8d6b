# RUN: %python %s %t
"""One transformer layer, spelled as different exporters spell it: each part must fuse.

In 16 bits its squares would overflow, and its mask would make one sentence, all padding, NaN.
"""

import sys
from pathlib import Path

import numpy as np
from commands import enter
from model_checks import Model
from onnx_text import normal, save

# From `h` to `n`.
NORMS = {
    "operator": "n = LayerNormalization(h, gain, bias)",
    "torch": """mean = ReduceMean<axes=[-1]>(h)  centred = Sub(h, mean)  square = Pow(centred, two)
        variance = ReduceMean<axes=[-1]>(square)  padded = Add(variance, epsilon)
        spread = Sqrt(padded)  unit = Div(centred, spread)  scaled = Mul(unit, gain)
        n = Add(scaled, bias)""",
    "tensorflow": """mean = ReduceMean<axes=[2]>(h)  centred = Sub(h, mean)
        square = Mul(centred, centred)  variance = ReduceMean<axes=[2]>(square)
        padded = Add(variance, epsilon)  spread = Sqrt(padded)  inverse = Reciprocal(spread)
        factor = Mul(inverse, gain)  moved = Mul(mean, factor)  shift = Sub(bias, moved)
        scaled = Mul(h, factor)  n = Add(scaled, shift)""",
    "rms": """square = Pow(h, two)  variance = ReduceMean<axes=[-1]>(square)
        padded = Add(variance, epsilon)  spread = Sqrt(padded)  inverse = Div(one, spread)
        unit = Mul(h, inverse)  n = Mul(gain, unit)""",
}

ADDITIVE = "real = Cast<to=1>(mask)  hidden = Sub(one, real)  penalty = Mul(hidden, lowest)"
SEEN = "seen = Cast<to=9>(mask)"

# From `q`, `k` and `v`, by head and with `k` transposed, to `o`.
ATTENTIONS = {
    "scaled after": f"""{ADDITIVE}  dot = MatMul(q, k)  scores = Div(dot, four)
        masked = Add(scores, penalty)  p = Softmax<axis=3>(masked)  o = MatMul(p, v)""",
    "where": f"""{SEEN}  small = Mul(q, half)  dot = MatMul(small, k)
        masked = Where(seen, dot, lowest)  p = Softmax<axis=3>(masked)  o = MatMul(p, v)""",
    "sdpa": f"""{SEEN}  penalty = Where(seen, zero, never)  sq = Mul(q, half)  sk = Mul(k, half)
        dot = MatMul(sq, sk)  masked = Add(dot, penalty)  raw = Softmax<axis=-1>(masked)
        lost = IsNaN(raw)  p = Where(lost, zero, raw)  o = MatMul(p, v)""",
    "steps": f"""{ADDITIVE}  dot = Einsum<equation="nhse,nhet->nhst">(q, k)  scores = Mul(dot, half)
        masked = Add(scores, penalty)  peak = ReduceMax<axes=[3]>(masked)  below = Sub(masked, peak)
        power = Exp(below)  total = ReduceSum<axes=[3]>(power)  p = Div(power, total)
        o = Einsum<equation="nhst,nhte->nhse">(p, v)""",
}

# From `f` to `g`.
GELUS = {
    "operator": 'g = Gelu<approximate="tanh">(f)',
    "erf": """z = Div(f, root)  e = Erf(z)  raised = Add(e, one)  twice = Mul(f, raised)
        g = Mul(twice, half)""",
    "tanh": """halved = Mul(f, half)  cube = Pow(f, three)  bend = Mul(cube, cubic)
        z = Add(f, bend)  steep = Mul(z, slope)  e = Tanh(steep)  raised = Add(e, one)
        g = Mul(halved, raised)""",
    "sigmoid": "z = Mul(f, root)  e = Sigmoid(z)  g = Mul(f, e)",
}

# The last product is a Gemm between two reshapes, as in GPT-2.
LAYER = """(float[N, S, 32] x, int64[N, 1, 1, S] mask) => (float[N, S, 32] y) {{
    h = MatMul(x, w0)
    {norm}
    q0 = MatMul(n, w1)  q1 = Reshape(q0, heads)  q = Transpose<perm=[0, 2, 1, 3]>(q1)
    k0 = MatMul(n, w2)  k1 = Reshape(k0, heads)  k = Transpose<perm=[0, 2, 3, 1]>(k1)
    v0 = MatMul(n, w3)  v1 = Reshape(v0, heads)  v = Transpose<perm=[0, 2, 1, 3]>(v1)
    {attention}
    turned = Transpose<perm=[0, 2, 1, 3]>(o)  flat = Reshape(turned, rows)
    f0 = Gemm(flat, w4, bias)  shape = Shape(x)  f = Reshape(f0, shape)
    {gelu}
    y = Add(g, n)
}}"""
KERNELS = 7

NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "two": 2, "three": 3, "four": 4, "root": 2**0.5}
NUMBERS |= {"cubic": 0.044715, "slope": 0.797885, "epsilon": 1e-5}
NUMBERS |= {"lowest": np.finfo(np.float32).min, "never": -np.inf}
WEIGHTS = {name: np.float32(number) for name, number in NUMBERS.items()}
WEIGHTS |= {f"w{number}": normal(32, 32) / 6 for number in range(5)}
WEIGHTS |= {"gain": normal(32), "bias": normal(32), "heads": [0, 0, 2, 16], "rows": [-1, 32]}

MASK = np.arange(7) < np.array([7, 3, 0]).reshape(3, 1, 1, 1)
INPUTS = {"x": 1000 * normal(3, 7, 32), "mask": MASK.astype(np.int64)}

enter(sys.argv[1])
for opset, norm, attention, gelu in [
    (11, "torch", "scaled after", "erf"),
    (12, "tensorflow", "steps", "sigmoid"),
    (14, "rms", "where", "tanh"),
    (20, "operator", "sdpa", "operator"),
]:
    path = Path(f"opset{opset}.onnx")
    text = LAYER.format(norm=NORMS[norm], attention=ATTENTIONS[attention], gelu=GELUS[gelu])
    save(text, opset, WEIGHTS, path)
    model = Model(path, {"N": "1..=4", "S": "1..=16"}, [INPUTS])
    model.check_fusion(1, KERNELS)
    model.check_fusion(1, KERNELS, "--precision", "f16")
    model.check_run("cpu")
    model.check_run("cpu", "f16")
    model.check_run("gfx942", "bf16" if opset == 14 else "f16")
