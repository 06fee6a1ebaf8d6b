/* Values for a graph's dims: read off its inputs, chosen to meet its requirements, and checked. */
#ifndef EK_BACKEND_DIMS_H
#define EK_BACKEND_DIMS_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

typedef struct ek_dim_values {
    const ek_graph *graph; /* typed */
    ek_sizes dims;
    int64_t *values;
    bool *known;
} ek_dim_values;

/* After either, none is known, unless its range holds one value. */
ek_dim_values ek_dims_start(ek_arena *arena, const ek_graph *g);
void ek_dims_forget(ek_dim_values *dims);

ek_dim_values ek_dims_copy(ek_arena *arena, const ek_dim_values *dims);
ek_binding ek_dims_binding(const ek_dim_values *dims);

/* Such as "B = 3, N = 17", for those among `marked` (see ek_size_mark_dims), or all if NULL. */
const char *ek_dims_text(ek_arena *arena, const ek_dim_values *dims, const ek_table *marked);

/* Fails if the value is outside the range of dim number `at`. */
ek_status ek_dims_set(ek_dim_values *dims, size_t at, int64_t value);

/* Learns what the inputs' extents imply. They are in the graph's order, and some may be NULL. */
ek_status ek_dims_read(ek_dim_values *dims, const ek_tensor *const *inputs);

/* That every dim is known, that the inputs agree with them, and that the requirements hold. */
ek_status ek_dims_check(const ek_dim_values *dims, const ek_tensor *const *inputs);

/* Gives the unknown dims values near `wishes` that meet the requirements, if it can find some. */
bool ek_dims_choose(ek_dim_values *dims, const int64_t *wishes);

/* Whether the reference evaluator or the simulator gets through the graph in seconds. */
bool ek_dims_are_affordable(const ek_dim_values *dims, const ek_graph *expanded);

/* Whether some tensor or reduction of the graph has no elements. */
bool ek_dims_empty_a_node(const ek_dim_values *dims, const ek_graph *expanded);

/*
 * Makes them as high as the requirements allow, short of making any tensor huge. `slow` is NULL,
 * or else the expanded graph, which must stay affordable.
 */
ek_status ek_dims_choose_high(ek_dim_values *dims, const ek_graph *slow);

/* Says that no choice was found. */
ek_status ek_dims_refuse_choice(const ek_graph *g);

#endif
