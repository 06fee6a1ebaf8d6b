/* Copies of a kernel, changed so that solvers plan it under other conditions. */
#include "passes/kernel/resize.h"

#include <math.h>

#include "passes/kernel/attention.h"

typedef struct resizer {
    ek_module *m;
    const ek_size *(*dim)(const struct resizer *r, const ek_size *dim); /* what takes its place */
    double shift;
    const ek_graph *g;
} resizer;

int64_t ek_dim_shifted(const ek_size *dim, double shift)
{
    double end = (double)(shift < 0 ? EK_MAX(dim->range.low, 1) : dim->range.high);
    double typical = ek_size_typical(dim);

    if (typical <= 0)
        return dim->range.low;
    return llround(fmin(typical * pow(end / typical, fabs(shift)), 0x1p62));
}

/* It stays a dim, since a plan made for a constant could count on what divides it. */
static const ek_size *shifted_dim(const resizer *r, const ek_size *dim)
{
    int64_t value = ek_dim_shifted(dim, r->shift);

    return ek_size_dim(r->m->cx, dim->name, value, value + 1);
}

/* The largest power of two that a condition such as `dim % 8 == 0` proves to divide the dim. */
static int64_t proven_alignment(ek_context *cx, const ek_expr *condition, const ek_size *dim)
{
    if (condition->kind != EK_EXPR_PRIM)
        return 1;
    if (condition->prim == EK_PRIM_AND) {
        int64_t first = proven_alignment(cx, condition->args[0], dim);
        int64_t second = proven_alignment(cx, condition->args[1], dim);
        return EK_MAX(first, second);
    }
    for (int side = 0; condition->prim == EK_PRIM_EQ && side < 2; side++) {
        const ek_size *rest = ek_expr_as_size(cx, condition->args[side]);
        const ek_size *zero = ek_expr_as_size(cx, condition->args[!side]);

        if (rest && zero && ek_size_is(zero, 0) && rest->kind == EK_SIZE_MOD &&
            rest->parts[0].size == dim && ek_size_is_constant(rest->parts[1].size) &&
            rest->parts[1].size->value > 0)
            return rest->parts[1].size->value & -rest->parts[1].size->value;
    }
    return 1;
}

/* The same value, in a form that shows what divides it. */
static const ek_size *aligned_dim(const resizer *r, const ek_size *dim)
{
    ek_context *cx = r->m->cx;
    int64_t step = 1;

    EK_EACH (requirement, &r->g->requirements) {
        int64_t proven = proven_alignment(cx, requirement->condition, dim);
        step = EK_MAX(step, proven);
    }
    return step > 1 && step <= dim->range.high ? ek_size_round_up(cx, dim, step) : dim;
}

static const ek_size *resize(resizer *r, const ek_size *size);

static const ek_size *resize_leaf(const ek_size *leaf, void *user)
{
    resizer *r = user;

    if (leaf->kind == EK_SIZE_INDEX)
        return ek_size_index(r->m->cx, (int)leaf->value, resize(r, leaf->extent));
    return r->dim(r, leaf);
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

static void resize_attention(resizer *r, ek_attention *a, ek_roots *roots)
{
    ek_axes *groups[] = {&a->batch, &a->query, &a->value, &a->key, &a->depth};
    const ek_expr **values[] = {&a->q.value, &a->k.value, &a->v.value, &a->score};

    for (size_t i = 0; i < EK_COUNT(groups); i++)
        resize_axes(r, groups[i]);
    for (size_t i = 0; i < EK_COUNT(values); i++)
        EK_PUSH(&r->m->cx->scratch, roots, values[i]);
    a->visible = resize(r, a->visible);
}

static void resize_kernel(resizer *r, ek_kernel *k)
{
    ek_contraction *c = k->contraction;
    ek_roots roots = ek_kernel_roots(k, NULL);

    resize_axes(r, &k->rows);
    EK_EACH (buffer, &k->buffers)
        buffer->elements = resize(r, buffer->elements);
    EK_EACH (sweep, &k->sweeps) {
        resize_axes(r, &sweep->axes);
        sweep->keep = resize(r, sweep->keep);
    }
    if (c) {
        ek_axes *groups[] = {&c->batch, &c->m, &c->n, &c->k};
        for (size_t i = 0; i < EK_COUNT(groups); i++)
            resize_axes(r, groups[i]);
        EK_PUSH(&r->m->cx->scratch, &roots, &c->lhs.value);
        EK_PUSH(&r->m->cx->scratch, &roots, &c->rhs.value);
    }
    if (k->attention)
        resize_attention(r, k->attention, &roots);
    EK_EACH (root, &roots)
        **root = ek_expr_rewrite(r->m, **root, resize_part, r);
}

const ek_kernel *ek_kernel_resized(const ek_kernel *original, double shift)
{
    ek_kernel *k = ek_kernel_copy(original);
    resizer r = {original->m, shifted_dim, .shift = shift};

    k->unpacked = k;
    k->dims = (ek_sizes){0};
    EK_EACH (dim, &original->dims)
        EK_PUSH(&k->m->arena, &k->dims, resize(&r, *dim));
    resize_kernel(&r, k);
    return k;
}

void ek_kernel_align_dims(ek_kernel *k, const ek_graph *g)
{
    if (g->requirements.count)
        resize_kernel(&(resizer){k->m, aligned_dim, .g = g}, k);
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
    if (k->attention)
        k->attention = EK_COPY(arena, k->attention, 1);
    k->buffers.items = EK_COPY(arena, k->buffers.items, k->buffers.count);
    k->buffers.capacity = k->buffers.count;
    k->sweeps.items = EK_COPY(arena, k->sweeps.items, k->sweeps.count);
    EK_EACH (sweep, &k->sweeps) {
        sweep->reductions.items = EK_COPY(arena, sweep->reductions.items, sweep->reductions.count);
        sweep->stores.items = EK_COPY(arena, sweep->stores.items, sweep->stores.count);
    }
    return k;
}
