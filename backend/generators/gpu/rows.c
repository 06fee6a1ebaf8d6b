/* Map and reduce: a team of threads runs the sweeps of a row. */
#include "passes/solvers/gpu/rows.h"

#include "backend/generators/gpu/machine.h"

/* One thread's place. */
typedef struct worker {
    ek_rows_plan plan;
    LLVMValueRef column; /* among the plan's `across` */
    LLVMValueRef member; /* of its team */
    LLVMValueRef part;   /* of a split row */
    LLVMValueRef row;
    LLVMValueRef live; /* whether the row exists; its team still meets every barrier if not */
    ek_point point;
} worker;

static LLVMValueRef is_zero(ek_emitter *e, LLVMValueRef value)
{
    return ek_less(e, value, ek_int(e, 1));
}

static void set_lanes(ek_point *point, const ek_axes *axes, int lanes)
{
    if (lanes == 1)
        return;
    point->lanes = lanes;
    point->along = (int)ek_fastest_axis(axes)->value;
    point->aligned = true;
}

static ek_dtype dtype_of(const ek_reduction *reduction)
{
    return ek_dtype_computed(reduction->value->dtype);
}

static LLVMValueRef merge(ek_emitter *e, const ek_reduction *reduction, LLVMValueRef a,
                          LLVMValueRef b)
{
    return ek_emit_prim(e, reduction->reducer, dtype_of(reduction), (LLVMValueRef[]){a, b});
}

static LLVMValueRef load_total(ek_emitter *e, const worker *w, const ek_reduction *reduction,
                               LLVMValueRef address, int alignment)
{
    LLVMTypeRef type = ek_stored_type(e, dtype_of(reduction), w->plan.row_width);

    return ek_emit_widen(e, ek_emit_load(e, type, address, alignment), dtype_of(reduction));
}

/* Each wave leaves its total in LDS, and then every thread adds them all in the same order. */
static LLVMValueRef across_waves(ek_emitter *e, const worker *w, const ek_reduction *reduction,
                                 LLVMValueRef total, int near)
{
    int waves = w->plan.team / near;
    int bytes = w->plan.row_width * ek_dtype_bytes(dtype_of(reduction));
    int64_t wave_bytes = (int64_t)w->plan.across * bytes;
    LLVMValueRef slots = ek_emit_address(e, ek_emit_lds(e, waves * (int)wave_bytes), EK_U8,
                                         ek_mul(e, w->column, ek_int(e, bytes)));
    LLVMValueRef own = ek_mul(e, ek_div(e, w->member, ek_int(e, near)), ek_int(e, wave_bytes));

    ek_branch leads = ek_if(e, is_zero(e, ek_rem(e, w->member, ek_int(e, near))));
    ek_emit_store(e, ek_emit_narrow(e, total, dtype_of(reduction)),
                  ek_emit_address(e, slots, EK_U8, own), bytes);
    ek_end_if(e, &leads);
    ek_emit_barrier(e);

    total = load_total(e, w, reduction, slots, bytes);
    for (int wave = 1; wave < waves; wave++) {
        LLVMValueRef slot = ek_emit_address(e, slots, EK_U8, ek_int(e, wave * wave_bytes));
        total = merge(e, reduction, total, load_total(e, w, reduction, slot, bytes));
    }
    return total;
}

/* Gives every member the team's total. */
static LLVMValueRef across_team(ek_emitter *e, const worker *w, const ek_reduction *reduction,
                                LLVMValueRef total)
{
    int near = 1;

    for (; near < w->plan.team && near * w->plan.across < e->target->gpu->wave; near *= 2)
        total = merge(e, reduction, total, ek_emit_exchange(e, total, near * w->plan.across));
    return near < w->plan.team ? across_waves(e, w, reduction, total, near) : total;
}

static LLVMValueRef partial_address(ek_emitter *e, const worker *w, const ek_reduction *reduction,
                                    LLVMValueRef part)
{
    LLVMValueRef plane = ek_add(e, ek_int(e, (int64_t)reduction->number * w->plan.split), part);
    LLVMValueRef slot =
        ek_add(e, ek_mul(e, plane, ek_emit_size(e, NULL, e->kernel->rows.points)), w->row);

    return ek_emit_address(e, e->workspace, EK_U8, ek_mul(e, slot, ek_int(e, EK_PARTIAL_BYTES)));
}

/* The results of a sweep that an earlier stage ran. */
static void collect(ek_emitter *e, worker *w, const ek_sweep *sweep)
{
    EK_EACH (reduction, &sweep->reductions) {
        LLVMValueRef total = ek_variable(e, ek_emit_identity(e, reduction, w->plan.row_width));
        ek_loop loop =
            ek_loop_begin(e, w->member, ek_int(e, w->plan.split), ek_int(e, w->plan.team));
        LLVMValueRef partial = load_total(
            e, w, reduction, partial_address(e, w, reduction, loop.counter), EK_PARTIAL_BYTES);

        ek_set(e, total, merge(e, reduction, ek_get(e, total), partial));
        ek_loop_end(e, &loop);
        w->point.reduced[reduction->number] = across_team(e, w, reduction, ek_get(e, total));
    }
}

