/* Lets `verify` accept either of two positions that only rounding tells apart. */
#include "backend/run/ties.h"

#include <math.h>
#include <string.h>

#include "backend/run/compare.h"
#include "ir/ops/op.h"

/* A call's check of a type, or a cast between integers. */
static bool passes_positions_on(const ek_node *n)
{
    if (n->op->kind != EK_OP_MAP || ek_dtype_is(n->type->dtype, EK_CLASS_FLOAT))
        return false;
    return (n->body->kind == EK_EXPR_CAST ? n->body->args[0] : n->body)->kind == EK_EXPR_WHOLE &&
           n->in_count == 1;
}

/* Inputs and weights are the same on both sides, so their order leaves nothing open. */
static const ek_node *find_ranking(const ek_node *n)
{
    while (passes_positions_on(n))
        n = n->in[0];

    bool ranks = n->op->kind == EK_OP_SORT || strcmp(n->op->name, "argmax") == 0 ||
                 strcmp(n->op->name, "argmin") == 0;
    return ranks && n->in[0]->in_count && ek_dtype_is(n->in[0]->type->dtype, EK_CLASS_FLOAT) ? n
                                                                                             : NULL;
}

static ek_status evaluate_scores(const ek_runner *r, ek_run *run, size_t rank, size_t result,
                                 const ek_tensor **scores)
{
    ek_graph *g = ek_graph_clone(r->graph);
    ek_tensor **values;

    g->results.items[0].node = find_ranking(g->results.items[result].node)->in[0];
    g->results.count = 1;
    ek_graph_expand(g);
    EK_TRY(ek_run_evaluate(run, g, run->arena, &values));
    *scores = values[rank];
    return EK_OK;
}

ek_status ek_run_settle_ties(const ek_runner *r, ek_run *run, size_t rank, size_t result,
                             ek_tensor *expected)
{
    const ek_node *ranking = find_ranking(r->graph->results.items[result].node);
    const ek_tensor *found = run[rank].results[result], *scores;

    if (!ranking || !ek_tensors_compare(found, expected, 0).wrong)
        return EK_OK;
    EK_TRY(evaluate_scores(r, run, rank, result, &scores));

    int axis = (int)ek_node_int(ranking, "axis");
    int64_t length = scores->extents[axis], stride = 1;
    int64_t kept = found->rank == scores->rank ? found->extents[axis] : 1;
    double slack = r->info.tolerance * ek_tensor_scale(scores, scores->dtype);

    for (int later = axis + 1; later < scores->rank; later++)
        stride *= scores->extents[later];
    for (int64_t i = 0, count = ek_tensor_elements(found); i < count; i++) {
        int64_t start = i / (kept * stride) * length * stride + i % stride;
        ek_scalar ours = ek_scalar_load(found->data, i, found->dtype);
        ek_scalar theirs = ek_scalar_load(expected->data, i, expected->dtype);

        if (ours.u < (uint64_t)length && theirs.u < (uint64_t)length &&
            fabs(ek_scalar_load(scores->data, start + ours.i * stride, scores->dtype).f -
                 ek_scalar_load(scores->data, start + theirs.i * stride, scores->dtype).f) < slack)
            ek_scalar_store(expected->data, i, expected->dtype, ours);
    }
    return EK_OK;
}
