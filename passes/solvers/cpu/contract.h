/* What both halves of `cpu-contract` derive from its parameters. */
#ifndef EK_PASSES_CPU_CONTRACT_H
#define EK_PASSES_CPU_CONTRACT_H

#include "passes/solvers/cpu/cost.h"

enum { EK_MAX_TILE_ROWS = 16, EK_MAX_TILE_VECTORS = 8 };

/* How an operand reaches the register tile, unless it was packed with the weights. */
typedef enum ek_route {
    EK_ROUTE_IN_PLACE,  /* the lhs only: broadcast from where it lies, a run of k at a time */
    EK_ROUTE_ALONG_K,   /* copied to the stack by vectors along k */
    EK_ROUTE_ALONG_OWN, /* likewise, by vectors along its own m or n */
} ek_route;

typedef struct ek_tiling {
    ek_dtype dtype; /* that it multiplies in */
    int lanes;

    /* The register tile: `rows` of m by a panel of n, which is `vectors` wide. */
    int rows, vectors, panel;
    int unroll; /* steps of k in one turn of its loop, which prefetches a line of each operand */

    /* What a thread works through at a time. */
    int block_m, block_n, block_k;
    bool splits_k; /* k may exceed a block, so a whole block of partial sums is kept */

    ek_route lhs, rhs;
    int runs; /* the most pieces that a block of k falls into, for the lhs */

    /* Buffers on the stack, in elements. */
    int sums_count;                    /* [block_m or rows][block_n] */
    int panel_stride, panels_count;    /* the rhs: [block_n / panel][block_k][panel] */
    int staging_stride, staging_count; /* one tile of the lhs, or rhs rows to be transposed */
} ek_tiling;

/* For parameters that the solver has accepted. */
ek_tiling ek_tiling_of(const ek_kernel *k, const ek_target *t, const ek_params *params);

#endif
