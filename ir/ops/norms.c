/* Norms. They compute in the wide type and round once, at the end. */
#include <assert.h>

#include "ir/ops/rules.h"

enum { X, GAIN, BIAS, MEAN, VARIANCE };

ek_status ek_shape_norm(ek_inference *inference, ek_node *n)
{
    const ek_type *x = n->in[X]->type;
    int axis;

    EK_TRY(ek_rule_operands(inference, n, 1, EK_CLASS_FLOAT));
    EK_TRY(ek_rule_axis(inference, n, x->rank, &axis));
    for (int slot = GAIN; slot < n->in_count; slot++) {
        const ek_node *vector = n->in[slot];
        if (vector->type->dtype != x->dtype && vector->type->dtype != EK_F32)
            return ek_rule_error(inference, n, "%s must hold f32 or the element type of %s",
                                 ek_node_text(inference->cx, vector),
                                 ek_node_text(inference->cx, n->in[X]));
        EK_TRY(ek_rule_shape(inference, n, "vector", vector, 1, &x->extents[axis]));
    }
    n->type = x;
    return EK_OK;
}

ek_status ek_shape_group_norm(ek_inference *inference, ek_node *n)
{
    EK_TRY(ek_shape_norm(inference, n));
    return ek_rule_divides(inference, n, "'groups'",
                           ek_size_constant(inference->cx, ek_node_int(n, "groups")), n->in[X],
                           (int)ek_node_int(n, "axis"));
}

/* A norm that is being expanded. */
typedef struct norm {
    ek_builder *b;
    const ek_node *n;
    ek_dtype wide;
    int axis;
    const ek_size *groups, *group_size; /* NULL if statistics are over the axis alone */
    ek_node *mean;                      /* NULL if the norm does not centre */
    const ek_size *at[EK_MAX_RANK];     /* where the statement in hand reads `x` */
    const ek_size *set[EK_MAX_RANK];    /* and where it reads a statistic */
} norm;

static norm start_norm(ek_builder *b, const ek_node *n)
{
    return (norm){.b = b,
                  .n = n,
                  .wide = ek_dtype_computed(n->type->dtype),
                  .axis = (int)ek_node_int(n, "axis")};
}

/* Declares the indices of a statistic, and then those that it sums over. Returns its rank. */
static int begin_statistic(norm *s)
{
    ek_builder *b = s->b;
    const ek_type *x = s->n->type;
    int axis = s->axis;

    assert(axis >= 0 && axis < x->rank);
    if (!s->groups) {
        ek_build_rows(b, x, axis, s->at);
        for (int i = 0; i < x->rank - 1; i++)
            s->set[i] = s->at[i < axis ? i : i + 1];
        return x->rank - 1;
    }
    for (int i = 0; i <= axis; i++)
        s->at[i] = s->set[i] = ek_build_index(b, NULL, i < axis ? x->extents[i] : s->groups);
    s->at[axis] = ek_size_add(b->cx, ek_size_mul(b->cx, s->set[axis], s->group_size),
                              ek_build_index(b, NULL, s->group_size));
    for (int i = axis + 1; i < x->rank; i++)
        s->at[i] = ek_build_index(b, NULL, x->extents[i]);
    return axis + 1;
}

static void begin_result(norm *s)
{
    ek_build_indices(s->b, s->n->type, s->at);
    for (int i = 0, next = 0; i < s->n->type->rank; i++) {
        if (i != s->axis)
            s->set[next++] = s->at[i];
        else if (s->groups)
            s->set[next++] = ek_size_div(s->b->cx, s->at[i], s->group_size);
    }
}

static const ek_expr *read_centred(norm *s)
{
    const ek_expr *x = ek_build_read_as(s->b, s->wide, s->n->in[X], s->at);
    if (!s->mean)
        return x;
    return ek_expr_binary(s->b->m, EK_PRIM_SUB, x, ek_build_read(s->b, s->mean, s->set, NULL));
}

static const ek_expr *read_vector(norm *s, ek_node *vector)
{
    return ek_build_read_as(s->b, s->wide, vector, &s->at[s->axis]);
}

