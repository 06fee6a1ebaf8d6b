# RUN: %python %s %t
"""The query of applicable solvers, the limits on it, and the solvers that convolutions get."""

import sys
from pathlib import Path

from commands import call, enter
from tuning import first_kernel, record

enter(sys.argv[1])

# Those that need no workspace are listed too.
Path("sum.ein").write_text("export graph g(x: f32[2, 1000000]) -> (y) { y[r] = sum[k](x[r, k]); }")
GPU = ["sum.ein", "--target", "gfx942"]
kernel = first_kernel(*GPU)
offers = kernel["applicable"]
assert offers == sorted(offers, key=lambda offer: offer["estimated_us"])
assert offers[0]["pin"] == kernel["pin"] and offers[0]["workspace_bytes"] > 0
assert {offer["solver"]: offer["workspace_bytes"] for offer in offers}["generic"] == 0
assert first_kernel(*GPU, "--first", "2")["applicable"] == offers[:2]

capped = first_kernel(*GPU, "--max-workspace", "0")
assert capped["workspace_bytes"] == 0 and not any(
    o["workspace_bytes"] for o in capped["applicable"]
)
assert any("past the cap of 0" in loser["reason"] for loser in capped["rejected"])
call("einkorn", "explain", *GPU, says=["chosen", offers[1]["pin"], "not a contraction"])

# The kernel cache gives the code of the solver that is named, not of the one that came first.
named = [first_kernel(*GPU, "--solver", f"contract-mma,{s}") for s in ("rows-wave", "rows-block")]
assert [(k["solver"], k["lds_bytes"] > 0) for k in named] == [("rows-wave", 0), ("rows-block", 1)]

Path("convolutions.ein").write_text("""
export graph deep(x: f16[2, 16, 8, 8, 8], w: f16[32, 16, 3, 3, 3]) -> (y) { y = conv(x, w, pad=1); }
export graph depthwise(x: f16[2, 32, 28, 28], w: f16[32, 1, 3, 3]) -> (y) {
  y = conv(x, w, pad=1, groups=32);
}
export graph dilated(x: f16[2, 32, 28, 28], w: f16[32, 32, 3, 3]) -> (y) {
  y = conv(x, w, pad=2, dilation=2);
}
export graph transposed(x: f16[2, 32, 14, 14], w: f16[32, 32, 4, 4]) -> (y) {
  y = conv_transpose(x, w, stride=2, pad=1);
}""")
for target in ("cpu:x86-64-v3", "gfx942"):
    text = call("einkorn", "opt", "convolutions.ein", "-p", "default", "--target", target)
    assert "generic" not in text, text

# The plans do not grow with a bound, and --dynamic-only leaves one.
Path("rows.ein").write_text("""dim N in 1..=4096;
export graph g(x: f16[N, 2048]) -> (y) { weight w: f16[2048, 2048]; y = matmul(x, w); }""")
ROWS = ["einkorn", "opt", "rows.ein", "-p", "default", "--target", "gfx942"]
for bound in (4096, 1 << 18):
    text = call(*ROWS, "-D", f"N=1..={bound}")
    assert 1 <= text.count("@below") + text.count("@above") <= 2, text

# A record is measured at one size, so it takes no plan away from the ends of the range.
kernel = first_kernel("rows.ein", "--target", "gfx942")
params = ", ".join(f"{name}={value}" for name, value in kernel["params"].items())
Path("rows.db").write_text(record(kernel["problem"], solver=kernel["solver"], params=params))
assert call(*ROWS, "--db", "rows.db", says='"db"').replace('"db"', '"model"') == call(*ROWS)

text = call(*ROWS, "--dynamic-only")
assert "@below" not in text and "@above" not in text
