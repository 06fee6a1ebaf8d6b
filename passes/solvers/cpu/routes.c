/* Prices the ways in which a contraction's operands can reach the register tile. */
#include "passes/solvers/cpu/routes.h"

#include <math.h>

/* Of k, that repays fetching a pointer for each row. */
enum { SHORTEST_RUN = 8 };

/* For each element that is copied, by vectors along the last of `axes`. */
static double copy_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_expr *value,
                          const ek_axes *axes, double longest)
{
    int lanes = ek_cpu_lanes(cpu, k->contraction->accumulator);
    ek_cpu_step step = ek_cpu_expr_step(&(ek_cpu_loop){k, cpu, ek_axes_last(axes), lanes}, value);
    double extent = fmax(1, fmin(ek_size_typical(ek_axes_last_extent(k->m->cx, axes)), longest));

    step.full += 1;
    step.masked += 1;
    return (EK_RUN_CYCLES + ek_cpu_line_cycles(step, lanes, extent)) / extent;
}

static bool lies_in_runs(ek_context *cx, const ek_contraction *c, ek_dtype dtype)
{
    const ek_expr *load = c->lhs.value;
    int along = ek_axes_last(&c->k);

    if (load->kind != EK_EXPR_LOAD || load->dtype != dtype || along < 0 ||
        load->args[1]->indices & EK_INDEX_BIT(along))
        return false;

    const ek_size *offset = ek_expr_as_size(cx, load->args[0]);
    const ek_size *stride = offset ? ek_size_stride(cx, offset, along) : NULL;

    return stride && ek_size_is(stride, 1) &&
           (c->k.count == 1 || ek_size_typical(ek_axes_last_extent(cx, &c->k)) >= SHORTEST_RUN);
}

/*
 * Whether the lhs is a load with no guard, whose address is a part for the row plus a part for k.
 * Where k only strides from one cache line to the next, a copy is better.
 */
static bool suits_a_table(ek_context *cx, const ek_contraction *c, const ek_cpu *cpu,
                          ek_dtype dtype)
{
    const ek_expr *load = c->lhs.value;
    const ek_size *offset = load->kind == EK_EXPR_LOAD ? ek_expr_as_size(cx, load->args[0]) : NULL;

    if (!offset || load->dtype != dtype || !ek_expr_is_true(load->args[1]) || !c->k.count ||
        ek_size_part(cx, offset, c->k.indices)->indices & c->m.indices)
        return false;

    const ek_size *stride = ek_size_stride(cx, offset, ek_axes_last(&c->k));
    return !stride || fabs(ek_size_typical(stride)) * ek_dtype_bytes(dtype) < cpu->line_bytes;
}

static ek_priced_route cheaper(double along_k, double along_own)
{
    return along_k <= along_own ? (ek_priced_route){EK_ROUTE_ALONG_K, along_k}
                                : (ek_priced_route){EK_ROUTE_ALONG_OWN, along_own};
}

ek_priced_route ek_route_lhs(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    const ek_contraction *c = k->contraction;

    if (c->lhs.constant)
        return (ek_priced_route){EK_ROUTE_ALONG_K, 0};
    if (lies_in_runs(k->m->cx, c, tiling->dtype)) {
        double run = fmin(ek_size_typical(ek_axes_last_extent(k->m->cx, &c->k)), tiling->block_k);

        return (ek_priced_route){EK_ROUTE_IN_PLACE, EK_RUN_CYCLES / fmax(run, 1)};
    }
    if (suits_a_table(k->m->cx, c, cpu, tiling->dtype))
        return (ek_priced_route){EK_ROUTE_BY_TABLE, 0};
    return cheaper(copy_cycles(k, cpu, c->lhs.value, &c->k, tiling->block_k),
                   copy_cycles(k, cpu, c->lhs.value, &c->m, tiling->rows));
}

ek_priced_route ek_route_rhs(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling)
{
    const ek_contraction *c = k->contraction;
    double transposing = (1 + log2(tiling->lanes)) / tiling->lanes;

    if (c->rhs.constant)
        return (ek_priced_route){EK_ROUTE_ALONG_K, 0};
    return cheaper(copy_cycles(k, cpu, c->rhs.value, &c->k, tiling->block_k) + transposing,
                   copy_cycles(k, cpu, c->rhs.value, &c->n, tiling->block_n));
}
