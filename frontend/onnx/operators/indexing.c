/* Operators that read or write at positions which tensors give. One out of range reads 0. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* One known position is a view. */
static void gather(ek_onnx_call *c)
{
    const ek_expr *known = ek_onnx_type(c, "i")->rank ? NULL : ek_onnx_peek(c, "i");
    const ek_size *position = known ? ek_onnx_exact_size(c->r->cx, known) : NULL;

    ek_onnx_along_axis(c);
    if (!position) {
        ek_onnx_run(c, "y = gather(x, i, axis=axis);");
        return;
    }
    ek_onnx_let(c, "k", ek_onnx_from_start(c->r->cx, position, ek_onnx_size(c, "K")));
    ek_onnx_need(c, "0 <= k and k < K", "the position is outside the axis");
    ek_onnx_run(c, "y[$a $z] = x[$a k, $z];");
}

static void along_positions(ek_onnx_call *c)
{
    ek_onnx_along_axis(c);
    if (ek_onnx_type(c, "i")->rank != ek_onnx_type(c, "x")->rank)
        ek_onnx_fail(c, "the data and the positions must have one rank");
    ek_onnx_run(c, "i = wrapped(i, extent=K);");
    ek_onnx_around(c, ek_onnx_type(c, "i"), (int)ek_onnx_int(c, "axis"));
}

/*
 * The last axis of `i` holds coordinates. Binds the extents of `x` in three lists, `batch`,
 * `picked` and `rest`, and those of `i` between its batch and its last as `picks`.
 */
static void split_axes(ek_onnx_call *c, int64_t batch)
{
    const ek_type *x = ek_onnx_type(c, "x"), *i = ek_onnx_type(c, "i");
    int64_t picked = ek_onnx_int(c, "R");

    if (batch < 0 || batch >= i->rank || picked > x->rank - batch)
        ek_onnx_fail(c, "%s cannot hold positions in %s", ek_type_text(c->r->cx, i),
                     ek_type_text(c->r->cx, x));
    ek_onnx_let_list(c, "batch", x->extents, (size_t)batch);
    ek_onnx_let_list(c, "picked", x->extents + batch, (size_t)picked);
    ek_onnx_let_list(c, "rest", x->extents + batch + picked, (size_t)(x->rank - batch - picked));
    ek_onnx_let_list(c, "picks", i->extents + batch, (size_t)(i->rank - 1 - batch));
    ek_onnx_run(c,
                "$(picked: at# = wrapped(squeeze(slice(i, axis=-1, start=#, stop=# + 1), axis=-1),"
                "                        extent=picked[#]);)");
}

static void gather_nd(ek_onnx_call *c)
{
    split_axes(c, ek_onnx_int(c, "batch_dims"));

    ek_text reads = {.arena = c->r->arena};
    for (int64_t axis = 0; axis < ek_onnx_int(c, "R"); axis++)
        ek_text_format(&reads, "at%d[$(batch: b#,) $(picks: p#,)], ", (int)axis);
    ek_onnx_say(c,
                "y[$(batch: b#,) $(picks: p# < picks[#],) $(rest: r#,)] ="
                "    x[$(batch: b#,) %s $(rest: r#,)] else T(0);",
                ek_text_get(&reads));
}

/*
 * Updates the rows `at` of `table` with `parts`, in order, and gives `y` the extents of `x`. The
 * library can only add, so the other reductions try every part for every row.
 */
static void update_rows(ek_onnx_call *c)
{
    if (ek_onnx_type(c, "x")->dtype == EK_BOOL && !ek_onnx_is(c, "reduction", "none"))
        ek_onnx_run(c, "table = i32(table); parts = i32(parts);");
    ek_onnx_run(c, "if reduction == \"mul\" {"
                   "  y[p, r] = table[p, r] * prod[u](select(at[u] == p, parts[u, r], 1));"
                   "} else if reduction == \"max\" {"
                   "  y[p, r] = max[u](select(at[u] == p, parts[u, r], table[p, r]));"
                   "  y = maximum(table, y);"
                   "} else if reduction == \"min\" {"
                   "  y[p, r] = min[u](select(at[u] == p, parts[u, r], table[p, r]));"
                   "  y = minimum(table, y);"
                   "} else if reduction == \"mean\" {"
                   "  y = scatter(F(table), at, F(parts), axis=0, add=true);"
                   "  terms = scatter(broadcast(F(1), [rows]), at, broadcast(F(1), [count]),"
                   "                  axis=0, add=true);"
                   "  y = y / unsqueeze(terms, axis=1);"
                   "  if not is_float { y = floor(y); }"
                   "  y = select(unsqueeze(terms, axis=1) == 1, T(table), T(y));"
                   "} else {"
                   "  y = scatter(table, at, parts, axis=0, add=reduction == \"add\");"
                   "}"
                   "y = reshape(y, extents);");
    if (ek_onnx_type(c, "y")->dtype != ek_onnx_type(c, "x")->dtype)
        ek_onnx_run(c, "y = T(y);");
}

