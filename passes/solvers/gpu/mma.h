/* The geometry of a "contract-mma" plan, which its two halves share. */
#ifndef EK_PASSES_GPU_MMA_H
#define EK_PASSES_GPU_MMA_H

#include "passes/solvers/gpu/launch.h"
#include "passes/solvers/gpu/staging.h"

/*
 * One of the result's two directions. The matrix instruction's rows run along n and its columns
 * along m, since a lane holds neighbouring rows of its result and n is stored fastest.
 */
typedef struct ek_mma_side {
    int tile, waves;
    int fragment;  /* its extent in one matrix instruction */
    int fragments; /* of one wave; the waves' fragments are interleaved */
    const ek_size *tiles;
    ek_staging staging;
} ek_mma_side;

typedef struct ek_mma_plan {
    ek_matrix_op op;
    ek_mma_side m, n;
    int depth, split, threads;
    int buffers, buffer_bytes; /* LDS holds so many pairs of operand tiles, as a ring */
    int lds_bytes;
    int slab_rows; /* the sums leave through LDS, so many rows of m at a time */
    int width;     /* points along n that a thread finishes at once */
    int band;      /* tiles along m that workgroups cover before they move along n */
    const ek_size *groups;
} ek_mma_plan;

/* NULL, or the reason why these parameters make no plan. */
const char *ek_mma_plan_make(const ek_kernel *k, const ek_target *t, const ek_params *params,
                             ek_mma_plan *plan);

#endif