static const ek_expr *average(norm *s, int rank, const ek_expr *value)
{
    uint64_t over = ek_build_reducers(s->b, rank);
    return ek_build_average(s->b, ek_expr_reduce(s->b->m, EK_PRIM_ADD, over, value), rank);
}

static const ek_expr *inverse_deviation(norm *s, const ek_expr *variance)
{
    ek_module *m = s->b->m;
    const ek_expr *eps = ek_build_number(s->b, s->wide, ek_node_attr(s->n, "eps"));
    return ek_expr_unary(m, EK_PRIM_RSQRT, ek_expr_binary(m, EK_PRIM_ADD, variance, eps));
}

static ek_node *end_result(norm *s, const ek_expr *value)
{
    const ek_type *type = s->n->type;
    return ek_build_statement(s->b, NULL, type->rank, ek_expr_convert(s->b->m, type->dtype, value));
}

/* The variance takes a second pass: mean(x^2) - mean(x)^2 cancels when the mean is large. */
static ek_node *normalise(norm *s, bool centre)
{
    ek_builder *b = s->b;
    ek_module *m = b->m;

    if (centre) {
        int rank = begin_statistic(s);
        s->mean = ek_build_statement(b, "mean", rank, average(s, rank, read_centred(s)));
    }
    int rank = begin_statistic(s);
    const ek_expr *variance = average(s, rank, ek_expr_unary(m, EK_PRIM_SQUARE, read_centred(s)));
    ek_node *scale = ek_build_statement(b, "scale", rank, inverse_deviation(s, variance));

    begin_result(s);
    const ek_expr *y = read_centred(s);
    y = ek_expr_binary(m, EK_PRIM_MUL, y, ek_build_read(b, scale, s->set, NULL));
    y = ek_expr_binary(m, EK_PRIM_MUL, y, read_vector(s, s->n->in[GAIN]));
    if (s->n->in_count > BIAS)
        y = ek_expr_binary(m, EK_PRIM_ADD, y, read_vector(s, s->n->in[BIAS]));
    return end_result(s, y);
}

ek_node *ek_expand_layer_norm(ek_builder *b, const ek_node *n)
{
    norm s = start_norm(b, n);
    return normalise(&s, true);
}

ek_node *ek_expand_rms_norm(ek_builder *b, const ek_node *n)
{
    norm s = start_norm(b, n);
    return normalise(&s, false);
}

ek_node *ek_expand_group_norm(ek_builder *b, const ek_node *n)
{
    norm s = start_norm(b, n);
    s.groups = ek_size_constant(b->cx, ek_node_int(n, "groups"));
    s.group_size = ek_size_div(b->cx, n->type->extents[s.axis], s.groups);
    return normalise(&s, true);
}

/* The scale and shift depend on the vectors alone, so with weights they fold away. */
ek_node *ek_expand_batch_norm(ek_builder *b, const ek_node *n)
{
    ek_module *m = b->m;
    norm s = start_norm(b, n);

    s.at[s.axis] = ek_build_index(b, "c", n->type->extents[s.axis]);
    const ek_expr *gain = read_vector(&s, n->in[GAIN]);
    const ek_expr *inverse = inverse_deviation(&s, read_vector(&s, n->in[VARIANCE]));
    ek_node *scale =
        ek_build_statement(b, "scale", 1, ek_expr_binary(m, EK_PRIM_MUL, gain, inverse));

    s.at[s.axis] = ek_build_index(b, "c", n->type->extents[s.axis]);
    const ek_expr *bias = read_vector(&s, n->in[BIAS]);
    const ek_expr *mean = read_vector(&s, n->in[MEAN]);
    mean = ek_expr_binary(m, EK_PRIM_MUL, mean, read_vector(&s, scale));
    ek_node *shift = ek_build_statement(b, "shift", 1, ek_expr_binary(m, EK_PRIM_SUB, bias, mean));

    begin_result(&s);
    const ek_expr *y = read_centred(&s);
    y = ek_expr_binary(m, EK_PRIM_MUL, y, read_vector(&s, scale));
    return end_result(&s, ek_expr_binary(m, EK_PRIM_ADD, y, read_vector(&s, shift)));
}
