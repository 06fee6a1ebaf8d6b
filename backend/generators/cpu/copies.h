/* The routes that copy a contraction's operand. */
#ifndef EK_BACKEND_CPU_COPIES_H
#define EK_BACKEND_CPU_COPIES_H

#include "backend/generators/cpu/operands.h"

/* Where columns go: [column / width][k][column % width]. */
typedef struct ek_destination {
    LLVMValueRef start, stride;
    int width;
    bool shared; /* other threads write the steps of k that lie beyond the block */
} ek_destination;

/* Fills `count` rows of the staging buffer, as [row][k]. `own` is the operand's m or n. */
void ek_copy_along_k(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                     const ek_axes *own, const ek_span *rows, LLVMValueRef count);

void ek_copy_along_own(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                       const ek_axes *own, const ek_span *columns, const ek_destination *to);

/* The rhs, where it is contiguous along k. */
void ek_copy_transposed(ek_emitter *e, const ek_blocking *b, const ek_destination *to);

#endif
