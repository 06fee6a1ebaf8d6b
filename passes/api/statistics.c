/* Counts a graph's multiply-adds and bytes. Counts saturate, and INT64_MAX is then an error. */
#include <einkorn/module.h>

#include "ir/ops/op.h"
#include "passes/api/bounds.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/api/supply.h"
#include "passes/api/work.h"

/* By node id. */
static int64_t *count_macs(ek_graph *g)
{
    ek_module *m = g->m;
    ek_graph *expanded = ek_graph_expand_copy(g);
    int64_t *macs = EK_NEW(&m->cx->scratch, int64_t, ek_graph_number(g));

    EK_EACH_NODE (n, expanded)
        if (n->op->kind == EK_OP_INDEX)
            macs[ek_origin_of(n)] =
                ek_saturated_sum(macs[ek_origin_of(n)], ek_statement_macs(m->cx, n));
    EK_EACH_NODE (n, g)
        if (n->op->macs && macs[n->id] < INT64_MAX)
            macs[n->id] = ek_size_at_bounds(m->cx, n->op->macs(m->cx, n));
    return macs;
}

static const ek_node_statistics *describe_node(ek_module *m, const ek_node *n, int64_t macs)
{
    ek_text type = {.arena = &m->arena};
    int64_t bytes = ek_bytes_at_bounds(m->cx, n->type);
    ek_table counted = {0};

    for (int slot = 0; slot < n->in_count; slot++) {
        if (!ek_pointers_find(&counted, n->in[slot]))
            bytes = ek_saturated_sum(bytes, ek_bytes_at_bounds(m->cx, n->in[slot]->type));
        ek_pointers_put(&m->cx->scratch, &counted, n->in[slot], n);
    }
    ek_type_print(&type, n->type);
    return EK_PUBLIC(&m->arena, ek_node_statistics, .name = n->name, .op = n->op->name,
                     .type = ek_text_get(&type), .macs = macs, .bytes = bytes);
}

static ek_status check_totals(ek_context *cx, const ek_statistics *all, const ek_node *n)
{
    int64_t bytes =
        EK_MAX(EK_MAX(all->bytes, all->input_bytes), EK_MAX(all->weight_bytes, all->result_bytes));

    if (all->macs < INT64_MAX && bytes < INT64_MAX)
        return EK_OK;
    return ek_error(cx, n->loc, "the count of %s passes the limit of 2^63 at '%s', which is %s",
                    all->macs == INT64_MAX ? "multiply-adds" : "bytes", n->name,
                    ek_type_text(cx, n->type));
}

static ek_status get_statistics(ek_graph *g, const ek_statistics **statistics)
{
    ek_module *m = g->m;
    ek_context *cx = m->cx;

    EK_NEED(cx, statistics);
    EK_TRY(ek_graph_need_shapes(g, NULL));

    const int64_t *macs = count_macs(g);
    const ek_node_statistics **next =
        EK_NEW(&m->arena, const ek_node_statistics *, ek_graph_number(g) + 1);
    ek_statistics *all = EK_PUBLIC(&m->arena, ek_statistics, .nodes = next);
    ek_table keys = {0};

    EK_EACH_NODE (n, g) {
        if (n->op->kind == EK_OP_INPUT) {
            all->input_bytes = ek_saturated_sum(all->input_bytes, ek_bytes_at_bounds(cx, n->type));
        } else if (n->op->kind != EK_OP_WEIGHT) {
            const ek_node_statistics *node = *next++ = describe_node(m, n, macs[n->id]);

            all->macs = ek_saturated_sum(all->macs, node->macs);
            all->bytes = ek_saturated_sum(all->bytes, node->bytes);
        } else if (!ek_names_find(&keys, ek_supply_key(n))) {
            ek_names_put(&cx->scratch, &keys, ek_supply_key(n), n);
            all->weight_bytes =
                ek_saturated_sum(all->weight_bytes, ek_bytes_at_bounds(cx, n->type));
        }
        EK_TRY(check_totals(cx, all, n));
    }
    EK_EACH (result, &g->results) {
        all->result_bytes =
            ek_saturated_sum(all->result_bytes, ek_bytes_at_bounds(cx, result->node->type));
        EK_TRY(check_totals(cx, all, result->node));
    }
    *statistics = all;
    return EK_OK;
}

ek_status ek_graph_get_statistics(ek_graph *graph, const ek_statistics **statistics)
{
    EK_ENTRY(graph, graph->m->cx, get_statistics(graph, statistics));
}
