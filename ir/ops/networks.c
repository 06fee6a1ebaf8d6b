/* Softmax and attention. They compute in the wide type, from each value's distance to the peak. */
#include <assert.h>
#include <math.h>

#include "ir/ops/rules.h"

/* The statistics of the rows of `x` that lie along `axis`. */
typedef struct rows {
    ek_node *x, *peak, *total;
    int axis;
} rows;

static const ek_expr *below_peak(ek_builder *b, const rows *r, const ek_size *const *at)
{
    const ek_expr *x = ek_build_read_as(b, r->peak->type->dtype, r->x, at);
    return ek_expr_binary(b->m, EK_PRIM_SUB, x, ek_build_read_row(b, r->peak, at, r->axis));
}

static const ek_expr *exponential(ek_builder *b, const rows *r, const ek_size *const *at)
{
    return ek_expr_unary(b->m, EK_PRIM_EXP, below_peak(b, r, at));
}

/* With `finite_peak`, a row that is all -inf has exponentials of 0 rather than NaN. */
static rows measure_rows(ek_builder *b, ek_node *x, int axis, bool finite_peak)
{
    ek_module *m = b->m;
    ek_dtype wide = ek_dtype_computed(x->type->dtype);
    int rank = x->type->rank - 1;
    const ek_size *at[EK_MAX_RANK];
    rows r = {.x = x, .axis = axis};

    ek_build_rows(b, x->type, axis, at);
    const ek_expr *peak = ek_expr_reduce(m, EK_PRIM_MAXIMUM, ek_build_reducers(b, rank),
                                         ek_build_read_as(b, wide, x, at));
    if (finite_peak)
        peak = ek_expr_binary(m, EK_PRIM_MAXIMUM, peak,
                              ek_expr_number(m, wide, -ek_dtype_get(wide)->largest));
    r.peak = ek_build_statement(b, "max", rank, peak);

    ek_build_rows(b, x->type, axis, at);
    r.total = ek_build_reduction(b, "sum", rank, EK_PRIM_ADD, exponential(b, &r, at));
    return r;
}

ek_status ek_shape_softmax(ek_inference *inference, ek_node *n)
{
    int axis;

    EK_TRY(ek_rule_operands(inference, n, 1, EK_CLASS_FLOAT));
    n->type = n->in[0]->type;
    return ek_rule_axis(inference, n, n->type->rank, &axis);
}

static ek_node *expand_softmax(ek_builder *b, const ek_node *n, bool logarithm)
{
    ek_module *m = b->m;
    rows r = measure_rows(b, n->in[0], (int)ek_node_int(n, "axis"), false);
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    const ek_expr *y = logarithm ? below_peak(b, &r, at) : exponential(b, &r, at);
    const ek_expr *total = ek_build_read_row(b, r.total, at, r.axis);
    y = logarithm ? ek_expr_binary(m, EK_PRIM_SUB, y, ek_expr_unary(m, EK_PRIM_LOG, total))
                  : ek_expr_binary(m, EK_PRIM_DIV, y, total);
    return ek_build_statement(b, NULL, n->type->rank, ek_expr_convert(m, n->type->dtype, y));
}

ek_node *ek_expand_softmax(ek_builder *b, const ek_node *n)
{
    return expand_softmax(b, n, false);
}

ek_node *ek_expand_log_softmax(ek_builder *b, const ek_node *n)
{
    return expand_softmax(b, n, true);
}

/* Attention's inputs, and its last three axes. */
enum { Q, K, V, MASK };
enum { HEAD = -3, TOKEN = -2, FEATURE = -1 };

static const ek_size *extent_of(const ek_node *n, int from_end)
{
    return n->type->extents[n->type->rank + from_end];
}

static int attention_rank(const ek_node *n)
{
    assert(n->type->rank >= -HEAD);
    return n->type->rank;
}

static ek_status check_mask(ek_inference *inference, const ek_node *n, const ek_broadcast *scores)
{
    const ek_node *mask = n->in[MASK];
    if (mask->type->dtype != EK_BOOL && mask->type->dtype != n->in[Q]->type->dtype)
        return ek_rule_error(inference, n, "the mask %s must hold bool or the element type of %s",
                             ek_node_text(inference->cx, mask),
                             ek_node_text(inference->cx, n->in[Q]));
    return ek_rule_broadcasts(inference, n, mask, scores->rank, scores->extents);
}

ek_status ek_shape_attention(ek_inference *inference, ek_node *n)
{
    const ek_node *q = n->in[Q], *k = n->in[K], *v = n->in[V];
    ek_broadcast shape = {0};

    EK_TRY(ek_rule_operands(inference, n, MASK, EK_CLASS_FLOAT));
    for (int slot = Q; slot < MASK; slot++) {
        const ek_node *operand = n->in[slot];
        EK_TRY(ek_rule_rank(inference, n, operand, -HEAD, EK_MAX_RANK));
        EK_TRY(ek_infer_broadcast(inference, n->loc, &shape, operand, operand->type->rank + HEAD));
    }
    EK_TRY(ek_rule_agree(inference, n, q, FEATURE, k, FEATURE));
    EK_TRY(ek_rule_agree(inference, n, k, TOKEN, v, TOKEN));
    EK_TRY(ek_rule_agree(inference, n, k, HEAD, v, HEAD));
    if (extent_of(k, HEAD) != extent_of(q, HEAD))
        EK_TRY(ek_rule_divides(inference, n, "the number of key heads", extent_of(k, HEAD), q,
                               q->type->rank + HEAD));

    shape.extents[shape.rank++] = extent_of(q, HEAD);
    shape.extents[shape.rank++] = extent_of(q, TOKEN);
    shape.extents[shape.rank++] = extent_of(k, TOKEN);
    EK_TRY(ek_infer_check_shape(inference, n, ek_dtype_computed(q->type->dtype), shape.rank,
                                shape.extents));
    if (n->in_count > MASK)
        EK_TRY(check_mask(inference, n, &shape));

    shape.extents[shape.rank - 1] = extent_of(v, FEATURE);
    return ek_infer_result(inference, n, q->type->dtype, shape.rank, shape.extents);
}

