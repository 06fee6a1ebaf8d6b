/* The generic solver's kernels: a run of rows to each CPU thread, or a stride of them on a GPU. */
#include "backend/codegen/emitter.h"

void ek_generate_generic(ek_emitter *e)
{
    const ek_stage *stage = &e->solution->stages[e->stage];
    LLVMValueRef rows = ek_emit_size(e, NULL, e->kernel->rows.points);
    LLVMValueRef start, stop = rows, step = ek_int(e, stage->block);

    if (e->target->gpu) {
        start = ek_mul(e, ek_emit_group_id(e, 0), step);
        start = ek_add(e, start, ek_emit_thread_id(e));
        step = ek_mul(e, ek_emit_size(e, NULL, stage->grid[0]), step);
    } else {
        ek_emit_share(e, rows, &start, &stop);
    }

    ek_loop loop = ek_loop_begin(e, start, stop, step);
    ek_point point = EK_SCALAR_POINT;

    ek_point_place(e, &point, &e->kernel->rows, loop.counter);
    ek_emit_sweeps(e, &point);
    ek_loop_end(e, &loop);
}
