/* Walks several axes as one. */
#include "backend/generators/gpu/cursor.h"

static LLVMValueRef extent(ek_emitter *e, const ek_axes *axes, size_t axis)
{
    return ek_emit_size(e, NULL, axes->items[axis]->extent);
}

static LLVMValueRef *split(ek_emitter *e, const ek_axes *axes, LLVMValueRef position)
{
    LLVMValueRef *indices = EK_NEW(e->arena, LLVMValueRef, axes->count + 1);

    for (size_t axis = axes->count; axis-- > 1;) {
        indices[axis] = ek_rem(e, position, extent(e, axes, axis));
        position = ek_div(e, position, extent(e, axes, axis));
    }
    indices[0] = position;
    return indices;
}

ek_cursor ek_cursor_make(ek_emitter *e, const ek_axes *axes, LLVMValueRef position, int step)
{
    ek_cursor cursor = {axes, split(e, axes, position), split(e, axes, ek_int(e, step))};

    for (size_t axis = 0; axis < axes->count; axis++)
        cursor.indices[axis] = ek_variable(e, cursor.indices[axis]);
    return cursor;
}

/* A borrow is a word of ones, since LLVM is clumsy with conditions in scalar registers. */
void ek_cursor_step_back(ek_emitter *e, const ek_cursor *cursor, LLVMValueRef moving)
{
    LLVMValueRef borrow = ek_int(e, 0),
                 sign_bit = ek_int(e, LLVMGetIntTypeWidth(e->index_type) - 1);

    for (size_t axis = cursor->axes->count; axis-- > 0;) {
        LLVMValueRef index = ek_add(e, ek_get(e, cursor->indices[axis]), borrow);

        index = ek_sub(e, index, ek_or_zero(e, moving, cursor->steps[axis]));
        if (axis > 0) {
            borrow = LLVMBuildAShr(e->builder, index, sign_bit, "");
            index = ek_add(e, index,
                           LLVMBuildAnd(e->builder, borrow, extent(e, cursor->axes, axis), ""));
        }
        ek_set(e, cursor->indices[axis], index);
    }
}

void ek_cursor_place(ek_emitter *e, const ek_cursor *cursor, LLVMValueRef ahead,
                     LLVMValueRef inside, ek_point *point)
{
    const ek_axes *axes = cursor->axes;

    for (size_t axis = 0; axis < axes->count; axis++) {
        LLVMValueRef index = ek_get(e, cursor->indices[axis]);
        if (axis == axes->count - 1)
            index = ek_add(e, index, ahead);
        point->indices[axes->items[axis]->value] = ek_or_zero(e, inside, index);
    }
}
