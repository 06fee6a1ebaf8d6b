/* Views: ops that expand to one read, which a later pass folds into the subscripts of its users. */
#include <inttypes.h>
#include <math.h>

#include "ir/ops/rules.h"

static ek_node *build_view(ek_builder *b, const ek_node *n, const ek_size *const *subscripts,
                           const ek_expr *fallback)
{
    const ek_expr *read = ek_build_read(b, n->in[0], subscripts, fallback);
    return ek_build_statement(b, NULL, n->type->rank, read);
}

ek_status ek_shape_reshape(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_node *x = n->in[0];
    const ek_size *extents[EK_MAX_RANK];
    int rank;

    EK_TRY(ek_rule_sizes(inference, n, "shape", extents, &rank));
    EK_TRY(ek_infer_result(inference, n, x->type->dtype, rank, extents));

    const ek_size *before = ek_type_elements(cx, x->type), *after = ek_type_elements(cx, n->type);
    if (ek_require_equal(inference, n->loc, before, after))
        return EK_OK;
    return ek_rule_error(inference, n, "%s has %s elements, but %s has %s", ek_node_text(cx, x),
                         ek_size_text(cx, before), ek_type_text(cx, n->type),
                         ek_size_text(cx, after));
}

/* Some neighbouring axes of a type. */
typedef struct run {
    const ek_type *type;
    int start, count;
} run;

static const ek_size *run_elements(ek_context *cx, const run *r)
{
    return ek_size_product(cx, r->type->extents + r->start, (size_t)r->count);
}

/* Finds the shortest runs that hold equally many elements, or else takes all that is left. */
static void match_runs(ek_context *cx, run *from, run *to)
{
    int from_left = from->type->rank - from->start, to_left = to->type->rank - to->start;

    for (int total = 1; total < from_left + to_left; total++)
        for (from->count = EK_MAX(total - to_left, 0); from->count <= EK_MIN(total, from_left);
             from->count++) {
            to->count = total - from->count;
            if (run_elements(cx, from) == run_elements(cx, to))
                return;
        }
    from->count = from_left;
    to->count = to_left;
}

/* Flattening each run apart keeps the subscripts of the axes that do not change plain. */
ek_node *ek_expand_reshape(ek_builder *b, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK], *subscripts[EK_MAX_RANK];
    run from = {.type = n->in[0]->type}, to = {.type = n->type};

    ek_build_indices(b, n->type, at);
    for (; from.start < from.type->rank; from.start += from.count, to.start += to.count) {
        match_runs(b->cx, &from, &to);
        const ek_size *position =
            to.count ? ek_flatten(b->cx, to.count, to.type->extents + to.start, at + to.start)
                     : ek_size_constant(b->cx, 0);
        ek_unflatten(b->cx, from.count, from.type->extents + from.start, position,
                     subscripts + from.start);
    }
    return build_view(b, n, subscripts, NULL);
}

ek_status ek_shape_squeeze(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];
    int axis;

    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    if (!ek_require_equal(inference, n->loc, x->extents[axis], ek_size_constant(cx, 1)))
        return ek_rule_error(inference, n, "axis %d of %s is %s, not 1", axis,
                             ek_node_text(cx, n->in[0]), ek_size_text(cx, x->extents[axis]));
    for (int i = 0; i < x->rank - 1; i++)
        extents[i] = x->extents[i < axis ? i : i + 1];
    return ek_infer_result(inference, n, x->dtype, x->rank - 1, extents);
}

ek_status ek_shape_unsqueeze(ek_inference *inference, ek_node *n)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK + 1];
    int axis;

    EK_TRY(ek_rule_axis(inference, n, x->rank + 1, &axis));
    for (int i = 0; i < x->rank; i++)
        extents[i < axis ? i : i + 1] = x->extents[i];
    extents[axis] = ek_size_constant(inference->cx, 1);
    return ek_infer_result(inference, n, x->dtype, x->rank + 1, extents);
}

static int source_axis(const ek_node *transpose, int axis)
{
    return (int)ek_node_attr(transpose, "perm")->items[axis].scalar->value.i;
}

ek_status ek_shape_transpose(ek_inference *inference, ek_node *n)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];

    EK_TRY(ek_rule_axes(inference, n, "perm", x->rank));
    EK_TRY(ek_rule_per_axis(inference, n, "perm", x->rank, false));
    for (int axis = 0; axis < x->rank; axis++)
        extents[axis] = x->extents[source_axis(n, axis)];
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

ek_node *ek_expand_transpose(ek_builder *b, const ek_node *n)
{
    const ek_size *subscripts[EK_MAX_RANK];
    for (int axis = 0; axis < n->type->rank; axis++)
        subscripts[source_axis(n, axis)] = ek_build_index(b, NULL, n->type->extents[axis]);
    return build_view(b, n, subscripts, NULL);
}

