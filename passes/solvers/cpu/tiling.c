/* Chooses a register tile from the target's registers, and counts its cycles. */
#include "passes/solvers/cpu/tiling.h"

#include <math.h>

enum {
    USUAL_ROWS = 8,  /* at most: each takes a register for its pointer */
    FEW_TILES = 32,  /* then an odd one out would keep one of two threads waiting */
    MOST_STEPS = 48, /* multiplications in a turn of the loop; more only take longer to compile */
    VISIT_CYCLES = 12,
    LOADS_HIDDEN = 16, /* all but one part in so many, behind the multiplying */
    FETCH_IN_ROWS = 12,
    FETCH_IN_COLUMNS = 8
};

/* A width that leaves no narrow panel is better, and better still if it makes an even number. */
static int score_width(int64_t total, int vectors)
{
    return total % vectors ? 0 : 2 - (int)(total / vectors % 2);
}

/* About an eighth of the registers hold the rhs, one a broadcast, and the rest accumulate. */
ek_params ek_tile_params(const ek_cpu *cpu, ek_dtype dtype, const ek_size *n)
{
    int usual = cpu->vector_registers / 8, vectors = usual;
    int64_t total = (EK_MAX(n->range.high, 1) - 1) / ek_cpu_lanes(cpu, dtype) + 1;

    if (total <= usual + 1)
        vectors = (int)total;
    else if (ek_size_is_constant(n) && total < INT64_C(8) * usual)
        for (int other = EK_MAX(usual - 1, 2); other <= usual + 1; other++)
            if (score_width(total, other) > score_width(total, vectors))
                vectors = other;
    return (ek_params){{ek_tile_rows_for(cpu, vectors), vectors}};
}

int ek_tile_rows_for(const ek_cpu *cpu, int vectors)
{
    return EK_MIN((cpu->vector_registers - vectors - 1) / vectors, USUAL_ROWS);
}

const char *ek_tile_params_check(const ek_cpu *cpu, const ek_params *params)
{
    const int64_t *values = params->values;

    if (values[EK_TILE_ROWS] < 1 || values[EK_TILE_ROWS] > EK_MAX_TILE_ROWS)
        return "rows must be from 1 to 16";
    if (values[EK_TILE_VECTORS] < 1 || values[EK_TILE_VECTORS] > EK_MAX_TILE_VECTORS)
        return "vectors must be from 1 to 8";
    if ((values[EK_TILE_ROWS] + 1) * values[EK_TILE_VECTORS] >= cpu->vector_registers)
        return "the tile does not fit in the vector registers";
    for (int block = EK_BLOCK_M; block <= EK_BLOCK_K; block++)
        if (values[block] < 1 || values[block] > EK_MAX_CACHE_BLOCK)
            return "a block must be from 1 to 4096";
    return NULL;
}

/* Even, if the panels cannot be halved instead. */
static const ek_size *count_tiles(ek_context *cx, const ek_cpu *cpu, const ek_tiling *t)
{
    const ek_size *tiles = ek_size_ceil_div(cx, t->m, t->rows);
    int64_t chains = (int64_t)cpu->fmas_per_cycle * cpu->fma_latency;

    if (ek_size_is_constant(tiles) && tiles->value % 2 && ek_size_is_constant(t->n) &&
        ((t->n->value - 1) / t->panel % 2 == 0 || t->grouped) && tiles->value > 1 &&
        tiles->value < FEW_TILES && t->m->value / (tiles->value + 1) * t->vectors > chains)
        return ek_size_constant(cx, tiles->value + 1);
    return tiles;
}

/* Whether the batch's last axis comes after one of m, in the order of the stores. */
static bool is_grouped(const ek_kernel *k)
{
    const ek_contraction *c = k->contraction;

    return c->batch.count && k->rows.items[0]->indices & c->m.indices &&
           k->rows.items[c->m.count]->indices & c->batch.indices;
}

ek_tiling ek_tiling_start(const ek_kernel *kernel, const ek_cpu *cpu, const ek_params *params,
                          const ek_size *m, const ek_size *k)
{
    const ek_contraction *c = kernel->contraction;
    ek_tiling t = {
        .m = m,
        .n = c->n.points,
        .dtype = ek_dtype_computed(c->accumulator),
        .lanes = ek_cpu_lanes(cpu, c->accumulator),
        .rows = (int)params->values[EK_TILE_ROWS],
        .vectors = (int)params->values[EK_TILE_VECTORS],
        .unroll = cpu->tile_unroll,
        .block_k = (int)params->values[EK_BLOCK_K],
        .fetch_in_rows = FETCH_IN_ROWS,
        .fetch_in_columns = FETCH_IN_COLUMNS,
        .grouped = is_grouped(kernel),
    };

    while (t.unroll > 1 && t.unroll * t.rows * t.vectors > MOST_STEPS)
        t.unroll /= 2;
    t.panel = t.vectors * t.lanes;
    t.tiles = count_tiles(kernel->m->cx, cpu, &t);
    t.block_m = (int)ek_round_up(params->values[EK_BLOCK_M], t.rows);
    t.block_n = (int)ek_round_up(params->values[EK_BLOCK_N], t.panel);
    t.splits_k = k->range.high > t.block_k;
    return t;
}

/* Threads that stand along m may leave a block with half of them. */
int ek_tiling_lines_ahead(const ek_tiling *t, const ek_cpu *cpu, ek_dtype dtype)
{
    int64_t tiles = EK_MIN(t->block_m / t->rows, t->tiles->range.low);
    int64_t bytes = (int64_t)ek_dtype_bytes(dtype) * t->unroll * t->panel;

    return (int)((bytes - 1) / (EK_MAX((tiles + 1) / 2, 1) * cpu->line_bytes) + 1);
}

int64_t ek_even_block(const ek_size *extent, int64_t limit, int step)
{
    int64_t highest = EK_MAX(1, EK_MIN(extent->range.high, INT32_MAX));
    int64_t blocks = (highest + limit - 1) / limit;

    return ek_round_up((highest + blocks - 1) / blocks, step);
}

double ek_tiling_cycles(const ek_tiling *t, const ek_cpu *cpu, double depth)
{
    double m = fmax(1, ek_size_typical(t->m)), n = fmax(1, ek_size_typical(t->n));
    double tiles = fmax(1, ek_size_typical(t->tiles)), panels = ceil(n / t->panel);
    double height = m / tiles, width = ceil(n / t->lanes) / panels;

    double step = fmax(fmax(height * width / cpu->fmas_per_cycle, cpu->fma_latency),
                       (height + width) / cpu->loads_per_cycle);
    step += (height + 2 * width) / cpu->loads_per_cycle / LOADS_HIDDEN;

    double visits = fmax(1, ceil(depth / t->block_k));

    return tiles * panels * (depth * step + visits * (VISIT_CYCLES + 2 * height * width));
}

void ek_tiling_add_stage(ek_solution *solution, const ek_kernel *k, const ek_target *target,
                         const ek_tiling *t, double cycles, double bytes)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const ek_size *counts[] = {c->batch.points, t->tiles, ek_size_ceil_div(cx, t->n, t->panel)};
    ek_cpu_work work = {
        .rows = k->rows.points,
        .each = c->k.points,
        .pieces = ek_size_product(cx, counts, EK_COUNT(counts)),
        .cycles = cycles,
        .bytes = bytes,
    };

    ek_cpu_add_stage(solution, k, target, NULL, &work);
}