static void scatter_nd(ek_onnx_call *c)
{
    split_axes(c, 0);
    ek_onnx_run(c, "const rows = $(picked: picked[#] *) 1, row = $(rest: rest[#] *) 1;"
                   "const count = $(picks: picks[#] *) 1;"
                   "at = broadcast(i64(0), picks);"
                   "$(picked: at = at * picked[#] + at#;)"
                   "at = select($(picked: at# >= 0 and at# < picked[#] and) true, at, rows);"
                   "at = reshape(at, [count]);"
                   "table = reshape(x, [rows, row]);"
                   "parts = reshape(updates, [count, row]);");
    update_rows(c);
}

static void scatter_elements(ek_onnx_call *c)
{
    along_positions(c);
    ek_onnx_run(c, "const rows = $(rank: extents[#] *) 1, n = extents[axis];"
                   "const count = $(before: before[#] *) K $(after: * after[#]);"
                   "at[$a k, $z] = 0 * i[$a k, $z];");
    for (int axis = 0; axis < ek_onnx_type(c, "x")->rank; axis++) {
        int along = (int)ek_onnx_int(c, "axis");

        if (axis == along) {
            ek_onnx_run(c, "at = at * n + i;");
            continue;
        }
        ek_onnx_let(c, "own", ek_onnx_type(c, "i")->extents[axis]);
        ek_onnx_let(c, "whole", ek_onnx_type(c, "x")->extents[axis]);
        ek_onnx_need(c, "own <= whole", "the positions are larger than the data");
        ek_onnx_say(c, "at[$(rank: j#,)] = at[$(rank: j#,)] * whole + j%d;", axis);
    }
    ek_onnx_run(c, "at = reshape(select(i >= 0 and i < n, at, rows), [count]);"
                   "table = reshape(x, [rows, 1]);"
                   "parts = reshape(updates, [count, 1]);");
    update_rows(c);
}

static void update_cache(ek_onnx_call *c)
{
    ek_onnx_along_axis(c);
    if (!ek_onnx_int(c, "axis"))
        ek_onnx_fail(c, "the axis cannot be the batch's");
}

static void reverse(ek_onnx_call *c)
{
    ek_onnx_need(c, "batch_axis + time_axis == 1 and batch_axis * time_axis == 0",
                 "the axes must be 0 and 1");
}

#define REDUCTION "reduction=none|add|mul|max|min|mean"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Gather", "x i; axis=0", gather, NULL},
    {"GatherElements", "x i; axis=0", along_positions,
     "y[$(before: a# < before[#],) k, $(after: z# < after[#],)] = x[$a i[$a k, $z], $z] else T(0);"},
    {"GatherND",        "x i[I..,R]; batch_dims=0",         gather_nd,        NULL},
    {"Scatter",         "x i updates; axis=0 " REDUCTION,   scatter_elements, NULL},
    {"ScatterElements", "x i updates; axis=0 " REDUCTION,   scatter_elements, NULL},
    {"ScatterND",       "x i[I..,R] updates; " REDUCTION,   scatter_nd,       NULL},
    {"TensorScatter", "x[B,D..] update start[B]?; axis=-2 mode=linear|circular", update_cache,
     "if not has_start { start[b < B] = 0; }"
     "if mode == \"linear\" { at[b, k < K] = k - start[b]; }"
     "else { at[b, k < K] = (k - start[b]) % K; }"
     "y[$a k, $z] = update[$a at[a0, k], $z] else x[$a k, $z];"},
    {"ReverseSequence", "x[A,B,D..] lengths[L]; batch_axis=1 time_axis=0", reverse,
     "if time_axis == 0 {"
     "  y[t < A, b, $(D: d#,)] ="
     "      x[select(t < lengths[b], lengths[b] - 1 - t, t), b, $(D: d#,)] else T(0);"
     "} else {"
     "  y[b, t < B, $(D: d#,)] ="
     "      x[b, select(t < lengths[b], lengths[b] - 1 - t, t), $(D: d#,)] else T(0);"
     "}"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_indexing = {"Gathers and scatters", "", rows};
