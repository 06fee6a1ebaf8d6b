/*
 * Turns problems into index statements. A problem adds into its result wherever the projection
 * points, while a statement computes one element at a time. So each axis of the result is solved
 * for its dimensions, and those that remain are summed over.
 */
#include "frontend/timeloop/problem.h"
#include "ir/ops/op.h"

typedef struct tensor {
    const ek_projection *first_use;
    const ek_einsum *producer; /* NULL for an input */
    const ek_size *extents[EK_MAX_RANK];
    ek_node *node;
} tensor;

typedef struct solver {
    ek_builder b;
    const ek_einsum *e;
    const ek_size *values[EK_MAX_DIMENSIONS]; /* over the statement's indices; NULL while open */
    const ek_expr *is_reached;                /* whether the problem has such a point */
} solver;

static bool is_countable(const ek_size *size)
{
    return size->kind != EK_SIZE_UNKNOWN && size->range.high < INT64_MAX;
}

static const ek_dimension *dimension_of(const solver *s, const ek_summand *term)
{
    return &s->e->dimensions.items[term->dimension];
}

/* The sum of the terms that have values. */
static const ek_size *known_part(const solver *s, const ek_projected_axis *axis)
{
    ek_context *cx = s->b.cx;
    const ek_size *sum = ek_size_constant(cx, axis->offset);

    EK_EACH (term, &axis->terms)
        if (s->values[term->dimension])
            sum = ek_size_add(cx, sum,
                              ek_size_affine(cx, s->values[term->dimension], term->coefficient, 0));
    return sum;
}

static void demand(solver *s, ek_prim comparison, const ek_size *a, const ek_size *b)
{
    s->is_reached = ek_expr_binary(s->b.m, EK_PRIM_AND, s->is_reached,
                                   ek_expr_compare(s->b.m, comparison, a, b));
}

static void sum_over(solver *s, size_t dimension)
{
    const ek_dimension *d = &s->e->dimensions.items[dimension];

    s->values[dimension] = ek_build_index(&s->b, d->name, d->bound);
}

static const ek_summand *find_steepest_open(const solver *s, const ek_projected_axis *axis)
{
    const ek_summand *steepest = NULL;

    EK_EACH (term, &axis->terms)
        if (!s->values[term->dimension] && term->coefficient > 0 &&
            (!steepest || term->coefficient > steepest->coefficient))
            steepest = term;
    return steepest;
}

/*
 * If the steepest open term steps over all the others, a division finds it. Otherwise several
 * points land on one element: this gives the term with the fewest values, to be summed over.
 */
static const ek_summand *find_overlapping(const solver *s, const ek_projected_axis *axis,
                                          const ek_summand *steepest)
{
    const ek_summand *fewest = steepest;
    uint64_t span = 0; /* below 2^64, since the axis's extent and offset both fit */

    EK_EACH (term, &axis->terms) {
        int64_t last = dimension_of(s, term)->bound->range.high - 1;

        if (s->values[term->dimension] || term == steepest || !term->coefficient)
            continue;
        span += (uint64_t)term->coefficient * (uint64_t)last;
        if (last < dimension_of(s, fewest)->bound->range.high)
            fewest = term;
    }
    return span < (uint64_t)steepest->coefficient ? NULL : fewest;
}

static void solve_axis(solver *s, const ek_projected_axis *axis, const ek_size *index)
{
    ek_context *cx = s->b.cx;
    const ek_size *zero = ek_size_constant(cx, 0);
    const ek_summand *steepest;

    EK_EACH (term, &axis->terms)
        if (term->coefficient < 0 && !s->values[term->dimension])
            sum_over(s, term->dimension);

    const ek_size *rest = ek_size_sub(cx, index, known_part(s, axis));
    while ((steepest = find_steepest_open(s, axis))) {
        const ek_summand *summed = find_overlapping(s, axis, steepest);
        const ek_size *step = ek_size_constant(cx, steepest->coefficient);

        if (summed) {
            sum_over(s, summed->dimension);
            rest = ek_size_sub(
                cx, rest, ek_size_affine(cx, s->values[summed->dimension], summed->coefficient, 0));
            continue;
        }
        s->values[steepest->dimension] = ek_size_div(cx, rest, step);
        demand(s, EK_PRIM_GE, s->values[steepest->dimension], zero);
        demand(s, EK_PRIM_LT, s->values[steepest->dimension], dimension_of(s, steepest)->bound);
        rest = ek_size_mod(cx, rest, step);
    }
    demand(s, EK_PRIM_EQ, rest, zero);
}

