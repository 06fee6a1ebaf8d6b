/* Statements that only rearrange a tensor, as packing does, computed at the speed of memory. */
#ifndef EK_BACKEND_STRIDED_H
#define EK_BACKEND_STRIDED_H

#include "ir/graph/graph.h"

typedef struct ek_strided_axis {
    int64_t extent, from, to; /* the last two are steps in bytes */
} ek_strided_axis;

typedef struct ek_strided {
    ek_node *source;
    int64_t start, run; /* in bytes: where the first run is, and how long each is */
    int rank;
    ek_strided_axis axes[EK_MAX_RANK];
} ek_strided;

/* How to copy `n`, whose sizes are constant, from what it rearranges, or else from itself. */
ek_strided ek_strided_find(ek_context *cx, ek_node *n);

void ek_strided_copy(const ek_strided *how, const void *source, void *result);

#endif