static void start_totals(ek_emitter *e, const ek_sweep *sweep, int lanes, LLVMValueRef *totals)
{
    EK_EACH (reduction, &sweep->reductions)
        totals[reduction->number] = ek_variable(e, ek_emit_identity(e, reduction, lanes));
}

/* This thread's share of the points from `start` to `stop`, in vectors of `width`. */
static void visit(ek_emitter *e, const worker *w, const ek_sweep *sweep, const ek_size *start,
                  const ek_size *stop, int width, int copies, const LLVMValueRef *totals)
{
    int64_t step = (int64_t)w->plan.split * w->plan.team * width;
    LLVMValueRef rank = ek_add(e, ek_mul(e, w->part, ek_int(e, w->plan.team)), w->member);
    LLVMValueRef first = ek_add(e, ek_emit_size(e, NULL, start), ek_mul(e, rank, ek_int(e, width)));

    /* With no loop, later sweeps find this one's values still in registers. */
    bool looping = !ek_size_is(ek_size_sub(e->cx, stop, start), step * copies);
    ek_loop loop = {.counter = first};

    if (looping)
        loop = ek_loop_begin(e, first, ek_emit_size(e, NULL, stop), ek_int(e, step * copies));
    for (int i = 0; i < copies; i++) {
        ek_point point = w->point;
        ek_point_place(e, &point, &sweep->axes, ek_add(e, loop.counter, ek_int(e, i * step)));
        set_lanes(&point, &sweep->axes, width);
        ek_emit_accumulate(e, &point, sweep, totals);
        ek_emit_stores(e, &point, sweep);
    }
    if (looping)
        ek_loop_end(e, &loop);
}

/* Whole vectors, and then what is left of the row a point at a time. Gives variables. */
static void visit_all(ek_emitter *e, const worker *w, const ek_sweep *sweep, LLVMValueRef *totals)
{
    ek_context *cx = e->cx;
    int width = ek_sweep_width(&w->plan, sweep);
    const ek_size *points = sweep->axes.points;
    const ek_size *whole =
        ek_size_divisor(points) % width == 0
            ? points
            : ek_size_affine(cx, ek_size_div(cx, points, ek_size_constant(cx, width)), width, 0);
    ek_sweep_work work = ek_sweep_survey(e->kernel, sweep);
    LLVMValueRef vectors[EK_MAX_REDUCTIONS];

    start_totals(e, sweep, w->plan.row_width, totals);
    start_totals(e, sweep, width, vectors);

    ek_branch live = ek_if(e, sweep->stores.count ? w->live : NULL);
    visit(e, w, sweep, ek_size_constant(cx, 0), whole, width,
          ek_sweep_unroll(&w->plan, sweep, &work), width > 1 ? vectors : totals);
    if (width > 1)
        EK_EACH (reduction, &sweep->reductions)
            ek_set(e, totals[reduction->number],
                   ek_emit_across_lanes(e, reduction, ek_get(e, vectors[reduction->number])));
    if (whole != points)
        visit(e, w, sweep, whole, points, 1, 1, totals);
    ek_end_if(e, &live);
}

static void share_sweep(ek_emitter *e, worker *w, const ek_sweep *sweep)
{
    LLVMValueRef totals[EK_MAX_REDUCTIONS];

    visit_all(e, w, sweep, totals);
    EK_EACH (reduction, &sweep->reductions) {
        LLVMValueRef total = across_team(e, w, reduction, ek_get(e, totals[reduction->number]));

        w->point.reduced[reduction->number] = total;
        if (w->plan.split == 1)
            continue;

        ek_branch leads = ek_if(e, ek_both(e, w->live, is_zero(e, w->member)));
        ek_emit_store(e, ek_emit_narrow(e, total, dtype_of(reduction)),
                      partial_address(e, w, reduction, w->part), EK_PARTIAL_BYTES);
        ek_end_if(e, &leads);
    }
}

/* A sweep of one point: all compute its reductions, and one thread of one stage stores. */
static void single_point(ek_emitter *e, worker *w, const ek_sweep *sweep, bool storing)
{
    LLVMValueRef totals[EK_MAX_REDUCTIONS];

    start_totals(e, sweep, w->plan.row_width, totals);
    ek_emit_accumulate(e, &w->point, sweep, totals);
    if (storing) {
        ek_branch leads = ek_if(e, ek_both(e, w->live, is_zero(e, ek_add(e, w->member, w->part))));
        ek_emit_stores(e, &w->point, sweep);
        ek_end_if(e, &leads);
    }
    EK_EACH (reduction, &sweep->reductions)
        w->point.reduced[reduction->number] = ek_get(e, totals[reduction->number]);
}

