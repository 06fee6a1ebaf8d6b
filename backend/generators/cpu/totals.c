/* Keeps reductions' totals accurate over long sweeps, and carries them between stages. */
#include "backend/generators/cpu/totals.h"

static ek_dtype dtype_of(const ek_reduction *reduction)
{
    return ek_dtype_computed(reduction->value->dtype);
}

static LLVMValueRef get(ek_emitter *e, LLVMValueRef array, LLVMValueRef slot)
{
    LLVMTypeRef type = LLVMGetElementType(LLVMGetAllocatedType(array));

    return ek_read(e, type, ek_element(e, type, array, slot));
}

static void set(ek_emitter *e, LLVMValueRef array, LLVMValueRef slot, LLVMValueRef value)
{
    ek_write(e, ek_element(e, LLVMTypeOf(value), array, slot), value);
}

ek_totals ek_totals_of(ek_emitter *e, const ek_sweep *sweep, int lanes, int slots, int64_t terms)
{
    ek_totals totals = {.sweep = sweep, .lanes = lanes};

    EK_EACH (r, &sweep->reductions) {
        totals.running[r->number] = ek_stack_array(e, ek_held_type(e, dtype_of(r), lanes), slots);
        if (terms > INT64_C(2) * EK_TERMS_PER_FLUSH && r->reducer == EK_PRIM_ADD &&
            dtype_of(r) == EK_F32) {
            totals.flushed[r->number] = ek_stack_array(e, ek_held_type(e, EK_F64, lanes), slots);
            totals.flushes = true;
        }
    }
    return totals;
}

void ek_totals_reset(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot)
{
    EK_EACH (r, &totals->sweep->reductions) {
        set(e, totals->running[r->number], slot, ek_emit_identity(e, r, totals->lanes));
        if (totals->flushed[r->number])
            set(e, totals->flushed[r->number], slot,
                LLVMConstNull(ek_held_type(e, EK_F64, totals->lanes)));
    }
}

void ek_totals_step(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot,
                    const ek_point *points, int count)
{
    LLVMValueRef variables[EK_MAX_REDUCTIONS] = {0};

    EK_EACH (r, &totals->sweep->reductions)
        variables[r->number] = ek_variable(e, get(e, totals->running[r->number], slot));
    for (int i = 0; i < count; i++) {
        ek_emit_accumulate(e, &points[i], totals->sweep, variables);
        ek_emit_stores(e, &points[i], totals->sweep);
    }
    EK_EACH (r, &totals->sweep->reductions)
        set(e, totals->running[r->number], slot, ek_get(e, variables[r->number]));
}

static LLVMValueRef wide_sum(ek_emitter *e, const ek_totals *totals, int number, LLVMValueRef slot)
{
    LLVMValueRef running = ek_emit_cast(e, get(e, totals->running[number], slot), EK_F32, EK_F64);

    return LLVMBuildFAdd(e->builder, get(e, totals->flushed[number], slot), running, "");
}

void ek_totals_flush(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot)
{
    EK_EACH (r, &totals->sweep->reductions)
        if (totals->flushed[r->number]) {
            set(e, totals->flushed[r->number], slot, wide_sum(e, totals, r->number, slot));
            set(e, totals->running[r->number], slot, ek_emit_identity(e, r, totals->lanes));
        }
}

void ek_totals_get(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot, ek_point *point)
{
    EK_EACH (r, &totals->sweep->reductions)
        point->reduced[r->number] =
            totals->flushed[r->number]
                ? ek_emit_cast(e, wide_sum(e, totals, r->number, slot), EK_F64, EK_F32)
                : get(e, totals->running[r->number], slot);
}

static LLVMValueRef part_address(ek_emitter *e, const ek_reduction *reduction, LLVMValueRef part,
                                 LLVMValueRef row)
{
    int64_t position = reduction - e->kernel->sweeps.items[0].reductions.items;
    LLVMValueRef stride =
        ek_emit_size(e, NULL, ek_cpu_part_stride(e->kernel, &e->solution->params));
    LLVMValueRef line = ek_add(e, ek_int(e, position * ek_cpu_param(e, EK_CPU_PARTS)), part);
    LLVMValueRef start = ek_emit_address(e, e->workspace, EK_I64, ek_mul(e, line, stride));

    return ek_emit_address(e, start, dtype_of(reduction), row);
}

void ek_part_save(ek_emitter *e, LLVMValueRef part, LLVMValueRef row, const ek_point *point)
{
    EK_EACH (r, &e->kernel->sweeps.items[0].reductions)
        ek_write(e, part_address(e, r, part, row),
                 ek_emit_narrow(e, point->reduced[r->number], dtype_of(r)));
}

void ek_parts_combine(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot, LLVMValueRef row)
{
    ek_totals_reset(e, totals, slot);

    ek_loop parts =
        ek_loop_begin(e, ek_int(e, 0), ek_int(e, ek_cpu_param(e, EK_CPU_PARTS)), ek_int(e, 1));

    EK_EACH (r, &totals->sweep->reductions) {
        LLVMValueRef stored = ek_read(e, ek_stored_type(e, dtype_of(r), totals->lanes),
                                      part_address(e, r, parts.counter, row));
        LLVMValueRef both[] = {get(e, totals->running[r->number], slot),
                               ek_emit_widen(e, stored, dtype_of(r))};

        set(e, totals->running[r->number], slot, ek_emit_prim(e, r->reducer, dtype_of(r), both));
    }
    ek_loop_end(e, &parts);
}

void ek_share_rows(ek_emitter *e, const ek_size *count, ek_rows_generator *rows)
{
    LLVMValueRef positions = ek_emit_size(e, NULL, count);
    ek_span share = {0};

    if (e->stage == e->solution->stage_count - 1) {
        ek_emit_share(e, positions, &share.start, &share.stop);
        rows(e, &share, NULL);
        return;
    }
    ek_emit_share(e, ek_int(e, ek_cpu_param(e, EK_CPU_PARTS)), &share.start, &share.stop);

    ek_span all = ek_span_all(e, positions);
    ek_loop parts = ek_loop_begin(e, share.start, share.stop, ek_int(e, 1));

    rows(e, &all, parts.counter);
    ek_loop_end(e, &parts);
}

ek_span ek_part_span(ek_emitter *e, const ek_size *count, LLVMValueRef part)
{
    LLVMValueRef positions = ek_emit_size(e, NULL, count);

    return part ? ek_span_part(e, positions, part, ek_int(e, ek_cpu_param(e, EK_CPU_PARTS)))
                : ek_span_all(e, positions);
}
