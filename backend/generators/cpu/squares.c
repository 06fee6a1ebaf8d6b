/* Each round swaps the off-diagonal quarters of squares twice as big as the last's. */
#include "backend/generators/cpu/squares.h"

#include "backend/codegen/internal.h"

static void swap_quarters(ek_emitter *e, LLVMValueRef *upper, LLVMValueRef *lower, int half)
{
    LLVMValueRef a = *upper, b = *lower;
    int lanes = ek_lanes_of(a), picks[2][EK_MOST_LANES];

    for (int lane = 0; lane < lanes; lane++) {
        picks[0][lane] = lane & half ? lanes + lane - half : lane;
        picks[1][lane] = picks[0][lane] + half;
    }
    *upper = ek_emit_picks(e, a, b, picks[0], lanes);
    *lower = ek_emit_picks(e, a, b, picks[1], lanes);
}

void ek_transpose_square(ek_emitter *e, LLVMValueRef *vectors, int lanes)
{
    for (int half = 1; half < lanes; half *= 2)
        for (int row = 0; row < lanes; row++)
            if (!(row & half))
                swap_quarters(e, &vectors[row], &vectors[row + half], half);
}

LLVMValueRef ek_sum_square(ek_emitter *e, LLVMValueRef *vectors, int lanes)
{
    for (int half = 1; half < lanes; half *= 2)
        for (int row = 0; row < lanes; row += 2 * half) {
            swap_quarters(e, &vectors[row], &vectors[row + half], half);
            vectors[row] = LLVMBuildFAdd(e->builder, vectors[row], vectors[row + half], "");
        }
    return vectors[0];
}
