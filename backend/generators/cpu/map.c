/* cpu-map: a row to each lane. A group of vectors goes through the sweeps together. */
#include "backend/generators/cpu/totals.h"

/* Rows that are neighbours on one line. */
typedef struct group {
    ek_point line;
    ek_totals *totals; /* by sweep */
    int lanes;
    const ek_size *across; /* the axis whose lines are taken several at a time, or NULL */

    /* Either the step of a loop, whose vectors are unrolled; or a strip, which is looped over. */
    const ek_vectors *step;
    ek_line_run strip;
} group;

/* Visits the vectors of a group, in the way of ek_vectors_next(). */
typedef struct member {
    LLVMValueRef slot, row;
    ek_point point;

    int visited;
    ek_vectors vectors;
} member;

static bool next_member(ek_emitter *e, const group *g, const ek_point *base, member *m)
{
    int which = g->step ? m->visited : 0;

    if (m->visited++ == 0)
        m->vectors = g->step ? *g->step : ek_vectors_of(e, &g->strip, g->lanes, 1);
    if (g->step ? which == g->step->count : !ek_vectors_next(e, &m->vectors))
        return false;
    m->point = ek_vectors_point(e, &m->vectors, base, which);
    m->slot = g->step ? ek_int(e, which) : ek_div(e, m->vectors.offset, ek_int(e, g->lanes));
    m->row = ek_add(e, ek_add(e, m->vectors.run.position, m->vectors.offset),
                    ek_int(e, (int64_t)which * g->lanes));
    return true;
}

#define EACH_MEMBER(m, g, base) for (member m = {0}; next_member(e, g, base, &(m));)

/* Takes a group through the neighbouring points of a sweep that `steps` is at. */
static void take_steps(ek_emitter *e, const group *g, size_t number, const ek_point *base,
                       const ek_vectors *steps)
{
    ek_point points[EK_CPU_MAX_STREAMS];
    int along = steps->run.along;

    EACH_MEMBER(m, g, base)
    {
        for (size_t earlier = 0; earlier < number; earlier++)
            ek_totals_get(e, &g->totals[earlier], m.slot, &m.point);
        for (int i = 0; i < steps->count; i++) {
            points[i] = m.point;
            if (along >= 0)
                points[i].indices[along] = ek_vectors_point(e, steps, base, i).indices[along];
        }
        ek_totals_step(e, &g->totals[number], m.slot, points, steps->count);
    }
}

static void run_sweep(ek_emitter *e, const group *g, size_t number, LLVMValueRef part)
{
    const ek_totals *totals = &g->totals[number];
    const ek_sweep *sweep = totals->sweep;
    int streams = number == 0 ? (int)ek_cpu_param(e, EK_CPU_STREAMS) : 1;
    ek_lines lines = ek_lines_of(e, &sweep->axes, 1);
    ek_span span = ek_part_span(e, sweep->axes.points, part);
    ek_point base = g->line;

    if (sweep->reductions.count)
        EACH_MEMBER(m, g, &base)
    ek_totals_reset(e, totals, m.slot);

    ek_blocks blocks =
        ek_blocks_begin(e, &span, totals->flushes ? INT64_MAX : 0, EK_TERMS_PER_FLUSH);
    ek_runs runs = ek_runs_begin(e, &base, &lines, &blocks.span);

    for (ek_vectors steps = ek_vectors_of(e, &runs.run, 1, streams); ek_vectors_next(e, &steps);)
        take_steps(e, g, number, &base, &steps);
    ek_runs_end(e, &runs);
    if (totals->flushes)
        EACH_MEMBER(m, g, &g->line)
    ek_totals_flush(e, totals, m.slot);
    ek_blocks_end(e, &blocks);
}

static void run_group(ek_emitter *e, const group *g, LLVMValueRef part)
{
    if (ek_kernel_is_ordered(e->kernel)) {
        EACH_MEMBER(m, g, &g->line)
        ek_emit_sweeps(e, &m.point);
    } else if (part) {
        run_sweep(e, g, 0, part);
        EACH_MEMBER(m, g, &g->line)
        {
            ek_totals_get(e, &g->totals[0], m.slot, &m.point);
            ek_part_save(e, part, m.row, &m.point);
        }
    } else {
        bool split = e->solution->stage_count > 1;

        if (split)
            EACH_MEMBER(m, g, &g->line)
        ek_parts_combine(e, &g->totals[0], m.slot, m.row);
        for (size_t number = split; number < e->kernel->sweeps.count; number++)
            run_sweep(e, g, number, NULL);
    }
}

