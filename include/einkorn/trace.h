/*
 * Traces: nodes with durations, joined by data edges and control edges. One comes from a Chakra
 * file, from a graph's kernels, or from the caller's own nodes, and never changes afterwards. It
 * belongs to one context, and with its resolvers to the thread that is using that. What is returned
 * about it lives until it is destroyed.
 *
 * A node has an id, which edges name, and a position, which counts the nodes from 0 as they came.
 */
#ifndef EINKORN_TRACE_H
#define EINKORN_TRACE_H

#include <einkorn/options.h>
#include <einkorn/resolver.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_trace ek_trace;

/* These are Chakra's numbers. A file may hold others. */
typedef enum ek_trace_kind {
    EK_TRACE_INVALID,
    EK_TRACE_METADATA,
    EK_TRACE_LOAD,
    EK_TRACE_STORE,
    EK_TRACE_COMPUTE,
    EK_TRACE_SEND,
    EK_TRACE_RECEIVE,
    EK_TRACE_COLLECTIVE
} ek_trace_kind;

/* If you fill one in, set `size` to its sizeof. */
typedef struct ek_trace_node {
    size_t size;
    uint64_t id;
    const char *name;
    int kind; /* an ek_trace_kind */
    double duration_us;
    int64_t output_bytes;
    const uint64_t *data_parents, *control_parents; /* ids, as they were stored */
    size_t data_count, control_count;
} ek_trace_node;

/* Whether a file is for ek_trace_load(), by its extension and its first bytes. */
bool ek_file_is_trace(const char *path);

/*
 * Reads Chakra, plain or gzip. A repeated id is an error; edges are checked when they are resolved.
 * The file must not be changed in place while the trace lives. Option: max-nodes.
 */
ek_status ek_trace_load(ek_context *context, const char *path, const ek_options *options,
                        ek_trace **trace);

/* The bytes are copied. `path` names them in messages. */
ek_status ek_trace_parse(ek_context *context, const char *path, const void *bytes, size_t size,
                         const ek_options *options, ek_trace **trace);

/* The list ends with NULL, and is copied. Durations are rounded up to whole microseconds. */
ek_status ek_trace_create(ek_context *context, const char *name, const ek_trace_node *const *nodes,
                          ek_trace **trace);

/*
 * A node for each kernel and collective, in launch order, with the cost model's time for the target
 * and each dim at its upper bound. No code is generated. Options: those that choose a plan.
 */
ek_status ek_graph_create_trace(ek_graph *graph, const ek_options *options, ek_trace **trace);

/* It also destroys the trace's resolvers. NULL is allowed. */
void ek_trace_destroy(ek_trace *trace);

typedef struct ek_trace_info {
    size_t size;
    const char *name;    /* a graph's, or a file's without its folder and extensions */
    const char *version; /* of Chakra's schema; may be empty */
    int64_t ranks;       /* that run this same trace */
    size_t nodes, data_edges, control_edges;
    size_t nodes_by_kind[EK_TRACE_COLLECTIVE + 1]; /* other kinds count as EK_TRACE_INVALID */
    double total_us;
    int64_t operations, tensor_bytes, communicated_bytes; /* these stop at INT64_MAX */
} ek_trace_info;

/* NULL for NULL. */
const ek_trace_info *ek_trace_get_info(const ek_trace *trace);

/* What it gives is valid until it is next called for this trace. */
ek_status ek_trace_get_node(ek_trace *trace, size_t position, const ek_trace_node **node);

/*
 * A cycle among these edges is an error that names the shortest, and so is a missing data parent.
 * A control edge from a missing node, or from a node to itself, is a warning and binds nobody.
 */
ek_status ek_trace_create_resolver(ek_trace *trace, ek_edge_kinds kinds, ek_resolver **resolver);

/* NULL is allowed. */
void ek_resolver_destroy(ek_resolver *resolver);

/* A node's turn, when nodes run as soon as their parents and their lane allow. */
typedef struct ek_trace_step {
    size_t size;
    size_t position;
    int lane; /* a kernel's stream; else 0 to compute, 1 to communicate, 2 for memory */
    double start_us;
    int64_t live_bytes; /* while it runs, were the steps run one at a time */
    bool critical;      /* it is on the critical path */
} ek_trace_step;

typedef struct ek_live_tensor {
    size_t size;
    const char *name;
    int64_t bytes;
} ek_live_tensor;

/*
 * A graph's kernels are ordered by all their edges. Other traces are ordered by data edges alone,
 * since recorded control edges are often unusable.
 */
typedef struct ek_trace_analysis {
    size_t size;
    double critical_path_us; /* the longest chain of durations */
    size_t critical_nodes;
    double all_edges_us; /* the same over both kinds of edge; negative if they form a cycle */
    int64_t peak_live_bytes;
    size_t peak_step, peak_tensors;
} ek_trace_analysis;

/* It fails as ek_trace_create_resolver() does. The two calls below run it if need be. */
ek_status ek_trace_get_analysis(ek_trace *trace, const ek_trace_analysis **found);

/* There is a step for each node. What these give is valid until they are next called. */
ek_status ek_trace_get_step(ek_trace *trace, size_t step, const ek_trace_step **found);
ek_status ek_trace_get_peak_tensor(ek_trace *trace, size_t number, const ek_live_tensor **tensor);

/*
 * Writes "chakra", "chakra.gz" or "dot" to each path, all of them or none. The list ends with NULL,
 * and the first one's folder is made. Chakra that was read keeps every message as it was. A graph's
 * has all ordering in its data edges.
 */
ek_status ek_trace_save(ek_trace *trace, const char *format, const char *const *paths);

#ifdef __cplusplus
}
#endif

#endif
