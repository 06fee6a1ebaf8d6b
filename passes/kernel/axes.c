/* A kernel's axes: splitting, sorting and merging them until addresses are plain. */
#include <math.h>

#include "passes/kernel/internal.h"

/* Splitting the fastest axis finer than this would leave too little for a vector. */
enum { SHORTEST_RUN = 8 };

ek_axes ek_axes_of(ek_module *m, const ek_size *const *items, size_t count)
{
    ek_axes axes = {.items = EK_COPY(&m->arena, items, count),
                    .count = count,
                    .points = ek_size_constant(m->cx, 1)};

    EK_EACH (index, &axes) {
        axes.indices |= (*index)->indices;
        axes.points = ek_size_mul(m->cx, axes.points, (*index)->extent);
    }
    return axes;
}

ek_axes ek_rows_among(const ek_kernel *k, uint64_t indices, uint64_t leaders)
{
    const ek_size *items[EK_MAX_INDICES];
    size_t count = 0;

    for (int leading = 1; leading >= 0; leading--)
        EK_EACH (index, &k->rows)
            if ((*index)->indices & indices & (leading ? leaders : ~leaders))
                items[count++] = *index;
    return ek_axes_of(k->m, items, count);
}

/* Replaces `dropped` axes from position `at` by new ones. */
static void splice(ek_module *m, ek_axes *axes, size_t at, size_t dropped,
                   const ek_size *const *added, size_t added_count)
{
    const ek_size *items[EK_MAX_INDICES];
    size_t count = 0;

    for (size_t i = 0; i < at; i++)
        items[count++] = axes->items[i];
    for (size_t i = 0; i < added_count; i++)
        items[count++] = added[i];
    for (size_t i = at + dropped; i < axes->count; i++)
        items[count++] = axes->items[i];
    *axes = ek_axes_of(m, items, count);
}

const ek_size *ek_axes_add(ek_kernel *k, ek_axes *axes, const ek_size *extent)
{
    if (ek_size_is(extent, 1))
        return ek_size_constant(k->m->cx, 0);

    const ek_size *index =
        ek_size_index(k->m->cx, __builtin_popcountll(k->rows.indices | axes->indices), extent);
    splice(k->m, axes, axes->count, 0, &index, 1);
    return index;
}

/* The rows, which every sweep sees, if `sweep` is NULL; else that sweep's own axes. */
static ek_axes *axes_in(ek_kernel *k, ek_sweep *sweep)
{
    return sweep ? &sweep->axes : &k->rows;
}

static void substitute(ek_kernel *k, const ek_sweep *sweep, const ek_size *const *by)
{
    ek_roots roots = ek_kernel_roots(k, sweep);

    EK_EACH (root, &roots)
        **root = ek_expr_substitute(k->m, **root, by);
}

static bool divides(ek_context *cx, const ek_size *divisor, const ek_size *extent)
{
    return ek_size_is(ek_size_mod(cx, extent, divisor), 0);
}

/*
 * What some part of `size` divides the axis by; or NULL. It divides the axis's extent too, or is a
 * smaller constant if the split may be `ragged`.
 */
static const ek_size *find_divisor(ek_context *cx, const ek_size *size, const ek_size *index,
                                   int64_t least, bool ragged)
{
    if (!(size->indices & index->indices))
        return NULL;
    if (size->kind == EK_SIZE_DIV || size->kind == EK_SIZE_MOD) {
        const ek_size *step = ek_size_stride(cx, size->parts[0].size, (int)index->value);
        const ek_size *divisor = size->parts[1].size;
        if (step && ek_size_is(step, 1) && !divisor->indices && divisor->range.low >= 1 &&
            divisor->range.high >= least && divisor != index->extent &&
            (divides(cx, divisor, index->extent) || (ragged && ek_size_is_constant(divisor) &&
                                                     divisor->value < index->extent->range.high)))
            return divisor;
    }
    for (size_t i = 0; i < size->count; i++) {
        const ek_size *found = find_divisor(cx, size->parts[i].size, index, least, ragged);
        if (found)
            return found;
    }
    return NULL;
}

