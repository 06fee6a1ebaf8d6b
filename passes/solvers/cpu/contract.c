/* Plans a contraction as register tiles inside cache blocks. */
#include "passes/solvers/cpu/contract.h"

#include <math.h>

#include "passes/solvers/cpu/routes.h"

enum {
    SHALLOW = 128,    /* a sum so short that a trip through the stack would show */
    MANY_ROWS = 1024, /* so many that threads would copy the rhs again and again */
    SHARING_IN_COLUMNS = 24,
    LIGHT_EPILOGUE = 24
};

/* That takes a copy of the epilogue for each vector of the tile, so it must be light. */
static bool finishes_early(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    const ek_contraction *c = k->contraction;
    ek_cpu_loop along_n = {k, cpu, ek_axes_last(&c->n), tiling->lanes};

    if (tiling->splits_k || c->k.points->range.high > SHALLOW || c->n.count != 1 ||
        !ek_size_is_constant(tiling->n) || tiling->n->value == 0)
        return false;

    ek_cpu_step step = ek_cpu_sweep_step(&along_n, &k->sweeps.items[1]);
    return step.full * cpu->operations_per_cycle <= LIGHT_EPILOGUE &&
           (cpu->has_masks || tiling->n->value % tiling->lanes == 0);
}

/*
 * Threads that stand along n read each other's rows, here and in the next kernel. That costs more
 * than for each to prefetch all of a small weight.
 */
static int fetch_in_columns(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    double n = ek_size_typical(tiling->n), depth = ek_size_typical(k->contraction->k.points);

    if (!k->contraction->rhs.constant ||
        2 * n * depth * ek_dtype_bytes(tiling->dtype) > cpu->l2_bytes)
        return tiling->fetch_in_columns;
    return (int)(SHARING_IN_COLUMNS * fmin(1 + n / depth, 8));
}

/* Buffers are sized for a constant operand too, since a pipeline may leave out `pack`. */
ek_tiling ek_tiling_of(const ek_kernel *k, const ek_target *t, const ek_params *params)
{
    const ek_contraction *c = k->contraction;
    ek_tiling tiling = ek_tiling_start(k, t->cpu, params, c->m.points, c->k.points);

    tiling.finishes_early = finishes_early(k, t->cpu, &tiling);
    tiling.staged = params->values[EK_CONTRACT_STAGED];
    tiling.runs = 1;

    tiling.fetch_in_columns = fetch_in_columns(k, t->cpu, &tiling);
    tiling.lhs = ek_route_lhs(k, t->cpu, &tiling).route;
    tiling.rhs = ek_route_rhs(k, t->cpu, &tiling).route;
    if (tiling.lhs == EK_ROUTE_IN_PLACE && c->k.count > 1) {
        int64_t shortest = EK_MAX(1, ek_axes_last_extent(k->m->cx, &c->k)->range.low);

        tiling.runs = (int)(tiling.block_k / shortest) + 2;
    }

    /* Copies write whole vectors, so they may overshoot. That also staggers rows in the cache. */
    tiling.staging_stride = (int)ek_round_up(tiling.block_k, tiling.lanes) + tiling.lanes;
    tiling.staging_count = (int)ek_round_up(tiling.rows, tiling.lanes) * tiling.staging_stride;
    tiling.panel_stride = ((int)ek_round_up(tiling.block_k, tiling.lanes) + 1) * tiling.panel;
    tiling.panels_count = tiling.staged ? 0 : tiling.block_n / tiling.panel * tiling.panel_stride;
    tiling.sums_count =
        (tiling.splits_k ? tiling.block_m : tiling.rows) * tiling.block_n + tiling.lanes;
    return tiling;
}

/* A line more keeps the panels from sharing a set of the cache. */
const ek_size *ek_staged_depth(const ek_kernel *k, const ek_tiling *tiling)
{
    ek_context *cx = k->m->cx;

    return ek_size_affine(cx, ek_size_round_up(cx, k->contraction->k.points, tiling->lanes), 1, 1);
}

/* Beside the buffers there are a run of zeros, a length and pointers for each run, or a table. */
static int64_t stack_bytes(const ek_tiling *tiling)
{
    int64_t elements = (int64_t)tiling->sums_count + tiling->panels_count + tiling->staging_count +
                       tiling->block_k;

    return elements * ek_dtype_bytes(tiling->dtype) +
           INT64_C(8) * (tiling->runs * (tiling->rows + 1) +
                         (tiling->lhs == EK_ROUTE_BY_TABLE ? tiling->block_k : 0));
}

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->cpu)
        return "not a CPU";
    return k->contraction ? NULL : "not a contraction";
}

