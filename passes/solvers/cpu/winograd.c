/* Plans a 3 by 3 convolution of stride 1 as Winograd's products. */
#include "passes/solvers/cpu/winograd.h"

#include <math.h>

enum {
    LEAST_SAVING = 20000, /* cycles, for which a longer compile and more rounding are worth it */
    LARGE_FILTER = 2 << 20,
    TALLEST_BLOCK = 4, /* in tiles; more would save little fetching */
    LINE_CYCLES = 4    /* to set a line of a transform going */
};

/* Whether the lhs takes the last two axes of m only in sums with the first two of k. */
static bool slides_by_one(ek_module *m, const ek_contraction *c)
{
    const ek_size *by[EK_MAX_INDICES] = {0};

    for (size_t i = 0; i < 2; i++) {
        const ek_size *pixel = c->m.items[c->m.count - 2 + i], *tap = c->k.items[i];

        by[pixel->value] = ek_size_add(m->cx, pixel, tap);
        by[tap->value] = ek_size_constant(m->cx, 0);
    }
    return ek_expr_substitute(m, c->lhs.value, by) == c->lhs.value;
}

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    const ek_contraction *c = k->contraction;

    if (!t->cpu)
        return "not a CPU";
    if (!c || !ek_winograd_fits(c) || c->m.count < 2 || c->n.count != 1 || !slides_by_one(k->m, c))
        return "not a 3 by 3 convolution of stride 1, with the channels last";
    if (!c->rhs.constant || c->rhs.value->dtype != EK_F32 || c->accumulator != EK_F32)
        return "its filter is not a weight in f32";
    return NULL;
}

ek_squares ek_squares_of(const ek_kernel *k, const ek_cpu *cpu, const ek_params *params,
                         ek_arena *arena)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const ek_size **items = EK_NEW(arena, const ek_size *, c->m.count);
    ek_squares s = {.side = (int)params->values[EK_WINOGRAD_SIDE], .axes = c->m};
    const ek_tiling *t = &s.tiling;

    s.points = ek_winograd_points(s.side);
    s.axes.items = items;
    s.axes.points = ek_size_constant(cx, 1);
    for (size_t i = 0; i < c->m.count; i++) {
        const ek_size *axis = c->m.items[i];

        items[i] =
            ek_size_index(cx, (int)axis->value,
                          ek_size_ceil_div(cx, axis->extent, i + 2 < c->m.count ? 1 : s.side));
        s.axes.points = ek_size_mul(cx, s.axes.points, items[i]->extent);
    }
    s.tiling = ek_tiling_start(k, cpu, params, s.axes.points, c->k.items[2]->extent);

    /* A line more for each point keeps them from sharing a set of the cache. */
    int line = cpu->line_bytes / (int)sizeof(float), products = s.points * s.points;
    int64_t panels = t->splits_k ? t->block_n / t->panel : 1;

    s.row_stride = (int)ek_round_up(t->block_k, t->lanes);
    s.input_stride = t->block_m * s.row_stride + line;
    s.input_count = products * s.input_stride;
    s.sums_stride = t->block_m * t->panel + line;
    s.panel_stride = products * s.sums_stride;
    s.sums_count = (int)(panels * s.panel_stride);
    return s;
}

static int64_t stack_bytes(const ek_squares *s)
{
    return ((int64_t)s->input_count + s->sums_count) * (int64_t)sizeof(float);
}

/* For each height of a block, the channels whole or in parts, and then as many columns as fit. */
static void offer_blocks(const ek_kernel *k, const ek_cpu *cpu, ek_params params, ek_arena *arena,
                         ek_space *space)
{
    const ek_contraction *c = k->contraction;
    const ek_size *channels = c->k.items[2]->extent;
    int64_t *values = params.values, previous = 0;

    for (int64_t depth = 512; depth >= 32; depth /= 2) {
        values[EK_BLOCK_K] = ek_even_block(channels, depth, ek_cpu_lanes(cpu, EK_F32));
        values[EK_BLOCK_N] = 1;
        if (values[EK_BLOCK_K] == previous)
            continue;
        previous = values[EK_BLOCK_K];

        ek_squares least = ek_squares_of(k, cpu, &params, &k->m->cx->scratch);
        int64_t spare = EK_MIN(EK_STACK_BYTES, cpu->l2_bytes * 3 / 4) - stack_bytes(&least);
        int64_t widest =
            least.tiling.panel * (1 + spare / (int64_t)sizeof(float) / least.panel_stride);

        if (spare < 0)
            continue;
        values[EK_BLOCK_N] = ek_even_block(
            c->n.points, EK_MIN(least.tiling.splits_k ? widest : 2048, 2048), least.tiling.panel);
        EK_PUSH(arena, space, params);
    }
}

