/* What a fused graph's kernels need of each other. It is derived, and never stored in the graph. */
#ifndef EK_PASSES_EDGES_H
#define EK_PASSES_EDGES_H

#include "passes/analysis/analysis.h"
#include "passes/schedule/streams.h"
#include "passes/target/target.h"

/* Of a scheduled graph. */
static inline size_t ek_kernel_count(const ek_graph *g)
{
    return g->last ? (size_t)(ek_kernel_of(g->last) + 1) : 0;
}

/*
 * By kernel number, in the scratch arena. A kernel waits for its data. Its control edges come from
 * what `@after` names and, if it updates a tensor, from every reader of the old value.
 */
ek_dependencies ek_kernel_dependencies(ek_graph *g, size_t kernel_count);

/* Of a scheduled graph, from its `@stream` notes, which a CPU ignores. It lives in `arena`. */
ek_status ek_concurrency_read(ek_arena *arena, ek_graph *g, const ek_target *target,
                              ek_concurrency *concurrency);

/*
 * By the id of a buffer's owner, the kernels that touch it, lowest first, in the scratch arena. The
 * list is empty for what the caller holds.
 */
ek_task_lists ek_buffer_users(ek_graph *g, size_t kernel_count);

#endif
