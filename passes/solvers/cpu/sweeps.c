/* Plans maps and reductions: lanes across the rows (cpu-map), or along the sweeps (cpu-reduce). */
#include "passes/solvers/cpu/sweeps.h"

#include <math.h>

enum {
    MAX_LANES = 16,
    MAX_STACK_VECTORS = 128,
    MAX_PARTS = 256,
    USUAL_PARTS = 32,
    SHORTEST_PART = 1024, /* in points */
    LOOP_CYCLES = 3,      /* to enter and leave a loop */
    USUAL_STREAMS = 4,
    USUAL_LINES = 32,
    MAX_LINES = 1024,
    PREFETCHED_STREAMS = 32,
    SCATTERED_WASTE = 4
};

bool ek_kernel_is_ordered(const ek_kernel *k)
{
    EK_EACH (sweep, &k->sweeps)
        if (sweep->order != EK_ORDER_ANY)
            return true;
    return false;
}

size_t ek_cpu_map_axis(const ek_kernel *k, const ek_params *params)
{
    return k->rows.count - 1 - (size_t)params->values[EK_CPU_AXIS];
}

const ek_size *ek_cpu_part_stride(const ek_kernel *k, const ek_params *params)
{
    return ek_size_affine(k->m->cx, k->rows.points, 1, params->values[EK_CPU_LANES]);
}

static bool can_split(const ek_kernel *k)
{
    return !ek_kernel_is_ordered(k) && k->sweeps.items[0].reductions.count > 0;
}

static const char *check_params(const ek_kernel *k, const int64_t *values)
{
    int64_t lanes = values[EK_CPU_LANES];

    if (lanes < 1 || lanes > MAX_LANES || (lanes & (lanes - 1)))
        return "lanes must be 1, 2, 4, 8 or 16";
    if (values[EK_CPU_PARTS] < 1 || values[EK_CPU_PARTS] > MAX_PARTS)
        return "parts must be from 1 to 256";
    if (values[EK_CPU_STREAMS] < 1 || values[EK_CPU_STREAMS] > EK_CPU_MAX_STREAMS)
        return "streams must be from 1 to 8";
    if (values[EK_CPU_PARTS] > 1 && !can_split(k))
        return "only a reduction in any order can be split into parts";
    return NULL;
}

/* Adds a choice, and the same in parts if its rows alone might leave cores idle. */
static void offer(const ek_kernel *k, ek_arena *arena, ek_space *space, ek_params params)
{
    double points = ek_size_typical(k->sweeps.items[0].axes.points);

    params.values[EK_CPU_PARTS] = 1;
    EK_PUSH(arena, space, params);
    if (can_split(k) && points >= 2 * SHORTEST_PART && k->rows.points->range.high <= 4096) {
        params.values[EK_CPU_PARTS] = points >= USUAL_PARTS * SHORTEST_PART ? USUAL_PARTS : 4;
        EK_PUSH(arena, space, params);
    }
}

/* What a plan costs, apart from how threads share it. */
typedef struct work {
    double first, rest; /* cycles for all rows, in the first sweep and in the others */
    double bytes;
    const ek_size *pieces; /* of the rows, that threads can share */
} work;

static const char *add_stages(const ek_kernel *k, const ek_target *t, ek_solution *solution, work w)
{
    ek_context *cx = k->m->cx;
    const ek_sweep *first = &k->sweeps.items[0];
    int64_t parts = solution->params.values[EK_CPU_PARTS];
    ek_cpu_work last = {.rows = k->rows.points,
                        .each = ek_size_constant(cx, 0),
                        .pieces = w.pieces,
                        .cycles = w.first + w.rest,
                        .bytes = w.bytes};

    if (parts > 1) {
        ek_cpu_work split = {.rows = k->rows.points,
                             .each = first->axes.points,
                             .pieces = ek_size_constant(cx, parts),
                             .cycles = w.first,
                             .bytes = w.bytes};

        solution->workspace = ek_size_affine(cx, ek_cpu_part_stride(k, &solution->params),
                                             8 * parts * (int64_t)first->reductions.count, 0);
        if (solution->workspace->kind == EK_SIZE_UNKNOWN)
            return "it has too many rows to be split into parts";
        ek_cpu_add_stage(solution, k, t, "parts", &split);
        last.bytes *= w.rest / fmax(last.cycles, 1);
        last.cycles = w.rest + ek_size_typical(k->rows.points) * (double)parts;
    }
    EK_EACH (sweep, &k->sweeps)
        if (sweep != first || parts == 1)
            last.each = ek_size_add(cx, last.each, sweep->axes.points);
    ek_cpu_add_stage(solution, k, t, NULL, &last);
    return NULL;
}

