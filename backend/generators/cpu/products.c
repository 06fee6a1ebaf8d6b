/* Steps that the generators of products share. */
#include "backend/generators/cpu/products.h"

ek_point ek_point_across(ek_emitter *e, const ek_point *base, const ek_axes *axes,
                         LLVMValueRef first, LLVMValueRef last, int lanes)
{
    LLVMValueRef *numbers = EK_NEW(e->arena, LLVMValueRef, lanes);
    ek_point point = *base;

    for (int lane = 0; lane < lanes; lane++)
        numbers[lane] = ek_int(e, lane);
    point.lanes = lanes;
    ek_point_place(e, &point, axes,
                   ek_min(e, ek_add(e, first, LLVMConstVector(numbers, (unsigned)lanes)), last));
    return point;
}

void ek_run_epilogue(ek_emitter *e, const ek_point *item, const ek_span *rows,
                     const ek_span *columns, LLVMValueRef sums, int stride)
{
    const ek_contraction *c = e->kernel->contraction;
    ek_dtype dtype = ek_dtype_computed(c->accumulator);
    ek_lines lines = ek_lines_of(e, &c->n, 1);
    ek_point line = *item;
    ek_runs runs = ek_runs_begin(e, &line, &lines, columns);
    ek_points row = ek_points_begin(e, &line, &c->m, rows);
    LLVMValueRef offset = ek_add(e, ek_scale(e, ek_sub(e, row.position, rows->start), stride),
                                 ek_sub(e, runs.run.position, columns->start));
    LLVMValueRef start = ek_emit_address(e, sums, dtype, offset);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, ek_cpu_lanes(e->target->cpu, dtype), 1);
         ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);

        point.reduced[0] = ek_read(e, ek_held_type(e, dtype, point.lanes),
                                   ek_emit_address(e, start, dtype, v.offset));
        ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
    }
    ek_points_end(e, &row);
    ek_runs_end(e, &runs);
}
