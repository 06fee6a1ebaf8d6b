"""Random programs round one op that has solvers of its own, which free growth seldom gives."""

from random_program import Program, lowest, need, size

WIDE = [8, 16, 24, 31, 32, 48, 64, 65, 72, 96]


class Aimed(Program):
    """A subclass has `shape`, of the first input, and `aim`, the step that it is about."""

    dtypes = ("f32",)

    def wide(self):
        return self.pick(WIDE) if self.chance(0.7) else self.extent()

    def sprinkle(self, most, *steps):
        for _ in range(self.between(0, most)):
            self.try_step(self.pick(steps), self.values[-1])

    def grow(self):
        light = [self.step_unary, self.step_binary] * 2 + [self.step_slice, self.step_pad]
        self.begin(self.pick(self.dtypes), self.shape())
        self.sprinkle(1, *light)
        self.try_step(self.aim, self.values[-1])
        self.sprinkle(2, *light, self.step_cast, self.step_transpose, self.step_reshape)


class Product(Aimed):
    dtypes = ("f16", "f16", "bf16", "f32", "i8")

    def shape(self):
        return [self.pick([2, 3])] * self.chance(0.25) + [self.wide(), self.wide()]

    def aim(self, x):
        *batch, m, k = x.shape
        n, outer = self.wide(), ["b"] * len(batch)
        extents, axes = {"k": k, "n": n, "b": (batch or [1])[0]}, self.random.sample("kn", 2)
        axes = outer * self.chance(0.5) + axes
        w = self.source(x.dtype, [extents[axis] for axis in axes])
        wide = "i32" if x.dtype == "i8" else self.pick([x.dtype, "f32"])
        lhs, rhs = f"{x}[{', '.join([*outer, 'm', 'k'])}]", f"{w}[{', '.join(axes)}]"
        left = f"[{', '.join([*outer, 'm', 'n'])}]"
        self.define(f"sum[k]({wide}({lhs}) * {wide}({rhs}))", wide, (*batch, m, n), left=left)


class Quantised(Aimed):
    dtypes = ("f32", "f16", "i8", "u8")

    def shape(self):
        return [self.extent(), self.pick([32, 64, 96, 128, 40])]

    def aim(self, x):
        (m, k), n = x.shape, self.pick(WIDE)
        real = "f16" if x.dtype == "f16" else "f32"
        group = self.pick([g for g in (8, 32, k) if k % g == 0])

        def stored(dtype, *shape):
            return self.source(dtype, shape, weight=1)

        def of_group(dtype):
            return f"{real}({stored(dtype, n, k // group)}[n, k // {group}])"

        codes = [
            lambda: f"{stored(self.pick(['i8', 'u8']), n, k)}[n, k]",
            lambda: f"{stored('i8', k, n)}[k, n]",
            lambda: f"{stored('u8', n, (k + 1) // 2)}[n, k // 2] >> u8(k % 2 * 4) & 15",
            lambda: f"{stored('u8', k, (n + 1) // 2)}[k, n // 2] >> u8(n % 2 * 4) & 15",
        ]
        code = f"{real}({self.pick(codes)()})"
        zero = of_group("u8") if self.chance(0.3) else self.pick([0, 8])
        text = f"sum[k]({real}({x}[m, k]) * (({code} - {zero}) * {of_group(real)}))"
        self.define(text, real, (m, n), left=f"[m, n < {n}]")


class Convolution(Aimed):
    dtypes = ("f16", "f16", "f32", "bf16")

    def shape(self):
        sides = [self.extent() for _ in range(self.pick([1, 2, 2]))]
        return [self.pick([1, 2]), self.pick([1, 3, 8, 16, 24]), *sides]

    def aim(self, x):
        self.step_conv(x)


class Image(Aimed):
    """The input has its channels last, as a tensor inside a network has."""

    def shape(self):
        return [self.pick([1, 2]), self.extent(), self.extent(), self.pick([3, 8, 11, 16, 24])]

    def aim(self, x):
        n, h, w, c = x.shape
        x = self.define(f"transpose({x}, perm=[0, 3, 1, 2])", x.dtype, (n, c, h, w), x.exact)
        self.slide(x)
        n, c, h, w = (y := self.values[-1]).shape
        self.define(f"transpose({y}, perm=[0, 2, 3, 1])", y.dtype, (n, h, w, c))


class Winograd(Image):
    def slide(self, x):
        n, c, h, w = x.shape
        filters, pad = self.pick([3, 8, 17, 32]), self.pick([1, 1, 2])
        need(min(lowest(h), lowest(w)) + 2 * pad >= 3)
        shape = (n, filters, *(size(f"{side} + {2 * pad - 2}") for side in (h, w)))
        weight = self.source("f32", [filters, c, 3, 3], weight=1)
        self.define(f"conv({x}, {weight}, pad={pad})", "f32", shape)


class Window(Image):
    dtypes = ("f32", "f32", "f16")

    def slide(self, x):
        if self.chance(0.5):
            self.step_pool(x)
            return
        taps, pads, stride, dilation, extents = self.window(x)
        weight = self.source(x.dtype, [x.shape[1], 1, *taps], 0.8)
        sizes = f"stride={stride}, pad={pads}, dilation={dilation}, groups={x.shape[1]}"
        self.define(f"conv({x}, {weight}, {sizes})", x.dtype, (*x.shape[:2], *extents))


class Attention(Aimed):
    dtypes = ("f16", "f16", "bf16", "f32")

    def shape(self):
        return [self.pick([1, 2, 4]), self.extent(), self.pick([8, 16, 20, 32, 64])]

    def aim(self, x):
        self.step_attention(x)


class Rows(Aimed):
    dtypes = ("f32", "f32", "f16", "f64", "i32")

    def shape(self):
        return self.random.sample([self.extent(), self.pick([*WIDE, 257, 515])], 2)

    def aim(self, x):
        self.pick([self.step_reduce, self.step_normalise])(x)
