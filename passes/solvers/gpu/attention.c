/* "attention-mma": a workgroup keeps a tile of queries, and streams the keys and values past it. */
#include "passes/solvers/gpu/attention.h"

#include <math.h>

enum { TILE_Q, TILE_K, TILE_V, WAVES, SPLIT };

enum {
    MOST_TILE = 256,
    LEAST_TILE_BYTES = 64, /* along a sum; a shorter tile has no swizzle that avoids conflicts */
    MOST_WAVES = 8,
    MOST_QUERY_REGISTERS = 64,
    MOST_MATRIX_STEPS = 256, /* unrolled multiplications; more would be slow to compile */
    MOST_PLAIN_STEPS = 1536,
    SOFTMAX_INSTRUCTIONS = 8, /* for each score */
    COMBINE_BLOCK = 64,
    BARRIER_CYCLES = 100,
    SPARE_REGISTERS = 40
};

static const char *attention_refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->gpu)
        return "the target is not a GPU";
    return k->attention ? NULL : "not an attention";
}

static ek_matrix_op matrix_op(const ek_attention *a, const ek_target *t)
{
    return ek_gpu_matrix_op(t->gpu, a->multiplied, a->multiplied, EK_F32);
}

static int least_tile(const ek_matrix_op *op)
{
    return LEAST_TILE_BYTES / ek_dtype_bytes(op->operand);
}

static const char *check_params(const int64_t *values, const ek_matrix_op *op)
{
    if (!ek_is_power_of_two(values[TILE_Q], op->columns, MOST_TILE))
        return "tile_q must be a power of two, from one fragment to 256";
    if (!ek_is_power_of_two(values[TILE_K], least_tile(op), MOST_TILE) ||
        !ek_is_power_of_two(values[TILE_V], least_tile(op), MOST_TILE))
        return "tile_k and tile_v must be powers of two up to 256 that span 64 bytes or more";
    if (!ek_is_power_of_two(values[WAVES], 1, EK_MIN(values[TILE_Q] / op->columns, MOST_WAVES)))
        return "waves must be a power of two up to 8 that leaves each wave a fragment of queries";
    if (values[SPLIT] < 1 || values[SPLIT] > EK_MAX_SPLIT)
        return "split must be from 1 to 1024";
    return NULL;
}

static int words(const ek_matrix_op *op, int elements)
{
    return elements * ek_dtype_bytes(op->operand) / 4;
}

static int query_registers(const ek_attention_plan *plan)
{
    return words(&plan->op,
                 plan->fragments * plan->used_depth / plan->op.depth * plan->op.b->elements);
}

static int used_part(const ek_axes *axes, int tile, int span)
{
    return ((int)EK_MIN(EK_MAX(axes->points->range.high, 1), tile) + span - 1) / span * span;
}

static ek_staging stage(const ek_kernel *k, const ek_attention_plan *plan,
                        const ek_operand *operand, const ek_axes *rows, int tile_rows,
                        const ek_axes *depth, int tile_depth)
{
    ek_reading reading = ek_reading_choose(k, operand, rows, depth, plan->op.operand);

    return ek_staging_plan(&reading, plan->op.operand, tile_rows, tile_depth, plan->threads);
}

static void plan_tiles(const ek_kernel *k, ek_attention_plan *plan)
{
    const ek_attention *a = k->attention;
    const ek_fragment *b = plan->op.b;
    int bytes = ek_dtype_bytes(plan->op.operand);
    int kept = plan->queries * plan->depth, streamed = plan->keys * (plan->depth + plan->values);

    plan->stack =
        1 << __builtin_popcount((unsigned)ek_bit_map_apply(&b->element.column, b->elements - 1));

    int terms = b->elements / plan->stack;
    plan->run = EK_MAX(terms, EK_WIDEST_ACCESS / bytes);
    plan->span = plan->run / terms * plan->op.depth;
    plan->fragments = plan->queries / plan->waves / plan->op.columns;
    plan->used_depth = used_part(&a->depth, plan->depth, plan->span);
    plan->used_values = used_part(&a->value, plan->values, plan->span);
    plan->holds_queries = query_registers(plan) <= MOST_QUERY_REGISTERS;
    plan->lds_bytes = bytes * (plan->holds_queries ? EK_MAX(kept, streamed) : kept + streamed);
    plan->q = stage(k, plan, &a->q, &a->query, plan->queries, &a->depth, plan->depth);
    plan->k = stage(k, plan, &a->k, &a->key, plan->keys, &a->depth, plan->depth);
    plan->v = stage(k, plan, &a->v, &a->value, plan->values, &a->key, plan->keys);
}

