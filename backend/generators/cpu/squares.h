/* Squares of vectors in registers: as many vectors as each has lanes. */
#ifndef EK_BACKEND_CPU_SQUARES_H
#define EK_BACKEND_CPU_SQUARES_H

#include "backend/codegen/emitter.h"

enum { EK_MOST_LANES = 16 };

void ek_transpose_square(ek_emitter *e, LLVMValueRef *vectors, int lanes);

/* Lane n of the result is the sum of the lanes of vector n. They are floats, and are lost. */
LLVMValueRef ek_sum_square(ek_emitter *e, LLVMValueRef *vectors, int lanes);

#endif
