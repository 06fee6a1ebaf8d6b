/*
 * A resolver hands out the nodes of a trace as they become ready, and takes them back as they
 * finish. trace.h makes one. It keeps its own state, so the trace's edges stay readable, and any
 * number of resolvers can work on one trace.
 *
 *     for (size_t node; ek_resolver_take(resolver, &node); ek_resolver_finish(resolver, node))
 *         run(node);
 */
#ifndef EINKORN_RESOLVER_H
#define EINKORN_RESOLVER_H

#include <einkorn/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_resolver ek_resolver;

typedef enum ek_edge_kinds {
    EK_DATA_EDGES = 1,
    EK_CONTROL_EDGES = 2,
    EK_ALL_EDGES = 3
} ek_edge_kinds;

/*
 * Gives the position of the first node that is ready. False if none is: all have been taken, or
 * the rest wait for some that have not been given back. Several may be out at once.
 */
bool ek_resolver_take(ek_resolver *resolver, size_t *position);

/* Gives back a node that was taken. Any other is EK_MISUSE. */
ek_status ek_resolver_finish(ek_resolver *resolver, size_t position);

#ifdef __cplusplus
}
#endif

#endif
