/* Plans attention with lanes across the queries (cpu-attention), or within one (cpu-decode). */
#include "passes/solvers/cpu/attention.h"

#include <math.h>

enum {
    USUAL_KEYS = 64,
    MOST_KEYS = 96, /* with the deepest heads, more would pass 512 KiB of stack */
    MOST_QUERIES = 64,
    TALLEST_TILE = 6,
    SOFTMAX_CYCLES = 8,  /* for a vector of scores */
    TRANSPOSE_CYCLES = 4 /* for a vector of a square */
};

static double vector_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_expr *expr,
                            const ek_axes *axes)
{
    int lanes = ek_cpu_lanes(cpu, EK_F32);

    return ek_cpu_expr_step(&(ek_cpu_loop){k, cpu, ek_axes_last(axes), lanes}, expr).full;
}

bool ek_lies_along(const ek_kernel *k, const ek_cpu *cpu, const ek_expr *expr, const ek_axes *axes,
                   const ek_axes *others)
{
    return axes->count && others->count &&
           vector_cycles(k, cpu, expr, axes) < vector_cycles(k, cpu, expr, others);
}

int ek_attention_tile(const ek_cpu *cpu, int vectors)
{
    return EK_MIN(vectors, cpu->vector_registers / 8);
}

int ek_attention_rows(const ek_cpu *cpu, int vectors, int64_t count)
{
    int best = EK_MIN((cpu->vector_registers - vectors - 2) / vectors, TALLEST_TILE);

    for (int rows = best - 1; rows * vectors > cpu->fmas_per_cycle * cpu->fma_latency; rows--)
        if ((count + rows - 1) / rows * rows < (count + best - 1) / best * best)
            best = rows;
    return best;
}

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    if (!t->cpu)
        return "not a CPU";
    return k->attention ? NULL : "not an attention";
}

static const char *check_keys(const int64_t *values)
{
    return values[EK_CPU_KEYS] < 1 || values[EK_CPU_KEYS] > MOST_KEYS ? "keys must be from 1 to 96"
                                                                      : NULL;
}

/* Of one item of the batch. `depth` and `values` count vectors, over all passes. */
typedef struct extents {
    double lanes, queries, keys, passes, depth, values;
} extents;

static extents extents_of(const ek_attention *a, const ek_cpu *cpu)
{
    double values = ek_size_typical(a->value.points), lanes = ek_cpu_lanes(cpu, EK_F32);
    double passes = ceil(values / EK_WIDEST_MIX);

    return (extents){lanes,
                     ek_size_typical(a->query.points),
                     ek_size_typical(a->key.points),
                     passes,
                     passes * ceil(ek_size_typical(a->depth.points) / lanes),
                     ceil(values / lanes)};
}

/* `together` queries make a piece of work for a thread. */
static void add_stage(ek_solution *solution, const ek_kernel *k, const ek_target *t, int together,
                      double cycles)
{
    ek_context *cx = k->m->cx;
    const ek_attention *a = k->attention;
    ek_cpu_work work = {
        .rows = k->rows.points,
        .each = a->key.points,
        .pieces = ek_size_mul(cx, a->batch.points, ek_size_ceil_div(cx, a->query.points, together)),
        .cycles = ek_size_typical(a->batch.points) * cycles,
        .bytes = ek_kernel_bytes(k),
    };

    ek_cpu_add_stage(solution, k, t, NULL, &work);
}

static void tiled_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    int64_t needed =
        (k->attention->query.points->range.high - 1) / ek_cpu_lanes(t->cpu, EK_F32) + 1;
    int vectors = (int)EK_MAX(EK_MIN(needed, MOST_QUERIES / ek_cpu_lanes(t->cpu, EK_F32)), 1);
    int rows = ek_attention_rows(t->cpu, ek_attention_tile(t->cpu, vectors), USUAL_KEYS);
    int keys = (USUAL_KEYS + rows - 1) / rows * rows;

    EK_PUSH(arena, space, (ek_params){{keys, vectors}});
    EK_PUSH(arena, space, (ek_params){{MOST_KEYS - MOST_KEYS % rows, vectors}});
}

static const char *tiled_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    const ek_attention *a = k->attention;
    const ek_cpu *cpu = t->cpu;
    int64_t vectors = solution->params.values[EK_CPU_QUERY_VECTORS];

    if (check_keys(solution->params.values))
        return check_keys(solution->params.values);
    if (vectors < 1 || vectors > MOST_QUERIES / ek_cpu_lanes(cpu, EK_F32))
        return "vectors must be at least 1, and hold at most 64 queries";

    extents x = extents_of(a, cpu);
    double across = ceil(x.queries / x.lanes), blocks = ceil(across / (double)vectors);
    double staging = x.depth * (1 + fmin(vector_cycles(k, cpu, a->k.value, &a->depth),
                                         vector_cycles(k, cpu, a->k.value, &a->key))) +
                     x.values * (1 + fmin(vector_cycles(k, cpu, a->v.value, &a->value),
                                          vector_cycles(k, cpu, a->v.value, &a->key)));
    double each_key =
        (x.depth + x.values) * x.lanes / cpu->fmas_per_cycle + x.passes * SOFTMAX_CYCLES;

    add_stage(solution, k, t, (int)(vectors * (int64_t)x.lanes),
              x.keys * (blocks * staging + across * each_key) +
                  across * x.lanes * (x.depth + x.values) * 2 * TRANSPOSE_CYCLES);
    return NULL;
}

const ek_solver ek_solver_cpu_attention = {
    .id = "cpu-attention",
    .param_names = {"keys", "vectors"},
    .streams_attention = true,
    .refuse = refuse,
    .space = tiled_space,
    .plan = tiled_plan,
};

static void decode_space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    (void)k, (void)t;
    EK_PUSH(arena, space, (ek_params){{USUAL_KEYS}});
}

static const char *decode_plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    const ek_attention *a = k->attention;
    const ek_cpu *cpu = t->cpu;

    if (check_keys(solution->params.values))
        return check_keys(solution->params.values);

    extents x = extents_of(a, cpu);
    double scoring = x.depth * fmin(vector_cycles(k, cpu, a->k.value, &a->depth) + 1,
                                    vector_cycles(k, cpu, a->k.value, &a->key) + cpu->fma_latency);
    double mixing =
        fmax(x.values * (1 + vector_cycles(k, cpu, a->v.value, &a->value)), cpu->fma_latency);

    add_stage(solution, k, t, 1,
              x.queries * (x.keys * (scoring + mixing) +
                           x.passes * ceil(x.keys / x.lanes) * (SOFTMAX_CYCLES + 2 * x.lanes)));
    return NULL;
}

const ek_solver ek_solver_cpu_decode = {
    .id = "cpu-decode",
    .param_names = {"keys"},
    .streams_attention = true,
    .refuse = refuse,
    .space = decode_space,
    .plan = decode_plan,
};
