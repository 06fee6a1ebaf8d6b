# RUN: %python %s
"""The math functions stay within their bounds, and give the same bits on the CPU and on a GPU."""

import math
import sys

import numpy as np
from einkorn_run import difference, run, type_name

COUNT = 6000
random = np.random.default_rng(1)


def spread(dtype, *limits, signed=True):
    """Values up to each limit, then values of every magnitude that the type has."""
    info, share = np.finfo(dtype), COUNT // (len(limits) + 1)
    parts = [random.uniform(0, limit, share) for limit in limits]
    parts.append(2.0 ** random.uniform(info.minexp - info.nmant, info.maxexp, share))
    return (np.concatenate(parts) * random.choice([1, -1 if signed else 1], COUNT)).astype(dtype)


def angles(dtype):
    """Some are the floats nearest to a zero of sin or cos, where reduction cancels most."""
    x = spread(dtype, 4, 1e5, 1e13)
    x[::5] = random.integers(1, 80_000, COUNT // 5) * (np.arccos(np.longdouble(0)))
    return x


def powers(dtype):
    """Pairs whose powers cover the type's range, with bases near 1 and negative bases."""
    x = spread(dtype, 2, 100, signed=False).clip(np.finfo(dtype).tiny)
    y = (random.uniform(-1, 1, COUNT) * np.finfo(dtype).maxexp / np.log2(x)).astype(dtype)
    x[::4], y[::4] = -x[::4], np.round(y[::4])
    return x, y


def sweeps(dtype):
    """Name, reference, bound in units of the last place, and arguments."""
    erf = np.vectorize(math.erf, otypes=[np.longdouble])
    return [
        ("exp", np.exp, 1.1, [spread(dtype, 1, 110, 750)]),
        ("log", np.log, 1.5, [spread(dtype, 2, 1000, signed=False)]),
        ("sin", np.sin, 2, [angles(dtype)]),
        ("cos", np.cos, 2, [angles(dtype)]),
        ("tanh", np.tanh, 3, [spread(dtype, 1, 25)]),
        ("erf", erf, 2, [spread(dtype, 1.5, 7)]),
        ("pow", np.power, 1, powers(dtype)),
    ]


def worst_error(got, exact):
    rounded = exact.astype(got.dtype)
    errors = np.abs(got - exact) / np.spacing(np.abs(rounded))
    return np.where(np.isinf(rounded), np.where(got == rounded, 0, np.inf), errors).max()


def check(dtype):
    rows, inputs, body = sweeps(dtype), {}, ""
    for name, _, _, arguments in rows:
        own = {f"{name}_{number}": x for number, x in enumerate(arguments)}
        body += f"of_{name} = {name}({', '.join(own)});\n"
        inputs |= own
    parameters = ", ".join(f"{name}: {type_name(dtype)}[{COUNT}]" for name in inputs)
    results = ", ".join(f"of_{row[0]}" for row in rows)
    source = f"export graph g({parameters}) -> ({results}) {{\n{body}}}"
    on_cpu, on_gpu = run(source, inputs, "cpu"), run(source, inputs, "gfx942")
    for name, reference, bound, arguments in rows:
        got = on_cpu[f"of_{name}"]
        error = worst_error(got, reference(*(x.astype(np.longdouble) for x in arguments)))
        print(f"{type_name(dtype)} {name}: {error:.2f} ulp")
        if not error <= bound:
            yield f"{type_name(dtype)} {name} is out by {error} ulp, not at most {bound}"
        if fault := difference(on_gpu[f"of_{name}"], got, 0):
            yield f"{type_name(dtype)} {name} on gfx942, against the CPU: {fault}"


with np.errstate(all="ignore"):
    sys.exit("\n".join([*check(np.float32), *check(np.float64)]) or None)
