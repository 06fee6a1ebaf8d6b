"""Large kernels of random shapes and types, each as a graph's parameters and its body."""

EXTENTS = (1, 7, 64, 200, 768, 1001, 4096, 4097, 16384, 40000)


def product(draw):
    dtype = draw.choice(("f16", "f16", "bf16", "f32", "f64", "i8", "f8e4m3"))
    wide = {"i8": "i32", "f8e4m3": "f32"}.get(dtype)
    size = {axis: draw.choice(EXTENTS[2:]) for axis in "mnk"}
    parameters, reads = [], []
    for name, axes in (("a", draw.sample("mk", 2)), ("b", draw.sample("nk", 2))):
        parameters.append(f"{name}: {dtype}[{size[axes[0]]}, {size[axes[1]]}]")
        reads.append(f"{wide or ''}({name}[{axes[0]}, {axes[1]}])")
    body = f"t[m, n] = sum[k]({reads[0]} * {reads[1]}); y = {'relu' if wide else 'gelu'}(t);"
    return ", ".join(parameters), body


def thin(draw):
    """A batch of products with few rows or columns, which are split or go to the row solvers."""
    dtype = draw.choice(("f16", "bf16", "f32", "f8e4m3fnuz", "f8e5m2"))
    batch, few = draw.choice((1, 1, 12)), draw.choice((1, 2, 16, "N"))
    m, n = draw.sample((few, draw.choice(EXTENTS[2:7])), 2)
    k = draw.choice(EXTENTS[3:])
    parameters = f"a: {dtype}[{batch}, {m}, {k}], b: {dtype}[{batch}, {k}, {n}]"
    return parameters, "y = matmul(f32(a), f32(b));"


def quantised(draw):
    dtype, m = draw.choice(("f16", "bf16")), draw.choice((1, 16, "N", 4096))
    n, k, group = draw.choice((200, 4096)), draw.choice((768, 4096)), draw.choice((32, 128))
    shape, code = draw.choice(
        (
            ([n, k], "w[n, k]"),
            ([n, k // 2], "w[n, k // 2] >> u8(k % 2 * 4) & 15"),
            ([k, n // 2], "w[k, n // 2] >> u8(n % 2 * 4) & 15"),
        )
    )
    groups = [n, k // group]
    weight = f"({dtype}({code}) - {dtype}(z[n, k // {group}])) * s[n, k // {group}]"
    parameters = f"x: {dtype}[{m}, {k}], w: u8{shape}, z: u8{groups}, s: {dtype}{groups}"
    return parameters, f"y[m, n] = sum[k](x[m, k] * ({weight}));"


def depthwise(draw):
    dtype, channels = draw.choice(("f16", "f32")), draw.choice((24, 96, 512))
    side, window = draw.choice((7, 56, 112)), draw.choice((3, 5, 7))
    parameters = f"x: {dtype}{[8, channels, side, side]}, w: {dtype}{[channels, 1, window, window]}"
    return parameters, f"y = conv(x, w, stride={draw.choice((1, 2))}, pad=2, groups={channels});"


def convolution(draw):
    dtype, rank = draw.choice(("f16", "f32")), draw.choice((1, 2, 2, 3))
    channels, filters = draw.choice((3, 24, 64, 256)), draw.choice((32, 256, 512))
    image = [draw.choice((1, 64, "N")), channels] + [draw.choice((7, 28, 56))] * rank
    kernel = [filters, channels] + [draw.choice((1, 3, 7))] * rank
    body = f"weight w: {dtype}{kernel}; y = conv(x, w, stride={draw.choice((1, 2))}, pad=1);"
    return f"x: {dtype}[{', '.join(map(str, image))}]", body


def row(draw):
    dtype, axis = draw.choice(("f16", "f32", "f64")), draw.randrange(2)
    shape = [draw.choice(EXTENTS), draw.choice(EXTENTS)]
    call = draw.choice(("softmax(x, axis={})", "layer_norm(x, g, axis={})", "argmax(x, axis={})"))
    return f"x: {dtype}{shape}, g: {dtype}[{shape[axis]}]", f"y = {call.format(axis)};"
