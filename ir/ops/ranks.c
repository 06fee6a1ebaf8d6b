/*
 * Collectives and sharded weights. Libraries exchange contiguous blocks in order of rank, so along
 * any axis but the first, a statement before or after the exchange puts the elements in place.
 */
#include "ir/ops/ranks.h"

#include <inttypes.h>

#include "ir/ops/rules.h"

const char *ek_collective_name(ek_collective collective)
{
    static const char *const names[] = {[EK_ALL_REDUCE] = "all_reduce",
                                        [EK_ALL_GATHER] = "all_gather",
                                        [EK_REDUCE_SCATTER] = "reduce_scatter",
                                        [EK_ALL_TO_ALL] = "all_to_all"};

    return names[collective];
}

static const ek_size *ranks_of(const ek_module *m)
{
    return ek_size_constant(m->cx, m->ranks);
}

const ek_size *ek_collective_count(const ek_module *m, const ek_node *n)
{
    const ek_node *block = n->op->collective == EK_ALL_GATHER ? n->in[0] : n;
    const ek_size *count = ek_type_elements(m->cx, block->type);

    return n->op->collective == EK_ALL_TO_ALL ? ek_size_div(m->cx, count, ranks_of(m)) : count;
}

static const ek_type *with_extent(ek_context *cx, const ek_type *type, int axis,
                                  const ek_size *extent)
{
    const ek_size *extents[EK_MAX_RANK];

    for (int i = 0; i < type->rank; i++)
        extents[i] = i == axis ? extent : type->extents[i];
    return ek_type_tensor(cx, type->dtype, type->rank, extents);
}

const ek_type *ek_node_whole_type(ek_context *cx, const ek_node *n)
{
    if (!ek_is_shard(n))
        return n->type;

    int axis = (int)ek_node_int(n, "axis");
    return with_extent(cx, n->type, axis,
                       ek_size_affine(cx, n->type->extents[axis], ek_node_int(n, "ranks"), 0));
}

bool ek_graph_has_collectives(const ek_graph *g)
{
    EK_EACH_NODE (n, g)
        if (n->op->collective)
            return true;
    return false;
}

int64_t ek_graph_ranks(const ek_graph *g)
{
    EK_EACH_NODE (n, g)
        if (n->op->collective || ek_is_shard(n))
            return g->m->ranks;
    return 1;
}

/* ---- Shape rules ---- */

ek_status ek_infer_shard(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    int64_t axis = ek_node_int(n, "axis"), ranks = ek_node_int(n, "ranks");

    if (!n->declared)
        return ek_infer_weight(inference, n);
    EK_TRY(ek_infer_weight(inference, n));
    if (axis < -n->type->rank || axis >= n->type->rank)
        return ek_error(cx, n->loc, "'@shard': axis %" PRId64 " is out of range for %s", axis,
                        ek_node_text(cx, n));
    axis += axis < 0 ? n->type->rank : 0;

    int64_t extent = n->type->extents[axis]->value;
    if (extent % ranks)
        return ek_error(cx, n->loc,
                        "'@shard': RANKS is %" PRId64 ", which does not divide axis %" PRId64
                        " of %s",
                        ranks, axis, ek_node_text(cx, n));
    inference->attrs[ek_node_attr(n, "axis") - n->attrs].scalar =
        ek_attr_of_int(inference->m, axis).scalar;
    n->type = with_extent(cx, n->type, (int)axis, ek_size_constant(cx, extent / ranks));
    n->declared = NULL; /* that was the whole */
    return EK_OK;
}

static ek_status check_operand(ek_inference *inference, const ek_node *n)
{
    if (ek_collective_sums(n->op->collective))
        EK_TRY(ek_rule_operands(inference, n, 1, EK_CLASS_NUMBER));
    if (ek_is_collective(n) || n->in[0]->type->rank < EK_MAX_RANK)
        return EK_OK;
    return ek_rule_error(inference, n, "%s needs one more axis, but the limit on rank is %d",
                         ek_node_text(inference->cx, n->in[0]), EK_MAX_RANK);
}

/* The operand's axis `split` is dealt out, and the ranks' parts are joined on `join`. -1 is none.
 */
