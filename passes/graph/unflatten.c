/*
 * The `unflatten` pass. Exporters flatten the rows of a product that must have rank 2, and reshape
 * its result back. Giving the product those two axes instead lets what follows be its epilogue.
 */
#include "passes/analysis/analysis.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

/* The extents that the first axis of a statement is the product of. */
typedef struct split {
    const ek_size *outer, *inner;
} split;

/* The split that a subscript `i * extent of j + j` implies; zeros for any other. */
static split split_in(ek_context *cx, const ek_node *reader, const ek_expr *subscript)
{
    const ek_size *at = ek_expr_as_size(cx, subscript);

    if (!at || __builtin_popcountll(at->indices) != 2)
        return (split){0};
    EK_EACH_INDEX (first, at->indices) {
        int second = __builtin_ctzll(at->indices & ~EK_INDEX_BIT(first));
        split s = {reader->indices[first].extent, reader->indices[second].extent};

        if (at == ek_size_add(cx, ek_size_mul(cx, ek_size_index(cx, first, s.outer), s.inner),
                              ek_size_index(cx, second, s.inner)))
            return s;
    }
    return (split){0};
}

/* Whether all of the readers split `n` alike, and one of them could then be an epilogue. */
static bool find_split(ek_context *cx, const ek_usage *use, const ek_node *n, split *found)
{
    bool has_epilogue = false;

    EK_EACH (item, &use->readers) {
        const ek_node *reader = *item;

        if (reader->op->kind != EK_OP_INDEX)
            return false;

        ek_exprs reads = ek_reads_of(cx, reader);
        EK_EACH (read, &reads) {
            if (reader->in[(*read)->slot] != n)
                continue;

            split own = split_in(cx, reader, (*read)->args[0]);
            *found = found->outer ? *found : own;
            if (!own.outer || own.outer != found->outer || own.inner != found->inner)
                return false;
        }
        has_epilogue |= ek_is_map(reader) &&
                        ek_type_elements(cx, reader->type) == ek_type_elements(cx, n->type);
    }
    return has_epilogue && found->outer &&
           ek_size_mul(cx, found->outer, found->inner) == n->type->extents[0];
}

typedef struct follower {
    ek_module *m;
    const ek_node *reader, *source;
} follower;

static const ek_expr *follow_split(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const follower *f = user;
    const ek_size *halves[2];
    const ek_expr *at[EK_MAX_RANK];
    int rank = ek_read_rank(e);

    if (e->kind != EK_EXPR_READ || f->reader->in[e->slot] != f->source)
        return NULL;
    ek_unflatten(f->m->cx, 2, f->source->type->extents, ek_expr_as_size(f->m->cx, args[0]), halves);
    for (int axis = 0; axis <= rank; axis++)
        at[axis] = axis < 2 ? ek_expr_size(f->m, halves[axis]) : args[axis - 1];
    return ek_expr_read(f->m, e->dtype, e->slot, rank + 1, at, e->guarded ? args[rank] : NULL);
}

static void unflatten(ek_graph *g, const ek_usage *use, ek_node *n, split s)
{
    const ek_size *by[EK_MAX_INDICES] = {0};
    ek_builder b;

    ek_builder_start(&b, g, n);
    by[0] = ek_size_mul(b.cx, ek_build_index(&b, NULL, s.outer), s.inner);
    by[0] = ek_size_add(b.cx, by[0], ek_build_index(&b, NULL, s.inner));
    for (int i = 1; i < n->index_count; i++)
        by[i] = ek_build_index(&b, NULL, n->indices[i].extent);
    ek_restate_as(&b, n, n->rank + 1,
                  ek_build_adopt(&b, ek_expr_substitute(b.m, n->body, by), n->in));

    EK_EACH (reader, &use->readers)
        if (reader == use->readers.items || reader[-1] != *reader)
            (*reader)->body =
                ek_expr_rewrite(b.m, (*reader)->body, follow_split, &(follower){b.m, *reader, n});
}

/* Whether `n` is a contraction, or a map that is all that reads one. */
static bool is_product(const ek_usage *usage, const bool *products, const ek_node *n)
{
    for (int i = 0; i < n->in_count && ek_is_map(n); i++)
        if (products[n->in[i]->id] && usage[n->in[i]->id].readers.count == 1)
            return true;
    return ek_contracted_product(n) != NULL;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_context *cx = g->m->cx;
    const ek_usage *usage = ek_usage_find(g);
    bool *products = EK_NEW(&cx->scratch, bool, ek_graph_number(g));
    ek_nodes found = {0};

    (void)options;
    EK_EACH_NODE (n, g) {
        products[n->id] = is_product(usage, products, n) && n->rank == 2 &&
                          n->index_count < EK_MAX_INDICES && ek_may_choose_layout(usage, n) &&
                          !ek_notes_find(n->notes, "layout");
        if (products[n->id])
            EK_PUSH(&cx->scratch, &found, n);
    }
    for (size_t i = found.count; i-- > 0;) {
        ek_node *n = found.items[i];
        split s = {0};

        if (find_split(cx, &usage[n->id], n, &s))
            unflatten(g, &usage[n->id], n, s);
    }
    ek_graph_prune(g);
    return EK_OK;
}

const ek_pass ek_pass_unflatten = {
    .name = "unflatten",
    .summary = "give a product the two axes that its readers reshape its rows into",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .only_optimises = true,
    .run = run,
};
