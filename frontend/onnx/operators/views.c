/* Operators that rearrange elements by their positions alone. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Binds `y` to `x` with these extents. */
static void reshape_to(ek_onnx_call *c, const ek_size *const *extents, size_t rank)
{
    const ek_type *x = ek_onnx_type(c, "x");
    bool same = rank == (size_t)x->rank;

    for (size_t axis = 0; same && axis < rank; axis++)
        same = extents[axis] == x->extents[axis];
    ek_onnx_let_list(c, "shape", extents, rank);
    ek_onnx_run(c, same ? "y = x;" : "y = reshape(x, shape);");
}

/* Extents that both shapes have are cancelled, since sums do not divide and zeros must not. */
static const ek_size *missing_extent(ek_context *cx, const ek_type *x, const ek_sizes *shape)
{
    const ek_size *left[EK_MAX_RANK], *one = ek_size_constant(cx, 1), *divisor = one;

    for (int axis = 0; axis < x->rank; axis++)
        left[axis] = x->extents[axis];
    EK_EACH (size, shape) {
        int axis = 0;

        while (axis < x->rank && left[axis] != *size)
            axis++;
        if (axis < x->rank)
            left[axis] = one;
        else if (!ek_size_is(*size, -1))
            divisor = ek_size_mul(cx, divisor, *size);
    }
    return ek_size_div(cx, ek_size_product(cx, left, (size_t)x->rank), divisor);
}

static void reshape(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    ek_sizes shape = ek_onnx_sizes(c, "shape");
    const ek_size **open = NULL;
    bool has_zero = false;

    for (size_t axis = 0; axis < shape.count; axis++) {
        const ek_size **size = &shape.items[axis];

        if (ek_size_is(*size, 0) && !ek_onnx_int(c, "allowzero")) {
            if (axis >= (size_t)x->rank)
                ek_onnx_fail(c, "a 0 copies axis %zu, which %s lacks", axis,
                             ek_type_text(c->r->cx, x));
            *size = x->extents[axis];
        }
        if (ek_size_is(*size, -1) && open)
            ek_onnx_fail(c, "the shape has -1 twice");
        open = ek_size_is(*size, -1) ? size : open;
        has_zero |= ek_size_is(*size, 0);
    }
    if (open && has_zero && ek_onnx_int(c, "allowzero"))
        ek_onnx_fail(c, "with allowzero, a shape cannot have both 0 and -1");
    if (open)
        *open = missing_extent(c->r->cx, x, &shape);
    reshape_to(c, shape.items, shape.count);
}

static void flatten(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    int64_t given = ek_onnx_int(c, "axis");
    int axis = given == x->rank ? x->rank : ek_onnx_axis(c, given, x->rank);
    const ek_size *shape[] = {
        ek_size_product(c->r->cx, x->extents, (size_t)axis),
        ek_size_product(c->r->cx, x->extents + axis, (size_t)(x->rank - axis))};

    reshape_to(c, shape, 2);
}

static void squeeze(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    const ek_size *shape[EK_MAX_RANK] = {0};
    int axes[EK_MAX_RANK], count = ek_onnx_axes(c, "axes", x->rank, axes), rank = 0;
    bool dropped[EK_MAX_RANK] = {0};

    for (int i = 0; i < count; i++)
        dropped[axes[i]] = true;
    for (int axis = 0; axis < x->rank; axis++) {
        dropped[axis] |= !count && ek_size_is(x->extents[axis], 1);
        ek_onnx_let(c, "extent", x->extents[axis]);
        if (dropped[axis] || !count)
            ek_onnx_need(c, dropped[axis] ? "extent == 1" : "extent != 1",
                         "only an axis of extent 1 can be squeezed");
        if (!dropped[axis])
            shape[rank++] = x->extents[axis];
    }
    reshape_to(c, shape, (size_t)rank);
}

static void unsqueeze(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    const ek_size *shape[EK_MAX_RANK] = {0}, *const *next = x->extents;
    int axes[EK_MAX_RANK], rank = x->rank + (int)ek_onnx_sizes(c, "axes").count;

    if (!ek_onnx_has(c, "axes"))
        ek_onnx_fail(c, "it needs 'axes'");
    for (int i = ek_onnx_axes(c, "axes", rank, axes); i--;)
        shape[axes[i]] = ek_size_constant(c->r->cx, 1);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = shape[axis] ? shape[axis] : *next++;
    reshape_to(c, shape, (size_t)rank);
}