ek_status ek_shape_broadcast(ek_inference *inference, ek_node *n)
{
    const ek_size *extents[EK_MAX_RANK];
    int rank;

    EK_TRY(ek_rule_sizes(inference, n, "shape", extents, &rank));
    EK_TRY(ek_rule_broadcasts(inference, n, n->in[0], rank, extents));
    return ek_infer_result(inference, n, n->in[0]->type->dtype, rank, extents);
}

ek_node *ek_expand_broadcast(ek_builder *b, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK];
    int rank = n->type->rank;

    ek_build_indices(b, n->type, at);
    return ek_build_statement(b, NULL, rank, ek_build_broadcast(b, n->in[0], at, rank));
}

ek_status ek_shape_slice(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type;
    const ek_size *start = ek_attr_as_size(cx, ek_node_attr(n, "start"));
    const ek_size *stop = ek_attr_as_size(cx, ek_node_attr(n, "stop"));
    int64_t step = ek_node_int(n, "step");
    int axis;

    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    if (step < 1)
        return ek_rule_error(inference, n, "'step' is %" PRId64 ", but must be positive", step);

    const ek_size *zero = ek_size_constant(cx, 0);
    const ek_size *count = ek_size_ceil_div(cx, ek_size_sub(cx, stop, start), step);
    const ek_size *end = ek_size_add(cx, start, ek_size_affine(cx, count, step, 1 - step));
    EK_TRY(ek_rule_resized(inference, n, x->dtype, axis, ek_size_max(cx, count, zero)));

    /* Otherwise `stop=-1`, meant as Python means it, would quietly give nothing. */
    if (stop->range.high < 0 || start->range.high < 0)
        return ek_rule_error(inference, n,
                             "start=%s and stop=%s must not be negative: positions do not count "
                             "from the end",
                             ek_size_text(cx, start), ek_size_text(cx, stop));

    const ek_expr *inside = ek_span_inside(inference->m, start, end, x->extents[axis]);
    if (ek_require_unless_empty(inference, n->loc, inside, n->type->extents, x->rank))
        return EK_OK;
    return ek_rule_error(inference, n, "positions %s..%s leave axis %d of %s",
                         ek_size_text(cx, start), ek_size_text(cx, stop), axis,
                         ek_node_text(cx, n->in[0]));
}

ek_node *ek_expand_slice(ek_builder *b, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK];
    int64_t axis = ek_node_int(n, "axis");

    ek_build_indices(b, n->type, at);
    at[axis] = ek_size_add(b->cx, ek_attr_as_size(b->cx, ek_node_attr(n, "start")),
                           ek_size_affine(b->cx, at[axis], ek_node_int(n, "step"), 0));
    return build_view(b, n, at, NULL);
}

/* The value adapts as a literal does, except that the default, 0.0, suits every type. */
static ek_status check_pad_value(ek_inference *inference, const ek_node *n, ek_dtype dtype)
{
    const ek_expr *value = ek_node_attr(n, "value")->scalar;
    double real = value->value.f;

    if (value->dtype == EK_LITERAL_FLOAT && !ek_dtype_is(dtype, EK_CLASS_FLOAT) &&
        real == floor(real) && fabs(real) <= 0x1p53)
        value = ek_attr_of_int(inference->m, (int64_t)real).scalar;
    if (value->dtype == EK_LITERAL_INT && dtype == EK_BOOL && value->value.u <= 1)
        return EK_OK;
    if (!ek_infer_adapt(inference, n->loc, value, dtype))
        return EK_INVALID;
    if (ek_dtype_is(value->dtype, EK_CLASS_FLOAT) && !ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return ek_rule_error(inference, n,
                             "'value' is %s, but %s holds no floats; cast one of them",
                             ek_dtype_name(value->dtype), ek_node_text(inference->cx, n->in[0]));
    return EK_OK;
}

ek_status ek_shape_pad(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];

    EK_TRY(ek_rule_per_axis(inference, n, "pad", x->rank, true));
    EK_TRY(check_pad_value(inference, n, x->dtype));
    for (int axis = 0; axis < x->rank; axis++) {
        const ek_size *added = ek_size_add(cx, ek_node_per_axis(cx, n, "pad", axis, 0),
                                           ek_node_per_axis(cx, n, "pad", axis, 1));
        extents[axis] = ek_size_add(cx, x->extents[axis], added);
    }
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

ek_node *ek_expand_pad(ek_builder *b, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    for (int axis = 0; axis < n->type->rank; axis++)
        at[axis] = ek_size_sub(b->cx, at[axis], ek_node_per_axis(b->cx, n, "pad", axis, 0));
    return build_view(b, n, at, ek_build_number(b, n->type->dtype, ek_node_attr(n, "value")));
}
