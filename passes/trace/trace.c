/* Gathers a trace's nodes, and then turns the ids in its edges into positions. */
#include "passes/trace/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "passes/api/work.h"

enum { RECENT_NAMES = 1 << 12, COMPUTE_LANE = 0, NETWORK_LANE = 1, MEMORY_LANE = 2 };

static void *reserve(ek_context *cx, void *items, size_t wanted, size_t *capacity, size_t size)
{
    if (wanted <= *capacity)
        return items;

    size_t grown = EK_MAX(wanted, *capacity + *capacity / 2);
    void *moved = reallocarray(items, grown, size);
    if (!moved)
        ek_out_of_memory(cx);
    *capacity = grown;
    return moved;
}

static void *copy_into(void *to, const void *from, size_t bytes)
{
    return bytes ? memcpy(to, from, bytes) : to;
}

#define APPEND(t, list, from, added)                                                     \
    ((list)->items = reserve((t)->arena->cx, (list)->items, (list)->count + (added) + 1, \
                             &(list)->capacity, sizeof *(list)->items),                  \
     copy_into((list)->items + (list)->count, from, (added) * sizeof *(list)->items),    \
     (void)((list)->count += (added)))

static void free_columns(void *trace)
{
    ek_trace *t = trace;

    free(t->records.items);
    free(t->names.items);
    free(t->missing.items);
    free(t->data.first.items);
    free(t->data.ids.items);
    free(t->control.first.items);
    free(t->control.ids.items);
}

ek_trace *ek_trace_start(ek_context *cx, const char *path, ek_draft **draft)
{
    *draft = ek_draft_arena(cx);

    ek_arena *arena = (*draft)->handle;
    ek_trace *t = EK_NEW(arena, ek_trace, 1);
    *t = (ek_trace){.arena = arena,
                    .loc = ek_loc_of_file(arena, path),
                    .max_nodes = EK_DEFAULT_MAX_NODES,
                    .summary = {.size = sizeof t->summary, .version = "1.0.0", .ranks = 1},
                    .recent_names = EK_NEW(arena, uint32_t, RECENT_NAMES)};
    t->summary.name = t->loc.source->path;
    ek_arena_defer(arena, free_columns, t);
    APPEND(t, &t->names, "", 1);
    APPEND(t, &t->data.first, &(uint32_t){0}, 1);
    APPEND(t, &t->control.first, &(uint32_t){0}, 1);
    return t;
}

static uint32_t add_name(ek_trace *t, const char *name)
{
    uint32_t *recent = &t->recent_names[ek_hash_string(name) % RECENT_NAMES];

    if (strcmp(t->names.items + *recent, name) != 0) {
        *recent = (uint32_t)t->names.count;
        APPEND(t, &t->names, name, strlen(name) + 1);
    }
    return *recent;
}

static void add_parents(ek_trace *t, ek_edge_column *column, const uint64_t *ids, size_t count)
{
    APPEND(t, &column->ids, ids, count);
    APPEND(t, &column->first, &(uint32_t){(uint32_t)column->ids.count}, 1);
}

static uint8_t lane_of(int kind)
{
    if (kind == EK_TRACE_SEND || kind == EK_TRACE_RECEIVE || kind == EK_TRACE_COLLECTIVE)
        return NETWORK_LANE;
    return kind == EK_TRACE_LOAD || kind == EK_TRACE_STORE ? MEMORY_LANE : COMPUTE_LANE;
}

ek_status ek_trace_add(ek_trace *t, const EkChakra__Node *node)
{
    ek_trace_info *all = &t->summary;
    int64_t tensor_bytes = ek_chakra_count(node, "tensor_size", 0);
    ek_trace_record record = {
        .id = node->id,
        .duration_us = (double)node->duration_micros,
        .output_bytes = ek_chakra_count(node, "output_bytes", tensor_bytes),
        .kind = node->type >= 0 && node->type <= UINT8_MAX ? (uint8_t)node->type : 0,
        .lane = lane_of(node->type)};

    all->nodes++;
    all->data_edges += node->n_data_deps;
    all->control_edges += node->n_ctrl_deps;
    if (EK_MAX(all->nodes + all->data_edges + all->control_edges, t->names.count) > INT32_MAX)
        return ek_error(t->arena->cx, t->loc,
                        "at node %" PRIu64 ", the nodes and edges, or the bytes of the names, pass "
                        "the limit of 2^31",
                        node->id);
    all->nodes_by_kind[record.kind < EK_COUNT(all->nodes_by_kind) ? record.kind : 0]++;
    all->total_us += record.duration_us;
    all->tensor_bytes = ek_saturated_sum(all->tensor_bytes, tensor_bytes);
    all->operations = ek_saturated_sum(all->operations, ek_chakra_count(node, "num_ops", 0));
    all->communicated_bytes =
        ek_saturated_sum(all->communicated_bytes, ek_chakra_count(node, "comm_size", 0));

    record.name = node->name ? add_name(t, node->name) : 0;
    APPEND(t, &t->records, &record, 1);
    add_parents(t, &t->data, node->data_deps, node->n_data_deps);
    add_parents(t, &t->control, node->ctrl_deps, node->n_ctrl_deps);
    return EK_OK;
}

void ek_trace_encode(ek_text *chakra, const EkChakra__Node *node)
{
    EkChakra__Metadata metadata = EK_CHAKRA__METADATA__INIT;

    metadata.version = "1.0.0";
    if (!chakra->length)
        ek_chakra_put_message(chakra, &metadata.base);
    if (node)
        ek_chakra_put_message(chakra, &node->base);
}

const char *ek_trace_describe(const ek_trace *t, size_t position)
{
    enum { LONGEST_NAME = 60 };
    const char *name = ek_trace_name_of(t, position);
    ek_arena *scratch = &t->arena->cx->scratch;
    int length = (int)strnlen(name, LONGEST_NAME);

    while (length && (name[length] & 0xC0) == 0x80)
        length--;
    if (!length)
        return ek_arena_format(scratch, "%" PRIu64, ek_trace_id_of(t, position));
    return ek_arena_format(scratch, "%" PRIu64 " ('%.*s%s')", ek_trace_id_of(t, position), length,
                           name, name[length] ? "..." : "");
}

static ek_task_lists link_edges(ek_trace *t, ek_id_index *index, ek_edge_column *column)
{
    ek_task *parents = EK_NEW(t->arena, ek_task, column->ids.count);

    for (size_t child = 0, i = 0; child < t->records.count; child++)
        for (; i < column->first.items[child + 1]; i++) {
            parents[i] = ek_ids_find(index, column->ids.items[i], child);
            if (parents[i] != EK_NO_TASK)
                continue;
            parents[i] = (ek_task)(t->records.count + t->missing.count);
            APPEND(t, &t->missing, &column->ids.items[i], 1);
        }
    free(column->ids.items);
    memset(&column->ids, 0, sizeof column->ids);
    return (ek_task_lists){column->first.items, parents};
}

ek_status ek_trace_finish(ek_trace *t, ek_draft *draft, ek_trace **finished)
{
    ek_arena *working = ek_arena_child(&t->arena->cx->scratch);
    ek_id_index *index;

    EK_TRY(ek_ids_index(t, working, &index));
    t->edges.count = t->records.count;
    t->edges.data = link_edges(t, index, &t->data);
    t->edges.control = link_edges(t, index, &t->control);
    ek_arena_release(working);
    draft->handle = NULL;
    *finished = t;
    return EK_OK;
}
