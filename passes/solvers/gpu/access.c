/* Finds where wide loads are legal, and how well a wave's loads coalesce. */
#include "passes/solvers/gpu/access.h"

#include <math.h>

const ek_size *ek_fastest_axis(const ek_axes *axes)
{
    return axes->count ? axes->items[axes->count - 1] : NULL;
}

int ek_size_alignment(const ek_size *size, int most)
{
    return 1 << __builtin_ctzll((uint64_t)ek_size_divisor(size) | (uint64_t)most);
}

ek_site ek_site_of_load(const ek_expr *load)
{
    return (ek_site){load->slot, ek_dtype_bytes(load->dtype), load->args[0], load->args[1]};
}

/* Whether a size is the axis plus a multiple of `width`. */
static bool is_shifted_axis(ek_context *cx, const ek_size *size, const ek_size *axis, int width)
{
    const ek_size *shift = ek_size_sub(cx, size, axis);

    return !(shift->indices & axis->indices) && ek_size_alignment(shift, width) == width;
}

/* How much a size grows from the first of `width` points to point `lane`, if that is fixed. */
static bool growth(ek_context *cx, const ek_size *size, const ek_size *axis, int width, int lane,
                   int64_t *grown)
{
    *grown = 0;
    if (!(size->indices & axis->indices))
        return true;
    if (size->kind == EK_SIZE_INDEX) {
        *grown = lane;
        return true;
    }
    if (size->kind == EK_SIZE_SUM) {
        for (size_t i = 0; i < size->count; i++) {
            int64_t part;
            if (!growth(cx, size->parts[i].size, axis, width, lane, &part) ||
                __builtin_mul_overflow(part, size->parts[i].factor, &part) ||
                __builtin_add_overflow(*grown, part, grown))
                return false;
        }
        return true;
    }
    if (size->kind != EK_SIZE_DIV && size->kind != EK_SIZE_MOD)
        return false;

    /* Packed weights, their group scales, and reshaped views. */
    const ek_size *divisor = size->parts[1].size;
    if (!ek_size_is_constant(divisor) || divisor->value <= 0 ||
        (divisor->value % width && width % divisor->value) ||
        !is_shifted_axis(cx, size->parts[0].size, axis, width))
        return false;
    *grown = size->kind == EK_SIZE_DIV ? lane / divisor->value : lane % divisor->value;
    return true;
}

/* Whether a condition is the same at all of `width` points. */
static bool is_uniform(ek_context *cx, const ek_expr *condition, const ek_size *axis, int width)
{
    if (!(condition->indices & axis->indices))
        return true;
    if (condition->kind != EK_EXPR_PRIM)
        return false;

    ek_prim prim = condition->prim;
    const ek_expr *first = condition->args[0], *last = condition->args[condition->count - 1];
    if (prim == EK_PRIM_AND || prim == EK_PRIM_OR || prim == EK_PRIM_NOT)
        return is_uniform(cx, first, axis, width) && is_uniform(cx, last, axis, width);

    /* Each ordering, or its negation, says that `low` is less than `high`. */
    bool swapped = prim == EK_PRIM_GT || prim == EK_PRIM_LE;
    const ek_size *low = ek_expr_as_size(cx, swapped ? last : first);
    const ek_size *high = ek_expr_as_size(cx, swapped ? first : last);
    if (!low || !high || !(swapped || prim == EK_PRIM_LT || prim == EK_PRIM_GE))
        return false;

    const ek_size *excess = ek_size_sub(cx, low, high);
    return is_shifted_axis(cx, excess, axis, width) ||
           is_shifted_axis(cx, ek_size_affine(cx, excess, -1, -1), axis, width);
}

/* The term of an offset in which the axis occurs, if that is a size. Others may depend on data. */
static const ek_size *moving_term(ek_context *cx, const ek_expr *offset, const ek_size *axis)
{
    while (ek_is_prim(offset, EK_PRIM_ADD) &&
           !(offset->args[0]->indices & offset->args[1]->indices & axis->indices))
        offset = offset->args[!(offset->args[0]->indices & axis->indices)];
    return ek_expr_as_size(cx, offset);
}