/* An axis of `extent` points that has become `whole`, which is `c * high + low` and may pass it. */
typedef struct split {
    ek_module *m;
    const ek_size *extent, *whole, *high, *low;
} split;

static const ek_expr *and_inside(const split *s, const ek_expr *condition, const ek_size *point)
{
    return ek_expr_binary(s->m, EK_PRIM_AND, condition,
                          ek_expr_compare(s->m, EK_PRIM_LT, point, s->extent));
}

/* A load that ignores one half does what it did where that half is 0, so it need not learn of it.
 */
static const ek_expr *guard_load(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const split *s = user;

    if (e->kind != EK_EXPR_LOAD || !(e->indices & s->low->indices))
        return NULL;
    return ek_expr_load(s->m, e->dtype, e->slot, args[0],
                        and_inside(s, args[1], e->indices & s->high->indices ? s->whole : s->low));
}

static void guard_overhang(ek_kernel *k, split *s)
{
    ek_roots roots = ek_kernel_roots(k, NULL);

    EK_EACH (root, &roots)
        **root = ek_expr_rewrite(k->m, **root, guard_load, s);
    EK_EACH (sweep, &k->sweeps)
        EK_EACH (store, &sweep->stores)
            store->condition = and_inside(s, store->condition, s->whole);
}

static void split_axis(ek_kernel *k, ek_sweep *sweep, size_t at, const ek_size *divisor, int spare)
{
    ek_context *cx = k->m->cx;
    ek_axes *axes = axes_in(k, sweep);
    const ek_size *index = axes->items[at], *by[EK_MAX_INDICES] = {0};
    bool exact = divides(cx, divisor, index->extent);
    const ek_size *runs = exact ? ek_size_div(cx, index->extent, divisor)
                                : ek_size_ceil_div(cx, index->extent, divisor->value);
    split s = {.m = k->m,
               .extent = index->extent,
               .high = ek_size_index(cx, (int)index->value, runs),
               .low = ek_size_index(cx, spare, divisor)};

    by[index->value] = s.whole = ek_size_add(cx, ek_size_mul(cx, s.high, divisor), s.low);
    substitute(k, sweep, by);
    splice(k->m, axes, at, 1, (const ek_size *[]){s.high, s.low}, 2);
    if (!exact)
        guard_overhang(k, &s);
}

/*
 * Where `i // c` or `i % c` occurs, i becomes `c * high + low`: a grouped convolution's group, say.
 * A row that both sides of a product use would be a batch axis, with nothing reused along it, so it
 * is split even where c leaves a remainder: the phases of a strided transposed convolution.
 */
static bool split_one(ek_kernel *k, ek_sweep *sweep)
{
    const ek_axes *axes = axes_in(k, sweep);
    const ek_expr *product = sweep ? NULL : ek_kernel_product(k);
    ek_exprs sizes = ek_kernel_collect(k, sweep, EK_EXPR_SIZE);
    uint64_t shared = product ? product->args[0]->indices & product->args[1]->indices : 0;
    uint64_t taken = k->rows.indices;

    EK_EACH (each, &k->sweeps)
        taken |= each->axes.indices;
    for (size_t at = 0; ~taken && at < axes->count; at++) {
        const ek_size *index = axes->items[at];
        int64_t least = at == axes->count - 1 && !(index->indices & shared) ? SHORTEST_RUN : 2;

        EK_EACH (size, &sizes) {
            const ek_size *divisor =
                find_divisor(k->m->cx, (*size)->size, index, least, index->indices & shared);
            if (!divisor || ek_size_is(index->extent, 0))
                continue;
            split_axis(k, sweep, at, divisor, __builtin_ctzll(~taken));
            return true;
        }
    }
    return false;
}

