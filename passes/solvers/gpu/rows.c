/* Map and reduce: each row goes to a thread, to some lanes, to a workgroup, or to several. */
#include "passes/solvers/gpu/rows.h"

#include <math.h>

enum {
    USUAL_BLOCK = 256,
    TURN_LANES = 8, /* so that a wave covers a square of a transposition */
    TEAM_UNROLL = 4,
    WINDOW_UNROLL = 9,       /* for a thread by itself: all of a 3x3 window */
    MOST_INSTRUCTIONS = 512, /* that width and unrolling may grow a sweep to, for compile time */
};

ek_rows_plan ek_rows_plan_of(const ek_solution *solution)
{
    int values[EK_MAX_PARAMS];

    /* Values that are out of range stay so, for check_plan() to find. */
    for (int i = 0; i < EK_MAX_PARAMS; i++)
        values[i] = (int)EK_MAX(-1, EK_MIN(solution->params.values[i], INT32_MAX));

    int width = values[0];
    if (solution->solver == &ek_solver_rows_thread)
        return (ek_rows_plan){values[1], 1, values[1], width, 1, 1, values[2]};
    if (solution->solver == &ek_solver_rows_wave)
        return (ek_rows_plan){USUAL_BLOCK, values[1], 1, 1, width, 1, 0};

    int block = values[1], across = values[2];
    return (ek_rows_plan){.block = block,
                          .team = block / EK_MAX(across, 1),
                          .across = across,
                          .row_width = across > 1 ? width : 1,
                          .sweep_width = across > 1 ? 1 : width,
                          .split = solution->solver == &ek_solver_rows_split ? values[3] : 1};
}

const ek_size *ek_rows_groups(const ek_kernel *k, const ek_rows_plan *plan)
{
    return ek_size_ceil_div(k->m->cx, k->rows.points,
                            (int64_t)plan->block / plan->team * plan->row_width);
}

bool ek_sweep_reduces(const ek_sweep *sweep)
{
    return sweep->axes.count && sweep->reductions.count;
}

int ek_sweep_stage(const ek_kernel *k, const ek_rows_plan *plan, const ek_sweep *sweep)
{
    int stage = 0;

    for (const ek_sweep *earlier = k->sweeps.items; earlier < sweep; earlier++)
        stage += plan->split > 1 && ek_sweep_reduces(earlier);
    return stage;
}

int ek_stage_parts(const ek_kernel *k, const ek_rows_plan *plan, int stage)
{
    EK_EACH (sweep, &k->sweeps)
        if (sweep->axes.count && ek_sweep_stage(k, plan, sweep) == stage)
            return plan->split;
    return 1;
}

/* A vector must not straddle two rows of the last axis. A lone axis may leave a scalar tail. */
static int widest(const ek_axes *axes, int most, bool allow_tail)
{
    if (axes->count == 0)
        return 1;
    return axes->count == 1 && allow_tail ? most
                                          : ek_size_alignment(ek_fastest_axis(axes)->extent, most);
}

int ek_sweep_width(const ek_rows_plan *plan, const ek_sweep *sweep)
{
    return widest(&sweep->axes, plan->sweep_width, true);
}

/* Unrolling puts more loads in flight. It leaves no remainder, so it needs no second loop. */
int ek_sweep_unroll(const ek_rows_plan *plan, const ek_sweep *sweep, const ek_sweep_work *work)
{
    int width = ek_sweep_width(plan, sweep), copies = plan->team == 1 ? WINDOW_UNROLL : TEAM_UNROLL;
    int64_t step = (int64_t)plan->split * plan->team * width;
    int64_t each = (work->cost + (int64_t)work->sites.count) * width * plan->row_width;

    while (copies > 1 && (ek_size_divisor(sweep->axes.points) % (step * copies) ||
                          each * copies > MOST_INSTRUCTIONS))
        copies--;
    return copies;
}

const ek_size *ek_rows_crossing(const ek_kernel *k)
{
    ek_context *cx = k->m->cx;

    EK_EACH (sweep, &k->sweeps) {
        ek_sweep_work work = ek_sweep_survey(k, sweep);
        EK_EACH (site, &work.sites) {
            if (ek_site_stride(cx, site, ek_fastest_axis(&k->rows)) <= 1)
                continue;
            EK_EACH (axis, &k->rows)
                if (ek_site_stride(cx, site, *axis) == 1)
                    return *axis;
        }
    }
    return NULL;
}

