/* Brings a contraction's operands to where the register tile reads them. */
#ifndef EK_BACKEND_CPU_OPERANDS_H
#define EK_BACKEND_CPU_OPERANDS_H

#include "backend/generators/cpu/walk.h"
#include "passes/solvers/cpu/contract.h"

/* One generator's state. The spans are the block in hand. */
typedef struct ek_blocking {
    const ek_contraction *c;
    ek_tiling tiling;
    LLVMValueRef m, n, k; /* the extents */

    ek_point point; /* has the indices of the batch */
    LLVMValueRef batch;
    ek_span columns, depth;

    LLVMValueRef staging, zeros; /* on the stack; `zeros` is NULL unless a guard needs it */
} ek_blocking;

/* The rhs of a block: [panel number][k][panel], as elements of `dtype`. */
typedef struct ek_panels {
    ek_dtype dtype;
    LLVMValueRef start, stride; /* from one panel to the next */
    LLVMValueRef onward;        /* from a panel to its like in the next block; NULL for a copy */
} ek_panels;

/*
 * The lhs of a tile, as runs of k. For each run there is its length, and for each of the tile's
 * rows a pointer to its first element. Rows past the last repeat it.
 */
typedef struct ek_tile_rows {
    LLVMValueRef run_count, lengths, pointers;
    LLVMValueRef onward; /* from a row to its like in the next tile; NULL for a copy */
    int step;            /* in elements, along k */
    int64_t multiple;    /* divides every length */
} ek_tile_rows;

/* Makes the buffers that the routes need. */
void ek_operands_prepare(ek_emitter *e, ek_blocking *b);

ek_panels ek_rhs_fetch(ek_emitter *e, const ek_blocking *b);
ek_tile_rows ek_lhs_fetch(ek_emitter *e, const ek_blocking *b, const ek_span *rows);

#endif
