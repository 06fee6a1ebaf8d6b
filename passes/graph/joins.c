/*
 * The `joins` pass: concatenation in place. The parts of a statement that is noted `@joined` are
 * stored where it would copy them to, so nothing is left of it to compute.
 */
#include "passes/analysis/concatenation.h"
#include "passes/manager/pass.h"

/* Of a part's elements that are neighbours in the whole. Fewer would not fill a vector. */
enum { SHORTEST_RUN = 8 };

/* Whether a kernel stores `n` in any case: it is a reduction, or the epilogue of one. */
static bool is_stored_anyway(ek_context *cx, const bool *stored, const ek_node *n)
{
    for (int i = 0; i < n->in_count && ek_is_map(n); i++)
        if (stored[n->in[i]->id] && !ek_is_joined(n->in[i]) &&
            ek_type_elements(cx, n->in[i]->type) == ek_type_elements(cx, n->type))
            return true;
    return ek_is_reduction(n) || ek_is_joined(n);
}

static bool is_worth_joining(ek_context *cx, const bool *stored, const bool *taken,
                             const ek_concatenation *c)
{
    EK_EACH (part, &c->parts) {
        const ek_node *n = part->node;
        const ek_size *run =
            ek_size_mul(cx, n->type->extents[c->axis], ek_stride_of(cx, n, c->axis));

        if (!stored[n->id] || taken[n->id] || ek_size_typical(run) < SHORTEST_RUN)
            return false;
    }
    return true;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_context *cx = g->m->cx;
    const ek_usage *usage = ek_usage_find(g);
    size_t count = ek_graph_number(g);
    bool *stored = EK_NEW(&cx->scratch, bool, count), *taken = EK_NEW(&cx->scratch, bool, count);

    (void)options;
    EK_EACH_NODE (n, g)
        taken[n->id] = usage[n->id].owner != n;
    EK_EACH_NODE (n, g) {
        ek_concatenation c;

        if (!ek_pin_of(n) && ek_concatenation_find(cx, n, &c) && ek_parts_fit(usage, n, &c) &&
            is_worth_joining(cx, stored, taken, &c)) {
            ek_notes_set(g->m, &n->notes, "joined", NULL, 0);
            EK_EACH (part, &c.parts)
                taken[part->node->id] = true;
        }
        stored[n->id] = is_stored_anyway(cx, stored, n);
    }
    return EK_OK;
}

const ek_pass ek_pass_joins = {
    .name = "joins",
    .summary = "store the parts of a concatenation inside it",
    .needs = EK_UP_TO(EK_HAS_STORAGE),
    .only_optimises = true,
    .run = run,
};
