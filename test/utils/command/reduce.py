# RUN: %python %s %t
"""`reduce` keeps the failure, and little else."""

import sys
from pathlib import Path

from commands import call, enter

enter(sys.argv[1])


def reduce(source, *arguments, name="big one.ein"):
    Path(name).write_text(source)
    call("einkorn", "reduce", name, "-o", "small.ein", *arguments)
    assert Path(name).read_text() == source
    assert not list(Path().glob(f"{name}.*")), "a candidate was left behind"
    return Path("small.ein").read_text()


NETWORK = """import "layer.ein";
export graph other(x: f32[3]) -> (y) { y = -x; }
export graph net(x: f32[24, 40], unused: i32[7]) -> (y, z) {
  y = x;
  for l in 0..12 {
    y = layer(y) @scope("layers.{l}");
    if l == 7 { y = y + cumsum(y, axis=0); }
  }
  z = softmax(y, axis=1);
}
"""
Path("layer.ein").write_text(
    "graph layer(x: f32[N, C]) -> (y) { weight w: f32[C, C]; y = relu(linear(x, w)); }"
)

# Loops are unrolled, imports inlined, nodes cut out and sizes lowered; the result still loads.
small = reduce(NETWORK, "--", "sh", "-c", '! grep -q cumsum "$0"', "{}")
assert small.count(";") <= 2 and "cumsum" in small and "24" not in small, small
call("einkorn", "check", "small.ein")

# Another error is another failure: this one must not turn into a syntax error.
small = reduce("const A = 1;\nconst B = 2 + C;\nconst D = 3;\n", "--", "einkorn", "check")
assert small.strip() == "const B = C;", small

# Text that never parsed, and a failure that is known by what it prints.
small = reduce("one\n(two) $\nthree\n", "--match", "'$'", "--", "einkorn", "check")
assert small.strip() == "$", small

# A signal leaves the smallest so far, and no candidate.
stop = 'case "$0" in *.ein.*) kill -TERM $PPID;; esac; false'
call("einkorn", "reduce", "big one.ein", "-o", "so far.ein", "--", "sh", "-c", stop, status=-15)
assert Path("so far.ein").exists() and not list(Path().glob("big one.ein.*"))

command = ["einkorn", "reduce", "big one.ein", "-o", "none.ein"]
call(*command, "--", "true", status=1, says="'true' does not fail on 'big one.ein'")
call(*command, "--", "no-such-program", status=2, says="cannot run 'no-such-program'")
call(*command, status=2, says="needs the command that fails")
call("einkorn", "reduce", "gone.ein", "-o", "none.ein", "--", "false", status=1, says="cannot read")
assert not Path("none.ein").exists()
