/* The ways of making a graph smaller, for a client that is reducing a failing program. */
#include <einkorn/module.h>

#include "ir/ops/op.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"

static bool is_computed(const ek_node *n)
{
    return n->op->kind != EK_OP_INPUT && n->op->kind != EK_OP_WEIGHT;
}

static const char *unused_name(const ek_graph *g, const char *stem)
{
    ek_arena *scratch = &g->m->cx->scratch;
    ek_table used = {0};

    EK_EACH (port, &g->inputs)
        ek_names_put(scratch, &used, port->name, port);
    EK_EACH (port, &g->results)
        ek_names_put(scratch, &used, port->name, port);
    for (size_t number = 0;; number++) {
        const char *name = ek_arena_format(scratch, "%s%zu", stem, number);

        if (!ek_names_find(&used, name))
            return ek_arena_format(&g->m->arena, "%s", name);
    }
}

static void end_at(ek_graph *g, ek_node *n)
{
    g->results.count = 0;
    EK_EACH (port, &g->inputs)
        port->inout = false;
    EK_PUSH(&g->m->arena, &g->results, (ek_port){.name = unused_name(g, "y"), .node = n});
}

static void start_at(ek_graph *g, ek_node *n)
{
    ek_node *input = ek_node_new(g, g->first, ek_op_of_kind(EK_OP_INPUT), NULL, 0);

    input->name = unused_name(g, "x");
    input->type = n->type;
    EK_PUSH(&g->m->arena, &g->inputs, (ek_port){.name = input->name, .node = input});
    ek_node_replace(n, input);
}

static void bypass(ek_graph *g, ek_node *n)
{
    (void)g;
    for (int i = 0; i < n->in_count && !n->replacement; i++)
        if (n->in[i]->type == n->type)
            ek_node_replace(n, n->in[i]);
}

static void drop_unused(ek_graph *g)
{
    size_t kept = 0;

    EK_EACH_NODE (n, g)
        n->after.count = 0;
    ek_graph_prune(g);

    const size_t *uses = ek_graph_count_uses(&g->m->cx->scratch, g);
    EK_EACH (port, &g->inputs)
        if (uses[port->node->id] || port->inout)
            g->inputs.items[kept++] = *port;
        else
            ek_node_replace(port->node, g->results.items[0].node);
    g->inputs.count = kept;
    ek_graph_sweep(g);
}

static ek_nodes computed_nodes(ek_graph *g)
{
    ek_nodes nodes = {0};

    EK_EACH_NODE (n, g)
        if (is_computed(n))
            EK_PUSH(&g->m->cx->scratch, &nodes, n);
    return nodes;
}

/* The middle, then the quarters and so on, so that a long graph is halved before it is trimmed. */
static ek_node *node_in_turn(const ek_nodes *nodes, size_t turn)
{
    size_t parts = 2;

    for (; turn >= parts / 2; parts *= 2)
        turn -= parts / 2;
    return parts / 4 >= nodes->count ? NULL : nodes->items[(2 * turn + 1) * nodes->count / parts];
}

static ek_status shrink(ek_graph *g, size_t way, ek_shrinking *outcome)
{
    static void (*const cuts[])(ek_graph *, ek_node *) = {end_at, start_at, bypass};

    EK_NEED(g->m->cx, outcome);
    EK_TRY(ek_graph_need_shapes(g, NULL));

    ek_graph *copy = ek_graph_clone(g);
    ek_nodes nodes = computed_nodes(copy);
    ek_node *n = node_in_turn(&nodes, way / EK_COUNT(cuts));

    *outcome = EK_NO_MORE_WAYS;
    if (!n || !copy->results.count || ek_graph_properties(g) != EK_HAS_SHAPES)
        return EK_OK;
    cuts[way % EK_COUNT(cuts)](copy, n);
    drop_unused(copy);
    *outcome = computed_nodes(copy).count < nodes.count ? EK_SHRUNK : EK_NO_SMALLER;
    if (*outcome == EK_SHRUNK)
        *g = *copy;
    return EK_OK;
}

ek_status ek_graph_shrink(ek_graph *graph, size_t way, ek_shrinking *outcome)
{
    EK_ENTRY(graph, graph->m->cx, shrink(graph, way, outcome));
}
