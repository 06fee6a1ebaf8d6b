/* The public calls that make a trace of nodes, read them, and resolve them. */
#include <math.h>

#include "passes/trace/trace.h"

static ek_status add_node(ek_trace *t, const ek_trace_node *given, ek_text *chakra)
{
    ek_context *cx = t->arena->cx;
    EkChakra__Node node = EK_CHAKRA__NODE__INIT;
    EkChakra__Attribute bytes = EK_CHAKRA__ATTRIBUTE__INIT, *attributes = &bytes;

    EK_NEED_TEXT(cx, given->name);
    if (given->data_count)
        EK_NEED(cx, given->data_parents);
    if (given->control_count)
        EK_NEED(cx, given->control_parents);
    if (!(given->duration_us >= 0 && given->duration_us < 0x1p63) || given->output_bytes < 0)
        return EK_REFUSE(cx, "a node's duration and bytes must be from 0 up to 2^63");

    bytes.name = "tensor_size";
    bytes.uint64_val = (uint64_t)given->output_bytes;
    bytes.value_case = EK_CHAKRA_VALUE(UINT64);
    node.has_id = node.has_type = node.has_duration_micros = true;
    node.id = given->id;
    node.name = (char *)given->name;
    node.type = given->kind;
    node.duration_micros = (uint64_t)ceil(given->duration_us);
    node.data_deps = (uint64_t *)given->data_parents;
    node.n_data_deps = given->data_count;
    node.ctrl_deps = (uint64_t *)given->control_parents;
    node.n_ctrl_deps = given->control_count;
    node.attr = &attributes;
    node.n_attr = given->output_bytes > 0;
    ek_trace_encode(chakra, &node);
    return ek_trace_add(t, &node);
}

static ek_status create(ek_context *cx, const char *name, const ek_trace_node *const *nodes,
                        ek_trace **trace)
{
    ek_draft *draft;

    EK_NEED(cx, name);
    EK_NEED(cx, nodes);
    EK_NEED(cx, trace);

    ek_trace *t = ek_trace_start(cx, name, &draft);
    ek_text chakra = {.arena = t->arena};
    ek_trace_encode(&chakra, NULL);
    for (; *nodes; nodes++) {
        ek_trace_node node;

        EK_TRY(EK_TAKE_STRUCT(cx, ek_trace_node, control_count, *nodes, &node));
        EK_TRY(add_node(t, &node, &chakra));
    }
    t->chakra = (ek_bytes){chakra.bytes, chakra.length};
    return ek_trace_finish(t, draft, trace);
}

ek_status ek_trace_create(ek_context *context, const char *name, const ek_trace_node *const *nodes,
                          ek_trace **trace)
{
    EK_ENTRY(context, context, create(context, name, nodes, trace));
}

void ek_trace_destroy(ek_trace *trace)
{
    if (trace)
        ek_handle_arena_free(trace->arena);
}

const ek_trace_info *ek_trace_get_info(const ek_trace *trace)
{
    return trace ? &trace->summary : NULL;
}

static size_t list_parent_ids(ek_trace *t, const ek_task_lists *lists, size_t position)
{
    ek_tasks parents = ek_task_list(lists, position);

    EK_EACH (parent, &parents)
        EK_PUSH(t->arena, &t->parent_ids, ek_trace_id_of(t, *parent));
    return parents.count;
}

static ek_status get_node(ek_trace *t, size_t position, const ek_trace_node **node)
{
    EK_NEED(t->arena->cx, node);
    if (position >= t->records.count)
        return EK_REFUSE(t->arena->cx, "there is no position %zu among %zu nodes", position,
                         t->records.count);

    const ek_trace_record *record = &t->records.items[position];
    t->parent_ids.count = 0;
    size_t data_count = list_parent_ids(t, &t->edges.data, position);
    size_t control_count = list_parent_ids(t, &t->edges.control, position);
    t->node =
        (ek_trace_node){.size = sizeof t->node,
                        .id = record->id,
                        .name = ek_trace_name_of(t, position),
                        .kind = record->kind,
                        .duration_us = record->duration_us,
                        .output_bytes = record->output_bytes,
                        .data_parents = t->parent_ids.items,
                        .control_parents = control_count ? t->parent_ids.items + data_count : NULL,
                        .data_count = data_count,
                        .control_count = control_count};
    *node = &t->node;
    return EK_OK;
}

ek_status ek_trace_get_node(ek_trace *trace, size_t position, const ek_trace_node **node)
{
    EK_ENTRY(trace, trace->arena->cx, get_node(trace, position, node));
}

static ek_status create_resolver(ek_trace *t, ek_edge_kinds kinds, ek_resolver **resolver)
{
    EK_NEED(t->arena->cx, resolver);
    if (kinds < EK_DATA_EDGES || kinds > EK_ALL_EDGES)
        return EK_REFUSE(t->arena->cx, "%d is no ek_edge_kinds", (int)kinds);
    EK_TRY(ek_trace_check_parents(t, kinds));
    EK_TRY(ek_trace_report_cycle(t, kinds, EK_ERROR));
    *resolver = ek_resolver_over(ek_arena_child(t->arena), &t->edges, kinds);
    return EK_OK;
}

ek_status ek_trace_create_resolver(ek_trace *trace, ek_edge_kinds kinds, ek_resolver **resolver)
{
    EK_ENTRY(trace, trace->arena->cx, create_resolver(trace, kinds, resolver));
}

void ek_resolver_destroy(ek_resolver *resolver)
{
    if (resolver)
        ek_arena_release(ek_resolver_arena(resolver));
}