/* Goes across several lines before it moves along them, so a transpose uses whole cache lines. */
static void run_lines(ek_emitter *e, const group *g, LLVMValueRef part)
{
    if (!g->across) {
        run_group(e, g, part);
        return;
    }

    group one = *g;
    LLVMValueRef count = ek_int(e, ek_cpu_param(e, EK_CPU_LINES));
    LLVMValueRef start = ek_mul(e, g->line.indices[g->across->value], count);
    LLVMValueRef stop =
        ek_min(e, ek_add(e, start, count), ek_emit_size(e, NULL, g->across->extent));
    ek_loop lines = ek_loop_begin(e, start, stop, ek_int(e, 1));

    one.line.indices[g->across->value] = lines.counter;
    run_group(e, &one, part);
    ek_loop_end(e, &lines);
}

static void run_strips(ek_emitter *e, group *g, const ek_line_run *run, int width,
                       LLVMValueRef part)
{
    ek_loop strips = ek_loop_begin(e, ek_int(e, 0), run->length, ek_int(e, width));

    g->strip = *run;
    g->strip.first = ek_add(e, run->first, strips.counter);
    g->strip.position = ek_add(e, run->position, strips.counter);
    g->strip.length = ek_min(e, ek_sub(e, run->length, strips.counter), ek_int(e, width));
    g->strip.alignment = g->lanes;
    g->strip.multiple = run->multiple % g->lanes == 0 ? g->lanes : 1;
    run_lines(e, g, part);
    ek_loop_end(e, &strips);
}

static int lanes_of(const ek_emitter *e)
{
    return e->kernel->rows.count ? (int)ek_cpu_param(e, EK_CPU_LANES) : 1;
}

/* The fastest axis but the one that has the lanes. */
static const ek_size *axis_across(const ek_emitter *e)
{
    const ek_axes *rows = &e->kernel->rows;

    if (rows->count < 2 || ek_cpu_param(e, EK_CPU_LINES) == 1)
        return NULL;
    return rows->items[rows->count - (ek_cpu_param(e, EK_CPU_AXIS) == 0 ? 2 : 1)];
}

/* Here the index of the axis across counts bundles of lines. */
static ek_lines lines_of(ek_emitter *e)
{
    ek_axes rows = e->kernel->rows;
    const ek_size **items = EK_NEW(e->arena, const ek_size *, rows.count);
    const ek_size *across = axis_across(e);

    for (size_t i = 0; i < rows.count; i++) {
        const ek_size *axis = rows.items[i];
        int64_t bundle = across && axis == across ? ek_cpu_param(e, EK_CPU_LINES) : 1;

        items[i] =
            ek_size_index(e->cx, (int)axis->value, ek_size_ceil_div(e->cx, axis->extent, bundle));
    }
    rows.items = items;
    return ek_lines_along(e, &rows, ek_cpu_map_axis(e->kernel, &e->solution->params),
                          lanes_of(e) * (int)ek_cpu_param(e, EK_CPU_VECTORS));
}

static void generate_rows(ek_emitter *e, const ek_span *span, LLVMValueRef part)
{
    const ek_kernel *k = e->kernel;
    int vectors = (int)ek_cpu_param(e, EK_CPU_VECTORS);
    ek_lines lines = lines_of(e);
    group g = {.line = EK_SCALAR_POINT,
               .across = axis_across(e),
               .totals = EK_NEW(e->arena, ek_totals, k->sweeps.count),
               .lanes = lanes_of(e)};

    for (size_t i = 0; i < k->sweeps.count; i++)
        g.totals[i] = ek_totals_of(e, &k->sweeps.items[i], g.lanes, vectors,
                                   k->sweeps.items[i].axes.points->range.high);

    ek_runs runs = ek_runs_begin(e, &g.line, &lines, span);

    if (vectors > EK_CPU_REGISTER_VECTORS) {
        run_strips(e, &g, &runs.run, lines.grain, part);
    } else {
        ek_vectors step = ek_vectors_of(e, &runs.run, g.lanes, vectors);

        for (g.step = &step; ek_vectors_next(e, &step);)
            run_lines(e, &g, part);
    }
    ek_runs_end(e, &runs);
}

void ek_generate_cpu_map(ek_emitter *e)
{
    ek_lines lines = lines_of(e);

    ek_share_rows(e, ek_lines_positions(e, &lines), generate_rows);
}
