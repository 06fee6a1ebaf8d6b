/* "contract-mma": tiles of both operands go through LDS to the matrix instructions. */
#include "passes/solvers/gpu/mma.h"

#include <math.h>

enum { TILE_M, TILE_N, TILE_K, WAVES_M, WAVES_N, SPLIT };

enum {
    LEAST_TILE = 16,
    MOST_TILE = 256,
    LEAST_DEPTH_BYTES = 64, /* a shallower tile has no swizzle that avoids bank conflicts */
    MOST_DEPTH_BYTES = 256,
    MOST_STEPS = 512, /* unrolled multiplications; more would be slow to compile */
    COMBINE_BLOCK = 256,
    BARRIER_CYCLES = 100,
    LOOP_INSTRUCTIONS = 8, /* that count, test and branch in each trip */
    EARLY_FRAGMENTS = 2,   /* that the scheduler reads ahead, from the next step along k */
    SPARE_REGISTERS = 20
};

static ek_matrix_op matrix_op(const ek_contraction *c, const ek_target *t)
{
    return ek_gpu_matrix_op(t->gpu, c->lhs.value->dtype, c->rhs.value->dtype, c->accumulator);
}

/*
 * Where a lane's sums lie in every other row, renumbers the rows of A and D so that they lie in
 * runs of four. They then go to LDS in whole chunks, which meet no bank conflict.
 */
static ek_matrix_op with_row_runs(ek_arena *arena, ek_matrix_op op)
{
    static const ek_bit_map renumbering = {{4, 1, 2, 8}};

    if (op.d->element.row.images[0] != 2)
        return op;

    ek_fragment *a = ek_arena_copy(arena, op.a, 1, sizeof *a);
    ek_fragment *d = ek_arena_copy(arena, op.d, 1, sizeof *d);
    ek_bit_map *rows[] = {&a->lane.row, &a->element.row, &d->lane.row, &d->element.row};

    for (size_t i = 0; i < EK_COUNT(rows); i++)
        for (int bit = 0; bit < EK_MAP_BITS; bit++)
            rows[i]->images[bit] = ek_bit_map_apply(&renumbering, rows[i]->images[bit]);
    op.a = a;
    op.d = d;
    return op;
}

static const char *mma_refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->gpu)
        return "the target is not a GPU";
    if (!k->contraction)
        return "not a contraction";
    return NULL;
}

static const char *check_params(const int64_t *values, const ek_gpu *gpu, const ek_matrix_op *op)
{
    int bytes = ek_dtype_bytes(op->operand);

    if (!ek_is_power_of_two(values[TILE_M], LEAST_TILE, MOST_TILE) ||
        !ek_is_power_of_two(values[TILE_N], LEAST_TILE, MOST_TILE))
        return "tile_m and tile_n must be powers of two from 16 to 256";
    if (!ek_is_power_of_two(values[TILE_K], LEAST_DEPTH_BYTES / bytes, MOST_DEPTH_BYTES / bytes))
        return "tile_k must span 64, 128 or 256 bytes of the type that is multiplied";
    if (!ek_is_power_of_two(values[WAVES_M], 1, values[TILE_M] / op->columns) ||
        !ek_is_power_of_two(values[WAVES_N], 1, values[TILE_N] / op->rows))
        return "waves_m and waves_n must be powers of two that leave each wave a fragment";
    if (values[SPLIT] < 1 || values[SPLIT] > EK_MAX_SPLIT)
        return "split must be from 1 to 1024";

    int64_t threads = values[WAVES_M] * values[WAVES_N] * gpu->wave;
    if (threads > EK_MAX_BLOCK || threads > EK_MIN(values[TILE_M], values[TILE_N]) * values[TILE_K])
        return "too many waves for the tile";
    return NULL;
}

static ek_mma_side make_side(const ek_kernel *k, const ek_mma_plan *plan, const ek_operand *operand,
                             const ek_axes *axes, int64_t tile, int64_t waves, int fragment)
{
    ek_dtype staged = plan->op.operand;
    ek_reading reading = ek_reading_choose(k, operand, axes, &k->contraction->k, staged);

    return (ek_mma_side){
        .tile = (int)tile,
        .waves = (int)waves,
        .fragment = fragment,
        .fragments = (int)(tile / waves / fragment),
        .tiles = ek_size_ceil_div(k->m->cx, axes->points, tile),
        .staging = ek_staging_plan(&reading, staged, (int)tile, plan->depth, plan->threads),
    };
}

