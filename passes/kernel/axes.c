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

/* A divisor of the axis's extent, by which some part of `size` divides the axis; or NULL. */
static const ek_size *find_divisor(ek_context *cx, const ek_size *size, const ek_size *index,
                                   int64_t least)
{
    if (!(size->indices & index->indices))
        return NULL;
    if (size->kind == EK_SIZE_DIV || size->kind == EK_SIZE_MOD) {
        const ek_size *step = ek_size_stride(cx, size->parts[0].size, (int)index->value);
        const ek_size *divisor = size->parts[1].size;
        if (step && ek_size_is(step, 1) && !divisor->indices && divisor->range.low >= 1 &&
            divisor->range.high >= least && divisor != index->extent &&
            ek_size_is(ek_size_mod(cx, index->extent, divisor), 0))
            return divisor;
    }
    for (size_t i = 0; i < size->count; i++) {
        const ek_size *found = find_divisor(cx, size->parts[i].size, index, least);
        if (found)
            return found;
    }
    return NULL;
}

/* Where `i // c` or `i % c` occurs, i becomes `c * high + low`: a grouped convolution's group, say.
 */
static bool split_one(ek_kernel *k, ek_sweep *sweep)
{
    ek_context *cx = k->m->cx;
    ek_axes *axes = axes_in(k, sweep);
    ek_exprs sizes = ek_kernel_collect(k, sweep, EK_EXPR_SIZE);
    uint64_t taken = k->rows.indices;

    EK_EACH (each, &k->sweeps)
        taken |= each->axes.indices;
    for (size_t at = 0; ~taken && at < axes->count; at++) {
        const ek_size *index = axes->items[at], *by[EK_MAX_INDICES] = {0};
        bool is_vector = at == axes->count - 1 && (sweep || !ek_kernel_product(k));

        EK_EACH (size, &sizes) {
            const ek_size *low =
                find_divisor(cx, (*size)->size, index, is_vector ? SHORTEST_RUN : 2);
            if (!low || ek_size_is(index->extent, 0))
                continue;
            const ek_size *halves[] = {
                ek_size_index(cx, (int)index->value, ek_size_div(cx, index->extent, low)),
                ek_size_index(cx, __builtin_ctzll(~taken), low)};
            by[index->value] = ek_size_add(cx, ek_size_mul(cx, halves[0], low), halves[1]);
            substitute(k, sweep, by);
            splice(k->m, axes, at, 1, halves, 2);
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
