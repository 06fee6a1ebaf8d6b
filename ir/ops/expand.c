/* Replaces ops by their expansions; and the pieces that expansions share. */
#include "ir/ops/rules.h"

uint64_t ek_build_reducers(const ek_builder *b, int rank)
{
    return EK_INDEX_BIT(b->index_count) - EK_INDEX_BIT(rank);
}

ek_node *ek_build_reduction(ek_builder *b, const char *suffix, int rank, ek_prim reducer,
                            const ek_expr *value)
{
    const ek_expr *body = ek_expr_reduce(b->m, reducer, ek_build_reducers(b, rank), value);
    return ek_build_statement(b, suffix, rank, body);
}

const ek_expr *ek_build_average(ek_builder *b, const ek_expr *total, int rank)
{
    const ek_size *terms = ek_size_constant(b->cx, 1);
    for (int i = rank; i < b->index_count; i++)
        terms = ek_size_mul(b->cx, terms, b->indices[i].extent);
    return ek_expr_binary(b->m, EK_PRIM_DIV, total, ek_build_count(b, total->dtype, terms));
}

void ek_build_rows(ek_builder *b, const ek_type *type, int axis, const ek_size **indices)
{
    for (int i = 0; i < type->rank; i++)
        if (i != axis)
            indices[i] = ek_build_index(b, NULL, type->extents[i]);
    indices[axis] = ek_build_index(b, NULL, type->extents[axis]);
}

const ek_expr *ek_build_read_as(ek_builder *b, ek_dtype dtype, ek_node *node,
                                const ek_size *const *subscripts)
{
    return ek_expr_convert(b->m, dtype, ek_build_read(b, node, subscripts, NULL));
}

const ek_expr *ek_build_read_row(ek_builder *b, ek_node *statistic,
                                 const ek_size *const *subscripts, int axis)
{
    const ek_size *row[EK_MAX_RANK];
    for (int i = 0; i < statistic->type->rank; i++)
        row[i] = subscripts[i < axis ? i : i + 1];
    return ek_build_read(b, statistic, row, NULL);
}

const ek_expr *ek_build_count(ek_builder *b, ek_dtype dtype, const ek_size *size)
{
    return ek_expr_convert(b->m, dtype, ek_expr_size(b->m, size));
}

const ek_expr *ek_build_number(ek_builder *b, ek_dtype dtype, const ek_attr *attr)
{
    return ek_expr_convert(b->m, dtype, attr->scalar);
}

typedef struct map_point {
    ek_builder *b;
    const ek_node *n;
    const ek_size *at[EK_MAX_RANK];
} map_point;

static const ek_expr *read_at_point(const ek_expr *e, const ek_expr *const *args, void *user)
{
    map_point *point = user;
    (void)args;
    if (e->kind != EK_EXPR_WHOLE)
        return NULL;
    return ek_build_broadcast(point->b, point->n->in[e->slot], point->at, point->n->type->rank);
}

ek_node *ek_expand_map(ek_builder *b, const ek_node *n)
{
    map_point point = {.b = b, .n = n};

    ek_build_indices(b, n->type, point.at);
    const ek_expr *body = ek_expr_rewrite(b->m, n->body, read_at_point, &point);
    return ek_build_statement(b, NULL, n->type->rank, body);
}

static void inherit(ek_module *m, ek_node *heir, const ek_node *op)
{
    EK_EACH (earlier, &op->after)
        EK_PUSH(&m->arena, &heir->after, *earlier);
    heir->notes = ek_notes_copy(m, op->notes);
}

/* The nodes of an expansion go just ahead of the op, and may be ops with expansions themselves. */
static void expand_node(ek_graph *g, ek_node *n)
{
    ek_node_resolve(n);
    if (!n->op->expand)
        return;

    ek_node *previous = n->prev;
    ek_builder b;
    ek_builder_start(&b, g, n);
    ek_node_replace(n, n->op->expand(&b, n));
    for (ek_node *made = previous ? previous->next : g->first; made != n; made = made->next) {
        inherit(g->m, made, n);
        expand_node(g, made);
    }
}

void ek_graph_expand(ek_graph *g)
{
    EK_EACH_NODE (n, g)
        expand_node(g, n);
    ek_graph_sweep(g);
}
