# RUN: %python %s
"""Random subscripts, against trying every index value: no good read is refused, no bad one kept."""

import functools
import itertools
import random
import re
import subprocess

rng = random.Random(6)
FUNCTIONS = {"minimum": min, "maximum": max}
DIM_VALUES = range(7)

AFFINE = ["{a}", "({a} + {b})", "({a} - {b})", "({c} * {a})"]
PERIODIC = [*AFFINE, "({a} // {c})", "({a} % {c})"]
GENERAL = [*PERIODIC, "({a} * {b})", "minimum({a}, {b})", "maximum({a}, {b})"]


def subscript(depth, leaves, forms):
    if depth == 0:
        return rng.choice([*leaves, *leaves, str(rng.randrange(5))])
    a, b = (subscript(depth - 1, leaves, forms) for _ in range(2))
    return rng.choice(forms).format(a=a, b=b, c=rng.randrange(2, 5))


class Read:
    def __init__(self, sizes, leaves, forms):
        self.rows, self.columns, self.extent = (rng.choice(sizes) for _ in range(3))
        self.subscript = subscript(2 if forms is PERIODIC else rng.randrange(1, 4), leaves, forms)
        self.exact = forms is not GENERAL

    def graph(self, name):
        statement = f"y[i < {self.rows}] = sum[k < {self.columns}](x[{self.subscript}]);"
        return f"export graph {name}(x: f32[{self.extent}]) -> (y) {{ {statement} }}"

    def points(self, n):
        ranges = (range(value(size, N=n)) for size in (self.rows, self.columns))
        return list(itertools.product(*ranges))

    def is_safe(self, n):
        extent = value(self.extent, N=n)
        return all(0 <= value(self.subscript, i=i, k=k, N=n) < extent for i, k in self.points(n))


@functools.cache
def compiled(text):
    return compile(text, "size", "eval")


def value(text, **names):
    return eval(compiled(text), FUNCTIONS, names)


def shapes(reads):
    lines = [f"dim N in 0..={DIM_VALUES[-1]};", *(r.graph(f"g{n}") for n, r in enumerate(reads))]
    command = ["einkorn", "opt", "-", "-p", "shapes"]
    source = "\n".join(lines)
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def check_refusal(read, message):
    """The witness is real. Where proofs are exact, no value of the dim would have done."""
    assert "the subscript is" in message, message
    said, *named = re.findall(r"(is|\w =) (-?\d+)", message.split("the subscript")[1])
    names = {"i": 0, "k": 0, "N": 0} | {name[0]: int(number) for name, number in named}
    position = value(read.subscript, **names)
    assert position == int(said[1]), (read.graph("g"), message)
    assert not 0 <= position < value(read.extent, **names), (read.graph("g"), message)
    assert not all(map(read.is_safe, DIM_VALUES)), (read.graph("g"), message)
    if read.exact:
        assert not any(read.points(n) and read.is_safe(n) for n in DIM_VALUES), read.graph("g")


def check_requirements(read, printed):
    """They are enough. Unless a general subscript can really stray, they are also needed."""
    conditions = re.findall(r"require (.*);", printed)
    exact = read.exact or all(map(read.is_safe, DIM_VALUES))
    for n in DIM_VALUES:
        allowed, safe = all(value(c, N=n) for c in conditions), read.is_safe(n)
        assert allowed == safe if exact else allowed <= safe, (n, printed)


reads = [Read(["0", "1", "3", "4", "9", "20"], "ik", GENERAL) for _ in range(200)]
for forms in (AFFINE, PERIODIC, GENERAL):
    reads += [Read(["2", "9", "N", "N + 1", "3 * N"], "ikN", forms) for _ in range(200)]

errors = dict(re.findall(r":(\d+):\d+: error: (.*)", shapes(reads).stderr))
accepted = []
for line, read in enumerate(reads, 2):
    if str(line) in errors:
        check_refusal(read, errors[str(line)])
    else:
        accepted.append(read)
assert min(len(errors), len(accepted)) > 200

graphs = shapes(accepted).stdout.split("export graph")[1:]
for read, printed in zip(accepted, graphs, strict=True):
    check_requirements(read, printed)
