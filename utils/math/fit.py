#!/usr/bin/env python3
"""Fits the polynomials of the kernels' math functions, and prints them as C.

    utils/math/fit.py > backend/codegen/math/coefficients.c

Everything is computed from power series in 400-digit decimals. Each fit is weighted least squares,
reweighted towards the minimax one by Lawson's method.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, getcontext, localcontext

Function = Callable[[Decimal], Decimal]
Numbers = Sequence[Decimal]

getcontext().prec = 400
NEGLIGIBLE = Decimal(10) ** -390
FIT_DIGITS = 90
TURN_SCALE, TURN_PIECES = 200, 23  # as in coefficients.h


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of terms, where term n is term n - 1 times ratio(n)."""
    total, term, n = first, first, 1
    while abs(term) > NEGLIGIBLE:
        term *= ratio(n)
        total += term
        n += 1
    return total


def atan_of_inverse(k: int) -> Decimal:
    return series(1 / Decimal(k), lambda n: Decimal(1 - 2 * n) / ((2 * n + 1) * k * k))


PI = 16 * atan_of_inverse(5) - 4 * atan_of_inverse(239)


def exp_tail(r: Decimal) -> Decimal:
    return series(1 / Decimal(2), lambda n: r / (n + 2))


def log_tail(z: Decimal) -> Decimal:
    return series(2 / Decimal(5), lambda n: z * (2 * n + 3) / (2 * n + 5))


def sin_tail(z: Decimal) -> Decimal:
    return series(-1 / Decimal(6), lambda n: -z / ((2 * n + 2) * (2 * n + 3)))


def cos_tail(z: Decimal) -> Decimal:
    return series(-1 / Decimal(2), lambda n: -z / ((2 * n + 1) * (2 * n + 2)))


def erf_near(z: Decimal) -> Decimal:
    return series(2 / PI.sqrt(), lambda n: z * (1 - 2 * n) / (n * (2 * n + 1))) - 1


def erfc_past_one(t: Decimal) -> Decimal:
    x = 1 + t
    return 1 - x * (erf_near(x * x) + 1)


def erf_far(t: Decimal) -> Decimal:
    return erfc_past_one(t).ln()


# Function, what an error in it is multiplied by in the result, interval, terms for f32 and f64.
FITS: list[tuple[Function, Function, tuple[float, float], int, int]] = [
    (exp_tail, lambda r: r * r, (-0.3467, 0.3467), 5, 10),
    (log_tail, lambda z: z * z, (0, 0.02945), 3, 7),
    (sin_tail, lambda z: z, (0, 0.64), 3, 6),
    (cos_tail, lambda z: z, (0, 0.64), 4, 7),
    (erf_near, lambda z: Decimal(1), (0, 1), 7, 12),
    (erf_far, erfc_past_one, (0, 5), 7, 18),
]


def solve(rows: list[list[Decimal]]) -> Numbers:
    """Gauss-Jordan elimination of a positive definite system, its right side last."""
    for i, pivot in enumerate(rows):
        pivot[:] = [cell / pivot[i] for cell in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [cell - row[i] * above for cell, above in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def dot(a: Numbers, b: Numbers) -> Decimal:
    return sum((x * y for x, y in zip(a, b, strict=True)), Decimal(0))


def fit(samples: Sequence[Numbers], terms: int) -> tuple[Numbers, Decimal]:
    """Coefficients, lowest first, and the largest weighted error."""
    rows = [[weight * x**k for k in range(terms)] + [weight * y] for x, y, weight in samples]
    columns = list(zip(*rows, strict=True))
    emphasis = [Decimal(1)] * len(rows)
    for _ in range(20):
        stressed = [[w * cell for w, cell in zip(emphasis, c, strict=True)] for c in columns[:-1]]
        found = solve([[dot(left, right) for right in columns] for left in stressed])
        errors = [abs(dot(found, row[:-1]) - row[-1]) for row in rows]
        emphasis = [w * error / max(errors) for w, error in zip(emphasis, errors, strict=True)]
    return found, max(errors)


def print_fits(
    function: Function, weight: Function, interval: tuple[float, float], *term_counts: int
) -> None:
    low, high = interval
    nodes = [low + (high - low) * (1 - math.cos(math.pi * (i + 0.5) / 120)) / 2 for i in range(120)]
    samples = [(x, function(x), weight(x)) for x in (Decimal(f"{x:.9f}") for x in nodes)]
    print(f"const ek_polynomial ek_{function.__name__}[2] = {{")
    for name, terms in zip(("f32", "f64"), term_counts, strict=True):
        with localcontext() as context:
            context.prec = FIT_DIGITS
            coefficients, error = fit(samples, terms)
        print(f"    /* {name}: within {error:.1e} */")
        print(f"    {{{terms}, {{")
        print_numbers(coefficients, 8)
        print("    }},")
    print("};\n")


def print_numbers(numbers: Sequence[Decimal | float], indent: int) -> None:
    for i in range(0, len(numbers), 3):
        print(" " * indent + " ".join(float(x).hex() + "," for x in numbers[i : i + 3]))


def print_turns() -> None:
    rest, pieces = 2**TURN_SCALE / (2 * PI), []
    for _ in range(TURN_PIECES):
        pieces.append(float(rest))
        rest -= Decimal(pieces[-1])
    print("const double ek_turns_per_radian[EK_TURN_PIECES] = {")
    print_numbers(pieces, 4)
    print("};")


if __name__ == "__main__":
    print("/* Printed by utils/math/fit.py; change that, not this. */")
    print('#include "backend/codegen/math/coefficients.h"\n')
    print("/* clang-format off */\n")
    for row in FITS:
        print_fits(*row)
    print_turns()