static const char *check_turn(const ek_kernel *k, const ek_rows_plan *plan)
{
    if (!ek_rows_crossing(k))
        return "turn must be 0 for a kernel that does not transpose";
    if (plan->turn < 0 || plan->turn % plan->row_width ||
        ek_size_divisor(ek_fastest_axis(&k->rows)->extent) % plan->turn)
        return "turn must be a multiple of width that divides the last axis of the rows";
    return NULL;
}

static const char *check_plan(const ek_kernel *k, const ek_target *t, const ek_solver *solver,
                              const ek_rows_plan *plan)
{
    if (!ek_is_power_of_two(plan->row_width, 1, EK_WIDEST_ACCESS) ||
        !ek_is_power_of_two(plan->sweep_width, 1, EK_WIDEST_ACCESS))
        return "width must be a power of two up to 16";
    if (!ek_is_power_of_two(plan->block, t->gpu->wave, EK_MAX_BLOCK))
        return "block must be a power of two from one wave to 1024";
    if (solver == &ek_solver_rows_wave && !ek_is_power_of_two(plan->team, 2, t->gpu->wave))
        return "lanes must be a power of two from 2 to one wave";
    if (solver != &ek_solver_rows_thread && !ek_is_power_of_two(plan->across, 1, plan->block / 2))
        return "across must be a power of two below block";
    if (solver == &ek_solver_rows_split && (plan->split < 2 || plan->split > EK_MAX_SPLIT))
        return "split must be from 2 to 1024";
    if (widest(&k->rows, plan->row_width, plan->team == 1) != plan->row_width)
        return "width does not divide the last axis of the rows";
    return plan->turn ? check_turn(k, plan) : NULL;
}

static const char *rows_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_rows_plan plan = ek_rows_plan_of(solution);
    const char *fault = check_plan(k, t, solution->solver, &plan);
    int last_stage = ek_sweep_stage(k, &plan, &k->sweeps.items[k->sweeps.count - 1]);

    for (int stage = 0; stage <= last_stage && !fault; stage++)
        fault = ek_rows_add_stage(k, t, &plan, stage, solution);
    if (fault || plan.split == 1)
        return fault;

    int64_t row_bytes = (int64_t)k->reduction_count * plan.split * EK_PARTIAL_BYTES;
    return ek_solution_set_workspace(solution,
                                     ek_size_affine(k->m->cx, k->rows.points, row_bytes, 0));
}

static const char *thread_refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->gpu)
        return "the target is not a GPU";
    EK_EACH (sweep, &k->sweeps)
        if (sweep->order != EK_ORDER_ANY)
            return "its points must be visited in order";
    return NULL;
}

static const char *team_refuse(const ek_kernel *k, const ek_target *t)
{
    const char *refusal = thread_refuse(k, t);
    bool reduces = false;

    if (refusal)
        return refusal;
    EK_EACH (sweep, &k->sweeps) {
        ek_sweep_work work = ek_sweep_survey(k, sweep);
        reduces |= sweep->reductions.count > 0;
        for (size_t i = 0; i < work.load_count; i++)
            if (k->buffers.items[work.sites.items[i].buffer].written)
                return "it reads a buffer that it writes";
    }
    return reduces ? NULL : "it has no reduction";
}

static const char *split_refuse(const ek_kernel *k, const ek_target *t)
{
    const char *refusal = team_refuse(k, t);
    const ek_sweep *last = &k->sweeps.items[k->sweeps.count - 1];

    if (!refusal && ek_sweep_stage(k, &(ek_rows_plan){.split = 2}, last) >= EK_MAX_STAGES)
        return "it has more than two sweeps that reduce";
    return refusal;
}

/* What a kernel's shape suggests trying. */
typedef struct outline {
    double rows, length; /* of the longest sweep */
    int row_width, sweep_width;
} outline;

/* The widest vector that some access can fill, and that keeps every contiguous one aligned. */
static int useful_width(const ek_kernel *k, const ek_sweep_work *work, const ek_axes *axes)
{
    ek_context *cx = k->m->cx;
    const ek_size *axis = ek_fastest_axis(axes);
    int width = widest(axes, EK_WIDEST_ACCESS, true), filled = 1;

    while (width > 1 && work->cost * width > MOST_INSTRUCTIONS)
        width /= 2;
    EK_EACH (site, &work->sites) {
        ek_access_run run;
        double stride = ek_site_stride(cx, site, axis); /* below 1 for packed codes */

        if (stride == 0 || stride > 1 || (stride < 1 && !ek_site_run(cx, site, axis, width, &run)))
            continue;
        filled = EK_MAX(filled, EK_WIDEST_ACCESS / site->bytes);
        while (!ek_site_run(cx, site, axis, width, &run))
            width /= 2;
    }
    return EK_MIN(width, filled);
}