/* Unlike the library's op, it broadcasts both ways. */
static void expand(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    ek_sizes given = ek_onnx_sizes(c, "shape"), shape = {0};
    int count = (int)given.count;
    bool same = count <= x->rank;

    for (int back = EK_MAX(x->rank, count); back > 0; back--) {
        const ek_size *own = back <= x->rank ? x->extents[x->rank - back] : NULL;
        const ek_size *asked = back <= count ? given.items[count - back] : own;

        EK_PUSH(c->r->arena, &shape, own && ek_size_is(asked, 1) ? own : asked);
        same &= shape.items[shape.count - 1] == own;
    }
    ek_onnx_let_list(c, "shape", shape.items, shape.count);
    ek_onnx_run(c, same ? "y = x;" : "y = broadcast(x, shape);");
}

static void tile(ek_onnx_call *c)
{
    ek_sizes repeats = ek_onnx_sizes(c, "repeats");

    if (repeats.count != (size_t)ek_onnx_type(c, "x")->rank)
        ek_onnx_fail(c, "'repeats' must have an item for each axis");
    ek_onnx_let_list(c, "repeats", repeats.items, repeats.count);
}

int ek_onnx_listed_axes(ek_onnx_call *c, size_t count, int *axes)
{
    int rank = ek_onnx_type(c, "x")->rank, listed = ek_onnx_axes(c, "axes", rank, axes);

    for (; !ek_onnx_has(c, "axes") && listed < rank && (size_t)listed < count; listed++)
        axes[listed] = listed;
    if ((size_t)listed != count)
        ek_onnx_fail(c, "its lists speak of %zu axes, but there are %d", count, listed);
    return listed;
}

const ek_size *ek_onnx_from_start(ek_context *cx, const ek_size *position, const ek_size *extent)
{
    const ek_size *zero = ek_size_constant(cx, 0), *one = ek_size_constant(cx, 1);

    /* Exporters write the ends of an axis as the largest integers, which would overflow. */
    if (ek_size_is_constant(position) && position->value >= extent->range.high)
        return extent;
    if (ek_size_is_constant(position) && position->value < -extent->range.high)
        return ek_size_constant(cx, -1);

    const ek_size *is_negative =
        ek_size_min(cx, ek_size_max(cx, ek_size_affine(cx, position, -1, 0), zero), one);
    return ek_size_add(cx, position, ek_size_mul(cx, is_negative, extent));
}

static void slice(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    ek_sizes starts = ek_onnx_sizes(c, "starts"), ends = ek_onnx_sizes(c, "ends");
    ek_sizes steps = ek_onnx_sizes(c, "steps");
    int axes[EK_MAX_RANK], count = ek_onnx_listed_axes(c, starts.count, axes);

    if (!ek_onnx_has(c, "starts") || ends.count != starts.count ||
        (ek_onnx_has(c, "steps") && steps.count != starts.count))
        ek_onnx_fail(c, "it needs as many ends and steps as starts");
    ek_onnx_run(c, "y = x;");
    for (int i = 0; i < count; i++) {
        const ek_size *extent = x->extents[axes[i]];
        const ek_size *start = ek_onnx_from_start(c->r->cx, starts.items[i], extent);
        const ek_size *end = ek_onnx_from_start(c->r->cx, ends.items[i], extent);
        int64_t step = steps.count ? ek_onnx_constant(c, steps.items[i]) : 1;
        int64_t longest = EK_MAX(extent->range.high, 1);

        if (!step)
            ek_onnx_fail(c, "a step is 0");
        if (step == 1 && ek_size_is(start, 0) && end == extent)
            continue;
        ek_onnx_around(c, ek_onnx_type(c, "y"), axes[i]);
        ek_onnx_let(c, "start", start);
        ek_onnx_let(c, "end", end);
        ek_onnx_let_int(c, "step", EK_MAX(EK_MIN(step, longest), -longest));
        ek_onnx_run(c, "if step > 0 {"
                       "  y = slice(y, axis=axis, start=clip(start, 0, K), stop=clip(end, 0, K),"
                       "            step=step);"
                       "} else {"
                       "  const first = clip(start, 0, K - 1);"
                       "  const count = (first - clip(end, -1, K - 1) - step - 1) // -step;"
                       "  y[$a k < maximum(count, 0), $z] = y[$a first + k * step, $z];"
                       "}");
    }
}

