/* Winograd's transforms of one square: from the image to the points, and on to the result. */
#ifndef EK_BACKEND_CPU_TRANSFORMS_H
#define EK_BACKEND_CPU_TRANSFORMS_H

#include "backend/generators/cpu/walk.h"
#include "passes/solvers/cpu/winograd.h"

/* `corner` has the indices of the batch and of the square's first pixel. */
void ek_transform_input(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                        const ek_span *channels, LLVMValueRef to);

/* This runs the epilogue, and spoils `sums`. */
void ek_transform_output(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                         const ek_span *columns, LLVMValueRef sums);

#endif
