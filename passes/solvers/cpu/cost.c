/* Counts the cycles of vector loops from the strides of what they touch. */
#include "passes/solvers/cpu/cost.h"

#include <math.h>

/* Below this much work for each, threads cost more to wake and join than they save. */
enum { CYCLES_PER_THREAD = 4000 };

int ek_axes_last(const ek_axes *axes)
{
    return axes->count ? (int)axes->items[axes->count - 1]->value : -1;
}

const ek_size *ek_axes_last_extent(ek_context *cx, const ek_axes *axes)
{
    return axes->count ? axes->items[axes->count - 1]->extent : ek_size_constant(cx, 1);
}

int ek_cpu_lanes(const ek_cpu *cpu, ek_dtype dtype)
{
    return cpu->vector_bytes / EK_MAX(4, ek_dtype_bytes(dtype));
}

static bool varies(const ek_cpu_loop *loop, const ek_expr *expr)
{
    return loop->lanes > 1 && loop->along >= 0 && expr->indices & EK_INDEX_BIT(loop->along);
}

/* Whether the offset grows by `step` from each lane to the next. */
static bool has_step(const ek_cpu_loop *loop, const ek_expr *offset, int step)
{
    ek_context *cx = loop->kernel->m->cx;
    const ek_size *size = ek_expr_as_size(cx, offset);

    if (size) {
        const ek_size *stride = ek_size_stride(cx, size, loop->along);

        return stride && ek_size_is(stride, step);
    }
    if (offset->kind != EK_EXPR_PRIM || offset->prim != EK_PRIM_ADD)
        return false;

    bool first = varies(loop, offset->args[0]), second = varies(loop, offset->args[1]);

    return first != second && has_step(loop, offset->args[second], step);
}

static bool is_scattered(const ek_cpu_loop *loop, int buffer, const ek_expr *offset)
{
    ek_context *cx = loop->kernel->m->cx;
    const ek_buffer *b = &loop->kernel->buffers.items[buffer];
    const ek_size *size = ek_expr_as_size(cx, offset);
    const ek_size *stride = size && loop->along >= 0 ? ek_size_stride(cx, size, loop->along) : NULL;
    double bytes = ek_dtype_bytes(b->dtype);

    return stride && fabs(ek_size_typical(stride)) * bytes >= loop->cpu->line_bytes &&
           ek_size_typical(b->elements) * bytes > loop->cpu->l1_bytes;
}

static void add_access(ek_cpu_step *step, const ek_cpu_loop *loop, int buffer,
                       const ek_expr *offset, const ek_expr *condition, bool is_load)
{
    const ek_cpu *cpu = loop->cpu;
    bool can_mask =
        cpu->has_masks && ek_dtype_bytes(loop->kernel->buffers.items[buffer].dtype) >= 4;
    double whole = is_load ? 1.0 / cpu->loads_per_cycle : 1;
    double lane_by_lane = (0.75 + whole) * loop->lanes, branching = 2.5 * loop->lanes;
    double full = whole, masked = whole;

    if (varies(loop, offset) && has_step(loop, offset, 1)) {
        masked = can_mask ? 4 * whole : branching;
    } else if (varies(loop, offset) && is_load && has_step(loop, offset, 2)) {
        full = 4 * whole;
        masked = can_mask ? 8 * whole : branching;
    } else if (varies(loop, offset)) {
        full = lane_by_lane;
        masked = branching;
    }
    if (condition && !ek_expr_is_true(condition)) {
        masked += 1;
        full = varies(loop, condition) ? masked : full + 1;
    }
    step->full += full;
    step->masked += masked;
    step->scattered |= is_scattered(loop, buffer, offset);
}

static void add_exprs(ek_cpu_step *step, const ek_cpu_loop *loop, const ek_exprs *exprs)
{
    ek_context *cx = loop->kernel->m->cx;
    ek_exprs loads = {0};

    EK_EACH (expr, exprs) {
        double registers = ceil((double)loop->lanes / ek_cpu_lanes(loop->cpu, (*expr)->dtype));
        double cycles = (double)ek_expr_cost(cx, *expr) / loop->cpu->operations_per_cycle;

        step->full += registers * cycles;
        step->masked += registers * cycles;
        ek_expr_collect(&cx->scratch, *expr, EK_EXPR_LOAD, &loads);
    }
    EK_EACH (load, &loads)
        add_access(step, loop, (*load)->slot, (*load)->args[0], (*load)->args[1], true);
}

