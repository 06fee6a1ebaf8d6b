/* Copies of a kernel, changed so that solvers plan it under other conditions. */
#include "passes/kernel/resize.h"

#include <math.h>

#include "passes/kernel/internal.h"

typedef struct resizer {
    ek_module *m;
    double shift;
} resizer;

int64_t ek_dim_shifted(const ek_size *dim, double shift)
{
    double end = (double)(shift < 0 ? EK_MAX(dim->range.low, 1) : dim->range.high);
    double typical = ek_size_typical(dim);

    if (typical <= 0)
        return dim->range.low;
    return llround(fmin(typical * pow(end / typical, fabs(shift)), 0x1p62));
}

static const ek_size *resize(resizer *r, const ek_size *size);

/* It stays a dim, since a plan made for a constant could count on what divides it. */
static const ek_size *resize_leaf(const ek_size *leaf, void *user)
{
    resizer *r = user;

    if (leaf->kind == EK_SIZE_INDEX)
        return ek_size_index(r->m->cx, (int)leaf->value, resize(r, leaf->extent));

    int64_t value = ek_dim_shifted(leaf, r->shift);
    return ek_size_dim(r->m->cx, leaf->name, value, value + 1);
}

static const ek_size *resize(resizer *r, const ek_size *size)
{
    return size ? ek_size_map(r->m->cx, size, resize_leaf, r) : NULL;
}

static const ek_expr *resize_part(const ek_expr *e, const ek_expr *const *args, void *user)
{
    resizer *r = user;

    (void)args;
    return e->kind == EK_EXPR_SIZE ? ek_expr_size(r->m, resize(r, e->size)) : NULL;
}

static void resize_axes(resizer *r, ek_axes *axes)
{
    const ek_size *items[EK_MAX_INDICES];

    for (size_t i = 0; i < axes->count; i++)
        items[i] = resize(r, axes->items[i]);
    *axes = ek_axes_of(r->m, items, axes->count);
}

const ek_kernel *ek_kernel_resized(const ek_kernel *original, double shift)
{
    resizer r = {original->m, shift};
    ek_kernel *k = ek_kernel_copy(original);
    ek_contraction *c = k->contraction;
    ek_roots roots = ek_kernel_roots(k, NULL);

    k->unpacked = k;
    resize_axes(&r, &k->rows);
    EK_EACH (buffer, &k->buffers)
        buffer->elements = resize(&r, buffer->elements);
    EK_EACH (sweep, &k->sweeps) {
        resize_axes(&r, &sweep->axes);
        sweep->keep = resize(&r, sweep->keep);
    }
    if (c) {
        ek_axes *groups[] = {&c->batch, &c->m, &c->n, &c->k};
        for (size_t i = 0; i < EK_COUNT(groups); i++)
            resize_axes(&r, groups[i]);
        EK_PUSH(&r.m->cx->scratch, &roots, &c->lhs.value);
        EK_PUSH(&r.m->cx->scratch, &roots, &c->rhs.value);
    }
    EK_EACH (root, &roots)
        **root = ek_expr_rewrite(r.m, **root, resize_part, &r);
    return k;
}

const ek_kernel *ek_kernel_as_it_lies(const ek_kernel *original)
{
    ek_kernel *k = ek_kernel_copy(original);

    k->unpacked = k;
    if (k->contraction) {
        k->contraction->lhs = (ek_operand){.value = k->contraction->lhs.value};
        k->contraction->rhs = (ek_operand){.value = k->contraction->rhs.value};
    }
    return k;
}

ek_kernel *ek_kernel_copy(const ek_kernel *original)
{
    ek_arena *arena = &original->m->arena;
    ek_kernel *k = ek_arena_copy(arena, original, 1, sizeof *k);

    if (k->contraction)
        k->contraction = EK_COPY(arena, k->contraction, 1);
    k->buffers.items = EK_COPY(arena, k->buffers.items, k->buffers.count);
    k->buffers.capacity = k->buffers.count;
    k->sweeps.items = EK_COPY(arena, k->sweeps.items, k->sweeps.count);
    EK_EACH (sweep, &k->sweeps) {
        sweep->reductions.items = EK_COPY(arena, sweep->reductions.items, sweep->reductions.count);
        sweep->stores.items = EK_COPY(arena, sweep->stores.items, sweep->stores.count);
    }
    return k;
}
