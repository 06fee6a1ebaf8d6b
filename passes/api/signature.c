/* Describes what a graph takes and gives. */
#include <einkorn/module.h>

#include "ir/ops/ranks.h"
#include "ir/print/print.h"
#include "ir/types/name.h"
#include "passes/api/bounds.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/api/supply.h"

static const ek_value_info *describe_value(ek_module *m, const ek_port *port)
{
    const ek_type *type = port->node->type;
    int64_t *extents = EK_NEW(&m->arena, int64_t, type->rank);
    ek_text text = {.arena = &m->arena};

    for (int axis = 0; axis < type->rank; axis++)
        extents[axis] = ek_size_at_bounds(m->cx, type->extents[axis]);
    ek_type_print(&text, type);
    return EK_PUBLIC(&m->arena, ek_value_info, .name = port->name, .type = ek_text_get(&text),
                     .dtype = type->dtype, .rank = type->rank, .extents = extents,
                     .inout = port->inout, .type_handle = type);
}

static const ek_value_info *const *describe_ports(ek_module *m, const ek_port *ports, size_t count)
{
    const ek_value_info **values = EK_NEW(&m->arena, const ek_value_info *, count + 1);

    for (size_t i = 0; i < count; i++)
        values[i] = describe_value(m, &ports[i]);
    return values;
}

static const ek_value_info *const *describe_weights(ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    EK_LIST(ek_port) weights = {0};
    ek_table seen = {0};

    EK_EACH_NODE (n, g) {
        if (n->op->kind != EK_OP_WEIGHT || ek_names_find(&seen, ek_supply_key(n)))
            continue;
        ek_names_put(scratch, &seen, ek_supply_key(n), n);

        ek_node *stored = EK_COPY(scratch, n, 1);
        stored->type = ek_node_whole_type(g->m->cx, n);
        EK_PUSH(scratch, &weights, (ek_port){.name = ek_supply_key(n), .node = stored});
    }
    return describe_ports(g->m, weights.items, weights.count);
}

static const ek_dim_info *const *describe_dims(const ek_graph *g)
{
    ek_arena *arena = &g->m->arena;
    ek_sizes dims = ek_graph_dims(&g->m->cx->scratch, g);
    const ek_dim_info **infos = EK_NEW(arena, const ek_dim_info *, dims.count + 1);

    for (size_t i = 0; i < dims.count; i++)
        infos[i] = EK_PUBLIC(arena, ek_dim_info, .name = dims.items[i]->name,
                             .low = dims.items[i]->range.low, .high = dims.items[i]->range.high);
    return infos;
}

static const char *const *describe_requirements(const ek_graph *g)
{
    ek_arena *arena = &g->m->arena;
    const char **texts = EK_NEW(arena, const char *, g->requirements.count + 1);

    for (size_t i = 0; i < g->requirements.count; i++)
        texts[i] = ek_arena_format(
            arena, "%s", ek_expr_text(g->m->cx, g->requirements.items[i].condition, NULL));
    return texts;
}

static void print_values(ek_text *out, const ek_value_info *const *values, bool are_results)
{
    const char *separator = "";

    ek_text_put(out, "(");
    for (; *values; values++) {
        if (are_results && (*values)->inout)
            continue;
        ek_text_format(out, "%s%s", separator, (*values)->inout ? "inout " : "");
        ek_name_print(out, (*values)->name);
        ek_text_format(out, ": %s", (*values)->type);
        separator = ", ";
    }
    ek_text_put(out, ")");
}

static ek_status get_signature(ek_graph *g, const ek_signature **signature)
{
    ek_module *m = g->m;

    EK_NEED(m->cx, signature);
    EK_TRY(ek_graph_need_shapes(g, NULL));

    const char **fixed = EK_NEW(&m->arena, const char *, m->fixed_inputs.count + 1);
    for (size_t i = 0; i < m->fixed_inputs.count; i++)
        fixed[i] = m->fixed_inputs.items[i];

    ek_signature *made = EK_PUBLIC(
        &m->arena, ek_signature, .inputs = describe_ports(m, g->inputs.items, g->inputs.count),
        .weights = describe_weights(g),
        .results = describe_ports(m, g->results.items, g->results.count), .dims = describe_dims(g),
        .requirements = describe_requirements(g), .fixed_inputs = fixed);
    ek_text text = {.arena = &m->arena};

    ek_name_print(&text, g->name);
    print_values(&text, made->inputs, false);
    ek_text_put(&text, " -> ");
    print_values(&text, made->results, true);
    made->text = ek_text_get(&text);
    *signature = made;
    return EK_OK;
}

ek_status ek_graph_get_signature(ek_graph *graph, const ek_signature **signature)
{
    EK_ENTRY(graph, graph->m->cx, get_signature(graph, signature));
}
