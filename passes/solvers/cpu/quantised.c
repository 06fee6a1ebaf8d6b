/* Plans a contraction whose quantised weights are decoded in registers, a panel at a time. */
#include "passes/solvers/cpu/quantised.h"

#include <math.h>

enum {
    USUAL_VECTORS = 2,
    SPARE_REGISTERS = 8, /* for decoding */
    LONGEST_PERIOD = 8,
    USUAL_STAGED_BYTES = 192 << 10,
    MOST_STAGED_BYTES = 480 << 10,
    SEGMENT_CYCLES = 2 /* for each vector of a tile */
};

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    const ek_contraction *c = k->contraction;

    if (!t->cpu)
        return "not a CPU";
    if (!c)
        return "not a contraction";
    if (c->accumulator != EK_F32 && c->accumulator != EK_I32)
        return "its sum is neither f32 nor i32";
    return c->rhs.quantised ? NULL : "its rhs has no quantised weights to pack";
}

/* The longest period among the loads that unrolling can take out. */
static int find_period(const ek_kernel *k, const ek_size *along)
{
    ek_exprs loads = ek_packable_loads(k);
    int64_t longest = 1;

    EK_EACH (load, &loads) {
        int64_t period = ek_load_period(k->m, *load, along);

        if (period < along->extent->value && LONGEST_PERIOD % period == 0 &&
            along->extent->value % period == 0)
            longest = EK_MAX(longest, period);
    }
    return (int)longest;
}

static const ek_expr *hide_load(const ek_expr *e, const ek_expr *const *args, void *module)
{
    (void)args;
    return e->kind == EK_EXPR_LOAD ? ek_expr_reduced(module, e->dtype, 1) : NULL;
}

/* A weight's code must come from one packed byte, in a way that its place in a period sets. */
static bool can_use_dots(const ek_kernel *k, const ek_decoding *d)
{
    ek_context *cx = k->m->cx;
    ek_exprs loads = {0}, packable = ek_packable_loads(k);
    bool packs = false;

    if (!d->lhs.code || !d->rhs.code || EK_DOT_BYTES * d->period > d->lanes ||
        d->along->extent->value % ((int64_t)EK_DOT_BYTES * d->period) != 0)
        return false;
    ek_expr_collect(&cx->scratch, d->rhs.code, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &packable)
        packs |= loads.count == 1 && *load == loads.items[0] &&
                 ek_dtype_bytes((*load)->dtype) == 1 &&
                 ek_load_period(k->m, *load, d->along) == d->period;

    const ek_expr *rule = ek_expr_rewrite(k->m, d->rhs.code, hide_load, k->m);
    const ek_size *by[EK_MAX_INDICES] = {0};

    for (int phase = 0; phase < d->period; phase++) {
        by[d->along->value] = ek_size_affine(cx, d->along, d->period, phase);
        packs &= !(ek_expr_substitute(k->m, rule, by)->indices &
                   (d->along->indices | k->contraction->n.indices));
    }
    return packs;
}

ek_decoding ek_decoding_of(const ek_kernel *k, const ek_target *t, const ek_params *params)
{
    const ek_contraction *c = k->contraction;
    const int64_t *values = params->values;
    ek_decoding d = {.lanes = ek_cpu_lanes(t->cpu, EK_F32),
                     .rows = (int)values[EK_CODED_ROWS],
                     .vectors = (int)values[EK_CODED_VECTORS],
                     .block_m = (int)values[EK_CODED_BLOCK_M],
                     .dots = values[EK_CODED_DOTS] != 0,
                     .lhs = ek_coding_of(k, &c->lhs),
                     .rhs = ek_coding_of(k, &c->rhs),
                     .along = c->k.items[c->k.count - 1]};
    int64_t length = d.along->extent->value, line = t->cpu->line_bytes;

    d.panel = d.vectors * d.lanes;
    d.period = find_period(k->unpacked, d.along);
    d.segments = c->k.points->value / length * ((length - 1) / EK_LONGEST_SEGMENT + 1);

    /* A spare line takes what a vector overshoots by, and staggers the rows in the cache. */
    int64_t bytes = EK_MIN(c->k.points->value, INT32_MAX) * (d.dots ? 1 : 4);
    d.row_bytes = (bytes + line - 1) / line * line + line;
    return d;
}

static int64_t staged_bytes(const ek_decoding *d)
{
    return d->row_bytes + (d->dots ? EK_MIN(d->segments, INT32_MAX) * EK_CODE_FACTS * 4 : 0);
}