static outline outline_of(const ek_kernel *k)
{
    outline o = {.rows = ek_size_typical(k->rows.points), .row_width = EK_WIDEST_ACCESS};
    ek_sweep_work all = {0};

    EK_EACH (sweep, &k->sweeps) {
        ek_sweep_work work = ek_sweep_survey(k, sweep);
        all.cost = EK_MAX(all.cost, work.cost);
        EK_EACH (site, &work.sites)
            EK_PUSH(&k->m->cx->scratch, &all.sites, *site);
        if (sweep->axes.count) {
            int width = useful_width(k, &work, &sweep->axes);
            o.sweep_width = o.sweep_width ? EK_MIN(o.sweep_width, width) : width;
            o.length = fmax(o.length, ek_size_typical(sweep->axes.points));
        }
    }
    o.row_width = useful_width(k, &all, &k->rows);
    o.sweep_width = EK_MAX(o.sweep_width, 1);
    return o;
}

static void thread_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    bool transposes = ek_rows_crossing(k);

    for (int width = outline_of(k).row_width; width >= 1; width /= 2) {
        EK_PUSH(arena, space, (ek_params){{width, USUAL_BLOCK}});
        EK_PUSH(arena, space, (ek_params){{width, t->gpu->wave}});
        if (transposes)
            EK_PUSH(arena, space,
                    (ek_params){{width, USUAL_BLOCK, widest(&k->rows, TURN_LANES * width, false)}});
    }
}

static void wave_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    outline o = outline_of(k);

    for (int width = o.sweep_width; width >= EK_MAX(o.sweep_width / 2, 1); width /= 2) {
        int most = ek_power_of_two_reaching(o.length / width, 2, t->gpu->wave);
        for (int lanes = most; lanes >= EK_MAX(most / 4, 2); lanes /= 2)
            EK_PUSH(arena, space, (ek_params){{width, lanes}});
    }
}

/* Each size of workgroup, with its lanes along the sweep and, in three proportions, across rows. */
static void block_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    outline o = outline_of(k);
    int row_width = widest(&k->rows, o.row_width, false);

    for (int block = USUAL_BLOCK; block <= EK_MAX_BLOCK; block *= 2) {
        EK_PUSH(arena, space, (ek_params){{o.sweep_width, block, 1}});
        for (int across = t->gpu->wave; across >= 2; across /= 4)
            if (across * row_width < 2 * o.rows)
                EK_PUSH(arena, space, (ek_params){{row_width, block, across}});
    }
}

/* Enough parts to give each unit a few workgroups, while each thread still has a few vectors. */
static void split_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    outline o = outline_of(k);
    ek_space whole = {0};

    block_space(k, t, arena, &whole);
    EK_EACH (params, &whole) {
        ek_solution unsplit = {.solver = &ek_solver_rows_block, .params = *params};
        ek_rows_plan plan = ek_rows_plan_of(&unsplit);
        double groups = fmax(ek_size_typical(ek_rows_groups(k, &plan)), 1);
        double vectors = o.length / (plan.team * plan.sweep_width);

        params->values[3] = ek_power_of_two_reaching(
            fmin(4 * t->units / groups, vectors / TEAM_UNROLL), 2, EK_MAX_SPLIT);
        if (plan.block == USUAL_BLOCK)
            EK_PUSH(arena, space, *params);
    }
}

const ek_solver ek_solver_rows_thread = {
    .id = "rows-thread",
    .param_names = {"width", "block", "turn"},
    .refuse = thread_refuse,
    .space = thread_space,
    .plan = rows_plan,
};

const ek_solver ek_solver_rows_wave = {
    .id = "rows-wave",
    .param_names = {"width", "lanes"},
    .refuse = team_refuse,
    .space = wave_space,
    .plan = rows_plan,
};

const ek_solver ek_solver_rows_block = {
    .id = "rows-block",
    .param_names = {"width", "block", "across"},
    .refuse = team_refuse,
    .space = block_space,
    .plan = rows_plan,
};

const ek_solver ek_solver_rows_split = {
    .id = "rows-split",
    .param_names = {"width", "block", "across", "split"},
    .refuse = split_refuse,
    .space = split_space,
    .plan = rows_plan,
};
