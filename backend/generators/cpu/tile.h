/* The register tile: the innermost loop of a contraction. */
#ifndef EK_BACKEND_CPU_TILE_H
#define EK_BACKEND_CPU_TILE_H

#include "backend/generators/cpu/operands.h"

/*
 * Multiplies `height` rows by every panel of the block. The products go to `sums`, which is
 * [row][block_n], and are added to what is there unless the block is the first along k.
 * `tiles_left` counts this tile and those after it in the block.
 */
void ek_tiles_multiply(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                       const ek_panels *rhs, LLVMValueRef height, LLVMValueRef tiles_left,
                       LLVMValueRef sums);

#endif