static void space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    int64_t m = EK_MAX(k->contraction->m.points->range.high, 1);
    int64_t tallest = (t->cpu->vector_registers - SPARE_REGISTERS) / USUAL_VECTORS;

    for (int dots = 0; dots < 2; dots++) {
        ek_params params = {{1, USUAL_VECTORS, 1, dots}};
        ek_decoding d = ek_decoding_of(k, t, &params);
        int64_t rows = EK_MIN(EK_MIN(m, tallest), EK_MAX(MOST_STAGED_BYTES / staged_bytes(&d), 1));

        params.values[EK_CODED_ROWS] = rows;
        params.values[EK_CODED_BLOCK_M] =
            EK_MIN(m, EK_MAX(USUAL_STAGED_BYTES / staged_bytes(&d) / rows, 1) * rows);
        EK_PUSH(arena, space, params);
    }
}

static const char *check_params(const int64_t *values)
{
    if (values[EK_CODED_ROWS] < 1 || values[EK_CODED_ROWS] > EK_MOST_CODED_ROWS)
        return "rows must be from 1 to 12";
    if (values[EK_CODED_VECTORS] < 1 || values[EK_CODED_VECTORS] > EK_MOST_CODED_VECTORS)
        return "vectors must be from 1 to 4";
    if (values[EK_CODED_BLOCK_M] < 1 || values[EK_CODED_BLOCK_M] > MOST_STAGED_BYTES)
        return "block_m must be at least 1, and fit in the stack";
    return values[EK_CODED_DOTS] == 0 || values[EK_CODED_DOTS] == 1 ? NULL : "dots must be 0 or 1";
}

/* Of one item of the batch. In a tall tile, decoding hides behind the multiplying. */
static double count_cycles(const ek_kernel *k, const ek_target *t, const ek_decoding *d)
{
    const ek_cpu *cpu = t->cpu;
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    double m = fmax(1, ek_size_typical(c->m.points)), depth = (double)c->k.points->value;
    double vectors = ceil(ek_size_typical(c->n.points) / d->panel) * d->vectors;
    double decoding = d->rhs.code ? 1 + (double)ek_expr_cost(cx, d->rhs.code) / 2
                                  : (double)ek_expr_cost(cx, d->rhs.rest);
    double steps = d->dots ? depth * t->dots->cost / EK_DOT_BYTES : depth;
    ek_cpu_loop along_k = {k, cpu, (int)d->along->value, d->lanes};
    ek_cpu_loop along_n = {k, cpu, ek_axes_last(&c->n), d->lanes};

    return vectors * (steps * fmax(m / cpu->fmas_per_cycle,
                                   ceil(m / d->rows) * decoding / cpu->operations_per_cycle) +
                      m * ((double)d->segments * SEGMENT_CYCLES * (d->dots ? 1 : 0.25) +
                           ek_cpu_sweep_step(&along_n, &k->sweeps.items[1]).full)) +
           m * depth / d->lanes * (1 + ek_cpu_expr_step(&along_k, c->lhs.value).full);
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const char *fault = check_params(solution->params.values);

    if (fault)
        return fault;

    ek_decoding d = ek_decoding_of(k, t, &solution->params);

    if (d.block_m * staged_bytes(&d) > MOST_STAGED_BYTES)
        return "a block of the lhs needs more than 512 KiB of stack";
    if (d.dots && !(t->dots && can_use_dots(k, &d)))
        return "dots need bytes on both sides, in runs of four, and a target that has them";
    solution->rhs = (ek_packing){.panel = d.panel,
                                 .depth = 1,
                                 .dtype = c->rhs.value->dtype,
                                 .word = d.dots ? EK_DOT_BYTES : 1};

    const ek_size *counts[] = {c->batch.points, ek_size_ceil_div(cx, c->m.points, d.block_m),
                               ek_size_ceil_div(cx, c->n.points, d.panel)};
    ek_cpu_work work = {
        .rows = k->rows.points,
        .each = c->k.points,
        .pieces = ek_size_product(cx, counts, EK_COUNT(counts)),
        .cycles = ek_size_typical(c->batch.points) * count_cycles(k, t, &d),
        .bytes = ek_kernel_bytes(k),
    };

    ek_cpu_add_stage(solution, k, t, NULL, &work);
    return NULL;
}

const ek_solver ek_solver_cpu_quantised = {
    .id = "cpu-quantised",
    .param_names = {"rows", "vectors", "block_m", "dots"},
    .refuse = refuse,
    .space = space,
    .plan = plan,
};
