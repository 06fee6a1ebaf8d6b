/* Register tiles and cache blocks, as both halves of the CPU's contraction solvers see them. */
#ifndef EK_PASSES_CPU_TILING_H
#define EK_PASSES_CPU_TILING_H

#include "passes/solvers/cpu/cost.h"

enum { EK_MAX_TILE_ROWS = 16, EK_MAX_TILE_VECTORS = 8 };

/* The positions of the parameters that those solvers have in common. */
enum { EK_TILE_ROWS, EK_TILE_VECTORS, EK_BLOCK_M, EK_BLOCK_N, EK_BLOCK_K };

enum {
    EK_MAX_CACHE_BLOCK = 4096,
    EK_STACK_BYTES = 496 << 10 /* leaves room for spills within 512 KiB */
};

/* How an operand reaches the register tile, unless it was packed with the weights. */
typedef enum ek_route {
    EK_ROUTE_IN_PLACE,  /* the lhs only: broadcast from where it lies, a run of k at a time */
    EK_ROUTE_BY_TABLE,  /* likewise, but at an offset that a table gives for each step of k */
    EK_ROUTE_ALONG_K,   /* copied to the stack by vectors along k */
    EK_ROUTE_ALONG_OWN, /* likewise, by vectors along its own m or n */
} ek_route;

typedef struct ek_tiling {
    const ek_size *m, *n;
    const ek_size *tiles; /* along m */
    ek_dtype dtype;       /* that it multiplies in */
    int lanes;

    /* The register tile: `rows` of m by a panel of n, which is `vectors` wide. */
    int rows, vectors, panel;
    int unroll;          /* steps of k in one turn of its loop */
    bool finishes_early; /* the epilogue takes the sums from the registers */

    /* What a thread works through at a time. */
    int block_m, block_n, block_k;
    bool splits_k; /* k may exceed a block, so a whole block of partial sums is kept */

    /* For dealing tiles to threads. Fetching a column costs as much as so many rows, and so on. */
    int fetch_in_rows, fetch_in_columns;
    bool grouped; /* the items of the batch lie side by side in each row */

    /* The rest is for `cpu-contract`. */
    ek_route lhs, rhs;
    bool staged; /* a first stage copies all of the rhs to the workspace, as if it were a weight */
    int runs;    /* the most pieces that a block of k falls into, for the lhs */

    /* Buffers on the stack, in elements. */
    int sums_count;                    /* [block_m or rows][block_n] */
    int panel_stride, panels_count;    /* the rhs: [block_n / panel][block_k][panel] */
    int staging_stride, staging_count; /* one tile of the lhs, or rhs rows to be transposed */
} ek_tiling;

/* One tile that takes a panel at a time reads packed weights in the order that they lie in. */
static inline bool ek_tiling_streams(const ek_tiling *t)
{
    return t->tiles->range.high == 1 && t->block_n == t->panel;
}

/* The tile for so many columns. Nothing else decides, so plans agree on a weight's packing. */
ek_params ek_tile_params(const ek_cpu *cpu, ek_dtype dtype, const ek_size *n);

int ek_tile_rows_for(const ek_cpu *cpu, int vectors);
const char *ek_tile_params_check(const ek_cpu *cpu, const ek_params *params);

/* Fills in what the parameters alone decide, for `m` rows and `k` steps of a contraction. */
ek_tiling ek_tiling_start(const ek_kernel *kernel, const ek_cpu *cpu, const ek_params *params,
                          const ek_size *m, const ek_size *k);

/* What each turn of a tile's loop prefetches, so that a block's tiles fetch a later panel. */
int ek_tiling_lines_ahead(const ek_tiling *t, const ek_cpu *cpu, ek_dtype dtype);

/* The size of the fewest equal blocks, of about `limit` at most, that cover an extent. */
int64_t ek_even_block(const ek_size *extent, int64_t limit, int step);

/* To multiply one item of the batch, once its operands are at hand. */
double ek_tiling_cycles(const ek_tiling *t, const ek_cpu *cpu, double depth);

/* Adds the stage in which threads share the tiles. */
void ek_tiling_add_stage(ek_solution *solution, const ek_kernel *k, const ek_target *target,
                         const ek_tiling *t, double cycles, double bytes);

static inline int64_t ek_round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

#endif
