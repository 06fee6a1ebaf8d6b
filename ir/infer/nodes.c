/* The types of inputs, weights, maps and index statements, and the checks that every type gets. */
#include "ir/infer/internal.h"

const char *ek_node_text(ek_context *cx, const ek_node *n)
{
    return ek_arena_format(&cx->scratch, "'%s' (%s)", n->name, ek_type_text(cx, n->type));
}

/* An empty axis counts as 1, since the others still make strides. */
static bool multiply_by_extent(int64_t *count, const ek_size *extent)
{
    return extent->kind != EK_SIZE_UNKNOWN &&
           (ek_size_is_constant(extent) || extent->range.high < INT64_MAX) &&
           !__builtin_mul_overflow(*count, EK_MAX(extent->range.high, 1), count);
}

static ek_status check_rank(ek_context *cx, const ek_node *n, int rank)
{
    if (rank <= EK_MAX_RANK)
        return EK_OK;
    return ek_error(cx, n->loc, "'%s' has rank %d, but the limit on rank is %d", n->name, rank,
                    EK_MAX_RANK);
}

ek_status ek_infer_check_shape(ek_inference *inference, const ek_node *n, ek_dtype dtype, int rank,
                               const ek_size *const *extents)
{
    ek_context *cx = inference->cx;
    int64_t bytes = ek_dtype_bytes(dtype);

    EK_TRY(check_rank(cx, n, rank));
    for (int axis = 0; axis < rank; axis++) {
        const ek_size *extent = extents[axis];
        if (extent->kind == EK_SIZE_UNKNOWN)
            return ek_error(cx, n->loc,
                            "axis %d of '%s' is past a limit on sizes: 2^63, or nesting of %d",
                            axis, n->name, EK_MAX_NESTING);
        if (!multiply_by_extent(&bytes, extent))
            return ek_error(cx, n->loc, "'%s' needs %s, which is past the limit of 2^63 bytes",
                            n->name, ek_type_text(cx, ek_type_tensor(cx, dtype, rank, extents)));
        if (extent->range.low < 0 &&
            !ek_require_at_most(inference, n->loc, ek_size_constant(cx, 0), extent))
            return ek_error(cx, n->loc, "axis %d of '%s' has extent %s, which is negative", axis,
                            n->name, ek_size_text(cx, extent));
    }
    return EK_OK;
}

ek_status ek_infer_result(ek_inference *inference, ek_node *n, ek_dtype dtype, int rank,
                          const ek_size *const *extents)
{
    EK_TRY(ek_infer_check_shape(inference, n, dtype, rank, extents));
    n->type = ek_type_tensor(inference->cx, dtype, rank, extents);
    return EK_OK;
}

ek_status ek_infer_broadcast(ek_inference *inference, ek_loc loc, ek_broadcast *shape,
                             const ek_node *operand, int rank)
{
    ek_context *cx = inference->cx;
    int missing = EK_MAX(rank - shape->rank, 0);

    shape->rank += missing;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        bool is_new = axis < missing;
        shape->extents[axis] = is_new ? ek_size_constant(cx, 1) : shape->extents[axis - missing];
        shape->givers[axis] = is_new ? NULL : shape->givers[axis - missing];
    }
    for (int axis = 0; axis < rank; axis++) {
        const ek_size *extent = operand->type->extents[axis];
        int at = shape->rank - rank + axis;
        if (ek_size_is(shape->extents[at], 1)) {
            shape->extents[at] = extent;
            shape->givers[at] = operand;
        } else if (!ek_size_is(extent, 1) &&
                   !ek_require_equal(inference, loc, shape->extents[at], extent)) {
            return ek_error(cx, loc, "cannot broadcast %s with %s: %s meets %s",
                            ek_node_text(cx, shape->givers[at]), ek_node_text(cx, operand),
                            ek_size_text(cx, shape->extents[at]), ek_size_text(cx, extent));
        }
    }
    return EK_OK;
}

ek_status ek_infer_input(ek_inference *inference, ek_node *n)
{
    const ek_type *declared = n->declared ? n->declared : n->type;
    const ek_size *extents[EK_MAX_RANK];
    ek_dtype dtype;

    if (!declared)
        return ek_error(inference->cx, n->loc, "'%s' needs a type", n->name);
    EK_TRY(check_rank(inference->cx, n, declared->rank));
    EK_TRY(ek_resolve_dtype(inference, n->loc, declared->element, &dtype));
    for (int axis = 0; axis < declared->rank; axis++) {
        extents[axis] = ek_resolve_size(inference, n->loc, declared->extents[axis], NULL);
        if (!extents[axis])
            return EK_INVALID;
    }
    return ek_infer_result(inference, n, dtype, declared->rank, extents);
}

