/* The generic solver: a row to each thread, with plain loops. It takes any kernel. */
#include <math.h>

#include "passes/solvers/gpu/access.h"
#include "passes/solvers/solver.h"
#include "passes/target/gpu.h"

enum {
    GROUP_THREADS = 64,        /* small, so that few rows still spread over the device */
    MOST_GROUPS = 1 << 16,     /* past these, each thread takes several rows */
    CYCLES_PER_THREAD = 16384, /* of work, to repay waking one more on a CPU */

    /* Rough costs in cycles. Nothing is vectorised or prefetched, and each step awaits the last. */
    INDEX_CYCLES = 6,
    CPU_STEP_CYCLES = 4,
    GPU_OPERATION_CYCLES = 4,
    GPU_THREADS_PER_UNIT = 1024,

    /* Of a GPU's bandwidth: by narrow accesses, and where neighbours walk rows of their own. */
    SCALAR_WASTE = 2,
    STRIDED_WASTE = 4
};

static const char *refuse_nothing(const ek_kernel *k, const ek_target *t)
{
    (void)k;
    (void)t;
    return NULL;
}

static void list_one_plan(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    (void)k;
    (void)t;
    EK_PUSH(arena, space, (ek_params){0});
}

/* How many points one row visits, over all its sweeps. */
static double steps_per_row(const ek_kernel *k)
{
    double steps = 0;

    EK_EACH (sweep, &k->sweeps)
        steps += ek_size_typical(sweep->axes.points);
    return steps;
}

static double operations_per_row(const ek_kernel *k, double rows)
{
    return ek_kernel_operations(k) / rows + INDEX_CYCLES * (double)k->rows.count;
}

static void set_estimate(const ek_target *t, double cycles, double bytes, ek_solution *solution)
{
    double compute_us = cycles / (t->gigahertz * 1e3), memory_us = bytes / t->bytes_per_us;

    solution->estimated_us = t->launch_us + compute_us + memory_us;
    solution->bound = compute_us > memory_us ? EK_BOUND_COMPUTE : EK_BOUND_MEMORY;
    if (t->launch_us > compute_us + memory_us)
        solution->bound = EK_BOUND_LAUNCH;
}

static void plan_for_cpu(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    double rows = fmax(ek_size_typical(k->rows.points), 1);
    double row_cycles = operations_per_row(k, rows) + CPU_STEP_CYCLES * steps_per_row(k);
    double rows_per_thread = ceil(CYCLES_PER_THREAD / fmax(row_cycles, 1));
    double threads = fmin(ceil(rows / rows_per_thread), t->units);

    solution->stages[0] = (ek_stage){
        .grid = {ek_size_ceil_div(k->m->cx, k->rows.points, (int64_t)rows_per_thread)}, .block = 1};
    set_estimate(t, ceil(rows / threads) * row_cycles, ek_kernel_bytes(k), solution);
}

/* Cycles for which one row keeps a unit busy, issuing or else moving cache lines. */
static double gpu_busy_cycles(const ek_kernel *k, const ek_gpu *gpu, double rows)
{
    double issue = operations_per_row(k, rows) * gpu->vector_cycles / (gpu->wave * gpu->simds);
    double traffic = 0;

    EK_EACH (sweep, &k->sweeps) {
        ek_sweep_work work = ek_sweep_survey(k, sweep);

        EK_EACH (site, &work.sites)
            traffic += ek_size_typical(sweep->axes.points) *
                       ek_site_traffic(k->m->cx, site, ek_fastest_axis(&k->rows), gpu->wave);
    }
    return fmax(issue, traffic / gpu->l1_bytes_per_cycle);
}

static void plan_for_gpu(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const ek_size *groups = ek_size_ceil_div(cx, k->rows.points, GROUP_THREADS);
    double rows = fmax(ek_size_typical(k->rows.points), 1), steps = steps_per_row(k);
    double rounds = ceil(rows / (t->units * GPU_THREADS_PER_UNIT));
    double waiting = (steps + 1) * t->gpu->memory_cycles; /* for each step, and the last store */
    double row_cycles = GPU_OPERATION_CYCLES * operations_per_row(k, rows) + waiting;

    solution->stages[0] =
        (ek_stage){.grid = {ek_size_min(cx, groups, ek_size_constant(cx, MOST_GROUPS))},
                   .block = GROUP_THREADS};
    set_estimate(t, fmax(rounds * row_cycles, rows / t->units * gpu_busy_cycles(k, t->gpu, rows)),
                 ek_kernel_bytes(k) * (steps > 1 ? STRIDED_WASTE : SCALAR_WASTE), solution);
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    solution->stage_count = 1;
    (t->gpu ? plan_for_gpu : plan_for_cpu)(k, t, solution);
    return NULL;
}

const ek_solver ek_solver_generic = {
    .id = "generic",
    .refuse = refuse_nothing,
    .space = list_one_plan,
    .plan = plan,
};