/* Copies need no registers, so LDS alone limits how far ahead they run. */
static void plan_buffers(const ek_kernel *k, const ek_gpu *gpu, ek_mma_plan *plan)
{
    const ek_contraction *c = k->contraction;
    int64_t trips =
        ek_size_ceil_div(k->m->cx, c->k.points, (int64_t)plan->depth * plan->split)->range.high;

    plan->buffers = 1;
    plan->buffer_bytes =
        (plan->m.tile + plan->n.tile) * plan->depth * ek_dtype_bytes(plan->op.operand);
    if (!gpu->copies)
        return;
    ek_staging_try_copy(&plan->m.staging, &c->lhs, plan->op.operand, plan->threads);
    ek_staging_try_copy(&plan->n.staging, &c->rhs, plan->op.operand, plan->threads);
    plan->buffers = trips > 1 ? 2 : 1;

    /* A fourth is worth having only if it leaves room for a second workgroup. */
    if (trips > 4 && plan->m.staging.copied && plan->n.staging.copied)
        plan->buffers = 8 * plan->buffer_bytes < gpu->lds_bytes   ? 4
                        : 3 * plan->buffer_bytes < gpu->lds_bytes ? 3
                                                                  : 2;
}

/* The slab reuses the operands' LDS, and holds one fragment of each wave at least. */
static void plan_finish(const ek_kernel *k, ek_mma_plan *plan)
{
    int row_bytes = plan->n.tile * ek_dtype_bytes(plan->op.accumulator);
    int operand_bytes = plan->buffers * plan->buffer_bytes;

    plan->slab_rows = plan->m.waves * plan->m.fragment;
    while (plan->slab_rows < plan->m.tile && 2 * plan->slab_rows * row_bytes <= operand_bytes)
        plan->slab_rows *= 2;
    plan->lds_bytes = EK_MAX(operand_bytes, plan->slab_rows * row_bytes);

    int store_bytes = 2;
    EK_EACH (store, &k->sweeps.items[1].stores)
        store_bytes = EK_MAX(store_bytes, ek_dtype_bytes(k->buffers.items[store->buffer].dtype));

    const ek_size *axis = ek_fastest_axis(&k->contraction->n);
    int most = EK_WIDEST_ACCESS / store_bytes;
    most = EK_MIN(most, plan->slab_rows * plan->n.tile / plan->threads);
    plan->width = axis ? ek_size_alignment(axis->extent, most) : 1;
}

const char *ek_mma_plan_make(const ek_kernel *k, const ek_target *t, const ek_params *params,
                             ek_mma_plan *plan)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const int64_t *values = params->values;

    *plan = (ek_mma_plan){.op = with_row_runs(&cx->scratch, matrix_op(c, t))};
    const char *fault = check_params(values, t->gpu, &plan->op);
    if (fault)
        return fault;

    plan->depth = (int)values[TILE_K];
    plan->split = (int)values[SPLIT];
    plan->threads = (int)(values[WAVES_M] * values[WAVES_N]) * t->gpu->wave;
    plan->m = make_side(k, plan, &c->lhs, &c->m, values[TILE_M], values[WAVES_M], plan->op.columns);
    plan->n = make_side(k, plan, &c->rhs, &c->n, values[TILE_N], values[WAVES_N], plan->op.rows);
    plan_buffers(k, t->gpu, plan);
    plan_finish(k, plan);

    /* The workgroups that share an L2 read least when their tiles make a square. */
    double sharing = (double)t->units / t->gpu->chiplets;
    plan->band = ek_power_of_two_reaching(sqrt(sharing * plan->n.tile / plan->m.tile), 1, 16);

    const ek_size *factors[] = {plan->m.tiles, plan->n.tiles, c->batch.points,
                                ek_size_constant(cx, plan->split)};
    plan->groups = ek_size_product(cx, factors, EK_COUNT(factors));
    return NULL;
}

/* Multiplications by one wave for one tile. */
static int steps(const ek_mma_plan *plan)
{
    return plan->m.fragments * plan->n.fragments * plan->depth / plan->op.depth;
}

/* A copy holds only its two addresses and its guard, which are also all that it computes. */
static int copy_cost(const ek_staging *staging)
{
    return ek_staging_vectors(staging) * (2 + 2 * staging->reading.guards);
}

static int staging_registers(const ek_gpu *gpu, const ek_staging *staging)
{
    return staging->copied ? copy_cost(staging) : ek_staging_registers(gpu, staging);
}

