/* Grids, workspaces and launch times. */
#include "passes/solvers/gpu/launch.h"

#include <assert.h>
#include <math.h>

/* HIP wants fewer than 2^32 threads along x, and fewer than 2^16 workgroups along y and z. */
static const int64_t threads_along_x = INT64_C(1) << 31, groups_along_y = 1 << 15;

/* In bytes, so that a kernel with 32-bit offsets can reach it all. */
static const int64_t most_workspace = 1 << 30;

/* Of the nominal bandwidth, what a streaming kernel can hope for. */
static const double memory_efficiency = 0.75;

void ek_solution_add_stage(ek_context *cx, ek_solution *solution, const char *name,
                           const ek_size *groups, int block)
{
    assert(solution->stage_count < EK_MAX_STAGES);
    ek_stage *stage = &solution->stages[solution->stage_count++];
    const int64_t limits[] = {threads_along_x / block, groups_along_y};
    size_t axis = 0;

    *stage = (ek_stage){.name = name, .block = block};
    for (; axis < EK_COUNT(limits) && groups->range.high > limits[axis]; axis++) {
        stage->grid[axis] = ek_size_min(cx, groups, ek_size_constant(cx, limits[axis]));
        groups = ek_size_ceil_div(cx, groups, limits[axis]);
    }
    stage->grid[axis] = groups;
}

const char *ek_solution_set_workspace(ek_solution *solution, const ek_size *bytes)
{
    solution->workspace = bytes;
    if (bytes->kind == EK_SIZE_UNKNOWN || bytes->range.high >= most_workspace)
        return "its partial results would be too large";
    return NULL;
}

void ek_solution_add_effort(const ek_target *t, ek_solution *solution, const ek_effort *effort)
{
    /* The fullest unit sets the time, so a partial last round costs as much as a whole one. */
    double groups = ceil(effort->groups / t->units);
    double cycles_per_us = t->gigahertz * 1e3;
    double busy = groups * fmax(effort->busy, t->gpu->group_cycles) / cycles_per_us;
    double waiting = ceil(groups / effort->resident) * effort->alone / cycles_per_us;
    double memory = effort->bytes / (t->bytes_per_us * memory_efficiency);
    double longest = fmax(fmax(busy, waiting), memory);

    if (solution->estimated_us == 0)
        solution->bound = longest < t->launch_us ? EK_BOUND_LAUNCH
                          : busy > memory        ? EK_BOUND_COMPUTE
                                                 : EK_BOUND_MEMORY;

    /* They never overlap perfectly, and plans under one roof should still be told apart. */
    solution->estimated_us += t->launch_us + longest + (busy + waiting + memory - longest) / 8;
}

const char *ek_solution_add_tiles(ek_context *cx, const ek_target *t, ek_solution *solution,
                                  ek_tiled_launch launch)
{
    if (launch.lds_bytes > t->gpu->lds_bytes)
        return "the tiles do not fit in LDS";
    launch.effort.resident =
        ek_gpu_occupancy(t->gpu, launch.threads, launch.registers, launch.lds_bytes);
    if (!launch.effort.resident)
        return "the tiles do not fit in registers";
    if (launch.too_long)
        return "the main loop would be too long";
    ek_solution_add_stage(cx, solution, NULL, launch.groups, launch.threads);
    ek_solution_add_effort(t, solution, &launch.effort);
    return NULL;
}

const char *ek_solution_add_combining(ek_context *cx, const ek_target *t, ek_solution *solution,
                                      ek_combining_launch launch)
{
    enum { REGISTERS = 64 };
    double busy = launch.group_bytes / t->gpu->l2_bytes_per_cycle;
    ek_effort effort = {.groups = fmax(ek_size_typical(launch.groups), 1),
                        .resident = ek_gpu_occupancy(t->gpu, launch.threads, REGISTERS, 0),
                        .busy = busy,
                        .alone = busy + (1 + launch.split / 4.0) * t->gpu->memory_cycles,
                        .bytes = 2 * ek_size_typical(launch.workspace)};

    ek_solution_add_stage(cx, solution, "combine", launch.groups, launch.threads);
    ek_solution_add_effort(t, solution, &effort);
    return ek_solution_set_workspace(solution, launch.workspace);
}

bool ek_is_power_of_two(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most && (value & (value - 1)) == 0;
}

int ek_log2(int power_of_two)
{
    return __builtin_ctz((unsigned)power_of_two);
}

int ek_power_of_two_reaching(double value, int least, int most)
{
    int power = least;

    while (power < most && power < value)
        power *= 2;
    return power;
}
