/* Reductions over axes, positions of extremes, and the shapes of scans and sorts. */
#include "ir/ops/rules.h"

static bool is_reduced(const ek_node *n, int axis)
{
    EK_EACH (item, ek_node_attr(n, "axes"))
        if (item->scalar->value.i == axis)
            return true;
    return false;
}

static ek_status shape_reduction(ek_inference *inference, ek_node *n, ek_class classes)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];
    int rank = 0;

    EK_TRY(ek_rule_operands(inference, n, 1, classes));
    EK_TRY(ek_rule_axes(inference, n, "axes", x->rank));
    for (int axis = 0; axis < x->rank; axis++) {
        if (!is_reduced(n, axis))
            extents[rank++] = x->extents[axis];
        else if (ek_node_bool(n, "keep"))
            extents[rank++] = ek_size_constant(inference->cx, 1);
    }
    return ek_infer_result(inference, n, x->dtype, rank, extents);
}

ek_status ek_shape_total(ek_inference *inference, ek_node *n)
{
    return shape_reduction(inference, n, EK_CLASS_NUMBER);
}

ek_status ek_shape_mean(ek_inference *inference, ek_node *n)
{
    return shape_reduction(inference, n, EK_CLASS_FLOAT);
}

ek_status ek_shape_extreme(ek_inference *inference, ek_node *n)
{
    return shape_reduction(inference, n, EK_CLASS_ANY);
}

/* Declares the statement's indices, and reduces the input as values of `dtype`. */
static const ek_expr *reduce(ek_builder *b, const ek_node *n, ek_prim reducer, ek_dtype dtype)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *at[EK_MAX_RANK], *subscripts[EK_MAX_RANK];
    int next = 0;

    ek_build_indices(b, n->type, at);
    for (int axis = 0; axis < x->rank; axis++) {
        bool reduced = is_reduced(n, axis);
        subscripts[axis] = reduced ? ek_build_index(b, NULL, x->extents[axis]) : at[next];
        next += !reduced || ek_node_bool(n, "keep");
    }
    const ek_expr *value = ek_build_read_as(b, dtype, n->in[0], subscripts);
    return ek_expr_reduce(b->m, reducer, ek_build_reducers(b, n->type->rank), value);
}

static ek_node *expand_reduction(ek_builder *b, const ek_node *n, ek_prim reducer)
{
    return ek_build_statement(b, NULL, n->type->rank, reduce(b, n, reducer, n->type->dtype));
}

ek_node *ek_expand_reduce_sum(ek_builder *b, const ek_node *n)
{
    return expand_reduction(b, n, EK_PRIM_ADD);
}

ek_node *ek_expand_reduce_prod(ek_builder *b, const ek_node *n)
{
    return expand_reduction(b, n, EK_PRIM_MUL);
}

ek_node *ek_expand_reduce_max(ek_builder *b, const ek_node *n)
{
    return expand_reduction(b, n, EK_PRIM_MAXIMUM);
}

ek_node *ek_expand_reduce_min(ek_builder *b, const ek_node *n)
{
    return expand_reduction(b, n, EK_PRIM_MINIMUM);
}

ek_node *ek_expand_reduce_mean(ek_builder *b, const ek_node *n)
{
    ek_dtype wide = ek_dtype_computed(n->type->dtype);
    const ek_expr *total = reduce(b, n, EK_PRIM_ADD, wide);
    const ek_expr *mean = ek_build_average(b, total, n->type->rank);
    return ek_build_statement(b, NULL, n->type->rank, ek_expr_convert(b->m, n->type->dtype, mean));
}

ek_status ek_shape_position(ek_inference *inference, ek_node *n)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];
    int axis;

    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    for (int i = 0; i < x->rank - 1; i++)
        extents[i] = x->extents[i < axis ? i : i + 1];

    const ek_expr *has_one = ek_expr_compare(inference->m, EK_PRIM_LE,
                                             ek_size_constant(inference->cx, 1), x->extents[axis]);
    if (!ek_require_unless_empty(inference, n->loc, has_one, extents, x->rank - 1))
        return ek_rule_error(inference, n, "axis %d of %s is empty, so it has no position to give",
                             axis, ek_node_text(inference->cx, n->in[0]));
    return ek_infer_result(inference, n, EK_I64, x->rank - 1, extents);
}

