/* Finds the size that an expression equals, through casts and floats, where nothing can round. */
#include <math.h>

#include "frontend/onnx/reader.h"

enum { LARGEST_DENOMINATOR = 1 << 12 };

/* Zeroed, it is none. One whose denominator is no power of 2 is good only for rounding. */
typedef struct ratio {
    const ek_size *over;
    int64_t under;
} ratio;

static const ratio none;

static ratio whole(const ek_size *size)
{
    return (ratio){size, 1};
}

static bool is_dyadic(ratio a)
{
    return a.over && !(a.under & (a.under - 1));
}

static bool fits(ratio a, ek_dtype dtype)
{
    if (!a.over || a.over->kind == EK_SIZE_UNKNOWN || a.under > LARGEST_DENOMINATOR)
        return false;

    ek_range range = a.over->range;
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT)) {
        int64_t most = INT64_C(1) << ek_dtype_get(dtype)->mantissa_bits;

        return ek_dtype_bytes(dtype) > 1 && range.low >= -most && range.high <= most;
    }
    return (range.low >= 0 || ek_dtype_is(dtype, EK_CLASS_SIGNED)) &&
           ek_scalar_cast((ek_scalar){.i = range.low}, EK_I64, dtype).i == range.low &&
           ek_scalar_cast((ek_scalar){.i = range.high}, EK_I64, dtype).i == range.high;
}

static ratio of_constant(ek_context *cx, const ek_expr *e)
{
    if (!ek_dtype_is(e->dtype, EK_CLASS_FLOAT))
        return whole(ek_size_constant(cx, e->value.i));
    for (int64_t under = 1; under <= LARGEST_DENOMINATOR && fabs(e->value.f) < 0x1p40; under *= 2) {
        double over = e->value.f * (double)under;

        if (over == floor(over))
            return (ratio){ek_size_constant(cx, (int64_t)over), under};
    }
    return none;
}

static ratio rounded_down(ek_context *cx, ratio a)
{
    return whole(ek_size_div(cx, a.over, ek_size_constant(cx, a.under)));
}

/* 1 if `a` is below `b`, else 0. */
static const ek_size *is_below(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return ek_size_min(cx, ek_size_max(cx, ek_size_sub(cx, b, a), ek_size_constant(cx, 0)),
                       ek_size_constant(cx, 1));
}

static const ek_size *negated(ek_context *cx, const ek_size *truth)
{
    return ek_size_affine(cx, truth, -1, 1);
}

/* `a` and `b` are numerators over `under`. */
static ratio of_pair(ek_context *cx, ek_prim prim, const ek_size *a, const ek_size *b,
                     int64_t under)
{
    switch (prim) {
    case EK_PRIM_ADD:
        return (ratio){ek_size_add(cx, a, b), under};
    case EK_PRIM_SUB:
        return (ratio){ek_size_sub(cx, a, b), under};
    case EK_PRIM_MINIMUM:
    case EK_PRIM_AND:
        return (ratio){ek_size_min(cx, a, b), under};
    case EK_PRIM_MAXIMUM:
    case EK_PRIM_OR:
        return (ratio){ek_size_max(cx, a, b), under};
    case EK_PRIM_DIV:
        return ek_size_is_constant(b) && b->value > 0 ? (ratio){a, b->value} : none;
    case EK_PRIM_FLOOR_DIV:
        return b->range.low > 0 ? whole(ek_size_div(cx, a, b)) : none;
    case EK_PRIM_MOD:
        return b->range.low > 0 ? (ratio){ek_size_mod(cx, a, b), under} : none;
    case EK_PRIM_LT:
        return whole(is_below(cx, a, b));
    case EK_PRIM_GT:
        return whole(is_below(cx, b, a));
    case EK_PRIM_LE:
        return whole(negated(cx, is_below(cx, b, a)));
    case EK_PRIM_GE:
        return whole(negated(cx, is_below(cx, a, b)));
    case EK_PRIM_NE:
        return whole(ek_size_add(cx, is_below(cx, a, b), is_below(cx, b, a)));
    case EK_PRIM_EQ:
        return whole(negated(cx, of_pair(cx, EK_PRIM_NE, a, b, under).over));
    default:
        return none;
    }
}

static ratio of_prim(ek_context *cx, const ek_expr *e, const ratio *args)
{
    ratio a = args[0], b = args[1], c = args[2];

    if (e->prim == EK_PRIM_FLOOR)
        return rounded_down(cx, a);
    if (e->prim == EK_PRIM_CEIL)
        return whole(ek_size_ceil_div(cx, a.over, a.under));
    for (int i = 0; i < e->count; i++)
        if (!is_dyadic(args[i]))
            return none;
    if (e->prim == EK_PRIM_NEG || e->prim == EK_PRIM_NOT)
        return (ratio){ek_size_affine(cx, a.over, -1, e->prim == EK_PRIM_NOT), a.under};
    if (e->prim == EK_PRIM_MUL)
        return (ratio){ek_size_mul(cx, a.over, b.over), a.under * b.under};
    if (e->prim == EK_PRIM_SELECT && b.under == 1 && c.under == 1)
        return whole(
            ek_size_add(cx, c.over, ek_size_mul(cx, a.over, ek_size_sub(cx, b.over, c.over))));
    if (e->count != 2)
        return none;

    int64_t under = EK_MAX(a.under, b.under);
    return of_pair(cx, e->prim, ek_size_affine(cx, a.over, under / a.under, 0),
                   ek_size_affine(cx, b.over, under / b.under, 0), under);
}

static ratio ratio_of(ek_context *cx, const ek_expr *e)
{
    ratio args[EK_MAX_ARITY] = {0}, result = args[0];

    for (int i = 0; i < e->count; i++) {
        args[i] = ratio_of(cx, e->args[i]);
        if (!args[i].over)
            return none;
    }
    if (e->kind == EK_EXPR_CONSTANT)
        result = of_constant(cx, e);
    else if (e->kind == EK_EXPR_SIZE)
        result = whole(e->size);
    else if (e->kind == EK_EXPR_PRIM)
        result = of_prim(cx, e, args);
    else if (ek_dtype_is(e->dtype, EK_CLASS_FLOAT) || args[0].under == 1)
        result = args[0];
    else if (e->dtype != EK_BOOL && args[0].over && args[0].over->range.low >= 0)
        result = rounded_down(cx, args[0]);
    return fits(result, e->dtype) ? result : none;
}

const ek_size *ek_onnx_exact_size(ek_context *cx, const ek_expr *e)
{
    const ek_size *size = ek_expr_as_size(cx, e);
    ratio found = size ? whole(size) : ratio_of(cx, e);

    return found.under == 1 ? found.over : NULL;
}