/* An axis that is one open dimension lends its index that dimension's name. */
static void solve_result(solver *s, const ek_projection *result, const tensor *t)
{
    const ek_size *indices[EK_MAX_RANK];
    bool is_plain[EK_MAX_RANK];

    for (size_t i = 0; i < result->axes.count; i++) {
        const ek_projected_axis *axis = &result->axes.items[i];
        const ek_summand *term = axis->terms.items;

        is_plain[i] = axis->terms.count == 1 && term->coefficient == 1 && !axis->offset &&
                      !s->values[term->dimension];
        indices[i] =
            ek_build_index(&s->b, is_plain[i] ? dimension_of(s, term)->name : NULL, t->extents[i]);
        if (is_plain[i])
            s->values[term->dimension] = indices[i];
    }
    for (size_t i = 0; i < result->axes.count; i++)
        if (!is_plain[i])
            solve_axis(s, &result->axes.items[i], indices[i]);
}

/* A NULL `result` sums over every dimension. */
static ek_node *build_statement(ek_graph *g, const ek_einsum *e, const ek_projection *result,
                                const ek_table *tensors, ek_dtype dtype)
{
    ek_module *m = g->m;
    ek_node origin = {.name = result ? result->name : e->name,
                      .loc = result ? result->loc : e->loc};
    solver s = {.e = e, .is_reached = ek_expr_bool(m, true)};
    const ek_expr *zero = ek_expr_number(m, dtype, 0), *product = NULL;
    int rank = result ? (int)result->axes.count : 0;

    ek_builder_start(&s.b, g, &origin);
    s.b.before = NULL;
    if (result)
        solve_result(&s, result, ek_names_find(tensors, result->name));
    for (size_t i = 0; i < e->dimensions.count; i++)
        if (!s.values[i])
            sum_over(&s, i);

    EK_EACH (space, &e->spaces) {
        const tensor *t = ek_names_find(tensors, space->name);
        const ek_size *at[EK_MAX_RANK];

        if (space->is_written)
            continue;
        for (size_t i = 0; i < space->axes.count; i++)
            at[i] = known_part(&s, &space->axes.items[i]);
        const ek_expr *read = ek_build_read(&s.b, t->node, at, zero);
        product = product ? ek_expr_binary(m, EK_PRIM_MUL, product, read) : read;
    }

    const ek_expr *body =
        ek_expr_select(m, s.is_reached, product ? product : ek_expr_number(m, dtype, 1), zero);
    uint64_t summed = 0;
    for (int i = rank; i < s.b.index_count; i++)
        summed |= EK_INDEX_BIT(i);
    return ek_build_statement(&s.b, NULL, rank,
                              summed ? ek_expr_reduce(m, EK_PRIM_ADD, summed, body) : body);
}

static ek_status check_use(ek_context *cx, const tensor *t, const ek_projection *space,
                           const ek_einsum *e)
{
    const ek_projection *earlier = t->first_use;
    bool is_own_result = t->producer == e;

    if (space->axes.count != earlier->axes.count)
        ek_error(cx, space->loc, "'%s' has %zu axes here, and %zu elsewhere", space->name,
                 space->axes.count, earlier->axes.count);
    else if (space->is_written && t->producer)
        ek_error(cx, space->loc, "'%s' is written twice", space->name);
    else if (space->is_written || is_own_result)
        ek_error(cx, space->loc, "'%s' is computed from itself", space->name);
    else
        return EK_OK;
    ek_note(cx, earlier->loc, "'%s' is also used here", space->name);
    return EK_INVALID;
}

