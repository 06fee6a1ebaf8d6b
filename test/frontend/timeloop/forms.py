# RUN: %python %s %t
"""Each way to write a problem, and files as users save them."""

import sys
from pathlib import Path

from commands import call, enter
from reports import record, report

enter(sys.argv[1])

FIR = """\
problem:
  version: 0.4
  shape:
    name: Fir
    dimensions: [T, X]
    coefficients: [{name: Step, default: 1}]
    data_spaces:
    - {name: Taps, projection: [[[T]]]}
    - {name: In,   projection: [[[T], [X, Step]]]}
    - {name: Out,  projection: [[[X]]], read_write: true}
  instance: {T: 3, X: 4, Step: 2}
"""
FIR_COUNTS = (12, {"Taps": [3], "In": [9], "Out": [4]})


def save(text, name="p.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def counts(text, *options, name="p.yaml"):
    found = record("stats", save(text, name), *options)
    return found["macs"], found["tensors"]


assert counts(FIR) == FIR_COUNTS
call("einkorn", "opt", "p.yaml", says="Out[X < 4]: f32[4] = sum[T < 3](Taps[T] * In[2 * X + T]);")
assert record("stats", "p.yaml")["nodes"][0]["intensity"] == 2 * 12 / (4 * (3 + 9 + 4))

for version in ("0.3", "'0.4'"):
    hyphens = FIR.replace("data_spaces", "data-spaces").replace("read_write", "read-write")
    assert counts(hyphens.replace("0.4", version)) == FIR_COUNTS
assert counts(FIR.replace("[[[T]]]", "[T]")) == FIR_COUNTS
assert counts(FIR.replace(", Step: 2", ""))[1]["In"] == [6]
assert (
    counts(FIR.replace("instance: {T: 3, X: 4, Step: 2}", "T: 3\n  X: 4\n  Step: 2")) == FIR_COUNTS
)
assert counts(FIR.replace("T: 3", "T: 3, H: [x], densities: {In: 0.5}")) == FIR_COUNTS

assert counts("\ufeff" + FIR.replace("\n", "\r\n").rstrip(), name="Größe 1.YML") == FIR_COUNTS
assert counts(FIR.replace("version: ", "version:\t"), name="no-extension") == FIR_COUNTS
assert counts("---\nother: {a: 1}\n---\n" + FIR + "---\n") == FIR_COUNTS
assert counts("# {{include_text('gone.yaml')}}\n" + FIR) == FIR_COUNTS

# Variables, and -D over them, over dimensions and over coefficients.
symbolic = "variables: {TAPS: WIDTH, WIDTH: 3}\n" + FIR.replace("T: 3", "T: TAPS")
assert counts(symbolic) == FIR_COUNTS
assert counts(symbolic, "-D", "WIDTH=5", "-D", "X=2", "-D", "Step=3")[1]["In"] == [8]
assert record("check", save(FIR), "-D", "X=1..=16")["inputs"]["In"] == "f32[2 * X + 1]"
report("verify", "p.yaml", "-D", "X=1..=16")

# Named shapes.
convolution = "  R: 3\n  S: 2\n  P: 4\n  Q: 5\n  C: 6\n  K: 7\n  N: 1\n  Wstride: 2\n"
for shape in ("", "  shape: cnn_layer\n", "  shape: cnn-layer\n"):
    assert counts("problem:\n" + shape + convolution) == (
        5040,
        {"Weights": [6, 7, 3, 2], "Inputs": [1, 6, 9, 6], "Outputs": [1, 7, 5, 4]},
    )
assert counts("problem: {shape: gemm-ABZ, M: 2, N: 3, K: 4}") == (
    24,
    {"A": [2, 4], "B": [3, 4], "Z": [2, 3]},
)
save("\n".join(line[2:] for line in FIR.splitlines()[2:-1]), "problem-shapes/fir.yaml")
assert counts("problem: {shape: fir, T: 3, X: 4, Step: 2}") == FIR_COUNTS

# A near miss is ignored, as in Timeloop, and pointed out. Other unknown keys are not.
(found,), said = report("stats", save("problem:\n" + convolution + "  HStride: 4\n  H: 9\n"))
assert found["tensors"]["Inputs"] == [1, 6, 9, 6]
assert "p.yaml:10:3: warning: 'HStride' is ignored" in said and "'Hstride'?" in said
assert said.count("warning") == 1
save("problem:\n  instance: {R: 1, S: 1, P: 2, Q: 2, C: 1, K: 1, N: 1}\n  Wstride: 2\n")
call("einkorn", "check", "p.yaml", says="p.yaml:3:3: warning: 'Wstride' is ignored")

# Includes are relative to the including file, and anchors cross them. `<<` replaces what is under
# a key; `<<<` merges it, and joins lists.
save('{{ include_text("fir.yaml") }}', "lib/base.yaml")
save("other: !Tag &base {}\n" + FIR.replace("problem:", "ignored: &base"), "lib/fir.yaml")
include = "{{include_text('lib/base.yaml')}}\nproblem:\n"
assert counts(include + "  <<: *base\n  instance: {T: 2, X: 4}\n")[1]["In"] == [5]
assert counts(include + "  <<<: *base\n  instance: {T: 2}\n")[1]["In"] == [8]
assert counts(include + "  <<: [{instance: {T: 1, X: 1}}, *base]\n")[0] == 1
more = "  <<<: *base\n  shape: {data-spaces: [{name: Gain, projection: [X]}]}\n"
assert list(record("check", save(include + more))["inputs"]) == ["Gain", "Taps", "In"]

# The fused form.
FUSED = """\
problem:
- shape:
    name: First
    dimensions: [group, c, n]
    data_spaces:
    - {name: X, projection: '[ n, group*4 + c ]'}
    - {name: Y, dimensions: [Y_N, Y_G], projection: '[n, group]', read_write: True}
  instance: 0 <= n < 5 and 0 <= group <= 2 and c >= 0 and 4 > c
- shape:
    name: Second
    dimensions: [p, r, g]
    data_spaces:
    - {name: Y, projection: '[ p + r - 1, g ]'}
    - {name: W, projection: '[ 2r ]'}
    - {name: Z, projection: '[ p ]', read_write: True}
  instance: >-
    0 <= p < 5 and 0 <= r < {TAPS}
    and 1 <= g < 3
"""
assert counts(FUSED, "-D", "TAPS=3") == (60 + 30, {"X": [5, 12], "W": [5], "Y": [5, 3], "Z": [5]})
call("einkorn", "opt", "p.yaml", "-D", "TAPS=3", says="(Y[p + r - 1, g + 1] else 0.0) * W[2 * r]")

# Entries come in any order, but may not feed each other.
LINK = "- {{shape: {{dimensions: [i], data_spaces: [{{name: T{}, projection: [i]}},\n"
LINK += "    {{name: T{}, projection: [i], read_write: true}}]}}, instance: 0 <= i < 2}}\n"
chain = "problem:\n" + "".join(LINK.format(i, i + 1) for i in (2, 0, 3, 1))
found = record("check", save(chain))
assert (list(found["inputs"]), list(found["results"])) == (["T0"], ["T1", "T2", "T3", "T4"])
call("einkorn", "check", save(chain + LINK.format(4, 0)), status=1, says="computed from itself")

# A file's name need not be UTF-8, though the graph's must be.
assert record("check", save(chain, "b\udce4r.yaml"))["graph"] == "b_r"

# What is saved loads again with its count: with no result, one input, or a scattered sum.
unwritten = FIR.replace(", read_write: true", "")
pooling = FIR.replace("    - {name: Taps, projection: [[[T]]]}\n", "")
scattering = unwritten.replace("Step]]]}", "Step]]], read_write: true}")
both = FIR.replace("Step]]]}", "Step]]], read_write: true}")
for text in (FIR, unwritten, pooling, scattering, both):
    wanted = counts(text)
    assert wanted[0] == 12
    for copy in ("copy.ein", "copy.einb"):
        call("einkorn", "opt", "p.yaml", "-o", copy)
        found = record("stats", copy)
        assert (found["macs"], found["tensors"]) == wanted
