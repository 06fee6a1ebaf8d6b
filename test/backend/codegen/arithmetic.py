# RUN: %python %s cpu gfx942
"""Operations at the edges of their types, against NumPy and Python's integers."""

import numpy as np
from einkorn_run import Cases, type_name

cases = Cases()


def pairs(values, dtype):
    values = np.array(values, dtype)
    return np.repeat(values, len(values)), np.tile(values, len(values))


def wrapped(function, a, b):
    exact = [function(int(x), int(y)) % 2**64 for x, y in zip(a, b, strict=True)]
    return np.array(exact, np.uint64).astype(a.dtype)


def integer_power(base, exponent):
    return 0 if exponent < 0 and abs(base) != 1 else pow(base, abs(exponent), 2**64)


def add_integers(dtype):
    info = np.iinfo(dtype)
    values = [info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 3, info.bits - 1, info.bits, info.max]
    a, b = pairs([x for x in values if x >= info.min], dtype)
    for body, function in {
        "a * b - a": lambda x, y: x * y - x,
        "a // b": lambda x, y: x // y if y else 0,
        "a % b": lambda x, y: x % y if y else 0,
        "a // 4 + b % 3": lambda x, y: x // 4 + y % 3,
        "a << b": lambda x, y: x << y if 0 <= y < info.bits else 0,
        "a >> b": lambda x, y: x >> (y if 0 <= y < info.bits else info.bits),
        "pow(a, b)": integer_power,
    }.items():
        cases.add(body, wrapped(function, a, b), a=a, b=b)


def add_floats(dtype):
    info = np.finfo(dtype)
    values = [0, 0.1, 1, 2, 3, 7.5, 1e30, info.smallest_subnormal, info.max, np.inf]
    a, b = pairs([*values, *(-x for x in values), np.nan], dtype)
    cases.add("a % b", a % b, 0, a=a, b=b)

    a, b = pairs([0, -0.0, 0.1, -0.3, 1, -1, 7.5, -1000, np.inf, -np.inf, np.nan], dtype)
    cases.add(f"a // b + {type_name(dtype)}(0)", a // b + 0, 0, a=a, b=b)

    # C's special cases, and powers that are exactly floats.
    a, b = pairs([0, -0.0, 1, -1, 2, -2, 4, np.inf, -np.inf, np.nan], dtype)
    cases.add("pow(a, b)", np.power(a, b), 0, a=a, b=b)
    a, b = pairs([1, 2, 3, 5, 6, 7], dtype)
    cases.add("pow(a + 3, b)", ((a.astype(int) + 3) ** b.astype(int)).astype(dtype), 0, a=a, b=b)


def add_casts():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)[::7].copy()
    cases.add("f32(x)", halves.astype(np.float32), 0, x=halves)

    # Just off each tie: through f32, these would round to the tie and then to even.
    ties = halves.astype(np.float64) + np.spacing(halves).astype(np.float64) / 2
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    cases.add("f16(x)", near.astype(np.float16), 0, x=near)
    wide = np.array([2**60 + 2**52 + offset for offset in (-1, 0, 1)], np.int64)
    cases.add("f32(bf16(x))", np.array([2**60, 2**60, 2**60 + 2**53], np.float32), 0, x=wide)

    x = np.array([np.nan, np.inf, -1e9, 17, 19, 2.0**-10, 3 * 2.0**-10, -1e-9], np.float32)
    for name, wanted in {
        "f8e4m3": [np.nan, 448, -448, 16, 20, 0, 2.0**-8, -0.0],
        "f8e5m2": [np.nan, 57344, -57344, 16, 20, 2.0**-10, 3 * 2.0**-10, -0.0],
        "f8e4m3fnuz": [np.nan, 240, -240, 16, 20, 2.0**-10, 3 * 2.0**-10, 0],
        "f8e5m2fnuz": [np.nan, 57344, -57344, 16, 20, 2.0**-10, 3 * 2.0**-10, 0],
    }.items():
        cases.add(f"f32({name}(x))", np.array(wanted, np.float32), 0, x=x)

    sizes = [0.9, 1.9, 127.9, 128, 256, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e30]
    x = np.array([*sizes, *(-size for size in sizes), np.nan], np.float32)
    for dtype in (np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64):
        info = np.iinfo(dtype)
        wanted = [min(max(int(value), info.min), info.max) for value in np.nan_to_num(x)]
        cases.add(f"{type_name(dtype)}(x)", np.array(wanted, dtype), x=x)


with np.errstate(all="ignore"):
    for integer in (np.int8, np.uint16, np.int32, np.int64, np.uint64):
        add_integers(integer)
    add_floats(np.float32)
    add_floats(np.float64)
    add_casts()
cases.check(["--verify-each"])