/* A result is as large as what is written to it, and an input as all that is read of it. */
static ek_status measure_tensors(ek_context *cx, const ek_einsum *e, ek_table *tensors)
{
    if (!is_countable(ek_einsum_macs(cx, e)))
        return ek_error(cx, e->loc,
                        "the product of the bounds of '%s', its count of multiply-adds, passes the "
                        "limit of 2^63",
                        e->name);
    EK_EACH (space, &e->spaces) {
        tensor *t = ek_names_find(tensors, space->name);

        if (t) {
            EK_TRY(check_use(cx, t, space, e));
        } else {
            t = EK_NEW(&cx->scratch, tensor, 1);
            *t = (tensor){.first_use = space, .producer = space->is_written ? e : NULL};
            ek_names_put(&cx->scratch, tensors, space->name, t);
        }
        for (size_t i = 0; i < space->axes.count; i++) {
            const ek_size *extent = ek_axis_extent(cx, e, &space->axes.items[i]);

            if (!is_countable(extent) || extent->range.low < 1)
                return ek_error(cx, space->loc, "axis %zu of '%s' %s", i, space->name,
                                is_countable(extent) ? "has only negative subscripts"
                                                     : "passes the limit of 2^63");
            if (!t->extents[i] || !t->producer)
                t->extents[i] = t->extents[i] ? ek_size_max(cx, t->extents[i], extent) : extent;
        }
    }
    return EK_OK;
}

static void add_inputs(ek_graph *g, const ek_einsum *e, const ek_table *tensors, ek_dtype dtype)
{
    EK_EACH (space, &e->spaces) {
        tensor *t = ek_names_find(tensors, space->name);

        if (t->producer || t->node)
            continue;
        t->node = ek_node_new(g, NULL, ek_op_of_kind(EK_OP_INPUT), NULL, 0);
        t->node->name = space->name;
        t->node->loc = space->loc;
        t->node->type = t->node->declared =
            ek_type_tensor(g->m->cx, dtype, (int)space->axes.count, t->extents);
        EK_PUSH(&g->m->arena, &g->inputs, (ek_port){.name = space->name, .node = t->node});
    }
}

/* Whether the statement is a sum of products with a term for each point of the problem. */
static bool shows_macs(const ek_node *n, const ek_size *macs, ek_context *cx)
{
    const ek_size *points = ek_size_constant(cx, 1);

    for (int i = 0; i < n->index_count; i++)
        points = ek_size_mul(cx, points, n->indices[i].extent);
    return points == macs && n->body->kind == EK_EXPR_REDUCE &&
           ek_is_prim(n->body->args[0], EK_PRIM_MUL);
}

/* A problem counts each point once, whatever it reads and writes. A note says so where need be. */
static void mark_problem(ek_module *m, ek_node *n, const ek_einsum *e)
{
    n->problem = e;

    const ek_size *macs =
        ek_repeats_problem(n) ? ek_size_constant(m->cx, 0) : ek_einsum_macs(m->cx, e);
    ek_attr count = ek_attr_of_size(m, macs);
    if (!shows_macs(n, macs, m->cx))
        ek_notes_set(m, &n->notes, "macs", &count, 1);
}

static void add_statements(ek_graph *g, const ek_einsum *e, const ek_table *tensors, ek_dtype dtype)
{
    const ek_node *previous = g->last;

    EK_EACH (space, &e->spaces) {
        tensor *t = ek_names_find(tensors, space->name);

        if (!space->is_written)
            continue;
        t->node = build_statement(g, e, space, tensors, dtype);
        mark_problem(g->m, t->node, e);
        EK_PUSH(&g->m->arena, &g->results, (ek_port){.name = space->name, .node = t->node});
    }
    if (g->last == previous)
        mark_problem(g->m, build_statement(g, e, NULL, tensors, dtype), e);
}

ek_status ek_einsums_build(ek_module *m, const char *name, ek_dtype dtype, const ek_einsum *einsums,
                           size_t count)
{
    ek_graph *g = ek_graph_new(m, name, einsums[0].loc);
    ek_table tensors = {0};

    einsums = ek_einsums_order(&m->arena, einsums, count);
    for (size_t i = 0; i < count; i++)
        EK_TRY(measure_tensors(m->cx, &einsums[i], &tensors));
    for (size_t i = 0; i < count; i++)
        add_inputs(g, &einsums[i], &tensors, dtype);
    for (size_t i = 0; i < count; i++)
        add_statements(g, &einsums[i], &tensors, dtype);
    if (!g->results.count)
        ek_warning(m->cx, g->loc, "no data space of '%s' is read_write, so it has no result", name);
    return EK_OK;
}
