"""Makes a random, valid `.ein` program from a seed."""

import random
from dataclasses import dataclass

EXTENTS = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 12, 16, 17, 33]
DIMS = {"B": (0, 5), "S": (1, 19)}
PRELUDE = "".join(f"dim {name} in {low}..={high};\n" for name, (low, high) in DIMS.items())
MOST_ELEMENTS = 20_000
FLOATS = ("f32", "f16", "bf16", "f64")
INTEGERS = ("i8", "u8", "i16", "i32", "u32", "i64")


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple  # of numbers, and of size expressions as text
    # Every target holds the same bits, so it may feed a comparison or a rounding.
    exact: bool = False

    def __str__(self):
        return self.name

    @property
    def rank(self):
        return len(self.shape)


def highest(extent):
    return eval(str(extent), {name: high for name, (_, high) in DIMS.items()})


def lowest(extent):
    return eval(str(extent), {name: low for name, (low, _) in DIMS.items()})


def size(text):
    return text if any(dim in text for dim in DIMS) else highest(text)


def listed(items):
    return "[" + ", ".join(listed(i) if isinstance(i, list) else str(i) for i in items) + "]"


def replaced(shape, axis, *extents):
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def flag(value):
    return str(value).lower()


class Unfit(Exception):
    """The chosen step does not suit the chosen value."""


def need(condition):
    if not condition:
        raise Unfit


