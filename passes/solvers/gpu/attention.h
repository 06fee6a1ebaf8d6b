/* The geometry of an "attention-mma" plan, which its two halves share. */
#ifndef EK_PASSES_GPU_ATTENTION_H
#define EK_PASSES_GPU_ATTENTION_H

#include "passes/kernel/attention.h"
#include "passes/solvers/gpu/launch.h"
#include "passes/solvers/gpu/staging.h"

typedef struct ek_attention_plan {
    ek_matrix_op op;
    int queries, keys, values; /* in a tile */
    int depth;                 /* of the tiles of q and k: the head size, padded */
    int waves, threads, split;

    int run;                     /* consecutive terms of a sum that a lane reads at once */
    int span;                    /* terms that the runs of a wave cover together */
    int fragments;               /* of queries, in a wave */
    int stack;                   /* queries that a lane has in each fragment */
    int used_depth, used_values; /* without the spans that are all padding */
    bool holds_queries;          /* in registers; else they keep their place in LDS */

    ek_staging q, k, v;
    int lds_bytes;
    const ek_size *query_tiles, *value_tiles, *groups;

    int width;                   /* values that are stored at once */
    const ek_size *partial_rows; /* queries, over the whole batch */
} ek_attention_plan;

/* NULL, or the reason why these parameters make no plan. */
const char *ek_attention_plan_make(const ek_kernel *k, const ek_target *t, const ek_params *params,
                                   ek_attention_plan *plan);

#endif
