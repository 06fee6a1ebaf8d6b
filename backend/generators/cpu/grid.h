/* Deals a contraction's tiles to the threads. */
#ifndef EK_BACKEND_CPU_GRID_H
#define EK_BACKEND_CPU_GRID_H

#include "backend/generators/cpu/walk.h"
#include "passes/solvers/cpu/tiling.h"

/* A loop over the items of the batch that this thread has a rectangle of. */
typedef struct ek_share {
    LLVMValueRef item;
    ek_span tiles, columns;

    ek_runs runs;
    ek_blocks chunks;
} ek_share;

/* Sets the batch's indices in `point`. */
ek_share ek_share_begin(ek_emitter *e, const ek_tiling *t, const ek_axes *batch, ek_point *point);
void ek_share_end(ek_emitter *e, ek_share *share);

ek_span ek_tile_span(ek_emitter *e, const ek_tiling *t, LLVMValueRef tile);

/* Row `row` of a tile that has `rows`. Those past the last repeat it. */
LLVMValueRef ek_strip_row(ek_emitter *e, const ek_tiling *t, const ek_span *rows, int row);

/* Position `start + offset` of a span, or its last. */
LLVMValueRef ek_span_clamped(ek_emitter *e, const ek_span *span, LLVMValueRef offset);

#endif