const char *ek_attention_plan_make(const ek_kernel *k, const ek_target *t, const ek_params *params,
                                   ek_attention_plan *plan)
{
    ek_context *cx = k->m->cx;
    const ek_attention *a = k->attention;
    const int64_t *values = params->values;

    *plan = (ek_attention_plan){.op = matrix_op(a, t)};
    const char *fault = check_params(values, &plan->op);
    if (fault)
        return fault;

    plan->queries = (int)values[TILE_Q];
    plan->keys = (int)values[TILE_K];
    plan->values = (int)values[TILE_V];
    plan->waves = (int)values[WAVES];
    plan->split = (int)values[SPLIT];
    plan->threads = plan->waves * t->gpu->wave;
    plan->depth = ek_power_of_two_reaching((double)a->depth.points->range.high,
                                           least_tile(&plan->op), EK_DEEPEST_ATTENTION);
    if (plan->threads > plan->keys * EK_MIN(plan->depth, plan->values))
        return "too many waves for the tile";
    plan_tiles(k, plan);

    const ek_size *axis = ek_fastest_axis(&a->value);
    plan->width = axis ? ek_size_alignment(axis->extent, plan->run) : 1;
    plan->query_tiles = ek_size_ceil_div(cx, a->query.points, plan->queries);
    plan->value_tiles = ek_size_ceil_div(cx, a->value.points, plan->values);
    plan->partial_rows = ek_size_mul(cx, a->batch.points, a->query.points);

    const ek_size *factors[] = {plan->query_tiles, plan->value_tiles, a->batch.points,
                                ek_size_constant(cx, plan->split)};
    plan->groups = ek_size_product(cx, factors, EK_COUNT(factors));
    return NULL;
}

/* Multiplications by one wave for one tile of keys. */
static int steps(const ek_attention_plan *plan)
{
    return plan->fragments * plan->keys * (plan->used_depth + plan->used_values) /
           (plan->op.rows * plan->op.depth);
}

/* What a lane holds of `rows` results for each of its wave's queries. */
static int results(const ek_attention_plan *plan, int rows)
{
    return plan->fragments * rows / plan->op.rows * plan->op.d->elements;
}

static int registers(const ek_kernel *k, const ek_gpu *gpu, const ek_attention_plan *plan)
{
    int staging = ek_staging_registers(gpu, &plan->k) + ek_staging_registers(gpu, &plan->v);
    int runs = words(&plan->op, plan->run) * (2 + plan->fragments);
    int scores = results(plan, plan->keys);
    bool has_mask = ek_expr_has(k->attention->score, EK_EXPR_LOAD);

    return results(plan, plan->used_values) + scores + (has_mask ? scores / 2 : 0) + staging +
           runs + (plan->holds_queries ? query_registers(plan) : 0) +
           SPARE_REGISTERS * (k->fits_32_bits ? 1 : 2);
}

static ek_effort main_effort(const ek_kernel *k, const ek_target *t, const ek_attention_plan *plan)
{
    const ek_gpu *gpu = t->gpu;
    const ek_attention *a = k->attention;
    const ek_matrix_op *op = &plan->op;
    double waves_per_simd = (double)plan->waves / gpu->simds;

    /* Cycles for one tile of keys: of one wave, then of the parts that a unit's waves share. */
    double each_score = SOFTMAX_INSTRUCTIONS + (double)ek_expr_cost(k->m->cx, a->score);
    double vector = results(plan, plan->keys) * each_score + results(plan, plan->used_values) +
                    ek_staging_instructions(&plan->k) + ek_staging_instructions(&plan->v);
    double wave = steps(plan) * op->cycles + vector * gpu->vector_cycles;
    double reads = (double)steps(plan) / plan->fragments * op->a->elements +
                   (plan->holds_queries ? 0 : query_registers(plan) * 2);
    double lds = (reads * plan->threads + plan->keys * (plan->depth + plan->values)) *
                 ek_dtype_bytes(op->operand) / gpu->lds_width;
    double cache =
        (ek_staging_traffic(&plan->k) + ek_staging_traffic(&plan->v)) / gpu->l2_bytes_per_cycle;
    double issue = wave * waves_per_simd, scarcest = fmax(issue, fmax(lds, cache));
    double busy = scarcest + (issue + lds + cache - scarcest) / 4 + BARRIER_CYCLES;
    double alone = fmax(fmax(busy, wave), gpu->memory_cycles) + 2 * BARRIER_CYCLES;

    /* Under a causal mask, the average query does not see the last keys. */
    double keys = ek_size_typical(a->key.points);
    if (a->visible->indices & a->query.indices)
        keys -= fmin(keys, ek_size_typical(a->query.items[0]->extent)) / 2;

    double trips = ceil(ceil(keys / plan->keys) / plan->split);
    return (ek_effort){.groups = ek_size_typical(plan->groups),
                       .busy = (trips + 1) * busy,
                       .alone = trips * alone + 3 * gpu->memory_cycles,
                       .bytes = ek_kernel_bytes(k)};
}

