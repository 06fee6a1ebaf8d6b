/* A row-major position among several axes that steps back like an odometer, with no division. */
#ifndef EK_BACKEND_GPU_CURSOR_H
#define EK_BACKEND_GPU_CURSOR_H

#include "backend/codegen/emitter.h"

typedef struct ek_cursor {
    const ek_axes *axes;
    LLVMValueRef *indices; /* variables, one for each axis; the first may pass its extent */
    LLVMValueRef *steps;
} ek_cursor;

/* No extent may be 0. */
ek_cursor ek_cursor_make(ek_emitter *e, const ek_axes *axes, LLVMValueRef position, int step);

/* Moves only if `moving` holds. */
void ek_cursor_step_back(ek_emitter *e, const ek_cursor *cursor, LLVMValueRef moving);

/*
 * Sets the point's indices to the cursor's, with `ahead` added to the last, which must not carry.
 * Unless `inside` holds they are 0 instead, so that the point is always safe to read.
 */
void ek_cursor_place(ek_emitter *e, const ek_cursor *cursor, LLVMValueRef ahead,
                     LLVMValueRef inside, ek_point *point);

#endif