/* Reads `operand` in the wide type, at the batch and head of `at`. Query heads share the others. */
static const ek_expr *read_head(ek_builder *b, const ek_node *n, ek_node *operand,
                                const ek_size *const *at, const ek_size *token,
                                const ek_size *feature)
{
    int rank = attention_rank(n);
    const ek_size *heads = extent_of(n, HEAD), *own_heads = extent_of(operand, HEAD);
    const ek_size *subscripts[EK_MAX_RANK];

    assert(rank >= -HEAD && rank <= EK_MAX_RANK);
    for (int axis = 0; axis < rank; axis++)
        subscripts[axis] = at[axis];
    if (own_heads != heads)
        subscripts[rank + HEAD] =
            ek_size_div(b->cx, at[rank + HEAD], ek_size_div(b->cx, heads, own_heads));
    subscripts[rank + TOKEN] = token;
    subscripts[rank + FEATURE] = feature;
    return ek_expr_convert(b->m, ek_dtype_computed(n->type->dtype),
                           ek_build_broadcast(b, operand, subscripts, rank));
}

static const ek_expr *apply_masks(ek_builder *b, const ek_node *n, const ek_size *const *at,
                                  const ek_expr *score)
{
    ek_module *m = b->m;
    int rank = attention_rank(n);
    const ek_expr *dropped = ek_expr_number(m, score->dtype, -INFINITY);

    if (n->in_count > MASK) {
        const ek_expr *mask = ek_build_broadcast(b, n->in[MASK], at, rank);
        score = mask->dtype == EK_BOOL
                    ? ek_expr_select(m, mask, score, dropped)
                    : ek_expr_binary(m, EK_PRIM_ADD, score, ek_expr_convert(m, score->dtype, mask));
    }
    if (!ek_node_bool(n, "causal"))
        return score;

    const ek_size *past = ek_size_sub(b->cx, extent_of(n->in[K], TOKEN), extent_of(n, TOKEN));
    const ek_size *last_seen = ek_size_add(b->cx, at[rank - 2], past);
    return ek_expr_select(m, ek_expr_compare(m, EK_PRIM_LE, at[rank - 1], last_seen), score,
                          dropped);
}

static ek_node *build_scores(ek_builder *b, const ek_node *n)
{
    ek_module *m = b->m;
    int rank = attention_rank(n);
    const ek_size *features = extent_of(n->in[Q], FEATURE), *at[EK_MAX_RANK];

    assert(rank >= -HEAD);
    for (int axis = 0; axis < rank - 1; axis++)
        at[axis] = ek_build_index(b, NULL, n->type->extents[axis]);
    at[rank - 1] = ek_build_index(b, "t", extent_of(n->in[K], TOKEN));

    const ek_size *e = ek_build_index(b, "e", features);
    const ek_expr *q = read_head(b, n, n->in[Q], at, at[rank - 2], e);
    const ek_expr *k = read_head(b, n, n->in[K], at, at[rank - 1], e);
    const ek_expr *dot = ek_expr_reduce(m, EK_PRIM_ADD, ek_build_reducers(b, rank),
                                        ek_expr_binary(m, EK_PRIM_MUL, q, k));

    const ek_attr *given = ek_node_attr(n, "scale");
    const ek_expr *scale =
        given->kind == EK_ATTR_NONE
            ? ek_expr_unary(m, EK_PRIM_RSQRT, ek_build_count(b, dot->dtype, features))
            : ek_build_number(b, dot->dtype, given);
    const ek_expr *score = apply_masks(b, n, at, ek_expr_binary(m, EK_PRIM_MUL, dot, scale));
    return ek_build_statement(b, "scores", rank, score);
}

/*
 * The exponentials are rounded to the operands' type, so that the second product is as narrow as
 * the first. Dividing by their sum comes after it: in a long row, the quotients would underflow.
 */
ek_node *ek_expand_attention(ek_builder *b, const ek_node *n)
{
    ek_module *m = b->m;
    ek_dtype dtype = n->type->dtype, wide = ek_dtype_computed(dtype);
    int rank = attention_rank(n);
    rows r = measure_rows(b, build_scores(b, n), rank - 1, true);
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, r.x->type, at);
    ek_node *shares =
        ek_build_statement(b, "exp", rank, ek_expr_convert(m, dtype, exponential(b, &r, at)));

    ek_build_indices(b, n->type, at);
    const ek_size *feature = at[rank - 1];
    const ek_size *t = at[rank - 1] = ek_build_index(b, "t", extent_of(shares, -1));
    const ek_expr *share = ek_build_read_as(b, wide, shares, at);
    const ek_expr *v = read_head(b, n, n->in[V], at, t, feature);
    const ek_expr *mix = ek_expr_reduce(m, EK_PRIM_ADD, ek_build_reducers(b, rank),
                                        ek_expr_binary(m, EK_PRIM_MUL, share, v));

    /* The peak adds 1 to the sum, so only a fully masked row has less; it then gives 0 / 1. */
    const ek_expr *total = ek_expr_binary(m, EK_PRIM_MAXIMUM, ek_build_read(b, r.total, at, NULL),
                                          ek_expr_number(m, wide, 1));
    const ek_expr *y = ek_expr_binary(m, EK_PRIM_DIV, mix, total);
    return ek_build_statement(b, NULL, rank, ek_expr_convert(m, dtype, y));
}