static ek_tiled_launch main_launch(const ek_kernel *k, const ek_target *t,
                                   const ek_attention_plan *plan)
{
    return (ek_tiled_launch){
        .groups = plan->groups,
        .threads = plan->threads,
        .registers = registers(k, t->gpu, plan),
        .lds_bytes = plan->lds_bytes,
        .too_long =
            steps(plan) > (plan->op.call == EK_CALL_PLAIN ? MOST_PLAIN_STEPS : MOST_MATRIX_STEPS),
        .effort = main_effort(k, t, plan)};
}

static ek_combining_launch combining(const ek_kernel *k, const ek_attention_plan *plan)
{
    ek_context *cx = k->m->cx;
    const ek_size *floats =
        ek_size_add(cx, k->rows.points, ek_size_affine(cx, plan->partial_rows, 2, 0));
    const ek_size *bytes = ek_size_affine(cx, floats, (int64_t)sizeof(float) * plan->split, 0);
    const ek_size *groups =
        ek_size_ceil_div(cx, k->rows.points, (int64_t)COMBINE_BLOCK * plan->width);

    return (ek_combining_launch){.groups = groups,
                                 .workspace = bytes,
                                 .threads = COMBINE_BLOCK,
                                 .split = plan->split,
                                 .group_bytes =
                                     ek_size_typical(bytes) / fmax(ek_size_typical(groups), 1)};
}

static const char *attention_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_attention_plan plan;
    const char *fault = ek_attention_plan_make(k, t, &solution->params, &plan);

    if (fault)
        return fault;
    fault = ek_solution_add_tiles(k->m->cx, t, solution, main_launch(k, t, &plan));
    if (fault || plan.split == 1)
        return fault;
    return ek_solution_add_combining(k->m->cx, t, solution, combining(k, &plan));
}

/* Splitting the keys is for filling idle units, and each part must be worth a workgroup. */
static void propose_splits(const ek_attention *a, const ek_target *t, ek_params params,
                           ek_arena *arena, ek_space *space)
{
    const int64_t *values = params.values;
    double tiles = ek_size_typical(a->batch.points) *
                   ceil(ek_size_typical(a->query.points) / (double)values[TILE_Q]) *
                   ceil(ek_size_typical(a->value.points) / (double)values[TILE_V]);
    double room = (double)t->units * t->gpu->simds / (double)values[WAVES] / fmax(tiles, 1);
    double most = fmin(room, ek_size_typical(a->key.points) / (double)values[TILE_K] / 2);

    for (int split = 1; split == 1 || split <= fmin(most, EK_MAX_SPLIT); split *= 2) {
        params.values[SPLIT] = split;
        EK_PUSH(arena, space, params);
    }
}

static void attention_space(const ek_kernel *k, const ek_target *t, ek_arena *arena,
                            ek_space *space)
{
    const ek_attention *a = k->attention;
    ek_matrix_op op = matrix_op(a, t);
    int least = least_tile(&op);
    int most_q = ek_power_of_two_reaching(ek_size_typical(a->query.points), op.columns, MOST_TILE);
    int most_v = ek_power_of_two_reaching(ek_size_typical(a->value.points), least, MOST_TILE);

    /* A narrower tile of values computes the scores again, but needs fewer registers. */
    for (int tile_v = most_v; tile_v >= EK_MAX(least, most_v / 4); tile_v /= 2)
        for (int waves = MOST_WAVES; waves >= 1; waves /= 2)
            for (int tile_q = 2 * waves * op.columns; tile_q >= waves * op.columns; tile_q /= 2)
                for (int tile_k = 2 * least; tile_k >= least; tile_k /= 2)
                    if (tile_q <= most_q || tile_q == waves * op.columns)
                        propose_splits(a, t, (ek_params){{tile_q, tile_k, tile_v, waves}}, arena,
                                       space);
}

const ek_solver ek_solver_attention_mma = {
    .id = "attention-mma",
    .param_names = {"tile_q", "tile_k", "tile_v", "waves", "split"},
    .streams_attention = true,
    .refuse = attention_refuse,
    .space = attention_space,
    .plan = attention_plan,
};
