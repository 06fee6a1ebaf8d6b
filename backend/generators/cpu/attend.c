/* The steps of a running softmax on a CPU. */
#include "backend/generators/cpu/attend.h"

#include "backend/codegen/math/math.h"
#include "backend/codegen/math/reals.h"

int64_t ek_attend_width(const ek_attention *a)
{
    return EK_MIN(a->value.points->range.high, EK_WIDEST_MIX);
}

LLVMValueRef ek_attend_visible(ek_emitter *e, const ek_point *point)
{
    const ek_attention *a = e->kernel->attention;
    const ek_size *some = ek_size_max(e->cx, a->visible, ek_size_constant(e->cx, 0));

    return ek_emit_size(e, point, ek_size_min(e->cx, some, a->key.points));
}

LLVMValueRef ek_attend_higher(ek_emitter *e, LLVMValueRef peak, LLVMValueRef score)
{
    const reals r = reals_like(e, peak);

    return choose(&r, compare(&r, score, LLVMRealOGT, peak), score, peak);
}

LLVMValueRef ek_attend_power(ek_emitter *e, LLVMValueRef score, LLVMValueRef peak)
{
    const reals r = reals_like(e, score);

    return ek_emit_decay(
        e, multiply(&r, subtract(&r, score, peak), number(&r, e->kernel->attention->slope)));
}

void ek_attend_store(ek_emitter *e, const ek_point *item, const ek_side *queries,
                     const ek_side *values, const ek_sheet *mixes, LLVMValueRef totals)
{
    ek_point line = *item;
    ek_lines lines = ek_lines_of(e, values->axes, 1);
    ek_points query = ek_points_begin(e, &line, queries->axes, &queries->span);
    LLVMValueRef row = ek_sub(e, query.position, queries->span.start);
    LLVMValueRef total =
        ek_read(e, ek_held_type(e, EK_F32, 1), ek_emit_address(e, totals, EK_F32, row));
    ek_runs runs = ek_runs_begin(e, &line, &lines, &values->span);
    LLVMValueRef first = ek_sub(e, runs.run.position, values->span.start);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, mixes->lanes, 1); ek_vectors_next(e, &v);)
        ek_softmax_store(e, ek_vectors_point(e, &v, &line, 0), total,
                         ek_sheet_read(e, mixes, row, ek_add(e, first, v.offset), v.lanes));
    ek_runs_end(e, &runs);
    ek_points_end(e, &query);
}
