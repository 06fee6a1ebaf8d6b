/* cpu-reduce: a row at a time, with lanes along each sweep's fastest axis. */
#include "backend/generators/cpu/totals.h"

/* Combines the slots in a fixed order, and then the lanes. */
static void finish(ek_emitter *e, const ek_totals *totals, int slots, ek_point *row)
{
    ek_totals_get(e, totals, ek_int(e, 0), row);
    for (int slot = 1; slot < slots; slot++) {
        ek_point other = *row;

        ek_totals_get(e, totals, ek_int(e, slot), &other);
        EK_EACH (r, &totals->sweep->reductions) {
            LLVMValueRef both[] = {row->reduced[r->number], other.reduced[r->number]};

            row->reduced[r->number] =
                ek_emit_prim(e, r->reducer, ek_dtype_computed(r->value->dtype), both);
        }
    }
    if (totals->lanes > 1)
        EK_EACH (r, &totals->sweep->reductions)
            row->reduced[r->number] = ek_emit_across_lanes(e, r, row->reduced[r->number]);
}

static void run_sweep(ek_emitter *e, const ek_sweep *sweep, LLVMValueRef part, ek_point *row)
{
    int lanes = sweep->axes.count ? (int)ek_cpu_param(e, EK_CPU_LANES) : 1;
    int slots =
        sweep->axes.count && sweep->reductions.count ? (int)ek_cpu_param(e, EK_CPU_VECTORS) : 1;
    ek_lines lines = ek_lines_of(e, &sweep->axes, lanes * slots);
    const ek_size *groups = ek_lines_positions(e, &lines);
    ek_totals totals = ek_totals_of(e, sweep, lanes, slots, groups->range.high);
    ek_span span = ek_part_span(e, groups, part);
    ek_point line = *row;

    for (int slot = 0; slot < slots; slot++)
        ek_totals_reset(e, &totals, ek_int(e, slot));

    ek_blocks blocks =
        ek_blocks_begin(e, &span, totals.flushes ? INT64_MAX : 0, EK_TERMS_PER_FLUSH);
    ek_runs runs = ek_runs_begin(e, &line, &lines, &blocks.span);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, lanes, slots); ek_vectors_next(e, &v);)
        for (int slot = 0; slot < v.count; slot++) {
            ek_point point = ek_vectors_point(e, &v, &line, slot);

            ek_totals_step(e, &totals, ek_int(e, slot), &point);
        }
    ek_runs_end(e, &runs);
    for (int slot = 0; slot < slots; slot++)
        ek_totals_flush(e, &totals, ek_int(e, slot));
    ek_blocks_end(e, &blocks);
    finish(e, &totals, slots, row);
}

static void generate_rows(ek_emitter *e, const ek_span *span, LLVMValueRef part)
{
    const ek_sweep *first = e->kernel->sweeps.items;
    ek_point row = EK_SCALAR_POINT;
    ek_points rows = ek_points_begin(e, &row, &e->kernel->rows, span);

    if (part || e->solution->stage_count == 1) {
        run_sweep(e, first, part, &row);
    } else {
        ek_totals totals = ek_totals_of(e, first, 1, 1, 0);

        ek_parts_combine(e, &totals, ek_int(e, 0), rows.position);
        finish(e, &totals, 1, &row);
    }
    if (part)
        ek_part_save(e, part, rows.position, &row);
    else
        for (size_t i = 1; i < e->kernel->sweeps.count; i++)
            run_sweep(e, &first[i], NULL, &row);
    ek_points_end(e, &rows);
}

void ek_generate_cpu_reduce(ek_emitter *e)
{
    ek_share_rows(e, e->kernel->rows.points, generate_rows);
}
