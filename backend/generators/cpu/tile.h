/* The register tile: the innermost loop of a contraction. */
#ifndef EK_BACKEND_CPU_TILE_H
#define EK_BACKEND_CPU_TILE_H

#include "backend/generators/cpu/walk.h"
#include "passes/solvers/cpu/tiling.h"

enum { EK_MOST_ROWS_AHEAD = 2 };

typedef struct ek_tile_shape {
    int rows, vectors;
    int columns; /* how many there are, or 0 if only the run will tell */
    int unroll;
} ek_tile_shape;

/*
 * Visits the few shapes that m and n can call for, each under a branch that takes it for the tile
 * in hand, and with its totals at 0. A shape may have more rows than the tile.
 *
 *     for (ek_tile t = ek_tile_of(...); ek_tile_next_shape(e, &t);)
 */
typedef struct ek_tile {
    const ek_tiling *tiling;
    ek_tile_shape shape;
    LLVMValueRef totals[EK_MAX_TILE_ROWS][EK_MAX_TILE_VECTORS]; /* variables */

    LLVMValueRef height, width;
    int visited, count;
    ek_tile_shape shapes[EK_MAX_TILE_VECTORS + 4];
    ek_branch branches[EK_MAX_TILE_VECTORS + 4];
} ek_tile;

/* `width` counts the columns from the tile's first to the end of its block. */
ek_tile ek_tile_of(const ek_tiling *tiling, LLVMValueRef height, LLVMValueRef width);
bool ek_tile_next_shape(ek_emitter *e, ek_tile *t);

/* Steps of k. */
typedef struct ek_tile_run {
    LLVMValueRef length;
    int64_t multiple; /* divides it */

    /* Step k of a row is `k * step` elements on, or as many as entry k of `offsets` says. */
    LLVMValueRef rows[EK_MAX_TILE_ROWS], offsets;
    int step;

    LLVMValueRef panel; /* [k][tiling->panel] */
    ek_dtype panel_dtype;

    /* To prefetch, unless NULL: rows; and for each turn of the loop, lines from a variable on. */
    LLVMValueRef rows_ahead[EK_MOST_ROWS_AHEAD], ahead;
    int lines_ahead;
} ek_tile_run;

void ek_tile_multiply(ek_emitter *e, const ek_tile *t, const ek_tile_run *run);

/* Writes rows `stride` elements apart. It adds to what is there if `adds`, which may be NULL. */
void ek_tile_save(ek_emitter *e, const ek_tile *t, LLVMValueRef sums, int stride,
                  LLVMValueRef adds);

#endif