ek_status ek_infer_weight(ek_inference *inference, ek_node *n)
{
    EK_TRY(ek_infer_input(inference, n));
    if (ek_type_is_static(n->type))
        return EK_OK;
    return ek_error(inference->cx, n->loc, "the shape of weight %s depends on a dim",
                    ek_node_text(inference->cx, n));
}

/* A body that is all literals meets the declared type, if there is one. */
static ek_status type_body(ek_typing *typing, ek_node *n)
{
    const ek_expr *body = ek_type_expr(typing, n->body, EK_INDEX_BIT(n->rank) - 1);
    if (!body)
        return EK_INVALID;

    ek_dtype dtype = ek_dtype_settled(body->dtype);
    if (n->declared && ek_dtype_is_literal(body->dtype))
        EK_TRY(ek_resolve_dtype(typing->inference, n->loc, n->declared->element, &dtype));
    body = ek_infer_adapt(typing->inference, n->loc, body, dtype);
    if (!body)
        return EK_INVALID;
    n->body = body;
    return EK_OK;
}

ek_status ek_infer_map(ek_inference *inference, ek_node *n)
{
    ek_broadcast shape = {0};
    ek_exprs operands = {0};

    /* A body that was typed before may have folded away the operand that gave it its shape. */
    bool was_typed = n->type || (inference->proved && n->declared);
    if (was_typed) {
        EK_TRY(ek_infer_input(inference, n));
        EK_TRY(ek_infer_broadcast(inference, n->loc, &shape, n, n->type->rank));
    }
    ek_expr_collect(inference->node_arena, n->body, EK_EXPR_WHOLE, &operands);
    EK_EACH (whole, &operands) {
        const ek_node *operand = n->in[(*whole)->slot];
        EK_TRY(ek_infer_broadcast(inference, ek_loc_or((*whole)->loc, n->loc), &shape, operand,
                                  operand->type->rank));
    }
    for (int slot = 0; !was_typed && slot < n->in_count; slot++) /* `@inputs` may list more */
        EK_TRY(ek_infer_broadcast(inference, n->loc, &shape, n->in[slot], n->in[slot]->type->rank));

    EK_TRY(type_body(&(ek_typing){.inference = inference, .n = n, .loc = n->loc}, n));
    return ek_infer_result(inference, n, n->body->dtype, shape.rank, shape.extents);
}

/* That the points which each reducer visits, for all its results together, can be counted. */
static ek_status check_point_counts(ek_inference *inference, const ek_node *n)
{
    ek_exprs reducers = {0};

    ek_expr_collect(inference->node_arena, n->body, EK_EXPR_REDUCE, &reducers);
    EK_EACH (reducer, &reducers) {
        uint64_t space = (EK_INDEX_BIT(n->rank) - 1) | (*reducer)->indices | (*reducer)->over;
        int64_t points = 1;
        EK_EACH_INDEX (number, space)
            if (!multiply_by_extent(&points, n->indices[number].extent))
                return ek_error(inference->cx, ek_loc_or(n->indices[number].loc, n->loc),
                                "with '%s' < %s, the points of '%s' are past the limit of 2^63",
                                n->indices[number].name,
                                ek_size_text(inference->cx, n->indices[number].extent), n->name);
    }
    return EK_OK;
}

ek_status ek_infer_statement(ek_inference *inference, ek_node *n)
{
    ek_index *indices =
        ek_arena_copy(&inference->m->arena, n->indices, (size_t)n->index_count, sizeof *indices);
    ek_typing typing = {.inference = inference, .n = n, .loc = n->loc, .indices = indices};
    const ek_size *extents[EK_MAX_RANK];

    EK_TRY(check_rank(inference->cx, n, n->rank));
    EK_TRY(ek_find_ranges(inference, n, indices, &typing.agreed));
    n->indices = indices;
    EK_TRY(type_body(&typing, n));

    for (int axis = 0; axis < n->rank; axis++)
        extents[axis] = indices[axis].extent;
    EK_TRY(ek_infer_result(inference, n, n->body->dtype, n->rank, extents));
    return inference->proved ? EK_OK : check_point_counts(inference, n);
}