/* How far an address moves from the index's first value to its second; endless if not at all. */
static double step_along(ek_context *cx, const ek_expr *offset, const ek_size *index)
{
    const ek_size *by[EK_MAX_INDICES] = {0};
    ek_exprs sizes = {0};
    double step = 0;

    by[index->value] = ek_size_constant(cx, 1);
    ek_expr_collect(&cx->scratch, offset, EK_EXPR_SIZE, &sizes);
    EK_EACH (e, &sizes)
        step = fmax(step, fabs(ek_size_typical(ek_size_substitute(cx, (*e)->size, by)) -
                               ek_size_typical((*e)->size)));
    return step > 0 ? step : INFINITY;
}

/* The address that the axes should follow: a store's, or else that of the largest run-time load. */
static const ek_expr *leading_address(const ek_kernel *k, const ek_sweep *sweep,
                                      const ek_axes *axes)
{
    ek_exprs loads = ek_kernel_collect(k, sweep, EK_EXPR_LOAD);
    const ek_expr *leader = NULL;
    double best = 0;

    EK_EACH (each, &k->sweeps)
        if ((!sweep || each == sweep) && each->stores.count)
            return each->stores.items[each->stores.count - 1].offset;
    EK_EACH (load, &loads) {
        const ek_buffer *buffer = &k->buffers.items[(*load)->slot];
        double score = 2.0 * __builtin_popcountll((*load)->indices & axes->indices) +
                       !buffer->constant + __builtin_popcountll((*load)->indices) / 128.0;
        if (score > best) {
            best = score;
            leader = (*load)->args[0];
        }
    }
    return leader;
}

static void sort_by_step(ek_kernel *k, ek_sweep *sweep)
{
    ek_axes *axes = axes_in(k, sweep);
    const ek_expr *address = axes->count > 1 ? leading_address(k, sweep, axes) : NULL;
    const ek_size *sorted[EK_MAX_INDICES];
    double steps[EK_MAX_INDICES];

    if (!address)
        return;
    for (size_t i = 0; i < axes->count; i++) {
        double step = step_along(k->m->cx, address, axes->items[i]);
        size_t at = i;
        for (; at > 0 && steps[at - 1] < step; at--) {
            steps[at] = steps[at - 1];
            sorted[at] = sorted[at - 1];
        }
        steps[at] = step;
        sorted[at] = axes->items[i];
    }
    *axes = ek_axes_of(k->m, sorted, axes->count);
}

static bool walk_as_one(ek_context *cx, const ek_exprs *sizes, const ek_size *outer,
                        const ek_size *inner)
{
    EK_EACH (e, sizes) {
        const ek_size *far = ek_size_stride(cx, (*e)->size, (int)outer->value);
        const ek_size *near = ek_size_stride(cx, (*e)->size, (int)inner->value);
        if (!far || !near || far != ek_size_mul(cx, near, inner->extent))
            return false;
    }
    return true;
}

static bool merge_one(ek_kernel *k, ek_sweep *sweep)
{
    ek_context *cx = k->m->cx;
    ek_axes *axes = axes_in(k, sweep);
    ek_exprs sizes = axes->count > 1 ? ek_kernel_collect(k, sweep, EK_EXPR_SIZE) : (ek_exprs){0};

    for (size_t at = 0; at + 1 < axes->count; at++) {
        const ek_size *outer = axes->items[at], *inner = axes->items[at + 1],
                      *by[EK_MAX_INDICES] = {0};
        if (!walk_as_one(cx, &sizes, outer, inner))
            continue;
        by[outer->value] = ek_size_constant(cx, 0);
        by[inner->value] =
            ek_size_index(cx, (int)inner->value, ek_size_mul(cx, outer->extent, inner->extent));
        substitute(k, sweep, by);
        splice(k->m, axes, at, 2, &by[inner->value], 1);
        return true;
    }
    return false;
}

static void tidy(ek_kernel *k, ek_sweep *sweep)
{
    do
        sort_by_step(k, sweep);
    while (split_one(k, sweep));
    while (merge_one(k, sweep))
        ;
}

void ek_kernel_tidy_axes(ek_kernel *k)
{
    tidy(k, NULL);
    EK_EACH (sweep, &k->sweeps)
        if (sweep->order == EK_ORDER_ANY)
            tidy(k, sweep);
}
