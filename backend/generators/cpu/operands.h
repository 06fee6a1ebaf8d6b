/* Brings a contraction's operands to where the register tile reads them. */
#ifndef EK_BACKEND_CPU_OPERANDS_H
#define EK_BACKEND_CPU_OPERANDS_H

#include "backend/generators/cpu/tile.h"
#include "passes/solvers/cpu/contract.h"

/* One generator's state. The spans are the block in hand. */
typedef struct ek_blocking {
    const ek_contraction *c;
    ek_tiling tiling;
    LLVMValueRef m, n, k; /* the extents */

    ek_point point; /* has the indices of the batch */
    LLVMValueRef batch;
    ek_span columns, depth;

    /* On the stack. `zeros` is NULL unless a guard needs it, and `offsets` unless a table does. */
    LLVMValueRef staging, zeros, offsets;
} ek_blocking;

/* The rhs of a block: [panel number][k][panel], as elements of `dtype`. */
typedef struct ek_panels {
    ek_dtype dtype;
    LLVMValueRef start, stride; /* from one panel to the next */
    LLVMValueRef onward;        /* from a panel to its like in the next block; NULL for a copy */
} ek_panels;

/* The lhs of a tile, as runs of k. */
typedef struct ek_tile_rows {
    ek_span rows;
    LLVMValueRef run_count;
    LLVMValueRef lengths, pointers; /* by run, and by run and row; NULL where there is one run */
    LLVMValueRef start, stride;     /* of rows that were packed or copied; else NULL */
    LLVMValueRef onward;            /* from a row to its like in the next tile; may be NULL */
    int step;                       /* in elements, along k */
    int64_t multiple;               /* divides every length */
} ek_tile_rows;

/* Makes the buffers that the routes need. */
void ek_operands_prepare(ek_emitter *e, ek_blocking *b);

/* In the first stage: copies the block in hand to the workspace. */
void ek_rhs_stage(ek_emitter *e, const ek_blocking *b);

/* Once for each block. */
ek_panels ek_rhs_fetch(ek_emitter *e, const ek_blocking *b);
void ek_lhs_begin_block(ek_emitter *e, const ek_blocking *b);

/* Once for each tile's rows. */
ek_tile_rows ek_lhs_fetch(ek_emitter *e, const ek_blocking *b, const ek_span *rows);

/* Fills in the lhs of run `number`, and what to prefetch during panel number `panel`. */
void ek_lhs_describe(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                     LLVMValueRef number, LLVMValueRef panel, ek_tile_run *run);

#endif
