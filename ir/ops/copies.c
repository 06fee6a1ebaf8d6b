/* Ops that move elements between tensors: concat, gather, scatter and store. */
#include <assert.h>

#include "ir/ops/rules.h"

/* An element tries each part of its statement in turn, so longer lists are joined as a tree. */
enum { MOST_PARTS = 8 };

ek_status ek_shape_concat(ek_inference *inference, ek_node *n)
{
    const ek_node *first = n->in[0];
    const ek_size *length = ek_size_constant(inference->cx, 0);
    int rank = first->type->rank, axis;

    EK_TRY(ek_rule_operands(inference, n, n->in_count, EK_CLASS_ANY));
    EK_TRY(ek_rule_axis(inference, n, rank, &axis));
    for (int slot = 0; slot < n->in_count; slot++) {
        const ek_node *part = n->in[slot];
        EK_TRY(ek_rule_rank(inference, n, part, rank, rank));
        for (int other = 0; other < rank; other++)
            if (other != axis)
                EK_TRY(ek_rule_agree(inference, n, first, other, part, other));
        length = ek_size_add(inference->cx, length, part->type->extents[axis]);
    }
    return ek_rule_resized(inference, n, first->type->dtype, axis, length);
}

/* Each part is the fallback of the one before. Adding them up would lose -0. */
static ek_node *join_few(ek_builder *b, const ek_node *n, const char *suffix, ek_node *const *parts,
                         int count)
{
    int64_t axis = ek_node_int(n, "axis");
    const ek_size *starts[MOST_PARTS + 1] = {ek_size_constant(b->cx, 0)}, *at[EK_MAX_RANK];

    assert(count > 0 && count <= MOST_PARTS);
    for (int i = 0; i < count; i++)
        starts[i + 1] = ek_size_add(b->cx, starts[i], parts[i]->type->extents[axis]);
    for (int i = 0; i < n->type->rank; i++)
        at[i] = ek_build_index(b, NULL, i == axis ? starts[count] : n->type->extents[i]);

    const ek_size *position = at[axis];
    const ek_expr *value = ek_expr_number(b->m, n->type->dtype, 0);
    for (int i = count - 1; i >= 0; i--) {
        at[axis] = ek_size_sub(b->cx, position, starts[i]);
        if (starts[i + 1] != starts[i])
            value = ek_build_read(b, parts[i], at, value);
    }
    return ek_build_statement(b, suffix, n->type->rank, value);
}

ek_node *ek_expand_concat(ek_builder *b, const ek_node *n)
{
    int count = n->in_count;
    ek_node **parts = EK_COPY(&b->cx->scratch, n->in, (size_t)count);

    while (count > MOST_PARTS) {
        int joined = 0;
        for (int i = 0; i < count; i += MOST_PARTS) {
            int few = EK_MIN(count - i, MOST_PARTS);
            parts[joined++] = few > 1 ? join_few(b, n, "part", parts + i, few) : parts[i];
        }
        count = joined;
    }
    return join_few(b, n, NULL, parts, count);
}

/* What `gather` gives: the shape of `x`, with that of the positions in place of the axis. */
typedef struct gathered {
    int rank;
    const ek_size *extents[2 * EK_MAX_RANK];
} gathered;

static ek_status find_gathered(ek_inference *inference, ek_node *n, gathered *shape)
{
    const ek_type *x = n->in[0]->type, *positions = n->in[1]->type;
    int axis;

    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    if (!ek_dtype_is(positions->dtype, EK_CLASS_INTEGER))
        return ek_rule_error(inference, n, "the positions %s must be integers",
                             ek_node_text(inference->cx, n->in[1]));

    for (int i = 0; i < axis; i++)
        shape->extents[shape->rank++] = x->extents[i];
    for (int i = 0; i < positions->rank; i++)
        shape->extents[shape->rank++] = positions->extents[i];
    for (int i = axis + 1; i < x->rank; i++)
        shape->extents[shape->rank++] = x->extents[i];
    return EK_OK;
}

ek_status ek_shape_gather(ek_inference *inference, ek_node *n)
{
    gathered shape = {0};
    EK_TRY(find_gathered(inference, n, &shape));
    return ek_infer_result(inference, n, n->in[0]->type->dtype, shape.rank, shape.extents);
}

ek_node *ek_expand_gather(ek_builder *b, const ek_node *n)
{
    ek_module *m = b->m;
    ek_node *x = n->in[0], *positions = n->in[1];
    int64_t axis = ek_node_int(n, "axis");
    const ek_size *at[EK_MAX_RANK];
    const ek_expr *subscripts[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    const ek_expr *position = ek_build_read_as(b, EK_I64, positions, at + axis);
    if (ek_dtype_is(positions->type->dtype, EK_CLASS_SIGNED)) {
        const ek_expr *extent = ek_expr_size(m, x->type->extents[axis]);
        const ek_expr *negative =
            ek_expr_binary(m, EK_PRIM_LT, position, ek_expr_number(m, EK_I64, 0));
        position =
            ek_expr_select(m, negative, ek_expr_binary(m, EK_PRIM_ADD, position, extent), position);
    }
    for (int i = 0; i < x->type->rank; i++)
        subscripts[i] = i == axis
                            ? position
                            : ek_expr_size(m, at[i < axis ? i : i + positions->type->rank - 1]);

    const ek_expr *read = ek_build_gather(b, x, subscripts, ek_expr_number(m, n->type->dtype, 0));
    return ek_build_statement(b, NULL, n->type->rank, read);
}

/* The result is `x` with a part of it changed. */
static ek_status check_update(ek_inference *inference, ek_node *n, const ek_node *part)
{
    const ek_node *x = n->in[0];
    n->type = x->type;
    if (part->type->dtype == x->type->dtype)
        return EK_OK;
    return ek_rule_error(inference, n, "%s and %s differ in element type; cast one of them",
                         ek_node_text(inference->cx, x), ek_node_text(inference->cx, part));
}

ek_status ek_shape_scatter(ek_inference *inference, ek_node *n)
{
    gathered shape = {0};

    EK_TRY(
        ek_rule_operands(inference, n, 1, ek_node_bool(n, "add") ? EK_CLASS_NUMBER : EK_CLASS_ANY));
    EK_TRY(check_update(inference, n, n->in[2]));
    EK_TRY(find_gathered(inference, n, &shape));
    return ek_rule_shape(inference, n, "part", n->in[2], shape.rank, shape.extents);
}

ek_status ek_shape_store(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type, *part = n->in[1]->type;
    const ek_size *at[EK_MAX_RANK];
    int count;

    EK_TRY(check_update(inference, n, n->in[1]));
    EK_TRY(ek_rule_rank(inference, n, n->in[1], x->rank, x->rank));
    EK_TRY(ek_rule_sizes(inference, n, "at", at, &count));
    EK_TRY(ek_rule_per_axis(inference, n, "at", x->rank, false));

    for (int axis = 0; axis < count; axis++) {
        const ek_size *end = ek_size_add(cx, at[axis], part->extents[axis]);
        const ek_expr *inside = ek_span_inside(inference->m, at[axis], end, x->extents[axis]);
        if (!ek_require_unless_empty(inference, n->loc, inside, part->extents, part->rank))
            return ek_rule_error(inference, n, "positions %s..%s leave axis %d of %s",
                                 ek_size_text(cx, at[axis]), ek_size_text(cx, end), axis,
                                 ek_node_text(cx, n->in[0]));
    }
    return EK_OK;
}
