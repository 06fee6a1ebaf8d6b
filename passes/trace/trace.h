/*
 * The insides of a trace. It keeps its Chakra bytes for writing, and of each node only what
 * analysis needs, in arrays: about 50 bytes a node and 4 an edge.
 */
#ifndef EK_PASSES_TRACE_H
#define EK_PASSES_TRACE_H

#include <einkorn/trace.h>

#include "frontend/chakra/stream.h"
#include "passes/api/handle.h"
#include "passes/schedule/resolver.h"

typedef struct ek_trace_record {
    uint64_t id;
    double duration_us;
    int64_t output_bytes;
    uint32_t name; /* where it starts in `names` */
    uint8_t kind, lane;
} ek_trace_record;

/* A tensor, and the steps from the first to the last that need it. */
typedef struct ek_lifetime {
    const char *name;
    int64_t bytes;
    size_t first, last;
} ek_lifetime;

/* One kind of edge. While nodes are being added, their parents are still ids. */
typedef struct ek_edge_column {
    EK_LIST(uint32_t) first;
    EK_LIST(uint64_t) ids;
} ek_edge_column;

struct ek_trace {
    ek_arena *arena;
    ek_loc loc;
    ek_bytes chakra;
    size_t max_nodes;
    ek_trace_info summary;

    /* These are on the heap, where growing leaves no copy behind. */
    EK_LIST(ek_trace_record) records;
    EK_LIST(char) names;
    EK_LIST(uint64_t) missing; /* ids; a parent numbered n past the last node is the nth of these */
    ek_edge_column data, control;
    uint32_t *recent_names; /* by hash, since a few names often serve millions of nodes */

    ek_dependencies edges;

    /* A graph's kernels share tensors. In other traces, each node makes one. */
    bool is_graph;
    EK_LIST(ek_lifetime) lifetimes;

    struct ek_analysis *analysis; /* made on demand */
    bool has_warned;

    /* What the getters last gave. */
    ek_trace_node node;
    EK_LIST(uint64_t) parent_ids;
};

/* trace.c. Start a trace, add its nodes, and finish it; `draft` then holds nothing. */
ek_trace *ek_trace_start(ek_context *cx, const char *path, ek_draft **draft);
ek_status ek_trace_add(ek_trace *t, const EkChakra__Node *node);
ek_status ek_trace_finish(ek_trace *t, ek_draft *draft, ek_trace **finished);

/* For a trace that has no file: adds the metadata if it is not there, then the node if any. */
void ek_trace_encode(ek_text *chakra, const EkChakra__Node *node);

static inline const char *ek_trace_name_of(const ek_trace *t, size_t position)
{
    return t->names.items + t->records.items[position].name;
}

/* The parent may be a missing one. */
static inline uint64_t ek_trace_id_of(const ek_trace *t, size_t parent)
{
    return parent < t->records.count ? t->records.items[parent].id
                                     : t->missing.items[parent - t->records.count];
}

/* Such as "2 ('matmul')", in the scratch arena. */
const char *ek_trace_describe(const ek_trace *t, size_t position);

/* ids.c. Making the index reports a repeated id. The search starts `near` a position. */
typedef struct ek_id_index ek_id_index;
ek_status ek_ids_index(const ek_trace *t, ek_arena *arena, ek_id_index **made);
ek_task ek_ids_find(ek_id_index *index, uint64_t id, size_t near);

/* faults.c. Reports missing parents and self edges. */
ek_status ek_trace_check_parents(ek_trace *t, ek_edge_kinds kinds);

/* Reports the shortest cycle, if there is any; as an error, it returns EK_INVALID. */
ek_status ek_trace_report_cycle(const ek_trace *t, ek_edge_kinds kinds, ek_severity severity);

/* dot.c */
void ek_trace_print_dot(ek_text *out, const ek_trace *t);

/* analysis.c. Always false before the trace is analysed. */
bool ek_trace_is_critical(const ek_trace *t, size_t position);

#endif
