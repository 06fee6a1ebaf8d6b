/* The `lower` pass. Afterwards a statement has no reducer, or is one reducer round the rest. */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

typedef struct splitter {
    ek_builder b;
    const ek_node *n;
    ek_nodes in; /* the statement's inputs, then the reductions taken out of it */
    bool too_wide;
} splitter;

/* sum[a](sum[b](x)) is sum[a, b](x). */
static const ek_expr *join_reducers(const ek_expr *e, const ek_expr *const *args, void *user)
{
    if (e->kind != EK_EXPR_REDUCE || args[0]->kind != EK_EXPR_REDUCE || args[0]->prim != e->prim)
        return NULL;
    return ek_expr_reduce(user, e->prim, e->over | args[0]->over, args[0]->args[0]);
}

/* A statement that computes `e` at each point of `results`, some of the split node's indices. */
static ek_node *build(splitter *s, const char *suffix, uint64_t results, const ek_expr *e)
{
    const ek_size *renumbered[EK_MAX_INDICES] = {0};
    const ek_index *indices = s->n->indices;

    EK_EACH_INDEX (index, results)
        renumbered[index] = ek_build_index(&s->b, indices[index].name, indices[index].extent);
    EK_EACH_INDEX (index, e->over)
        renumbered[index] = ek_build_index(&s->b, indices[index].name, indices[index].extent);
    e = ek_build_adopt(&s->b, ek_expr_substitute(s->b.m, e, renumbered), s->in.items);

    ek_node *made = ek_build_statement(&s->b, suffix, __builtin_popcountll(results), e);
    made->notes = ek_notes_copy(s->b.m, s->n->notes);
    EK_EACH (earlier, &s->n->after)
        EK_PUSH(&s->b.m->arena, &made->after, *earlier);
    return made;
}

static const ek_expr *take_out_reducer(const ek_expr *e, const ek_expr *const *args, void *user)
{
    splitter *s = user;
    ek_module *m = s->b.m;
    const ek_expr *subscripts[EK_MAX_RANK];
    int rank = 0;

    if (e->kind != EK_EXPR_REDUCE)
        return NULL;
    e = ek_expr_rebuild(m, e, args);
    s->too_wide |= __builtin_popcountll(e->indices) > EK_MAX_RANK;
    if (s->too_wide)
        return e;

    ek_node *reduction = build(s, ek_reducer_name(e->prim), e->indices, e);
    EK_PUSH(&m->cx->scratch, &s->in, reduction);
    EK_EACH_INDEX (index, e->indices)
        subscripts[rank++] =
            ek_expr_size(m, ek_size_index(m->cx, index, s->n->indices[index].extent));
    return ek_expr_read(m, e->dtype, (int)s->in.count - 1, rank, subscripts, NULL);
}

static ek_status split_reducers(ek_graph *g, ek_node *n)
{
    ek_module *m = g->m;
    const ek_expr *body = n->body = ek_expr_rewrite(m, n->body, join_reducers, m);
    const ek_expr *inside = ek_is_reduction(n) ? body->args[0] : body;

    if (!ek_expr_has(inside, EK_EXPR_REDUCE))
        return EK_OK;

    splitter s = {.n = n};
    ek_builder_start(&s.b, g, n);
    for (int i = 0; i < n->in_count; i++)
        EK_PUSH(&m->cx->scratch, &s.in, n->in[i]);
    inside = ek_expr_rewrite(m, inside, take_out_reducer, &s);
    if (s.too_wide)
        return ek_error(m->cx, n->loc,
                        "a reducer in '%s' depends on more than %d indices, the limit on rank",
                        n->name, EK_MAX_RANK);
    body = ek_expr_reduce(m, body->prim, body->over, inside);
    ek_node_replace(n, build(&s, NULL, ek_indices_below(n->rank), body));
    return EK_OK;
}

static bool same_place(const void *stored, const void *wanted)
{
    const ek_loc *a = stored, *b = wanted;

    return a->source == b->source && a->offset == b->offset && a->call == b->call;
}

/* Every node of a pinned statement has its pin. Its reductions keep it, or else its last node. */
static void settle_pins(ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    ek_table has_reduction = {0};

    EK_EACH_NODE (n, g) {
        const ek_annotation *pin = ek_notes_find(n->notes, "solver");
        if (pin && ek_is_reduction(n))
            ek_table_put(scratch, &has_reduction, pin->loc.offset, &pin->loc, same_place, n);
    }
    for (ek_node *n = g->last; n; n = n->prev) {
        const ek_annotation *pin = ek_notes_find(n->notes, "solver");
        if (!pin || ek_is_reduction(n))
            continue;
        if (ek_is_leaf(n) || ek_table_find(&has_reduction, pin->loc.offset, &pin->loc, same_place))
            ek_notes_remove(&n->notes, "solver");
        else
            ek_table_put(scratch, &has_reduction, pin->loc.offset, &pin->loc, same_place, n);
    }
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    (void)options;
    ek_graph_expand(g);
    EK_EACH_NODE (n, g) {
        ek_node_resolve(n);
        if (n->op->kind == EK_OP_INDEX)
            EK_TRY(split_reducers(g, n));
    }
    ek_graph_prune(g);
    settle_pins(g);
    return EK_OK;
}

const ek_pass ek_pass_lower = {
    .name = "lower",
    .summary = "expand library ops to index statements, and split nested reducers",
    .needs = EK_HAS_SHAPES,
    .makes = EK_IS_LOWERED,
    .run = run,
};
