/* Walks over a kernel's expressions, and the figures that come of them. */
#include <math.h>
#include <stdlib.h>

#include "passes/kernel/attention.h"
#include "passes/kernel/internal.h"

ek_roots ek_kernel_roots(const ek_kernel *k, const ek_sweep *sweep)
{
    ek_arena *scratch = &k->m->cx->scratch;
    ek_roots roots = {0};

    EK_EACH (each, &k->sweeps) {
        if (sweep && each != sweep)
            continue;
        EK_EACH (reduction, &each->reductions)
            EK_PUSH(scratch, &roots, &reduction->value);
        EK_EACH (store, &each->stores) {
            EK_PUSH(scratch, &roots, &store->offset);
            EK_PUSH(scratch, &roots, &store->condition);
            EK_PUSH(scratch, &roots, &store->value);
        }
    }
    return roots;
}

ek_exprs ek_kernel_collect(const ek_kernel *k, const ek_sweep *sweep, ek_expr_kind kind)
{
    ek_roots roots = ek_kernel_roots(k, sweep);
    ek_exprs found = {0};

    EK_EACH (root, &roots)
        ek_expr_collect(&k->m->cx->scratch, **root, kind, &found);
    return found;
}

static bool is_small(const ek_size *size, int64_t scale)
{
    const int64_t limit = (INT64_C(1) << 30) / scale;
    bool small = size->range.low > -limit && size->range.high < limit;

    for (size_t i = 0; small && i < size->count; i++)
        small = is_small(size->parts[i].size, 1) && llabs(size->parts[i].factor) < limit * scale;
    return small && llabs(size->value) < limit * scale;
}

static void measure_size(ek_kernel *k, const ek_size *size, int64_t scale, ek_table *dims)
{
    ek_size_mark_dims(&k->m->cx->scratch, size, dims);
    k->fits_32_bits &= is_small(size, scale);
}

static void measure_axes(ek_kernel *k, const ek_axes *axes, ek_table *dims)
{
    measure_size(k, axes->points, 1, dims);
    EK_EACH (index, axes)
        measure_size(k, (*index)->extent, 1, dims);
}

void ek_kernel_measure(ek_kernel *k)
{
    ek_exprs sizes = ek_kernel_collect(k, NULL, EK_EXPR_SIZE);
    ek_table dims = {0};

    k->fits_32_bits = true;
    measure_axes(k, &k->rows, &dims);
    EK_EACH (sweep, &k->sweeps) {
        measure_axes(k, &sweep->axes, &dims);
        if (sweep->keep)
            measure_size(k, sweep->keep, 1, &dims);
    }
    EK_EACH (buffer, &k->buffers)
        measure_size(k, buffer->elements, ek_dtype_bytes(buffer->dtype), &dims);
    EK_EACH (e, &sizes)
        measure_size(k, (*e)->size, 1, &dims);
    k->dims = ek_module_marked_dims(&k->m->arena, k->m, &dims);
}

/* A NULL binding gives typical sizes. */
static double size_at(const ek_size *size, const ek_binding *binding)
{
    return binding ? (double)ek_size_evaluate(size, binding) : ek_size_typical(size);
}

static double points_among(const ek_axes *axes, uint64_t indices, const ek_binding *binding)
{
    double points = 1;

    EK_EACH (index, axes)
        if ((*index)->indices & indices)
            points *= size_at((*index)->extent, binding);
    return points;
}

/* How often a sweep runs for each row, counting only the indices given. */
static double repeats(const ek_kernel *k, const ek_sweep *sweep, uint64_t indices,
                      const ek_binding *binding)
{
    return sweep->order == EK_ORDER_NESTED
               ? points_among(&k->sweeps.items[1].axes, indices, binding)
               : 1;
}

double ek_kernel_bytes_at(const ek_kernel *k, const ek_binding *binding)
{
    double *touched = EK_NEW(&k->m->cx->scratch, double, k->buffers.count), bytes = 0;

    EK_EACH (sweep, &k->sweeps) {
        ek_exprs loads = ek_kernel_collect(k, sweep, EK_EXPR_LOAD);
        EK_EACH (load, &loads)
            touched[(*load)->slot] += points_among(&k->rows, (*load)->indices, binding) *
                                      points_among(&sweep->axes, (*load)->indices, binding) *
                                      repeats(k, sweep, (*load)->indices, binding);
        EK_EACH (store, &sweep->stores)
            touched[store->buffer] +=
                size_at(k->rows.points, binding) * size_at(sweep->axes.points, binding);
    }
    for (size_t i = 0; i < k->buffers.count; i++) {
        const ek_buffer *buffer = &k->buffers.items[i];
        bytes +=
            fmin(touched[i], size_at(buffer->elements, binding)) * ek_dtype_bytes(buffer->dtype);
    }
    return bytes;
}

double ek_kernel_bytes(const ek_kernel *k)
{
    return ek_kernel_bytes_at(k, NULL);
}

double ek_kernel_flops_at(const ek_kernel *k, const ek_binding *binding)
{
    const ek_attention *a = k->attention;
    double for_each_row = 0;

    if (a)
        return 2 * size_at(a->batch.points, binding) * size_at(a->query.points, binding) *
               size_at(a->key.points, binding) *
               (size_at(a->depth.points, binding) + size_at(a->value.points, binding));
    if (k->contraction)
        return 2 * size_at(k->rows.points, binding) * size_at(k->contraction->k.points, binding);
    EK_EACH (sweep, &k->sweeps) {
        size_t count = ek_kernel_collect(k, sweep, EK_EXPR_PRIM).count + sweep->reductions.count;

        for_each_row += (double)count * size_at(sweep->axes.points, binding);
    }
    return for_each_row * size_at(k->rows.points, binding);
}

double ek_kernel_operations(const ek_kernel *k)
{
    double operations = 0;

    EK_EACH (sweep, &k->sweeps) {
        int64_t cost = 0;
        EK_EACH (reduction, &sweep->reductions)
            cost +=
                ek_expr_cost(k->m->cx, reduction->value) + ek_prim_get(reduction->reducer)->cost;
        EK_EACH (store, &sweep->stores)
            cost += ek_expr_cost(k->m->cx, store->value) + 1;
        operations += (double)cost * ek_size_typical(sweep->axes.points) *
                      repeats(k, sweep, UINT64_MAX, NULL);
    }
    return operations * ek_size_typical(k->rows.points);
}