static ek_status infer_exchange(ek_inference *inference, ek_node *n, int split, int join)
{
    ek_context *cx = inference->cx;
    const ek_size *ranks = ranks_of(inference->m), *extents[EK_MAX_RANK];
    const ek_type *x = n->in[0]->type;

    EK_TRY(check_operand(inference, n));
    if (split >= 0)
        EK_TRY(ek_rule_divides(inference, n, "RANKS", ranks, n->in[0], split));
    for (int axis = 0; axis < x->rank; axis++) {
        extents[axis] = x->extents[axis];
        if (axis == split && axis != join)
            extents[axis] = ek_size_div(cx, extents[axis], ranks);
        if (axis == join && axis != split)
            extents[axis] = ek_size_mul(cx, extents[axis], ranks);
    }
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

ek_status ek_shape_all_reduce(ek_inference *inference, ek_node *n)
{
    return infer_exchange(inference, n, -1, -1);
}

ek_status ek_shape_all_gather(ek_inference *inference, ek_node *n)
{
    int axis;

    EK_TRY(ek_rule_axis(inference, n, n->in[0]->type->rank, &axis));
    return infer_exchange(inference, n, -1, axis);
}

ek_status ek_shape_reduce_scatter(ek_inference *inference, ek_node *n)
{
    int axis;

    EK_TRY(ek_rule_axis(inference, n, n->in[0]->type->rank, &axis));
    return infer_exchange(inference, n, axis, -1);
}

ek_status ek_shape_all_to_all(ek_inference *inference, ek_node *n)
{
    int split, join;

    EK_TRY(ek_rule_named_axis(inference, n, "split", n->in[0]->type->rank, &split));
    EK_TRY(ek_rule_named_axis(inference, n, "concat", n->in[0]->type->rank, &join));
    return infer_exchange(inference, n, split, join);
}

/* Like `reshape`, it sees its operand as flat, and is told the shape of its result. */
ek_status ek_shape_blocks(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_size *ranks = ranks_of(inference->m), *extents[EK_MAX_RANK];
    int rank;

    EK_TRY(check_operand(inference, n));
    EK_TRY(ek_rule_sizes(inference, n, "shape", extents, &rank));
    EK_TRY(ek_infer_result(inference, n, n->in[0]->type->dtype, rank, extents));

    const ek_size *block = ek_collective_count(inference->m, n);
    const ek_size *all = ek_size_mul(cx, block, ranks);
    ek_collective collective = n->op->collective;
    if (ek_require_equal(inference, n->loc, ek_type_elements(cx, n->in[0]->type),
                         collective == EK_ALL_GATHER ? block : all) &&
        ek_require_equal(inference, n->loc, ek_type_elements(cx, n->type),
                         collective == EK_REDUCE_SCATTER ? block : all))
        return EK_OK;
    return ek_rule_error(inference, n, "%s cannot give %s where RANKS is %" PRId64,
                         ek_node_text(cx, n->in[0]), ek_type_text(cx, n->type),
                         inference->m->ranks);
}

/* ---- Expansions ---- */

/* Whether the ranks' parts of this axis are contiguous blocks as they lie. */
static bool is_outermost(const ek_type *type, int axis)
{
    while (axis > 0 && ek_size_is(type->extents[axis - 1], 1))
        axis--;
    return axis == 0;
}

/* [RANKS, the shape of one part] */
static const ek_type *stacked(const ek_module *m, const ek_type *whole, int axis)
{
    const ek_size *extents[EK_MAX_RANK] = {ranks_of(m)};

    for (int i = 0; i < whole->rank; i++)
        extents[i + 1] =
            i == axis ? ek_size_div(m->cx, whole->extents[i], ranks_of(m)) : whole->extents[i];
    return ek_type_tensor(m->cx, whole->dtype, whole->rank + 1, extents);
}

static ek_node *stack_parts(ek_builder *b, ek_node *x, int axis)
{
    const ek_type *type = stacked(b->m, x->type, axis);
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, type, at);
    at[axis + 1] =
        ek_size_add(b->cx, ek_size_mul(b->cx, at[0], type->extents[axis + 1]), at[axis + 1]);
    return ek_build_statement(b, "parts", type->rank, ek_build_read(b, x, at + 1, NULL));
}

static ek_node *join_parts(ek_builder *b, ek_node *parts, int axis)
{
    const ek_type *type = b->origin->type;
    const ek_size *at[EK_MAX_RANK], *length = parts->type->extents[axis + 1];

    ek_build_indices(b, type, at + 1);
    at[0] = ek_size_div(b->cx, at[axis + 1], length);
    at[axis + 1] = ek_size_mod(b->cx, at[axis + 1], length);
    return ek_build_statement(b, NULL, type->rank, ek_build_read(b, parts, at, NULL));
}

static ek_node *expand_exchange(ek_builder *b, const ek_node *n, int split, int join)
{
    ek_node *x = n->in[0];
    bool joins = join >= 0 && !is_outermost(n->type, join);
    const ek_type *type = joins ? stacked(b->m, n->type, join) : n->type;
    ek_attr extents[EK_MAX_RANK];
    size_t position = 0;

    if (split >= 0 && !is_outermost(x->type, split))
        x = stack_parts(b, x, split);
    for (int axis = 0; axis < type->rank; axis++)
        extents[axis] = ek_attr_of_size(b->m, type->extents[axis]);
    while (ek_op_at(position)->kind != EK_OP_COLLECTIVE ||
           ek_op_at(position)->collective != n->op->collective)
        position++;

    ek_attr shape = ek_attr_of_list(b->m, extents, (size_t)type->rank);
    ek_node *got = ek_build_op(b, joins ? "blocks" : NULL, ek_op_at(position), &x, 1, &shape, type);
    return joins ? join_parts(b, got, join) : got;
}

ek_node *ek_expand_all_gather(ek_builder *b, const ek_node *n)
{
    return expand_exchange(b, n, -1, (int)ek_node_int(n, "axis"));
}

ek_node *ek_expand_reduce_scatter(ek_builder *b, const ek_node *n)
{
    return expand_exchange(b, n, (int)ek_node_int(n, "axis"), -1);
}

ek_node *ek_expand_all_to_all(ek_builder *b, const ek_node *n)
{
    return expand_exchange(b, n, (int)ek_node_int(n, "split"), (int)ek_node_int(n, "concat"));
}
