/* Pools: a maximum or an average over a sliding window. */
#include "ir/ops/window.h"

static ek_window pool_window(ek_context *cx, const ek_node *n, int axis)
{
    const ek_size *taps = ek_node_per_axis(cx, n, "window", axis - EK_FIRST_SPATIAL, 0);
    return ek_window_get(cx, n, axis, taps);
}

static ek_status shape_pool(ek_inference *inference, ek_node *n, ek_class classes)
{
    const ek_type *x = n->in[0]->type;

    EK_TRY(ek_rule_operands(inference, n, 1, classes));
    EK_TRY(ek_window_check(inference, n));
    EK_TRY(ek_rule_per_axis(inference, n, "window", x->rank - EK_FIRST_SPATIAL, false));

    const ek_size *extents[EK_MAX_RANK] = {x->extents[0], x->extents[1]};
    const ek_size *taps[EK_MAX_RANK] = {x->extents[0], x->extents[1]};
    for (int axis = EK_FIRST_SPATIAL; axis < x->rank; axis++) {
        ek_window w = pool_window(inference->cx, n, axis);
        EK_TRY(ek_window_count(inference, n, axis, &w, ek_node_bool(n, "ceil"), &extents[axis]));
        taps[axis] = w.taps;
    }
    EK_TRY(ek_infer_check_shape(inference, n, x->dtype, x->rank, taps));
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

ek_status ek_shape_max_pool(ek_inference *inference, ek_node *n)
{
    return shape_pool(inference, n, EK_CLASS_ANY);
}

ek_status ek_shape_avg_pool(ek_inference *inference, ek_node *n)
{
    return shape_pool(inference, n, EK_CLASS_FLOAT);
}

/* Declares an index for the taps along each axis, and reads what the reducer ignores as padding. */
static const ek_expr *read_tap(ek_builder *b, const ek_node *n, const ek_size *const *at,
                               ek_prim reducer)
{
    const ek_size *subscripts[EK_MAX_RANK] = {at[0], at[1]};
    ek_dtype dtype = n->type->dtype;

    for (int axis = EK_FIRST_SPATIAL; axis < n->type->rank; axis++) {
        ek_window w = pool_window(b->cx, n, axis);
        subscripts[axis] = ek_window_position(b->cx, &w, at[axis], ek_build_index(b, NULL, w.taps));
    }
    return ek_build_read(b, n->in[0], subscripts,
                         ek_expr_constant(b->m, dtype, ek_reducer_identity(reducer, dtype)));
}

ek_node *ek_expand_max_pool(ek_builder *b, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    const ek_expr *tap = read_tap(b, n, at, EK_PRIM_MAXIMUM);
    return ek_build_reduction(b, NULL, n->type->rank, EK_PRIM_MAXIMUM, tap);
}

/* How many taps of the window at `output` read a position below `limit`. */
static const ek_size *taps_below(ek_context *cx, const ek_window *w, const ek_size *output,
                                 const ek_size *limit)
{
    const ek_size *zero = ek_size_constant(cx, 0);
    const ek_size *distance = ek_size_sub(cx, limit, ek_window_position(cx, w, output, zero));
    const ek_size *taps = ek_size_ceil_div(cx, distance, w->dilation);
    return ek_size_min(cx, ek_size_max(cx, taps, zero), w->taps);
}

/* Padding counts if `count_pad` says so; what overhangs the padding never does. */
static const ek_size *counted_taps(ek_context *cx, const ek_node *n, int axis,
                                   const ek_size *output)
{
    ek_window w = pool_window(cx, n, axis);

    if (!ek_node_bool(n, "count_pad"))
        return ek_size_sub(cx, taps_below(cx, &w, output, w.input),
                           taps_below(cx, &w, output, ek_size_constant(cx, 0)));
    if (ek_node_bool(n, "ceil"))
        return taps_below(cx, &w, output, ek_size_add(cx, w.input, w.after));
    return w.taps;
}

ek_node *ek_expand_avg_pool(ek_builder *b, const ek_node *n)
{
    ek_module *m = b->m;
    ek_dtype wide = ek_dtype_computed(n->type->dtype);
    int rank = n->type->rank;
    const ek_size *at[EK_MAX_RANK];
    const ek_expr *count = NULL;

    ek_build_indices(b, n->type, at);
    for (int axis = EK_FIRST_SPATIAL; axis < rank; axis++) {
        const ek_expr *taps = ek_build_count(b, wide, counted_taps(b->cx, n, axis, at[axis]));
        count = count ? ek_expr_binary(m, EK_PRIM_MUL, count, taps) : taps;
    }
    const ek_expr *tap = ek_expr_convert(m, wide, read_tap(b, n, at, EK_PRIM_ADD));
    const ek_expr *total = ek_expr_reduce(m, EK_PRIM_ADD, ek_build_reducers(b, rank), tap);
    const ek_expr *mean = ek_expr_binary(m, EK_PRIM_DIV, total, count);
    return ek_build_statement(b, NULL, rank, ek_expr_convert(m, n->type->dtype, mean));
}
