/* Software prefetches, at distances taken from the strides of loads. */
#include "backend/generators/cpu/prefetch.h"

#include <math.h>

#include "backend/codegen/internal.h"
#include "passes/solvers/cpu/cost.h"

static void prefetch(ek_emitter *e, LLVMValueRef address, bool for_writing)
{
    enum { INTO_L2 = 2, OF_DATA = 1 };
    LLVMTypeRef pointer = LLVMTypeOf(address), i32 = ek_bits_type(e, 32, 1);
    LLVMValueRef args[] = {address, ek_integers(i32, for_writing), ek_integers(i32, INTO_L2),
                           ek_integers(i32, OF_DATA)};

    ek_emit_intrinsic(e, "llvm.prefetch", &pointer, 1, args, EK_COUNT(args));
}

void ek_prefetch(ek_emitter *e, LLVMValueRef address)
{
    prefetch(e, address, false);
}

void ek_prefetch_element(ek_emitter *e, int slot, LLVMValueRef offset)
{
    const ek_buffer *buffer = &e->kernel->buffers.items[slot];

    prefetch(e, ek_emit_address(e, e->buffers[slot], buffer->dtype, offset), buffer->written);
}

LLVMValueRef ek_load_distance(ek_emitter *e, const ek_expr *load, int index, int steps)
{
    const ek_size *offset = ek_expr_as_size(e->cx, load->args[0]);
    const ek_size *stride = offset && index >= 0 ? ek_size_stride(e->cx, offset, index) : NULL;

    if (!stride || ek_size_is(stride, 0))
        return NULL;
    return ek_mul(e, ek_emit_size(e, NULL, stride), ek_int(e, steps));
}

void ek_prefetch_along(ek_emitter *e, const ek_point *point, const ek_expr *expr, int index,
                       int steps)
{
    ek_point first = *point;
    ek_exprs loads = {0};

    first.lanes = 1;
    first.along = -1;
    first.active = NULL;
    ek_expr_collect(e->arena, expr, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads) {
        const ek_buffer *buffer = &e->kernel->buffers.items[(*load)->slot];
        int64_t fitting = e->target->cpu->l2_bytes / 2 / ek_dtype_bytes(buffer->dtype);
        LLVMValueRef distance = ek_load_distance(e, *load, index, steps);

        if (distance && buffer->elements->range.high > fitting)
            ek_prefetch(
                e, ek_emit_address(e, e->buffers[(*load)->slot], buffer->dtype,
                                   ek_add(e, ek_emit_expr(e, &first, (*load)->args[0]), distance)));
    }
}

/* In elements: along a long row, and otherwise to the same place in a later band of rows. */
static int64_t stream_distance(const ek_size *row, int rows, int64_t ahead)
{
    int64_t band = (int64_t)fmin(fmax(ek_size_typical(row), 1), INT32_MAX) * rows;

    return band > rows * ahead * 2 ? ahead / rows : (ahead + band - 1) / band * band;
}

void ek_prefetch_streams(ek_emitter *e, const ek_point *point, const ek_sweep *sweep, int rows)
{
    const ek_kernel *k = e->kernel;
    const ek_size *points = ek_size_mul(e->cx, k->rows.points, sweep->axes.points);
    ek_point first = *point;
    ek_exprs loads = {0};

    first.lanes = 1;
    first.along = -1;
    EK_EACH (reduction, &sweep->reductions)
        ek_expr_collect(e->arena, reduction->value, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads) {
        const ek_buffer *buffer = &k->buffers.items[(*load)->slot];
        const ek_size *offset = ek_expr_as_size(e->cx, (*load)->args[0]);
        int bytes = ek_dtype_bytes(buffer->dtype);
        int fitting = buffer->constant ? e->target->cpu->l1_bytes : e->target->cpu->l2_bytes;

        if (offset && buffer->elements == points && points->range.high > fitting / bytes &&
            ek_size_stride(e->cx, offset, point->along) == ek_size_constant(e->cx, 1))
            ek_prefetch(
                e, ek_emit_address(e, e->buffers[(*load)->slot], buffer->dtype,
                                   ek_add(e, ek_emit_size(e, &first, offset),
                                          ek_int(e, stream_distance(sweep->axes.points, rows,
                                                                    EK_STREAM_AHEAD / bytes)))));
    }
}