/* For each depth, the rhs block fills half of L2, and partial sums take the rest of the stack. */
static void offer_depths(const ek_kernel *k, const ek_target *t, ek_params params, ek_arena *arena,
                         ek_space *space)
{
    const ek_contraction *c = k->contraction;
    int rows = (int)params.values[EK_TILE_ROWS], lanes = ek_cpu_lanes(t->cpu, c->accumulator);
    int panel = (int)params.values[EK_TILE_VECTORS] * lanes;
    int64_t bytes = ek_dtype_bytes(ek_dtype_computed(c->accumulator));
    int64_t rhs_elements = EK_MIN(t->cpu->l2_bytes / 2, 256 << 10) / bytes;
    int64_t previous = 0;

    for (int64_t depth = 64; depth <= 1024; depth *= 2) {
        int64_t block_k = ek_even_block(c->k.points, depth, lanes);
        int64_t widest = EK_MIN(rhs_elements / block_k, 1024) / panel * panel;

        if (block_k == previous || widest == 0)
            continue;
        previous = params.values[EK_BLOCK_K] = block_k;
        params.values[EK_BLOCK_N] = ek_even_block(c->n.points, widest, panel);
        params.values[EK_BLOCK_M] = rows;

        ek_tiling least = ek_tiling_of(k, t, &params);
        int64_t spare_rows = (EK_STACK_BYTES - stack_bytes(&least)) / (least.block_n * bytes);
        int64_t tallest =
            least.splits_k ? EK_MIN(rows + spare_rows, EK_MAX_CACHE_BLOCK) : EK_MAX_CACHE_BLOCK;

        if (spare_rows < 0)
            continue;
        params.values[EK_BLOCK_M] = ek_even_block(ek_size_affine(k->m->cx, least.tiles, rows, 0),
                                                  tallest / rows * rows, rows);
        EK_PUSH(arena, space, params);
    }
    if (c->rhs.constant && c->m.points->range.high <= rows) {
        params.values[EK_BLOCK_M] = rows;
        params.values[EK_BLOCK_N] = panel;
        EK_PUSH(arena, space, params);
    }
}

/* A narrow tile is taller, so few rows draw less of a weight from L2. */
static void space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    const ek_contraction *c = k->contraction;
    ek_params usual = ek_tile_params(t->cpu, c->accumulator, c->n.points);

    offer_depths(k, t, usual, arena, space);
    if (c->rhs.constant && usual.values[EK_TILE_VECTORS] > 2)
        offer_depths(k, t, (ek_params){{ek_tile_rows_for(t->cpu, 2), 2}}, arena, space);
    usual.values[EK_CONTRACT_STAGED] = 1;
    if (!c->rhs.constant && ek_size_typical(c->m.points) >= MANY_ROWS &&
        sizeof(float) * ek_size_typical(c->n.points) * ek_size_typical(c->k.points) >
            t->cpu->l2_bytes)
        offer_depths(k, t, usual, arena, space);
}

/* Of one item of the batch. */
static double count_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    const ek_contraction *c = k->contraction;
    double m = fmax(1, ek_size_typical(c->m.points)), n = fmax(1, ek_size_typical(c->n.points));
    double depth = ek_size_typical(c->k.points), bytes = ek_dtype_bytes(tiling->dtype);
    double multiplying = ek_tiling_cycles(tiling, cpu, depth);

    /* Each tile's rows draw the whole rhs from L2, unless a block of it fits in L1. */
    if (bytes * tiling->block_n * tiling->block_k > cpu->l1_bytes)
        multiplying = fmax(multiplying, ek_size_typical(tiling->tiles) * n * depth * bytes /
                                            cpu->l2_bytes_per_cycle);

    /* Rows of the lhs are meant to stay in L1 while the panels stream past. */
    if (2 * bytes * tiling->rows * tiling->block_k > cpu->l1_bytes)
        multiplying *= 1.02;

    double fetch = bytes / cpu->l3_bytes_per_cycle;
    double passes = ceil(n / tiling->block_n);
    double lhs = m * depth *
                 (passes * ek_route_lhs(k, cpu, tiling).cycles +
                  (ek_tiling_streams(tiling) ? 1 : passes) * fetch);

    /* Packed panels are prefetched while the last ones are multiplied; a copy waits for memory. */
    double each =
        c->rhs.constant || tiling->staged ? fetch / 2 : ek_route_rhs(k, cpu, tiling).cycles + fetch;
    double rhs = ceil(m / tiling->block_m) * n * depth * each;

    ek_cpu_loop along_n = {k, cpu, ek_axes_last(&c->n), tiling->lanes};
    ek_cpu_step epilogue = ek_cpu_sweep_step(&along_n, &k->sweeps.items[1]);
    double run = fmax(1, fmin(ek_size_typical(ek_axes_last_extent(k->m->cx, &c->n)), n));

    return multiplying + lhs + rhs +
           m * n / run * (EK_RUN_CYCLES + ek_cpu_line_cycles(epilogue, tiling->lanes, run));
}