/* One core draws more from memory when it reads several long lines at once. */
static double stream_waste(const ek_cpu *cpu, double bytes, int64_t streams)
{
    return bytes > cpu->l2_bytes && streams < USUAL_STREAMS ? 1.2 : 1;
}

/* Each total waits for its last step, so a loop with few of them is bound by latency. */
static ek_cpu_step chained(ek_cpu_step step, const ek_sweep *sweep, const ek_cpu *cpu,
                           double chains)
{
    if (sweep->reductions.count) {
        step.full = fmax(step.full, cpu->fma_latency / chains);
        step.masked = fmax(step.masked, cpu->fma_latency);
    }
    return step;
}

static const char *map_refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->cpu)
        return "not a CPU";
    EK_EACH (sweep, &k->sweeps)
        if (sweep->order == EK_ORDER_RANKED)
            return "it ranks its points";
    return NULL;
}

static void offer_interleaved(const ek_kernel *k, ek_arena *arena, ek_space *space, int lanes,
                              int axis, bool strips)
{
    int64_t vectors = k->rows.items[k->rows.count - 1 - axis]->extent->range.high / lanes;
    const ek_size *steps = ek_axes_last_extent(k->m->cx, &k->sweeps.items[0].axes);

    /* A row of a small window is unrolled whole. */
    int64_t window = ek_size_is_constant(steps) && steps->value <= 5 ? EK_MAX(steps->value, 1) : 1;

    offer(k, arena, space, (ek_params){{lanes, EK_MAX(EK_MIN(vectors, 4), 1), 1, window, axis, 1}});
    for (int width = MAX_STACK_VECTORS / 4;
         strips && vectors > EK_CPU_REGISTER_VECTORS && width <= MAX_STACK_VECTORS; width *= 2)
        offer(k, arena, space, (ek_params){{lanes, width, 1, USUAL_STREAMS, axis, 1}});
}

static void map_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    int widest = ek_cpu_lanes(t->cpu, EK_F32);

    for (int axis = 0; axis < (int)EK_MIN(k->rows.count, 3); axis++)
        for (int lanes = widest; lanes >= 4; lanes /= 2) {
            offer(k, arena, space, (ek_params){{lanes, 1, 1, 1, axis, 1}});
            if (k->reduction_count == 0 && k->rows.count > 1)
                offer(k, arena, space, (ek_params){{lanes, 1, 1, 1, axis, USUAL_LINES}});
            if (k->reduction_count > 0 && !ek_kernel_is_ordered(k))
                offer_interleaved(k, arena, space, lanes, axis, lanes == widest);
        }
    offer(k, arena, space, (ek_params){{1, 1, 1, 1, 0, 1}});
}

/* For one line of rows, `extent` long. */
static double map_sweep_cycles(const ek_cpu_loop *loop, const ek_sweep *sweep,
                               const int64_t *values, double extent)
{
    ek_cpu_step step = ek_cpu_sweep_step(loop, sweep);
    double vectors = (double)values[EK_CPU_VECTORS];
    double streams = sweep == loop->kernel->sweeps.items ? (double)values[EK_CPU_STREAMS] : 1;
    double groups = ceil(extent / loop->lanes / vectors);
    double points = ek_size_typical(sweep->axes.points);

    if (vectors > EK_CPU_REGISTER_VECTORS)
        step.full += (0.5 + 1.0 / streams) * (double)sweep->reductions.count;
    step = chained(step, sweep, loop->cpu, fmin(vectors, ceil(extent / loop->lanes)));
    return points * (ek_cpu_line_cycles(step, loop->lanes, extent) + groups / 2 / streams) +
           (sweep->axes.count ? groups * LOOP_CYCLES : 0);
}

