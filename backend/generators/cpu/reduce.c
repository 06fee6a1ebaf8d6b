/* cpu-reduce: a few rows at a time, with lanes along each sweep's fastest axis. */
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/totals.h"

/* Neighbouring rows, which go through each sweep side by side. */
typedef struct band {
    int count;
    ek_point rows[EK_CPU_MAX_STREAMS];
    LLVMValueRef position; /* of the first */
} band;

/* Combines `count` slots in a fixed order, and then the lanes. */
static void finish(ek_emitter *e, const ek_totals *totals, int first, int count, ek_point *row)
{
    ek_totals_get(e, totals, ek_int(e, first), row);
    for (int slot = first + 1; slot < first + count; slot++) {
        ek_point other = *row;

        ek_totals_get(e, totals, ek_int(e, slot), &other);
        EK_EACH (r, &totals->sweep->reductions) {
            LLVMValueRef both[] = {row->reduced[r->number], other.reduced[r->number]};

            row->reduced[r->number] =
                ek_emit_prim(e, r->reducer, ek_dtype_computed(r->value->dtype), both);
        }
    }
    EK_EACH (r, &totals->sweep->reductions)
        row->reduced[r->number] = ek_emit_across_lanes(e, r, row->reduced[r->number]);
}

/* Each row has `vectors` slots of its own. */
static void walk_span(ek_emitter *e, const ek_totals *totals, const band *b, const ek_lines *lines,
                      const ek_span *span, int vectors)
{
    ek_point line = EK_SCALAR_POINT;
    ek_runs runs = ek_runs_begin(e, &line, lines, span);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, totals->lanes, vectors);
         ek_vectors_next(e, &v);)
        for (int row = 0; row < b->count; row++)
            for (int which = 0; which < v.count; which++) {
                ek_point point = ek_vectors_point(e, &v, &b->rows[row], which);

                EK_EACH_INDEX (number, lines->outer.indices)
                    point.indices[number] = line.indices[number];
                if (totals->sweep == e->kernel->sweeps.items && point.along >= 0)
                    ek_prefetch_streams(e, &point, totals->sweep, b->count);
                ek_totals_step(e, totals, ek_int(e, (int64_t)row * vectors + which), &point, 1);
            }
    ek_runs_end(e, &runs);
}

static void run_sweep(ek_emitter *e, const ek_sweep *sweep, LLVMValueRef part, band *b)
{
    int lanes = sweep->axes.count ? (int)ek_cpu_param(e, EK_CPU_LANES) : 1;
    int vectors =
        sweep->axes.count && sweep->reductions.count ? (int)ek_cpu_param(e, EK_CPU_VECTORS) : 1;
    int slots = b->count * vectors;
    ek_lines lines = ek_lines_of(e, &sweep->axes, lanes * vectors);
    const ek_size *groups = ek_lines_positions(e, &lines);
    ek_totals totals = ek_totals_of(e, sweep, lanes, slots, groups->range.high);
    ek_span span = ek_part_span(e, groups, part);

    for (int slot = 0; slot < slots; slot++)
        ek_totals_reset(e, &totals, ek_int(e, slot));

    ek_blocks blocks =
        ek_blocks_begin(e, &span, totals.flushes ? INT64_MAX : 0, EK_TERMS_PER_FLUSH);

    walk_span(e, &totals, b, &lines, &blocks.span, vectors);
    for (int slot = 0; slot < slots; slot++)
        ek_totals_flush(e, &totals, ek_int(e, slot));
    ek_blocks_end(e, &blocks);
    for (int row = 0; row < b->count; row++)
        finish(e, &totals, row * vectors, vectors, &b->rows[row]);
}

static void combine_parts(ek_emitter *e, band *b)
{
    ek_totals totals = ek_totals_of(e, e->kernel->sweeps.items, 1, 1, 0);

    for (int row = 0; row < b->count; row++) {
        ek_parts_combine(e, &totals, ek_int(e, 0), ek_add(e, b->position, ek_int(e, row)));
        finish(e, &totals, 0, 1, &b->rows[row]);
    }
}

static void run_band(ek_emitter *e, band *b, LLVMValueRef part)
{
    const ek_sweep *sweeps = e->kernel->sweeps.items;

    if (part || e->solution->stage_count == 1)
        run_sweep(e, sweeps, part, b);
    else
        combine_parts(e, b);
    for (int row = 0; part && row < b->count; row++)
        ek_part_save(e, part, ek_add(e, b->position, ek_int(e, row)), &b->rows[row]);
    for (size_t i = 1; !part && i < e->kernel->sweeps.count; i++)
        run_sweep(e, &sweeps[i], NULL, b);
}

static ek_lines lines_of(ek_emitter *e)
{
    return ek_lines_of(e, &e->kernel->rows, (int)ek_cpu_param(e, EK_CPU_STREAMS));
}

static void generate_rows(ek_emitter *e, const ek_span *span, LLVMValueRef part)
{
    ek_point line = EK_SCALAR_POINT;
    ek_lines lines = lines_of(e);
    ek_runs runs = ek_runs_begin(e, &line, &lines, span);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, 1, lines.grain); ek_vectors_next(e, &v);) {
        band b = {.count = v.count, .position = ek_add(e, runs.run.position, v.offset)};

        for (int row = 0; row < b.count; row++)
            b.rows[row] = ek_vectors_point(e, &v, &line, row);
        run_band(e, &b, part);
    }
    ek_runs_end(e, &runs);
}

void ek_generate_cpu_reduce(ek_emitter *e)
{
    ek_lines lines = lines_of(e);

    ek_share_rows(e, ek_lines_positions(e, &lines), generate_rows);
}
