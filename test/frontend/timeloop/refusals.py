# RUN: %python %s %t
"""Faults and bombs are refused with their place."""

import sys
from pathlib import Path

from commands import enter
from reports import record, refused

enter(sys.argv[1])
GEMM = "problem:\n  shape: gemm_ABZ\n  M: {}\n  N: {}\n  K: 1\n"
SHAPE = "problem:\n  shape:\n    dimensions: [I]\n    data_spaces: [{}]\n  instance: {}\n"


def check(text, *says, options=""):
    Path("p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    refused(f"stats p.yaml {options}", *says)


def spaces(listed, *says, instance="{I: 2}"):
    check(SHAPE.format(listed, instance), *says)


check("", "p.yaml:1:1: error: this file has no Timeloop 'problem'")
check("- 1", "p.yaml:1:1:", "must be a map")
check("problem: [", "p.yaml:1:", "not valid YAML")
check("é: 1\nproblem:\n\tM: 1", "p.yaml:3:1:", "indent with spaces")
check("é: 1\nb: \x01", "p.yaml:2:4:", "control characters")
check(GEMM.format(1, 1).encode("utf-16"), "UTF-16")
check("problem: *gone", "p.yaml:1:10:", "'*gone' names no anchor")
check("problem: &self {a: *self}", "'*self' names no anchor")
check("problem: {<<: 1}", "p.yaml:1:11:", "merges a map")
check("problem: {shape: fft}", "p.yaml:1:18:", "there is no shape 'fft'")
check("problem: {shape: {name: [a], dimensions: [], data_spaces: []}}", "p.yaml:1:25:", "'name'")
check(GEMM.format(1, 1) + "  M: 2\n", "p.yaml:6:3:", "'M' is given twice")
check(GEMM.format("{{ size }}", 1), "p.yaml:3:6:", "Jinja template")

check(GEMM.format(4294967296, 4294967296), "p.yaml:2:3:", "2^63")
check(GEMM.format(2**64, 1), "p.yaml:3:6:", "2^63")
check(GEMM.format(2**31, 2**31), "2^63 bytes")
check(GEMM.format(0, 1), "p.yaml:3:6:", "at least one value")
check(GEMM.format("1,024", 1), "'1,024', which is not an integer")
check(GEMM.format("BATCH", 1), "p.yaml:3:6:", "the bound of 'M' is 'BATCH'", "-D BATCH=")
check("variables: {A: B, B: A}\n" + GEMM.format("A", 1), "is defined by itself")
check(GEMM.format(1, 1), "-D Z names no dimension", options="-D Z=1")

spaces("{name: A, projection: [J]}", "p.yaml:4:42:", "'J' is not among the shape's dimensions")
spaces("{name: A, projection: [[[I, S]]]}", "'S' is not among the shape's coefficients")
spaces("{name: A, projection: [[[I, 1, 1]]]}", "a term is")
spaces("{name: A, projection: [I], read_write: maybe}", "true or false")
spaces("{name: A}", "'A' has no projection")
spaces("{name: A, projection: [" + "I, " * 17 + "]}", "the limit on rank is 16")
spaces("{name: A, projection: [I]}, " * 65, "data spaces, 64")
spaces(f"{{name: A, projection: [[[I, {2**62}]]]}}", "2^63", instance="{I: 3}")
spaces("{name: A, projection: [I]}, {name: A, projection: []}", "0 axes here, and 1 elsewhere")
spaces("{name: A, projection: [I], read_write: true}, " * 2, "written twice")
spaces("{name: A, projection: [I]}, {name: A, projection: [I], read_write: true}", "from itself")
spaces("{name: A, projection: '[I * I]'}", "multiplies two dimensions")
spaces("{name: A, projection: '[I // 2]'}", "expected ',' or ']' at '//'")
spaces("{name: A, projection: '[I - 5]'}", "only negative subscripts")
spaces("", "'I' has no bound", instance="0 <= I")
spaces("", "must be a box", instance="0 <= 2I < 4")
spaces("", "placeholder {B}", instance="0 <= I < {B}")

check("problem: " + "[" * 1_000_000, "p.yaml:1:265:", "limit on nesting is 256")
chain = "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(300))
check(chain, "limit on nesting is 256")
laughs = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(40))
check(laughs, "p.yaml:8:", "limit on nodes, 4000000")
merges = "a0: &a0 {l: [x]}\n"
merges += "".join(f"a{i + 1}: &a{i + 1} {{<<<: [*a{i}, *a{i}]}}\n" for i in range(80))
check(merges, "limit on nodes, 4000000")
check(GEMM.format(1, 1), "limit on nodes, 5", options="--max-nodes 5")
assert record("stats", "p.yaml", "--max-nodes", 20)["macs"] == 1

Path("q.yaml").write_text("a: 1\n{{include_text('./p.yaml')}}")
check("{{include_text('q.yaml')}}", "q.yaml:2:1:", "cycle")
check("\n{{include_text('gone.yaml')}}", "p.yaml:2:1:", "cannot read 'gone.yaml'")
check("{{include_text('.')}}", "not a regular file")
Path("q.yaml").write_text("# ünï\nbase: &base\n  shape: gemm_ABZ\n  M: x\n")
check("{{include_text('q.yaml')}}\nproblem: *base", "q.yaml:4:6:")
check("{{include_text('q.yaml')}}\nproblem: {<<: *base, M: y}", "p.yaml:2:25:")
for depth in range(300):
    Path(f"deep{depth}.yaml").write_text(f"{{{{include_text('deep{depth + 1}.yaml')}}}}\n")
for depth in range(40):
    Path(f"wide{depth}.yaml").write_text(f"{{{{include_text('wide{depth + 1}.yaml')}}}}\n" * 2)
Path("wide40.yaml").write_text("")
refused("stats deep0.yaml", "deep256.yaml:1:1:", "limit on nesting is 256")
refused("stats wide0.yaml", "the included files pass the limit")