static double map_memory_waste(const ek_cpu_loop *loop, const int64_t *values, double extent,
                               double bytes)
{
    const ek_sweep *first = loop->kernel->sweeps.items;
    ek_cpu_loop inner = {loop->kernel, loop->cpu, ek_axes_last(&first->axes), 1};

    /* Lanes that lie far apart waste little if each then reads on along its own line. */
    if (!ek_cpu_sweep_step(&inner, first).scattered && first->axes.count)
        return 1.25;
    if (ek_cpu_sweep_step(loop, first).scattered)
        return values[EK_CPU_LINES] > 1 ? SCATTERED_WASTE / 2.0 : SCATTERED_WASTE;
    /* Lanes along a slow axis pass over each cache line again, unless they go across it first. */
    if ((values[EK_CPU_LINES] > 1) != (values[EK_CPU_AXIS] > 0))
        return SCATTERED_WASTE / 2.0;
    if (ek_size_typical(first->axes.points) <= PREFETCHED_STREAMS || bytes <= loop->cpu->l2_bytes)
        return 1;
    return ek_cpu_strip_waste(loop->cpu, (double)(loop->lanes * values[EK_CPU_VECTORS]), extent) *
           stream_waste(loop->cpu, bytes, values[EK_CPU_STREAMS]);
}

static const char *check_map_params(const ek_kernel *k, const int64_t *values)
{
    const char *fault = check_params(k, values);

    if (fault)
        return fault;
    if (values[EK_CPU_VECTORS] < 1 || values[EK_CPU_VECTORS] > MAX_STACK_VECTORS)
        return "vectors must be from 1 to 128";
    if (values[EK_CPU_VECTORS] * values[EK_CPU_STREAMS] > 1 && ek_kernel_is_ordered(k))
        return "a sweep in order takes one vector and one step at a time";
    if (values[EK_CPU_AXIS] < 0 || values[EK_CPU_AXIS] >= (int64_t)EK_MAX(k->rows.count, 1))
        return "its rows have no such axis";
    if (values[EK_CPU_LINES] < 1 || values[EK_CPU_LINES] > MAX_LINES)
        return "lines must be from 1 to 1024";
    if (values[EK_CPU_LINES] > 1 && values[EK_CPU_PARTS] > 1)
        return "a reduction in parts takes one line at a time";
    return NULL;
}

static const char *map_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const int64_t *values = solution->params.values;
    const char *fault = check_map_params(k, values);

    if (fault)
        return fault;

    int lanes = (int)values[EK_CPU_LANES], vectors = (int)values[EK_CPU_VECTORS];
    ek_cpu_loop loop = {k, t->cpu, -1, 1};
    work w = {.bytes = ek_kernel_bytes(k), .pieces = ek_size_constant(cx, 1)};
    double extent = 1;

    for (size_t i = 0; i < k->rows.count; i++) {
        const ek_size *axis = k->rows.items[i], *pieces = axis->extent;

        if (i == ek_cpu_map_axis(k, &solution->params)) {
            loop = (ek_cpu_loop){k, t->cpu, (int)axis->value, lanes};
            extent = fmax(1, ek_size_typical(axis->extent));
            pieces = ek_size_ceil_div(cx, pieces, (int64_t)lanes * vectors);
        }
        w.pieces = ek_size_mul(cx, w.pieces, pieces);
    }

    double lines = ek_size_typical(k->rows.points) / extent;

    w.pieces = ek_size_ceil_div(cx, w.pieces, values[EK_CPU_LINES]);
    w.rest = lines * LOOP_CYCLES;
    EK_EACH (sweep, &k->sweeps)
        *(sweep == k->sweeps.items ? &w.first : &w.rest) +=
            lines * map_sweep_cycles(&loop, sweep, values, extent);
    w.bytes *= map_memory_waste(&loop, values, extent, w.bytes);
    return add_stages(k, t, solution, w);
}

