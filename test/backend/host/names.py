# RUN: %python %s %toolchain
"""Names that are unsafe in C, in C++ or in a path are escaped, and the build still works."""

from pathlib import Path

import numpy as np
from artefacts import COMPILER, STRICT, WARNINGS, build
from commands import call

GRAPHS = [
    "main",
    "class",
    "exp",
    "sqrtf",
    "features",
    "model",
    "a.b",
    "a_b",
    "A_B",
    "a_b_io",
    "../*/??/é",
]
INPUTS = ["int", "int_", "NULL", "a/b", "a.b", "9", "%s*/", 'q"??/', "名"]

parameters = ", ".join(f"`{name}`: f32[`new`]" for name in INPUTS)
total = " + ".join(f"`{name}`" for name in INPUTS)
Path("odd.ein").write_text(
    "dim `new` in 1..=4; require `new` != 3;\n"
    f"export graph `*/`({parameters}) -> (`../y`) {{ `../y` = {total}; }}\n"
    + "".join(f"export graph `{name}`(x: f32[2]) -> (y) {{ y = -x; }}\n" for name in GRAPHS),
    "utf-8",
)
objects = build("odd.ein", "cpu", "--main")
assert sorted(path.name for path in Path().iterdir()) == ["odd.ein", "out"]
headers = sorted(Path("out").glob("*.h"))
assert len({header.name.lower() for header in headers}) == len(GRAPHS) + 1
assert {"main.h", "class.h", "model.h", "a_b.h"} <= {header.name for header in headers}
assert all(path.read_bytes().isascii() for path in Path("out").glob("*.[ch]"))

# All of them together, from C++, with their folder searched ahead of the system's.
Path("client.cpp").write_text(
    "#include <math.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    + "".join(f'#include "{header.name}"\n' for header in headers)
    + """int main() {
      class_ *negate;
      float x[] = {1, 2}, y[2];
      class_io io = {x, y};
      if (class_create(&negate, nullptr, 0) != CLASS_STATUS_OK) return 1;
      class_dims dims = {};
      dims.new_ = 1;
      class_status status = class_run(negate, &dims, &io, nullptr, 0, nullptr);
      class_destroy(negate);
      return status || y[1] != -2;
    }"""
)
call(*COMPILER, *WARNINGS, "-fno-exceptions", "-Iout", "-c", "client.cpp")
call(
    *STRICT, "-Iout", "client.o", *(h.with_suffix(".c") for h in headers), *objects, "-o", "client"
)
call("./client")

call(*STRICT, "-fsyntax-only", *(f"out/{name}_main.c" for name in ["main", "exp", "model"]))
call(*STRICT, "out/n_.c", "out/n__main.c", "out/n_.cpu.o", "-o", "sum")
np.save("x", np.array([1, 2], "f4"))
call("./sum", *(f"{name}=x.npy" for name in INPUTS), "-o", "results")
assert np.load("results/%2E.%2Fy.npy").tolist() == [9, 18]
