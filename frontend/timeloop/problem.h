/* A problem: dimensions, and data spaces that are indexed by sums of them. */
#ifndef EK_FRONTEND_TIMELOOP_PROBLEM_H
#define EK_FRONTEND_TIMELOOP_PROBLEM_H

#include "ir/graph/graph.h"

/* A statement may need an index for each dimension, and one for each axis of its result. */
enum { EK_MAX_DIMENSIONS = EK_MAX_INDICES - EK_MAX_RANK, EK_MAX_DATA_SPACES = 64 };

typedef struct ek_dimension {
    const char *name;
    const ek_size *bound; /* it counts from 0 up to this */
    ek_loc loc;
} ek_dimension;

typedef struct ek_summand {
    size_t dimension;
    int64_t coefficient;
} ek_summand;

typedef struct ek_projected_axis {
    EK_LIST(ek_summand) terms; /* of distinct dimensions */
    int64_t offset;
} ek_projected_axis;

typedef struct ek_projection {
    const char *name; /* of the data space */
    ek_loc loc;
    bool is_written;
    EK_LIST(ek_projected_axis) axes;
} ek_projection;

/* At each point of its dimensions, the product of the spaces that are read is added to the rest. */
typedef struct ek_einsum {
    const char *name;
    ek_loc loc;
    EK_LIST(ek_dimension) dimensions;
    EK_LIST(ek_projection) spaces;
} ek_einsum;

/* These add to a problem, and refuse what is repeated or past a limit. Names are copied. */
ek_status ek_einsum_add_dimension(ek_arena *arena, ek_einsum *e, const char *name, ek_loc loc);
ek_status ek_einsum_add_space(ek_arena *arena, ek_einsum *e, const char *name, bool is_written,
                              ek_loc loc, ek_projection **space);
ek_status ek_projection_add_axis(ek_arena *arena, ek_projection *space, ek_projected_axis **axis);
ek_status ek_axis_add_term(ek_arena *arena, ek_projected_axis *axis, ek_summand term, ek_loc loc);

/* Its position, or -1. */
int ek_einsum_find_dimension(const ek_einsum *e, const char *name);

/* Of the statements of a problem that writes several data spaces, the first stands for it. */
static inline bool ek_repeats_problem(const ek_node *n)
{
    return n->problem && n->prev && n->prev->problem == n->problem;
}

/* The product of the bounds. */
const ek_size *ek_einsum_macs(ek_context *cx, const ek_einsum *e);

/* One more than the highest subscript. */
const ek_size *ek_axis_extent(ek_context *cx, const ek_einsum *e, const ek_projected_axis *axis);

/* A copy in which writers come before their readers, unless they form a cycle. */
const ek_einsum *ek_einsums_order(ek_arena *arena, const ek_einsum *einsums, size_t count);

/*
 * Adds a graph with a statement for each problem. Data spaces of one name are one tensor: a result
 * if it is written, else an input. The problems must live as long as the module.
 */
ek_status ek_einsums_build(ek_module *m, const char *name, ek_dtype dtype, const ek_einsum *einsums,
                           size_t count);

#endif