/* A copy of the rhs reads it in pieces, and does not overlap with the multiplying. */
static double memory_waste(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    const ek_contraction *c = k->contraction;
    bool along_k = tiling->rhs == EK_ROUTE_ALONG_K;

    /* A lone tile is quick, so what it prefetches a block ahead is late, or past its share. */
    if (c->rhs.constant && tiling->tiles->range.high == 1 && !ek_tiling_streams(tiling))
        return 1.2;
    if (c->rhs.constant || tiling->staged)
        return 1;
    return 1.25 * ek_cpu_strip_waste(cpu, along_k ? tiling->block_k : tiling->block_n,
                                     ek_size_typical(along_k ? c->k.points : c->n.points));
}

/* The rhs stays narrow where one instruction widens a vector of it, to spare the memory bus. */
static ek_dtype rhs_packed_type(const ek_operand *rhs, ek_dtype computed)
{
    ek_dtype own = rhs->value->dtype;

    return ek_dtype_is(own, EK_CLASS_FLOAT) && ek_dtype_bytes(own) == 1 ? computed : own;
}

static const char *add_staging(const ek_kernel *k, const ek_target *t, const ek_tiling *tiling,
                               ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const ek_size *columns =
        ek_size_mul(cx, c->batch.points, ek_size_round_up(cx, c->n.points, tiling->panel));
    const ek_size *blocks[] = {c->batch.points, ek_size_ceil_div(cx, c->n.points, tiling->block_n),
                               ek_size_ceil_div(cx, c->k.points, tiling->block_k)};

    if (c->rhs.constant || tiling->block_k % tiling->lanes)
        return "only an rhs that is no weight is staged, in blocks of whole vectors";
    solution->workspace = ek_size_affine(cx, ek_size_mul(cx, columns, ek_staged_depth(k, tiling)),
                                         ek_dtype_bytes(tiling->dtype), 0);
    if (solution->workspace->kind == EK_SIZE_UNKNOWN)
        return "its rhs is too large to be staged";

    double bytes = ek_size_typical(solution->workspace);
    ek_cpu_work work = {
        .rows = columns,
        .each = c->k.points,
        .pieces = ek_size_product(cx, blocks, EK_COUNT(blocks)),
        .cycles = bytes / ek_dtype_bytes(tiling->dtype) * ek_route_rhs(k, t->cpu, tiling).cycles,
        .bytes = 2 * bytes,
    };

    ek_cpu_add_stage(solution, k, t, "panels", &work);
    return NULL;
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    const ek_contraction *c = k->contraction;
    const char *fault = ek_tile_params_check(t->cpu, &solution->params);

    if (fault)
        return fault;
    if (solution->params.values[EK_CONTRACT_STAGED] & ~INT64_C(1))
        return "staged must be 0 or 1";

    ek_tiling tiling = ek_tiling_of(k, t, &solution->params);

    if (stack_bytes(&tiling) > EK_STACK_BYTES)
        return "the blocks need more than 512 KiB of stack";
    fault = tiling.staged ? add_staging(k, t, &tiling, solution) : NULL;
    if (fault)
        return fault;
    if (c->lhs.constant)
        solution->lhs = (ek_packing){.panel = 1, .depth = 1, .dtype = tiling.dtype};
    if (c->rhs.constant)
        solution->rhs = (ek_packing){
            .panel = tiling.panel, .depth = 1, .dtype = rhs_packed_type(&c->rhs, tiling.dtype)};
    ek_tiling_add_stage(solution, k, t, &tiling,
                        ek_size_typical(c->batch.points) * count_cycles(k, t->cpu, &tiling),
                        ek_kernel_bytes(k) * memory_waste(k, t->cpu, &tiling));
    return NULL;
}

const ek_solver ek_solver_cpu_contract = {
    .id = "cpu-contract",
    .param_names = {"rows", "vectors", "block_m", "block_n", "block_k", "staged"},
    .refuse = refuse,
    .space = space,
    .plan = plan,
};