/* The first position that holds the extreme. A NaN makes the extreme NaN, and only NaNs match. */
static ek_node *expand_position(ek_builder *b, const ek_node *n, ek_prim reducer)
{
    ek_module *m = b->m;
    ek_node *x = n->in[0];
    int axis = (int)ek_node_int(n, "axis"), rank = n->type->rank;
    const ek_size *at[EK_MAX_RANK];

    ek_build_rows(b, x->type, axis, at);
    ek_node *extreme = ek_build_reduction(b, ek_reducer_name(reducer), rank, reducer,
                                          ek_build_read(b, x, at, NULL));

    ek_build_rows(b, x->type, axis, at);
    const ek_expr *value = ek_build_read(b, x, at, NULL);
    const ek_expr *matches =
        ek_expr_binary(m, EK_PRIM_EQ, value, ek_build_read_row(b, extreme, at, axis));
    if (ek_dtype_is(value->dtype, EK_CLASS_FLOAT))
        matches =
            ek_expr_binary(m, EK_PRIM_OR, matches, ek_expr_binary(m, EK_PRIM_NE, value, value));

    const ek_expr *last = ek_expr_size(m, ek_size_affine(b->cx, x->type->extents[axis], 1, -1));
    return ek_build_reduction(b, NULL, rank, EK_PRIM_MINIMUM,
                              ek_expr_select(m, matches, ek_expr_size(m, at[axis]), last));
}

ek_node *ek_expand_argmax(ek_builder *b, const ek_node *n)
{
    return expand_position(b, n, EK_PRIM_MAXIMUM);
}

ek_node *ek_expand_argmin(ek_builder *b, const ek_node *n)
{
    return expand_position(b, n, EK_PRIM_MINIMUM);
}

ek_status ek_shape_cumsum(ek_inference *inference, ek_node *n)
{
    int axis;

    EK_TRY(ek_rule_operands(inference, n, 1, EK_CLASS_NUMBER));
    n->type = n->in[0]->type;
    return ek_rule_axis(inference, n, n->type->rank, &axis);
}

static ek_status shape_top_k(ek_inference *inference, ek_node *n, ek_dtype dtype)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type;
    const ek_size *k = ek_attr_as_size(cx, ek_node_attr(n, "k"));
    int axis;

    EK_TRY(ek_rule_operands(inference, n, 1, EK_CLASS_NUMBER));
    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    if (!ek_require(inference, n->loc, ek_span_inside(inference->m, k, k, x->extents[axis])))
        return ek_rule_error(inference, n, "k is %s, but axis %d of %s has %s elements",
                             ek_size_text(cx, k), axis, ek_node_text(cx, n->in[0]),
                             ek_size_text(cx, x->extents[axis]));
    return ek_rule_resized(inference, n, dtype, axis, k);
}

ek_status ek_shape_top_k_values(ek_inference *inference, ek_node *n)
{
    return shape_top_k(inference, n, n->in[0]->type->dtype);
}

ek_status ek_shape_top_k_indices(ek_inference *inference, ek_node *n)
{
    return shape_top_k(inference, n, EK_I64);
}

/* `top_k` makes a node for its indices just after the one for its values. One sort serves both. */
static void share_sort(ek_node *next, ek_node *sort)
{
    if (!next || next->op != sort->op || next->after.count)
        return;
    ek_node_resolve(next);
    if (next->in[0] == sort->in[0] && next->type == sort->type &&
        ek_node_int(next, "axis") == ek_node_int(sort, "axis"))
        ek_node_replace(next, sort);
}

ek_node *ek_expand_top_k_values(ek_builder *b, const ek_node *n)
{
    int rank = n->type->rank;
    const ek_size *at[EK_MAX_RANK];
    const ek_expr *subscripts[EK_MAX_RANK];
    ek_node *positions = ek_build_op(b, "indices", ek_op_of_kind(EK_OP_SORT), n->in, 1, n->attrs,
                                     ek_type_tensor(b->cx, EK_I64, rank, n->type->extents));

    share_sort(n->next, positions);
    ek_build_indices(b, n->type, at);
    for (int axis = 0; axis < rank; axis++)
        subscripts[axis] = ek_expr_size(b->m, at[axis]);
    subscripts[ek_node_int(n, "axis")] = ek_build_read(b, positions, at, NULL);

    const ek_expr *never = ek_expr_number(b->m, n->type->dtype, 0);
    return ek_build_statement(b, NULL, rank, ek_build_gather(b, n->in[0], subscripts, never));
}