static double staging_instructions(const ek_staging *staging)
{
    return staging->copied ? 2 * copy_cost(staging) : ek_staging_instructions(staging);
}

static int registers(const ek_kernel *k, const ek_gpu *gpu, const ek_mma_plan *plan)
{
    const ek_matrix_op *op = &plan->op;
    int m = plan->m.fragments, n = plan->n.fragments;
    int sums = m * n * op->d->elements * ek_dtype_bytes(op->accumulator) / 4;
    int fragment = EK_MAX(op->a->elements * ek_dtype_bytes(op->operand), EK_WIDEST_ACCESS) / 4;
    int staging =
        staging_registers(gpu, &plan->m.staging) + staging_registers(gpu, &plan->n.staging);
    int addressing = (int)k->contraction->k.count * (k->fits_32_bits ? 2 : 8);

    return sums + fragment * (m + n + EARLY_FRAGMENTS) + staging + addressing + SPARE_REGISTERS;
}

/* Instructions and loads of the epilogue, for one vector of results. */
static double finish_instructions(const ek_kernel *k, const ek_mma_plan *plan)
{
    double instructions = 20;

    if (plan->split == 1)
        EK_EACH (store, &k->sweeps.items[1].stores)
            instructions += (double)ek_expr_cost(k->m->cx, store->value) * plan->width;
    return instructions;
}

static double typical_tiles(const ek_contraction *c, int tile_m, int tile_n)
{
    return ceil(ek_size_typical(c->m.points) / tile_m) *
           ceil(ek_size_typical(c->n.points) / tile_n) * ek_size_typical(c->batch.points);
}

static ek_effort main_effort(const ek_kernel *k, const ek_target *t, const ek_mma_plan *plan)
{
    const ek_gpu *gpu = t->gpu;
    const ek_contraction *c = k->contraction;
    const ek_mma_side *m = &plan->m, *n = &plan->n;
    double waves_per_simd = (double)m->waves * n->waves / gpu->simds;

    /* Cycles for one tile along k: of one wave, then of the parts that a unit's waves share. */
    double multiply = steps(plan) * plan->op.cycles;
    double stage = (staging_instructions(&m->staging) + staging_instructions(&n->staging) +
                    LOOP_INSTRUCTIONS) *
                   gpu->vector_cycles;
    double copies = (double)plan->op.a->elements * gpu->wave / (plan->op.rows * plan->op.depth);
    double lds = (m->tile * (1 + n->waves * copies) + n->tile * (1 + m->waves * copies)) *
                 plan->depth * ek_dtype_bytes(plan->op.operand) / gpu->lds_width;
    double cache = (ek_staging_traffic(&m->staging) + ek_staging_traffic(&n->staging)) /
                   gpu->l2_bytes_per_cycle;
    double issue = (multiply + stage) * waves_per_simd;
    double scarcest = fmax(issue, fmax(lds, cache));
    int barriers = gpu->copies ? 1 : 2; /* a lone buffer is written and read in turns */
    double busy = scarcest + (issue + lds + cache - scarcest) / 4 + barriers * BARRIER_CYCLES;
    double wait = (double)gpu->memory_cycles / EK_MAX(plan->buffers - 1, 1);
    double alone = fmax(fmax(busy, multiply + stage), wait + stage) + BARRIER_CYCLES;

    double trips = ceil(ceil(ek_size_typical(c->k.points) / plan->depth) / plan->split);
    double vectors = (double)m->tile * n->tile / (plan->threads * plan->width);
    double finish = vectors * finish_instructions(k, plan) * gpu->vector_cycles;

    return (ek_effort){
        .groups = typical_tiles(c, m->tile, n->tile) * plan->split,
        .busy = trips * busy + finish * waves_per_simd,
        .alone = trips * alone + finish + (1 + vectors / 4) * gpu->memory_cycles,
        .bytes = ek_kernel_bytes(k),
    };
}

static ek_tiled_launch main_launch(const ek_kernel *k, const ek_target *t, const ek_mma_plan *plan)
{
    return (ek_tiled_launch){.groups = plan->groups,
                             .threads = plan->threads,
                             .registers = registers(k, t->gpu, plan),
                             .lds_bytes = plan->lds_bytes,
                             .too_long = steps(plan) > MOST_STEPS,
                             .effort = main_effort(k, t, plan)};
}