const ek_solver ek_solver_cpu_map = {
    .id = "cpu-map",
    .param_names = {"lanes", "vectors", "parts", "streams", "axis", "lines"},
    .refuse = map_refuse,
    .space = map_space,
    .plan = map_plan,
};

static const char *reduce_refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->cpu)
        return "not a CPU";
    if (ek_kernel_is_ordered(k))
        return "a sweep must run in order";
    if (k->reduction_count == 0)
        return "it has no reduction";
    return NULL;
}

/* Rows go side by side only through a lone sweep, since later ones find their row in the cache. */
static void reduce_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    bool side_by_side = k->sweeps.count == 2 && k->sweeps.items[1].axes.count == 0 &&
                        ek_axes_last_extent(k->m->cx, &k->rows)->range.high >= USUAL_STREAMS;

    for (int lanes = ek_cpu_lanes(t->cpu, EK_F32); lanes >= 4; lanes /= 2)
        for (int vectors = 1; vectors <= 4; vectors *= 2) {
            offer(k, arena, space, (ek_params){{lanes, vectors, 1, 1}});
            if (side_by_side && vectors * USUAL_STREAMS <= EK_CPU_REGISTER_VECTORS)
                offer(k, arena, space, (ek_params){{lanes, vectors, 1, USUAL_STREAMS}});
        }
}

/* For one row. */
static double reduce_sweep_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_sweep *sweep,
                                  const int64_t *values)
{
    int lanes = (int)values[EK_CPU_LANES], vectors = (int)values[EK_CPU_VECTORS];
    double streams = (double)values[EK_CPU_STREAMS];
    ek_cpu_loop loop = {k, cpu, ek_axes_last(&sweep->axes), sweep->axes.count ? lanes : 1};
    ek_cpu_step step = ek_cpu_sweep_step(&loop, sweep);
    double extent = fmax(1, ek_size_typical(ek_axes_last_extent(k->m->cx, &sweep->axes)));
    double grouped = floor(extent / (lanes * vectors)) * lanes * vectors;

    if (sweep->axes.count == 0)
        return step.full;

    double line = ek_cpu_line_cycles(chained(step, sweep, cpu, vectors * streams), lanes, grouped) +
                  ek_cpu_line_cycles(chained(step, sweep, cpu, streams), lanes, extent - grouped);
    double combining = (double)sweep->reductions.count * (vectors + 2 * log2(lanes));

    return ek_size_typical(sweep->axes.points) / extent * (LOOP_CYCLES / streams + line) +
           combining;
}

static const char *reduce_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    const int64_t *values = solution->params.values;
    const char *fault = check_params(k, values);

    if (fault)
        return fault;
    if (values[EK_CPU_VECTORS] < 1 || values[EK_CPU_VECTORS] > EK_CPU_REGISTER_VECTORS)
        return "vectors must be from 1 to 8";

    const ek_sweep *first = k->sweeps.items;
    ek_cpu_loop loop = {k, t->cpu, ek_axes_last(&first->axes), 1};
    work w = {.bytes = ek_kernel_bytes(k),
              .pieces = ek_size_ceil_div(k->m->cx, k->rows.points, values[EK_CPU_STREAMS])};

    w.bytes *= ek_cpu_sweep_step(&loop, first).scattered
                   ? SCATTERED_WASTE
                   : stream_waste(t->cpu, w.bytes, values[EK_CPU_STREAMS]);

    EK_EACH (sweep, &k->sweeps)
        *(sweep == k->sweeps.items ? &w.first : &w.rest) +=
            ek_size_typical(k->rows.points) * reduce_sweep_cycles(k, t->cpu, sweep, values);
    return add_stages(k, t, solution, w);
}

const ek_solver ek_solver_cpu_reduce = {
    .id = "cpu-reduce",
    .param_names = {"lanes", "vectors", "parts", "streams"},
    .refuse = reduce_refuse,
    .space = reduce_space,
    .plan = reduce_plan,
};