ek_cpu_step ek_cpu_expr_step(const ek_cpu_loop *loop, const ek_expr *expr)
{
    ek_cpu_step step = {0};

    add_exprs(&step, loop, &(ek_exprs){.items = &expr, .count = 1});
    return step;
}

ek_cpu_step ek_cpu_sweep_step(const ek_cpu_loop *loop, const ek_sweep *sweep)
{
    ek_arena *scratch = &loop->kernel->m->cx->scratch;
    double combining = (double)sweep->reductions.count / loop->cpu->operations_per_cycle;
    ek_cpu_step step = {.full = combining, .masked = 2 * combining};
    ek_exprs values = {0};

    EK_EACH (reduction, &sweep->reductions)
        EK_PUSH(scratch, &values, reduction->value);
    EK_EACH (store, &sweep->stores) {
        EK_PUSH(scratch, &values, store->value);
        add_access(&step, loop, store->buffer, store->offset, store->condition, false);
    }
    add_exprs(&step, loop, &values);
    return step;
}

double ek_cpu_line_cycles(ek_cpu_step step, int lanes, double extent)
{
    double full = floor(extent / lanes);

    return full * step.full + (extent > full * lanes ? step.masked : 0);
}

/* The hardware's prefetcher needs a few lines to get going, in each piece. */
double ek_cpu_strip_waste(const ek_cpu *cpu, double width, double extent)
{
    return extent > width ? 1 + cpu->line_bytes / fmax(width, 16) : 1;
}

/* It is 0 only if there are no rows. */
static const ek_size *count_threads(ek_context *cx, const ek_cpu_work *work, double cycles)
{
    const ek_size *each = ek_size_max(cx, work->each, ek_size_constant(cx, 1));
    const ek_size *items = ek_size_mul(cx, work->rows, each);

    if (items->kind == EK_SIZE_UNKNOWN || items->range.high > INT64_MAX / 2)
        return work->pieces;

    double per_thread = CYCLES_PER_THREAD * ek_size_typical(items) / fmax(cycles, 1);

    return ek_size_min(cx,
                       ek_size_ceil_div(cx, items, (int64_t)fmax(1, fmin(per_thread, INT32_MAX))),
                       work->pieces);
}

void ek_cpu_add_stage(ek_solution *solution, const ek_kernel *k, const ek_target *t,
                      const char *name, const ek_cpu_work *work)
{
    double cycles_per_us = 1e3 * t->gigahertz;

    /* From the kernel alone, so that no plan wins by being slow enough to earn another core. */
    double cores = fmin(fmin(fmax(1, ek_size_typical(work->pieces)), t->units),
                        1 + (ek_kernel_bytes(k) + ek_kernel_operations(k) / 8) / t->cpu->l1_bytes);
    double compute_us = work->cycles / cores / cycles_per_us;
    double memory_us = work->bytes / t->bytes_per_us * sqrt(t->units / cores);

    /* The two overlap, but not wholly, which also ranks plans that wait on the same memory. */
    double us = fmax(compute_us, memory_us) + fmin(compute_us, memory_us) / 4;
    double busy = fmax(work->cycles, work->bytes / t->cpu->l3_bytes_per_cycle / 2);

    if (solution->stage_count == 0 && us < t->launch_us)
        solution->bound = EK_BOUND_LAUNCH;
    else if (solution->stage_count == 0)
        solution->bound = compute_us > memory_us ? EK_BOUND_COMPUTE : EK_BOUND_MEMORY;
    solution->estimated_us += t->launch_us + us;
    solution->stages[solution->stage_count++] =
        (ek_stage){.name = name, .grid = {count_threads(k->m->cx, work, busy)}, .block = 1};
}