bool ek_site_run(ek_context *cx, const ek_site *site, const ek_size *axis, int width,
                 ek_access_run *run)
{
    *run = (ek_access_run){.span = 1, .alignment = 1};
    if (width == 1)
        return true;
    if (!is_uniform(cx, site->condition, axis, width))
        return false;
    if (!(site->offset->indices & axis->indices))
        return true;

    const ek_size *offset = moving_term(cx, site->offset, axis);
    if (!offset)
        return false;
    for (int lane = 1; lane < width; lane++) {
        int64_t grown;
        if (!growth(cx, offset, axis, width, lane, &grown) || grown < 0 || grown > run->span)
            return false;
        run->elements[lane] = (int)grown;
        run->span += grown == run->span;
    }

    const ek_size *starts[EK_MAX_INDICES] = {0};
    starts[axis->value] = ek_size_affine(cx, axis, width, 0);
    run->alignment = ek_size_alignment(ek_size_substitute(cx, offset, starts), EK_WIDEST_ACCESS);
    return run->alignment % run->span == 0;
}

static double slope(ek_context *cx, const ek_size *size, const ek_size *axis)
{
    if (!(size->indices & axis->indices))
        return 0;

    const ek_size *stride = ek_size_stride(cx, size, (int)axis->value);
    if (stride)
        return fabs(ek_size_typical(stride));

    double total = 0;
    for (size_t i = 0; i < size->count; i++)
        total += fabs((double)size->parts[i].factor) * slope(cx, size->parts[i].size, axis);
    if (size->kind == EK_SIZE_PRODUCT)
        return total * EK_LINE_BYTES;
    if (size->kind != EK_SIZE_DIV)
        return total;

    /* A quotient that seldom changes makes a jump between runs, and no stride within them. */
    const ek_size *divisor = size->parts[1].size;
    bool seldom = !ek_size_is_constant(divisor) || (double)divisor->value >= 8 * total;
    return seldom ? 0 : total / fmax((double)divisor->value, 1);
}

double ek_site_stride(ek_context *cx, const ek_site *site, const ek_size *axis)
{
    if (!axis || !(site->offset->indices & axis->indices))
        return 0;

    const ek_size *offset = moving_term(cx, site->offset, axis);
    return offset ? slope(cx, offset, axis) : EK_LINE_BYTES;
}

double ek_site_traffic(ek_context *cx, const ek_site *site, const ek_size *axis, double together)
{
    double apart = ek_site_stride(cx, site, axis) * site->bytes;

    return fmax(fmin(apart, EK_LINE_BYTES), EK_LINE_BYTES / together);
}

ek_sweep_work ek_sweep_survey(const ek_kernel *k, const ek_sweep *sweep)
{
    ek_context *cx = k->m->cx;
    ek_exprs values = {0}, loads = {0};
    ek_sweep_work work = {0};

    EK_EACH (reduction, &sweep->reductions)
        EK_PUSH(&cx->scratch, &values, reduction->value);
    EK_EACH (store, &sweep->stores) {
        EK_PUSH(&cx->scratch, &values, store->value);
        ek_expr_collect(&cx->scratch, store->offset, EK_EXPR_LOAD, &loads);
        ek_expr_collect(&cx->scratch, store->condition, EK_EXPR_LOAD, &loads);
    }
    EK_EACH (value, &values) {
        ek_expr_collect(&cx->scratch, *value, EK_EXPR_LOAD, &loads);
        work.cost += 1 + ek_expr_cost(cx, *value);
    }
    EK_EACH (load, &loads)
        EK_PUSH(&cx->scratch, &work.sites, ek_site_of_load(*load));
    work.load_count = loads.count;
    EK_EACH (store, &sweep->stores) {
        int bytes = ek_dtype_bytes(k->buffers.items[store->buffer].dtype);
        EK_PUSH(&cx->scratch, &work.sites,
                (ek_site){store->buffer, bytes, store->offset, store->condition});
    }
    return work;
}
