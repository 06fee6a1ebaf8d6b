/*
 * The `collectives` pass. With one rank there is nothing to exchange or to deal out, so such a
 * graph needs no communicator. With more, a sum that the target's library lacks is made wider.
 */
#include "ir/ops/ranks.h"
#include "passes/manager/pass.h"
#include "passes/solvers/collective.h"

static void widen(ek_graph *g, ek_node *n, ek_dtype wide)
{
    const ek_type *type = n->type;
    ek_builder b;

    ek_builder_start(&b, g, n);
    ek_node *terms = ek_build_copy(&b, "terms", n->in[0], wide);
    ek_node *sum = ek_build_op(&b, "sum", n->op, &terms, 1, n->attrs,
                               ek_type_tensor(b.cx, wide, type->rank, type->extents));

    sum->after = n->after;
    sum->notes = n->notes;
    ek_node_replace(n, ek_build_copy(&b, NULL, sum, type->dtype));
}

static void drop(ek_graph *g, ek_node *n)
{
    ek_node *same = n->in[0];
    ek_builder b;

    /* Ordering edges need a node to stay on. */
    if (n->after.count) {
        ek_builder_start(&b, g, n);
        same = ek_build_copy(&b, NULL, same, n->type->dtype);
        same->after = n->after;
    }
    ek_node_replace(n, same);
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    bool alone = g->m->ranks == 1;

    if (options->keeps_collectives)
        return EK_OK;
    EK_EACH_NODE (n, g) {
        ek_node_resolve(n);
        if (alone && ek_is_shard(n)) {
            n->op = ek_op_of_kind(EK_OP_WEIGHT);
        } else if (alone && n->op->collective && n->type == n->in[0]->type) {
            drop(g, n);
        } else if (options->target && ek_collective_sums(n->op->collective)) {
            ek_dtype wide = ek_summed_dtype(options->target, n->type->dtype);
            if (wide != n->type->dtype)
                widen(g, n, wide);
        }
    }
    return EK_OK;
}

const ek_pass ek_pass_collectives = {
    .name = "collectives",
    .summary = "drop the collectives of one rank, and widen sums that MPI or RCCL lacks",
    .needs = EK_HAS_SHAPES,
    .keeps = EK_IS_LOWERED,
    .run = run,
};