class Program:
    """Each `step_` method adds a statement that reads `x`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.parameters, self.lines, self.values = [], [], []
        self.count = 0
        self.has_dims, self.has_empties = self.chance(0.35), self.chance(0.1)

    def chance(self, probability):
        return self.random.random() < probability

    def extent(self):
        if self.has_dims and self.chance(0.25):
            return self.pick(list(DIMS))
        return 0 if self.has_empties and self.chance(0.15) else self.pick(EXTENTS)

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def source(self, dtype, shape, weight=0.4):
        """A new input or weight."""
        name, declared = self.fresh("x"), f"{dtype}{listed(shape)}"
        if self.chance(weight) and all(isinstance(extent, int) for extent in shape):
            self.lines.append(f"weight {name}: {declared};")
        else:
            self.parameters.append(f"{name}: {declared}")
        return Value(name, dtype, tuple(shape), exact=True)

    def like(self, dtype, shape):
        earlier = [v for v in self.values if (v.dtype, v.shape) == (dtype, tuple(shape))]
        return self.pick(earlier) if earlier and self.chance(0.6) else self.source(dtype, shape)

    def define(self, text, dtype, shape, exact=False, left=""):
        elements = 1
        for extent in shape:
            elements *= max(highest(extent), 1)
        need(elements <= MOST_ELEMENTS and len(shape) <= 5)
        value = Value(self.fresh("t"), dtype, tuple(shape), exact or dtype not in FLOATS)
        order = f" @after({self.pick(self.values)})" if self.chance(0.03) else ""
        self.lines.append(f"{value}{left} = {text}{order};")
        self.values.append(value)
        return value

    def axis(self, x, least=0):
        need(x.rank > 0)
        axis = self.random.randrange(x.rank)
        need(lowest(x.shape[axis]) >= least)
        return axis

    def step_unary(self, x):
        smooth = ["tanh({})", "sigmoid({})", "silu({})", "gelu({})", 'gelu({}, approx="tanh")']
        smooth += ["erf({})", "exp(tanh({}))", "log(abs({}) + 1.5)", "rsqrt(abs({}) + 0.5)"]
        smooth += ["sin(tanh({}))", "cos(tanh({}))", "{} * 0.5 + 0.25"]
        sharp = ["-{}", "abs({})", "relu({})", "clip({}, 0, 1)", "{} * 1"]
        if x.exact:
            sharp += ["floor({})", "round({})", "sign({})"]
        if x.dtype in INTEGERS:
            smooth = ["{} // 3", "{} % 5", "({} >> 1) ^ 9", "~{} << 2", "square({})"]
        form = self.pick(smooth + sharp)
        self.define(form.format(x), x.dtype, x.shape, x.exact and form in sharp)

    def step_binary(self, x):
        shape = x.shape[self.between(0, x.rank) :] if self.chance(0.3) else x.shape
        y = self.like(x.dtype, [1 if self.chance(0.15) else extent for extent in shape])
        forms = ["{} + {}", "{} * {}", "{} - 2 * {} + 1", "maximum({}, {})", "minimum({}, {})"]
        forms += ["{} / (abs({}) + 1)"] if x.dtype in FLOATS else ["{} // {}", "{} % {}", "{} & {}"]
        if x.exact and y.exact:
            forms.append("select({0} < {1}, {0}, 1)")
        self.define(self.pick(forms).format(*self.random.sample([x, y], 2)), x.dtype, x.shape)

    def step_cast(self, x):
        dtype = self.pick(FLOATS + INTEGERS if x.exact else FLOATS)
        operand = f"{x} % 16" if x.dtype in INTEGERS else x
        self.define(f"{dtype}({operand})", dtype, x.shape, x.exact)

    def step_transpose(self, x):
        perm = self.random.sample(range(x.rank), x.rank)
        shape = [x.shape[axis] for axis in perm]
        self.define(f"transpose({x}, perm={listed(perm)})", x.dtype, shape, x.exact)

    def step_reshape(self, x):
        axis, shape = self.axis(x), list(x.shape)
        if axis + 1 < x.rank and self.chance(0.6):
            shape[axis : axis + 2] = [size(f"({shape[axis]}) * ({shape[axis + 1]})")]
        if isinstance(whole := shape[axis], int) and whole and self.chance(0.7):
            part = self.pick([n for n in range(1, whole + 1) if whole % n == 0])
            shape[axis : axis + 1] = [part, whole // part]
        self.define(f"reshape({x}, {listed(shape)})", x.dtype, shape, x.exact)

    def step_broadcast(self, x):
        axis = self.between(0, x.rank)
        shape = (*x.shape[:axis], self.extent(), *x.shape[axis:])
        text = f"broadcast(unsqueeze({x}, axis={axis}), {listed(shape)})"
        self.define(text, x.dtype, shape, x.exact)

    def step_slice(self, x):
        axis, step = self.axis(x), self.pick([1, 1, 2, 3])
        start = self.between(0, lowest(x.shape[axis]) // 2)
        stop = size(f"{x.shape[axis]} - {self.between(0, lowest(x.shape[axis]) // 3)}")
        shape = replaced(x.shape, axis, size(f"({stop} - {start} + {step - 1}) // {step}"))
        text = f"slice({x}, axis={axis}, start={start}, stop={stop}, step={step})"
        self.define(text, x.dtype, shape, x.exact)

    def step_concat(self, x):
        axis = self.axis(x)
        y = self.like(x.dtype, self.pick([x.shape, replaced(x.shape, axis, self.extent())]))
        shape = replaced(x.shape, axis, size(f"{x.shape[axis]} + {y.shape[axis]}"))
        self.define(f"concat({x}, {y}, axis={axis})", x.dtype, shape, x.exact and y.exact)

    def step_pad(self, x):
        pads = [[self.pick([0, 0, 1, 2]), self.pick([0, 0, 1])] for _ in x.shape]
        shape = [size(f"{extent} + {sum(pad)}") for extent, pad in zip(x.shape, pads, strict=True)]
        text = f"pad({x}, pad={listed(pads)}, value={self.pick([0, 0, 1])})"
        self.define(text, x.dtype, shape, x.exact)

    def picks(self):
        return self.source(
            self.pick(["i32", "i64"]), [self.extent() for _ in range(self.between(0, 2))]
        )

    def step_gather(self, x):
        axis, picks = self.axis(x), self.picks()
        shape = replaced(x.shape, axis, *picks.shape)
        self.define(f"gather({x}, {picks} - 1, axis={axis})", x.dtype, shape, x.exact)

    def step_scatter(self, x):
        axis, picks = self.axis(x), self.picks()
        need(x.rank + picks.rank <= 4)
        part = self.like(x.dtype, replaced(x.shape, axis, *picks.shape))
        text = f"scatter({x}, {picks} - 1, {part}, axis={axis}, add={flag(self.chance(0.5))})"
        self.define(text, x.dtype, x.shape)

    def step_store(self, x):
        at = [self.between(0, lowest(extent) // 2) for extent in x.shape]
        shape = [size(f"{extent} - {start}") for extent, start in zip(x.shape, at, strict=True)]
        part = self.like(x.dtype, shape)
        self.define(
            f"store({x}, {part}, at={listed(at)})", x.dtype, x.shape, x.exact and part.exact
        )

    def step_reduce(self, x):
        kind = self.pick(["sum", "max", "min"] + ["mean"] * (x.dtype in FLOATS))
        axes = sorted({self.axis(x, least=kind != "sum") for _ in range(self.between(1, 2))})
        keep = self.chance(0.5)
        shape = [
            1 if a in axes else extent for a, extent in enumerate(x.shape) if keep or a not in axes
        ]
        text = f"reduce_{kind}({x}, axes={listed(axes)}, keep={flag(keep)})"
        if keep and self.chance(0.6):
            self.define(f"{x} * 2 + {text}", x.dtype, x.shape)
        else:
            self.define(text, x.dtype, shape)

    def step_cumsum(self, x):
        self.define(f"cumsum({x}, axis={self.axis(x)})", x.dtype, x.shape)

    def step_rank(self, x):
        axis = self.axis(x, least=1)
        need(x.exact)
        if self.chance(0.5):
            self.define(
                f"{self.pick(['argmax', 'argmin'])}({x}, axis={axis})",
                "i64",
                replaced(x.shape, axis),
            )
            return
        k, order = self.between(1, lowest(x.shape[axis])), self.fresh("t")
        shape = replaced(x.shape, axis, k)
        self.define(f"top_k({x}, k={k}, axis={axis})", x.dtype, shape, True, left=f", {order}")
        self.values.append(Value(order, "i64", shape, True))

    def step_matmul(self, x):
        need(x.rank >= 2)
        n = self.pick([self.extent(), 40, 70])
        if self.chance(0.5):
            w = self.like(x.dtype, [*self.pick([(), x.shape[:-2]]), x.shape[-1], n])
            text = f"matmul({x}, {w})"
        else:
            w = self.source(x.dtype, [n, x.shape[-1]], 0.8)
            text = f"linear({x}, {w}, {self.source(x.dtype, [n])})"
        self.define(text, x.dtype, (*x.shape[:-1], n))

    def window(self, x):
        """The sizes of a window that fits in `x`, and the extents that sliding it gives."""
        need(3 <= x.rank <= 5 and all(lowest(extent) >= 1 for extent in x.shape[1:]))
        stride, dilation = self.pick([1, 1, 2]), self.pick([1, 1, 1, 2])
        taps = [self.pick([1, 2, 3, 3]) for _ in x.shape[2:]]
        pads = [[self.between(0, tap // 2)] * 2 for tap in taps]
        spans = [
            f"{extent} + {sum(pad) - dilation * (tap - 1) - 1}"
            for extent, pad, tap in zip(x.shape[2:], pads, taps, strict=True)
        ]
        need(all(lowest(span) >= 0 for span in spans))
        return taps, pads, stride, dilation, [size(f"({span}) // {stride} + 1") for span in spans]

    def step_conv(self, x):
        taps, pads, stride, dilation, extents = self.window(x)
        need(isinstance(channels := x.shape[1], int) and x.dtype in FLOATS)
        groups = self.pick([1, 1] + [n for n in (2, 3, channels) if channels % n == 0])
        each = self.pick([1, 3, 8, 20])
        sizes = f"stride={stride}, pad={listed(pads)}, dilation={dilation}, groups={groups}"
        if self.chance(0.75):
            w = self.source(x.dtype, [groups * each, channels // groups, *taps], 0.8)
            text = f"conv({x}, {w}, {sizes})"
        else:
            w = self.source(x.dtype, [channels, each, *taps], 0.8)
            text = f"conv_transpose({x}, {w}, {sizes})"
            extents = [
                size(f"({extent} - 1) * {stride} + {dilation * (tap - 1) + 1 - sum(pad)}")
                for extent, pad, tap in zip(x.shape[2:], pads, taps, strict=True)
            ]
            need(all(lowest(extent) >= 1 for extent in extents))
        y = self.define(text, x.dtype, (x.shape[0], groups * each, *extents))
        if self.chance(0.4):
            gain, shift, mean, spread = (self.source(x.dtype, y.shape[1:2], 0.95) for _ in range(4))
            text = f"batch_norm({y}, {gain}, {shift}, {mean}, abs({spread}) + 0.5, axis=1)"
            self.define(text, y.dtype, y.shape)

    def step_pool(self, x):
        taps, pads, stride, dilation, extents = self.window(x)
        need(x.dtype in FLOATS and dilation == 1)
        sizes = f"window={listed(taps)}, stride={stride}, pad={listed(pads)}"
        text = f"{self.pick(['max', 'avg'])}_pool({x}, {sizes})"
        self.define(text, x.dtype, (*x.shape[:2], *extents))

    def step_normalise(self, x):
        need(x.dtype in FLOATS)
        axis = self.axis(x, least=1)
        form = self.pick(
            ["softmax(tanh({0}), axis={1})", "log_softmax(tanh({0}), axis={1}) + 1"]
            + [
                "layer_norm({0}, {2}, {2}, axis={1}, eps=0.5)",
                "rms_norm({0}, {2}, axis={1}, eps=0.5)",
            ]
        )
        gain = self.source(x.dtype, x.shape[axis : axis + 1]) if "{2}" in form else None
        self.define(form.format(x, axis, gain), x.dtype, x.shape)

    def step_attention(self, x):
        need(x.dtype in FLOATS and x.rank >= 3 and isinstance(x.shape[-3], int) and x.shape[-3])
        need(lowest(x.shape[-1]) >= 1)
        shared = (*x.shape[:-3], self.pick([1, x.shape[-3]]), self.extent())
        k, v = (
            self.source(x.dtype, (*shared, x.shape[-1])),
            self.source(x.dtype, (*shared, self.extent())),
        )
        mask = f", {self.source('bool', (x.shape[-2], shared[-1]))}" if self.chance(0.3) else ""
        text = f"attention(tanh({x}), {k}, {v}{mask}, causal={flag(self.chance(0.5))})"
        self.define(text, x.dtype, (*x.shape[:-1], v.shape[-1]))

    def read(self, x, indices):
        """An element of `x` at subscripts made of `indices`, a dict of their extents."""
        subscripts, guarded = [], False
        for extent in x.shape:
            fitting = [index for index, bound in indices.items() if bound == extent]
            if fitting and self.chance(0.8):
                subscripts.append(
                    self.pick(["{0}", "{0}", "{0}", "{1} - 1 - {0}"]).format(
                        self.pick(fitting), extent
                    )
                )
                continue
            form = self.pick(
                [
                    "{0} + {1} - 1",
                    "2 * {0} - {1}",
                    "{0} // 2",
                    "({0} + 3 * {1}) % 4",
                    "minimum({0}, 2)",
                ]
            )
            subscripts.append(form.format(*self.random.choices([*indices, "1"], k=2)))
            guarded = True
        element = f"{x}{listed(subscripts)}"
        return f"({element} else {self.pick([0, 0, 1])})" if guarded else element

    def step_index(self, x):
        extents = [*x.shape, self.extent()]
        self.random.shuffle(extents)
        indices = dict(zip("ijklmn", extents, strict=False))
        names = list(indices)
        kept = names[: self.between(max(len(names) - 2, 0), len(names))]
        bounded = {index: f"{index} < {extent}" for index, extent in indices.items()}
        y = self.like(x.dtype, [indices[i] for i in names if self.chance(0.6)])
        text = f"{self.read(x, indices)} {self.pick('**+')} {self.read(y, indices)}"
        for index in reversed(names[len(kept) :]):
            reducer = self.pick(["sum", "sum", "max", "min"] if lowest(indices[index]) else ["sum"])
            text = f"{reducer}[{bounded[index]}]({text})"
            del indices[index]
            if self.chance(0.3):
                text = f"relu({text}) + {self.read(x, indices)}"
        self.define(text, x.dtype, tuple(indices.values()), left=listed([bounded[i] for i in kept]))

    def try_step(self, step, x):
        before = len(self.parameters), len(self.lines), len(self.values)
        try:
            step(x)
        except Unfit:
            del self.parameters[before[0] :], self.lines[before[1] :], self.values[before[2] :]

    def begin(self, dtype, shape):
        self.values.append(self.source(dtype, shape, 0))

    def grow(self):
        dtype = self.pick(["f32"] * 6 + ["f16"] * 3 + ["bf16", "f64", "i32", "i8"])
        self.begin(dtype, [self.extent() for _ in range(self.pick([1, 2, 2, 3, 3, 4, 4]))])
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        steps += [
            self.step_unary,
            self.step_binary,
            self.step_index,
            self.step_conv,
            self.step_matmul,
        ] * 2
        wanted = self.between(3, 10)
        while len(self.values) < wanted:
            step = self.pick(steps)
            self.try_step(step, self.values[-1] if self.chance(0.75) else self.pick(self.values))

    def graph(self, name):
        self.grow()
        first = self.values[0]
        returned = [self.values[-1], *self.random.choices(self.values, k=self.between(0, 2))]
        self.lines += [f"y{number} = {value};" for number, value in enumerate(returned)]
        if self.chance(0.25):
            self.parameters[0] = "inout " + self.parameters[0]
            self.lines.append(f"{first} = {self.like(first.dtype, first.shape)};")
        results = ", ".join(f"y{number}" for number in range(len(returned)))
        return "\n".join(
            [
                f"export graph {name}({', '.join(self.parameters)}) -> ({results}) {{",
                *(f"  {line}" for line in self.lines),
                "}\n",
            ]
        )

    def text(self):
        return PRELUDE + self.graph("random")
