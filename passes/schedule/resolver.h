/*
 * Resolves dependencies among numbered tasks: hands out those that are ready, and takes back those
 * that are finished. Its working state is its own, so the edges that it was given stay as they are.
 */
#ifndef EK_PASSES_RESOLVER_H
#define EK_PASSES_RESOLVER_H

#include "ir/core/arena.h"

typedef struct ek_edge {
    size_t from, to; /* `to` waits for `from` */
} ek_edge;

typedef struct ek_resolver ek_resolver;

ek_resolver *ek_resolver_new(ek_arena *arena, size_t task_count, const ek_edge *edges,
                             size_t edge_count);

/* The lowest-numbered ready task. False if none is ready, which at the end means a cycle or done.
 */
bool ek_resolver_take(ek_resolver *r, size_t *task);
void ek_resolver_finish(ek_resolver *r, size_t task);

bool ek_resolver_is_waiting(const ek_resolver *r, size_t task);

#endif
