# RUN: %python %s %toolchain
"""Emitted C decides a requirement as the language does, for each value of a dim."""

import math
from pathlib import Path

from artefacts import STRICT, build
from commands import call

# Each is chosen by a value of WHICH, and means the same in Python.
CONDITIONS = [
    "(N - 9) // 4 == -2",
    "(N - 9) % 4 == 3",
    "N % (N - 30) < -12",
    "2 * (N // 3) * N - N % 5 * 3 > 40",
    "minimum(N, 7) + maximum(N, 12) == 19 or not N != 15",
    "(1 << N) >> 3 > 5 and (N ^ 5) & 2 == 2",
    "abs(~N + 6) | 1 == 3",
    "pow(N - 2, 3) < 100",
    "sqrt(f32(N)) / 2.0 >= 1.5",
    "i64(floor(f64(N) * -0.3)) == -2",
    "select(N > 4, N, -N) > -2",
]
MEANINGS = {
    "minimum": min,
    "maximum": max,
    "sqrt": math.sqrt,
    "floor": math.floor,
    "f32": float,
    "f64": float,
    "i64": int,
    "select": lambda condition, a, b: a if condition else b,
}

Path("picky.ein").write_text(
    f"dim N in 0..20; dim WHICH in 0..{len(CONDITIONS)};\n"
    + "".join(f"require WHICH != {n} or ({text});\n" for n, text in enumerate(CONDITIONS))
    + "export graph picky(x: f32[N, 0]) -> (y) { y = x; }"
)
Path("client.c").write_text("""#include <stdio.h>
#include "out/picky.h"
int main(void)
{
    picky *model;
    picky_io io = {NULL, NULL};
    picky_dims dims;

    picky_create(&model, NULL, 0);
    for (dims.WHICH = 0; dims.WHICH < COUNT; dims.WHICH++, puts(""))
        for (dims.N = 0; dims.N < 20; dims.N++)
            printf("%d", picky_run(model, &dims, &io, NULL, 0, NULL) == PICKY_STATUS_OK);
    picky_destroy(model);
    return 0;
}
""")
links = build("picky.ein", "cpu")
call(
    *STRICT, f"-DCOUNT={len(CONDITIONS)}", "client.c", "out/picky.c", *links, "-lm", "-o", "client"
)
for text, found in zip(CONDITIONS, call("./client").split(), strict=True):
    wanted = "".join(str(int(eval(text, MEANINGS | {"N": n}))) for n in range(20))
    assert found == wanted, f"{text}: {found}, not {wanted}"

Path("half.ein").write_text(
    "dim N in 0..20;\nrequire f16(N) < 3.0;\nexport graph half(x: f32[N]) -> (y) { y = x; }"
)
command = ["einkorn", "build", "half.ein", "--target", "cpu", "-o", "refused"]
call(*command, status=1, says=["half.ein:2:", "a float narrower than f32"])
