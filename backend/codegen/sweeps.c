/* Reductions across lanes, and the plain loops that can run any kernel's rows. */
#include "backend/codegen/internal.h"

static LLVMValueRef take_lanes(ek_emitter *e, LLVMValueRef value, int first, int count)
{
    if (count == 1)
        return ek_emit_lane(e, value, first);

    int *picks = EK_NEW(e->arena, int, count);

    for (int i = 0; i < count; i++)
        picks[i] = first + i;
    return ek_emit_picks(e, value, NULL, picks, count);
}

LLVMValueRef ek_emit_across_lanes(ek_emitter *e, const ek_reduction *reduction, LLVMValueRef value)
{
    ek_dtype dtype = ek_dtype_computed(reduction->value->dtype);
    int lanes = ek_lanes_of(value), half = lanes / 2;
    LLVMValueRef args[2];

    if (lanes == 1)
        return value;
    for (int i = 0; i < 2; i++)
        args[i] = take_lanes(e, value, i * half, half);
    args[0] = ek_emit_across_lanes(e, reduction, ek_emit_prim(e, reduction->reducer, dtype, args));
    if (lanes % 2 == 0)
        return args[0];
    args[1] = ek_emit_lane(e, value, lanes - 1);
    return ek_emit_prim(e, reduction->reducer, dtype, args);
}

static void read_totals(ek_emitter *e, ek_point *point, const ek_sweep *sweep,
                        const LLVMValueRef *totals)
{
    EK_EACH (reduction, &sweep->reductions)
        point->reduced[reduction->number] = ek_get(e, totals[reduction->number]);
}

/* In row-major order, which also serves a sweep that allows any. */
static void emit_sweep(ek_emitter *e, ek_point *point, const ek_sweep *sweep)
{
    LLVMValueRef totals[EK_MAX_REDUCTIONS] = {0};
    ek_loop loops[EK_MAX_INDICES];

    EK_EACH (reduction, &sweep->reductions)
        totals[reduction->number] = ek_variable(e, ek_emit_identity(e, reduction, point->lanes));
    for (size_t i = 0; i < sweep->axes.count; i++) {
        const ek_size *axis = sweep->axes.items[i];

        loops[i] =
            ek_loop_begin(e, ek_int(e, 0), ek_emit_size(e, NULL, axis->extent), ek_int(e, 1));
        point->indices[axis->value] = loops[i].counter;
    }

    const ek_sweep *first = e->kernel->sweeps.items;

    if (first->order == EK_ORDER_NESTED && sweep != first && sweep->reductions.count)
        emit_sweep(e, point, first);
    ek_emit_accumulate(e, point, sweep, totals);
    if (sweep->order == EK_ORDER_SERIAL)
        read_totals(e, point, sweep, totals);
    ek_emit_stores(e, point, sweep);
    for (size_t i = sweep->axes.count; i-- > 0;)
        ek_loop_end(e, &loops[i]);
    read_totals(e, point, sweep, totals);
}

void ek_emit_sweeps(ek_emitter *e, const ek_point *point)
{
    ek_point inner = *point;
    ek_branch branch = ek_if(e, ek_emit_any(e, point->active));

    if (inner.active && ek_lanes_of(inner.active) == 1)
        inner.active = NULL;
    EK_EACH (sweep, &e->kernel->sweeps) {
        if (sweep->order == EK_ORDER_RANKED)
            ek_emit_ranking(e, &inner, sweep);
        else if (sweep->order != EK_ORDER_NESTED)
            emit_sweep(e, &inner, sweep);
    }
    ek_end_if(e, &branch);
}
