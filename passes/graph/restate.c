/* Rewrites statements where they stand. */
#include "passes/graph/restate.h"

void ek_restate_begin(ek_builder *b, ek_graph *g, ek_node *n)
{
    ek_builder_start(b, g, n);
    for (int i = 0; i < n->index_count; i++)
        ek_build_index(b, n->indices[i].name, n->indices[i].extent);
}

static void take_over(ek_node *n, ek_node *made)
{
    n->body = made->body;
    n->indices = made->indices;
    n->index_count = made->index_count;
    n->in = made->in;
    n->in_count = made->in_count;
    ek_node_replace(made, n);
}

void ek_restate_end(ek_builder *b, ek_node *n, const ek_expr *body)
{
    take_over(n, ek_build_statement(b, NULL, n->rank, body));
}

void ek_restate_as(ek_builder *b, ek_node *n, int rank, const ek_expr *body)
{
    ek_node *made = ek_build_statement(b, NULL, rank, body);

    n->type = made->type;
    n->rank = made->rank;
    take_over(n, made);
}

const ek_expr *ek_restate_apart(ek_builder *b, const char *suffix, const ek_expr *part, int fastest)
{
    const ek_size *renumbered[EK_MAX_INDICES] = {0}, *at[EK_MAX_INDICES];
    ek_builder own;

    ek_builder_start(&own, b->g, b->before);
    for (int last = 0; last < 2; last++)
        EK_EACH_INDEX (index, part->indices)
            if ((index == fastest) == last) {
                const ek_index *old = &b->indices[index];

                at[own.index_count] = ek_size_index(b->cx, index, old->extent);
                renumbered[index] = ek_build_index(&own, old->name, old->extent);
            }
    part = ek_build_adopt(&own, ek_expr_substitute(b->m, part, renumbered), b->in.items);
    return ek_build_read(b, ek_build_statement(&own, suffix, own.index_count, part), at, NULL);
}