void ek_onnx_cut(ek_onnx_call *c, const ek_sizes *lengths, ek_nodes *parts)
{
    ek_onnx_let_int(c, "end", 0);
    EK_EACH (length, lengths) {
        ek_onnx_let(c, "length", *length);
        ek_onnx_need(c, "length >= 0", "a part's length is negative");
        ek_onnx_run(c, "part = slice(x, axis=axis, start=end, stop=end + length);"
                       "const end = end + length;");
        EK_PUSH(c->r->arena, parts, ek_onnx_tensor(c, "part"));
    }
    ek_onnx_need(c, "end == K", "the parts do not add up to the axis");
}

static void split(ek_onnx_call *c)
{
    ek_context *cx = c->r->cx;
    ek_sizes lengths = ek_onnx_sizes(c, "split");
    int64_t count = (int64_t)c->node->n_output;
    ek_nodes parts = {0};

    ek_onnx_along_axis(c);
    if (!count || (ek_onnx_has(c, "num_outputs") && ek_onnx_int(c, "num_outputs") != count) ||
        (lengths.count && lengths.count != (size_t)count))
        ek_onnx_fail(c, "it must have an output for each part");

    const ek_size *rest = ek_onnx_size(c, "K"), *usual = ek_size_ceil_div(cx, rest, count);
    while (lengths.count < (size_t)count) {
        EK_PUSH(c->r->arena, &lengths, lengths.count + 1 < (size_t)count ? usual : rest);
        rest = ek_size_sub(cx, rest, usual);
    }
    ek_onnx_cut(c, &lengths, &parts);
    for (size_t i = 0; i < parts.count; i++)
        c->outputs[i].node = parts.items[i];
}

static void identity(ek_onnx_call *c)
{
    if (c->node->n_output)
        c->outputs[0] = *c->inputs[0];
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Identity",  "x&",                        identity,  NULL},
    {"Reshape",   "x shape; allowzero=0",      reshape,   NULL},
    {"Flatten",   "x; axis=1",                 flatten,   NULL},
    {"Squeeze",   "x axes?; axes:ints",        squeeze,   NULL},
    {"Unsqueeze", "x axes?; axes:ints",        unsqueeze, NULL},
    {"Expand",    "x shape",                   expand,    NULL},
    {"Concat",    "xs*; axis:int!",            NULL,      "y = concat($(xs: xs#,) axis=axis);"},
    {"Split",     "x split?; axis=0 split:ints num_outputs:int -> ys*",            split, NULL},
    {"Slice",     "x starts? ends? axes? steps?; starts:ints ends:ints axes:ints", slice, NULL},
    {"Transpose", "x; perm:ints", NULL,
     "if not has_perm { const perm = [$(rank: rank - 1 - #,)]; }"
     "y = transpose(x, perm=perm);"},
    {"Tile", "x repeats", tile,
     "y[$(rank: i# < extents[#] * repeats[#],)] = x[$(rank: i# % extents[#],)] else T(0);"},
    {"DepthToSpace", "x[N,C,H,V]; blocksize:int!+ mode=DCR|CRD", NULL,
     "const b = blocksize, c = C // (b * b);"
     "if mode == \"DCR\" { y = transpose(reshape(x, [N, b, b, c, H, V]), perm=[0, 3, 4, 1, 5, 2]); }"
     "else { y = transpose(reshape(x, [N, c, b, b, H, V]), perm=[0, 1, 4, 2, 5, 3]); }"
     "y = reshape(y, [N, c, H * b, V * b]);"},
    {"SpaceToDepth", "x[N,C,H,V]; blocksize:int!+ mode=DCR|CRD", NULL,
     "const b = blocksize;"
     "y = transpose(reshape(x, [N, C, H // b, b, V // b, b]),"
     "              perm=select(mode == \"DCR\", [0, 3, 5, 1, 2, 4], [0, 1, 3, 5, 2, 4]));"
     "y = reshape(y, [N, C * b * b, H // b, V // b]);"},
    {"Trilu", "x[B..,M,N] k?; upper=true", NULL,
     "if has_k { k = reshape(k, []); } else { k = 0; }"
     "if upper { kept[i < M, j < N] = j - i >= k[]; } else { kept[i < M, j < N] = j - i <= k[]; }"
     "y = select(kept, x, T(0));"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_views = {"Views and copies", "", rows};