/* Each part of k leaves its sums in the workspace, as [part][batch][m][n]. */
static ek_combining_launch combining(const ek_kernel *k, const ek_mma_plan *plan)
{
    int64_t point_bytes = (int64_t)plan->split * ek_dtype_bytes(plan->op.accumulator);
    int64_t group_points = (int64_t)COMBINE_BLOCK * plan->width;

    return (ek_combining_launch){.groups = ek_size_ceil_div(k->m->cx, k->rows.points, group_points),
                                 .workspace =
                                     ek_size_affine(k->m->cx, k->rows.points, point_bytes, 0),
                                 .threads = COMBINE_BLOCK,
                                 .split = plan->split,
                                 .group_bytes = (double)(group_points * point_bytes)};
}

static const char *mma_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_mma_plan plan;
    const char *fault = ek_mma_plan_make(k, t, &solution->params, &plan);

    if (fault)
        return fault;
    solution->lhs = plan.m.staging.reading.packing;
    solution->rhs = plan.n.staging.reading.packing;
    fault = ek_solution_add_tiles(k->m->cx, t, solution, main_launch(k, t, &plan));
    if (fault || plan.split == 1)
        return fault;
    return ek_solution_add_combining(k->m->cx, t, solution, combining(k, &plan));
}

/* Halves the longer side of a wave's share until there are enough waves. */
static ek_params with_waves(int tile_m, int tile_n, int waves)
{
    int waves_m = 1, waves_n = 1;

    while (waves_m * waves_n < waves) {
        if (tile_m / waves_m > tile_n / waves_n)
            waves_m *= 2;
        else
            waves_n *= 2;
    }
    return (ek_params){
        {[TILE_M] = tile_m, [TILE_N] = tile_n, [WAVES_M] = waves_m, [WAVES_N] = waves_n}};
}

static void propose_depths(const ek_kernel *k, const ek_target *t, ek_params params, int bytes,
                           ek_arena *arena, ek_space *space)
{
    const ek_contraction *c = k->contraction;
    double depth = ek_size_typical(c->k.points);
    double tiles = typical_tiles(c, (int)params.values[TILE_M], (int)params.values[TILE_N]);

    for (int tile_k = LEAST_DEPTH_BYTES / bytes; tile_k <= MOST_DEPTH_BYTES / bytes; tile_k *= 2) {
        /* Splitting k is for filling idle units, and each part must be worth a workgroup. */
        double split = fmin(floor(t->units / fmax(tiles, 1)), floor(depth / tile_k / 4));

        params.values[TILE_K] = tile_k;
        params.values[SPLIT] = 1;
        EK_PUSH(arena, space, params);
        params.values[SPLIT] = (int64_t)fmin(split, EK_MAX_SPLIT);
        if (split > 1)
            EK_PUSH(arena, space, params);
        if (tile_k >= depth)
            break;
    }
}

/* Four waves fill a unit. A large tile may want more, so that each lane holds fewer sums. */
static void propose_tile(const ek_kernel *k, const ek_target *t, int tile_m, int tile_n,
                         ek_arena *arena, ek_space *space)
{
    ek_matrix_op op = matrix_op(k->contraction, t);
    int area = tile_m * tile_n, waves = EK_MIN(4, area / (op.rows * op.columns));
    int enough = op.call == EK_CALL_PLAIN ? 32 : 64;

    for (bool more = true; more; waves *= 2) {
        int sums = area / (waves * t->gpu->wave);

        if (sums <= 2 * enough)
            propose_depths(k, t, with_waves(tile_m, tile_n, waves), ek_dtype_bytes(op.operand),
                           arena, space);
        more = sums > enough;
    }
}

static void mma_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    const ek_contraction *c = k->contraction;
    int most_m = ek_power_of_two_reaching(ek_size_typical(c->m.points), LEAST_TILE, MOST_TILE);
    int most_n = ek_power_of_two_reaching(ek_size_typical(c->n.points), LEAST_TILE, MOST_TILE);

    /* A tile is near square, unless the result's own shape stops it. */
    for (int tile_m = most_m; tile_m >= LEAST_TILE; tile_m /= 2)
        for (int tile_n = most_n; tile_n >= LEAST_TILE; tile_n /= 2)
            if ((tile_m <= 2 * tile_n || tile_n == most_n) &&
                (tile_n <= 2 * tile_m || tile_m == most_m))
                propose_tile(k, t, tile_m, tile_n, arena, space);
}

const ek_solver ek_solver_contract_mma = {
    .id = "contract-mma",
    .param_names = {"tile_m", "tile_n", "tile_k", "waves_m", "waves_n", "split"},
    .refuse = mma_refuse,
    .space = mma_space,
    .plan = mma_plan,
};