/* Orders the rows as [other axes][last / turn][crossing][turn], so loads and stores coalesce. */
static void place_turning(ek_emitter *e, ek_point *point, LLVMValueRef position, int turn)
{
    const ek_axes *rows = &e->kernel->rows;
    const ek_size *crossing = ek_rows_crossing(e->kernel), *last = ek_fastest_axis(rows);
    const ek_size *order[EK_MAX_INDICES];
    LLVMValueRef *index = &point->indices[last->value];
    size_t count = 0;

    EK_EACH (axis, rows)
        if (*axis != crossing && *axis != last)
            order[count++] = *axis;
    order[count++] =
        ek_size_index(e->cx, (int)last->value, ek_size_ceil_div(e->cx, last->extent, turn));
    order[count++] = crossing;
    ek_point_place(e, point, &(ek_axes){order, count, rows->indices, rows->points},
                   ek_div(e, position, ek_int(e, turn)));
    *index = ek_add(e, ek_mul(e, *index, ek_int(e, turn)), ek_rem(e, position, ek_int(e, turn)));
}

static void run_sweeps(ek_emitter *e, worker *w)
{
    w->point = EK_SCALAR_POINT;
    if (w->plan.turn)
        place_turning(e, &w->point, w->row, w->plan.turn);
    else
        ek_point_place(e, &w->point, &e->kernel->rows, w->row);
    set_lanes(&w->point, &e->kernel->rows, w->plan.row_width);

    EK_EACH (sweep, &e->kernel->sweeps) {
        int stage = ek_sweep_stage(e->kernel, &w->plan, sweep);
        if (stage > e->stage)
            break;
        if (!sweep->axes.count)
            single_point(e, w, sweep, stage == e->stage);
        else if (stage == e->stage)
            share_sweep(e, w, sweep);
        else
            collect(e, w, sweep);
    }
}

/* A team past the last row repeats that row, and stores nothing. */
static void by_team(ek_emitter *e, worker *w)
{
    const ek_size *points = e->kernel->rows.points;
    int width = w->plan.row_width, group_rows = w->plan.block / w->plan.team * width;

    if (ek_size_divisor(points) % group_rows) {
        LLVMValueRef count = ek_emit_size(e, NULL, points);
        w->live = ek_less(e, w->row, count);
        w->row = ek_min(e, w->row, ek_sub(e, count, ek_int(e, width)));
    }
    run_sweeps(e, w);
}

/* A vector of rows to each thread; the thread that has only part of one takes them singly. */
static void by_thread(ek_emitter *e, worker *w)
{
    const ek_size *points = e->kernel->rows.points;
    int width = w->plan.row_width;
    LLVMValueRef count = ek_emit_size(e, NULL, points);
    bool ragged = ek_size_divisor(points) % ((int64_t)w->plan.block * width) != 0;
    ek_branch whole =
        ek_if(e, ragged ? ek_less(e, ek_add(e, w->row, ek_int(e, width - 1)), count) : NULL);

    run_sweeps(e, w);
    if (ek_size_divisor(points) % width) {
        ek_else(e, &whole);
        ek_loop loop = ek_loop_begin(e, w->row, count, ek_int(e, 1));
        w->row = loop.counter;
        w->plan.row_width = 1;
        run_sweeps(e, w);
        ek_loop_end(e, &loop);
    }
    ek_end_if(e, &whole);
}

static void generate(ek_emitter *e)
{
    worker w = {.plan = ek_rows_plan_of(e->solution)};
    const ek_rows_plan *plan = &w.plan;
    int parts = ek_stage_parts(e->kernel, plan, e->stage);
    const ek_size *groups = ek_size_affine(e->cx, ek_rows_groups(e->kernel, plan), parts, 0);
    ek_branch spare;

    if (groups->range.high <= 0)
        return;

    LLVMValueRef group = ek_emit_group_number(e, groups, &spare), thread = ek_emit_thread_id(e);
    LLVMValueRef rank = ek_div(e, thread, ek_int(e, plan->across));
    LLVMValueRef row =
        ek_mul(e, ek_div(e, group, ek_int(e, parts)), ek_int(e, plan->block / plan->team));

    w.column = ek_rem(e, thread, ek_int(e, plan->across));
    w.member = ek_rem(e, rank, ek_int(e, plan->team));
    w.part = ek_rem(e, group, ek_int(e, parts));
    if (plan->team * plan->across < plan->block)
        row = ek_add(e, row, ek_div(e, rank, ek_int(e, plan->team)));
    w.row = ek_mul(e, ek_add(e, row, w.column), ek_int(e, plan->row_width));

    if (plan->team == 1)
        by_thread(e, &w);
    else
        by_team(e, &w);
    ek_end_if(e, &spare);
}

void ek_generate_rows_thread(ek_emitter *e)
{
    generate(e);
}

void ek_generate_rows_wave(ek_emitter *e)
{
    generate(e);
}

void ek_generate_rows_block(ek_emitter *e)
{
    generate(e);
}

void ek_generate_rows_split(ek_emitter *e)
{
    generate(e);
}
