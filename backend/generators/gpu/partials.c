/* The workspace of a split attention, and the stage that merges its parts. */
#include "backend/generators/gpu/partials.h"

#include "backend/generators/gpu/softmax.h"

LLVMValueRef ek_partial_mix(ek_emitter *e, LLVMValueRef part, LLVMValueRef position)
{
    LLVMValueRef offset = ek_add(e, ek_mul(e, part, ek_emit_points(e, &e->kernel->rows)), position);

    return ek_emit_address(e, e->workspace, EK_F32, offset);
}

LLVMValueRef ek_partial_sums(ek_emitter *e, const ek_attention_plan *plan, LLVMValueRef part,
                             LLVMValueRef row)
{
    row = ek_add(e, ek_mul(e, part, ek_emit_size(e, NULL, plan->partial_rows)), row);
    return ek_partial_mix(e, ek_int(e, plan->split), ek_mul(e, row, ek_int(e, 2)));
}

/* Merges the parts in a fixed order, a few at a time so that their loads overlap. */
static ek_softmax merge_parts(ek_emitter *e, const ek_attention_plan *plan, LLVMValueRef row,
                              LLVMValueRef position)
{
    ek_softmax whole = ek_softmax_make(e, 1, plan->width);
    int copies = EK_MIN(plan->split & -plan->split, 4);
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, plan->split), ek_int(e, copies));

    for (int i = 0; i < copies; i++) {
        LLVMValueRef part = ek_add(e, loop.counter, ek_int(e, i));
        LLVMValueRef sums = ek_emit_load(e, ek_held_type(e, EK_F32, 2),
                                         ek_partial_sums(e, plan, part, row), sizeof(float));
        LLVMValueRef mix =
            ek_emit_load(e, ek_held_type(e, EK_F32, plan->width), ek_partial_mix(e, part, position),
                         plan->width * (int)sizeof(float));
        LLVMValueRef peak = ek_vector_slice(e, sums, 0, 1);

        ek_softmax_raise(e, &whole, peak);

        LLVMValueRef weight = ek_softmax_powers(e, &whole, peak);
        ek_softmax_add(e, whole.total, weight, ek_vector_slice(e, sums, 1, 1));
        ek_softmax_add(e, whole.mixes[0], weight, mix);
    }
    ek_loop_end(e, &loop);
    return whole;
}

void ek_partials_combine(ek_emitter *e, const ek_attention_plan *plan)
{
    const ek_attention *a = e->kernel->attention;
    ek_point point = EK_SCALAR_POINT;
    ek_own_rows own = ek_own_rows_begin(e, plan->width);
    LLVMValueRef position = own.first;
    LLVMValueRef row = position, value = ek_take_digit(e, &row, ek_emit_points(e, &a->value));
    ek_softmax whole = merge_parts(e, plan, row, position);

    ek_point_place(e, &point, &a->query, ek_take_digit(e, &row, ek_emit_points(e, &a->query)));
    ek_point_place(e, &point, &a->batch, row);
    ek_softmax_finish(e, point, value, ek_get(e, whole.total), ek_get(e, whole.mixes[0]));
    ek_own_rows_end(e, &own);
}
