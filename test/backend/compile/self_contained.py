# RUN: rm -rf %t && %python %s %t
"""No operation makes LLVM call a library, on any kind of target."""

import subprocess
import sys
from pathlib import Path

TYPES = ["bool", "u8", "i32", "i64", "u64", "f16", "bf16", "f32", "f64", "f8e4m3"]
ON_NUMBERS = "pow({x} // {y}, {x} % {y}) + round({x}) * floor({y}) + ceil(maximum({x}, {y}))"
ON_FLOATS = "exp({x}) + log({x}) + sin({x}) + tanh({x}) + erf({x}) + sqrt({x}) / {y}"

parameters = [f"x_{t}: {t}[8], y_{t}: {t}[8]" for t in TYPES]
values = [ON_NUMBERS.format(x=f"x_{t}", y=f"y_{t}") for t in ("i64", "f16", "f64")]
values += [ON_FLOATS.format(x=f"x_{t}", y=f"y_{t}") for t in ("f16", "f64")]
for to in TYPES:
    values.append(f"concat({', '.join(f'{to}(x_{t})' for t in TYPES if t != to)}, axis=0)")

# LLVM turns a lone operation between two conversions into one on f16.
values += ["x_f16 / y_f16", "x_f16 * y_f16", "round(x_f16)", "sqrt(x_f16)"]

work = Path(sys.argv[1])
work.mkdir()
(work / "all.ein").write_text(
    f"export graph all({', '.join(parameters)})"
    f" -> ({', '.join(f'r{i}' for i in range(len(values)))}) {{\n"
    + "".join(f"  r{i} = {value};\n" for i, value in enumerate(values))
    + "}\n"
)
for target in ("cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64", "gfx1201"):
    out = work / target.replace(":", "-")
    command = ["einkorn", "build", work / "all.ein", "--target", target, "-o", out, "--verify-each"]
    subprocess.run(command, check=True)
    (made,) = [*out.glob("*.o"), *out.glob("*.hsaco")]
    undefined = subprocess.check_output(["llvm-nm", "-uj", made], text=True).split()
    assert set(undefined) <= {"memcpy", "memset"}, (target, undefined)