static void offer_heights(const ek_kernel *k, const ek_cpu *cpu, int side, int vectors,
                          ek_arena *arena, ek_space *space)
{
    int rows = ek_tile_rows_for(cpu, vectors);
    ek_params params = {{rows, vectors, 1, 1, 1, side}};
    int64_t tiles = ek_squares_of(k, cpu, &params, &k->m->cx->scratch).tiling.tiles->range.high;

    for (int64_t height = 1; height <= EK_MIN(tiles, TALLEST_BLOCK); height++) {
        params.values[EK_BLOCK_M] = height * rows;
        offer_blocks(k, cpu, params, arena, space);
    }
}

/* Squares are few, so it matters which tile's height divides them. */
static void space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    int usual =
        (int)ek_tile_params(t->cpu, EK_F32, k->contraction->n.points).values[EK_TILE_VECTORS];

    for (int side = 2; side <= 4; side += 2) {
        offer_heights(k, t->cpu, side, usual, arena, space);
        if (usual > 2)
            offer_heights(k, t->cpu, side, 2, arena, space);
    }
}

/* Of one item of the batch. */
static double count_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_squares *s)
{
    const ek_contraction *c = k->contraction;
    const ek_tiling *t = &s->tiling;
    double m = ek_size_typical(t->m), n = ek_size_typical(t->n), products = s->points * s->points;
    double channels = ek_size_typical(c->k.items[2]->extent);

    /* A line of a transform takes about two operations for each point, and then stores. */
    double line = (double)s->points * s->side / 2 / cpu->fmas_per_cycle + LINE_CYCLES;
    ek_cpu_loop along_k = {k, cpu, ek_axes_last(&c->k), t->lanes};
    ek_cpu_loop along_n = {k, cpu, ek_axes_last(&c->n), t->lanes};
    double input = products * ek_cpu_line_cycles(ek_cpu_expr_step(&along_k, c->lhs.value), t->lanes,
                                                 channels) +
                   2 * s->points * line * ceil(channels / t->lanes);
    double output =
        s->side * s->side *
            ek_cpu_line_cycles(ek_cpu_sweep_step(&along_n, &k->sweeps.items[1]), t->lanes, n) +
        (s->points + s->side) * line * ceil(n / t->lanes);

    /* The filter is fetched for each block of rows, mostly while the last piece is multiplied. */
    double multiplying = products * ek_tiling_cycles(t, cpu, channels);
    double filter = products * channels * n * sizeof(float);
    double blocks = ceil(ek_size_typical(t->tiles) * t->rows / t->block_m);
    bool stays = filter + (double)stack_bytes(s) < 0.8 * cpu->l2_bytes;
    double fetching = (stays ? 1 + blocks / 8 : blocks) * filter /
                      EK_MIN(2 * cpu->l3_bytes_per_cycle, cpu->l2_bytes_per_cycle);

    return m * (ceil(n / t->block_n) * input + output) + fmax(multiplying, fetching) +
           fmin(multiplying, fetching) / 4;
}

/* What the larger filter costs, in bytes to fetch. A very large one also swells the process. */
static double added_bytes(const ek_kernel *k, const ek_squares *s)
{
    const ek_contraction *c = k->contraction;
    double plain = sizeof(float) * ek_size_typical(c->batch.points) * ek_size_typical(c->n.points) *
                   ek_size_typical(c->k.points);
    double transformed = plain * s->points * s->points / (EK_WINOGRAD_TAPS * EK_WINOGRAD_TAPS);
    double added = transformed - plain + 3 * fmax(transformed - LARGE_FILTER, 0);

    /* Run-time sizes below the typical pay as much, and save less. */
    return s->tiling.m->has_dims ? 2 * added : added;
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const int64_t *values = solution->params.values;
    const char *fault = ek_tile_params_check(t->cpu, &solution->params);

    if (fault)
        return fault;
    if (!ek_winograd_exists(values[EK_WINOGRAD_SIDE]))
        return "side must be 2 or 4";

    ek_squares s = ek_squares_of(k, t->cpu, &solution->params, &cx->scratch);
    double items = ek_size_typical(c->batch.points);

    if (stack_bytes(&s) > EK_STACK_BYTES)
        return "the blocks need more than 512 KiB of stack";
    solution->rhs =
        (ek_packing){.panel = s.tiling.panel, .depth = 1, .dtype = EK_F32, .winograd = s.side};
    ek_tiling_add_stage(solution, k, t, &s.tiling,
                        LEAST_SAVING + items * count_cycles(k, t->cpu, &s),
                        ek_kernel_bytes(k) + added_bytes(k, &s));
    return NULL;
}

const ek_solver ek_solver_cpu_winograd = {
    .id = "cpu-winograd",
    .param_names = {"rows", "vectors", "block_m", "block_n", "block_k", "side"},
    .refuse = refuse,
    .space = space,
    .plan = plan,
};
