/* What each elementwise operation means, on single values and on sizes. */
#include <assert.h>
#include <math.h>

#include "ir/graph/prim.h"

/* As NumPy: the remainder takes the divisor's sign, and the quotient agrees with it. */
static double float_mod(double a, double b)
{
    double rest = fmod(a, b);

    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double float_floor_div(double a, double b)
{
    double rest = fmod(a, b);

    if (b == 0)
        return a / b;
    return nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
}

static double float_max(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static double float_min(double a, double b)
{
    return a < b || isnan(a) ? a : b;
}

static double gelu_tanh(double x)
{
    return 0.5 * x * (1 + tanh(sqrt(M_2_PI) * (x + EK_GELU_CUBIC * x * x * x)));
}

/* clang-format off */
static double apply_to_floats(ek_prim prim, double a, double b, double c)
{
    switch (prim) {
    case EK_PRIM_ADD:       return a + b;
    case EK_PRIM_SUB:       return a - b;
    case EK_PRIM_MUL:       return a * b;
    case EK_PRIM_DIV:       return a / b;
    case EK_PRIM_FLOOR_DIV: return float_floor_div(a, b);
    case EK_PRIM_MOD:       return float_mod(a, b);
    case EK_PRIM_NEG:       return -a;
    case EK_PRIM_ABS:       return fabs(a);
    case EK_PRIM_FLOOR:     return floor(a);
    case EK_PRIM_CEIL:      return ceil(a);
    case EK_PRIM_ROUND:     return nearbyint(a);
    case EK_PRIM_SQRT:      return sqrt(a);
    case EK_PRIM_EXP:       return exp(a);
    case EK_PRIM_LOG:       return log(a);
    case EK_PRIM_SIN:       return sin(a);
    case EK_PRIM_COS:       return cos(a);
    case EK_PRIM_TANH:      return tanh(a);
    case EK_PRIM_ERF:       return erf(a);
    case EK_PRIM_POW:       return pow(a, b);
    case EK_PRIM_MINIMUM:   return float_min(a, b);
    case EK_PRIM_MAXIMUM:   return float_max(a, b);
    case EK_PRIM_SIGN:      return a == 0 || isnan(a) ? a : copysign(1, a);
    case EK_PRIM_RSQRT:     return 1 / sqrt(a);
    case EK_PRIM_SQUARE:    return a * a;
    case EK_PRIM_CLIP:      return float_min(float_max(a, b), c);
    case EK_PRIM_RELU:      return float_max(a, 0);
    case EK_PRIM_SIGMOID:   return 1 / (1 + exp(-a));
    case EK_PRIM_SILU:      return a / (1 + exp(-a));
    case EK_PRIM_GELU:      return 0.5 * a * erfc(-a * M_SQRT1_2);
    case EK_PRIM_GELU_TANH: return gelu_tanh(a);
    default:                assert(!"not an operation on floats"); return NAN;
    }
}
/* clang-format on */

static bool less(ek_scalar a, ek_scalar b, ek_class class)
{
    if (class == EK_CLASS_FLOAT)
        return a.f < b.f;
    return class == EK_CLASS_SIGNED ? a.i < b.i : a.u < b.u;
}

static ek_scalar integer_max(ek_scalar a, ek_scalar b, ek_class class)
{
    return less(a, b, class) ? b : a;
}

static ek_scalar integer_min(ek_scalar a, ek_scalar b, ek_class class)
{
    return less(b, a, class) ? b : a;
}

/* A negative power is the exact one, towards zero. */
static uint64_t integer_power(ek_scalar base, ek_scalar exponent, bool is_signed)
{
    uint64_t power = 1;

    if (is_signed && exponent.i < 0 && base.i != 1 && base.i != -1)
        return 0;
    for (; exponent.u; exponent.u >>= 1, base.u *= base.u)
        power *= exponent.u & 1 ? base.u : 1;
    return power;
}

static uint64_t shift_right(ek_scalar a, uint64_t count, const ek_dtype_info *type)
{
    bool inside = count < 8 * (uint64_t)type->bytes;

    if (type->class == EK_CLASS_SIGNED)
        return (uint64_t)(a.i >> (inside ? count : 63));
    return inside ? a.u >> count : 0;
}

static uint64_t integer_divide(ek_prim prim, ek_scalar a, ek_scalar b, bool is_signed)
{
    if (is_signed)
        return (uint64_t)(prim == EK_PRIM_MOD ? ek_floor_mod : ek_floor_div)(a.i, b.i);
    if (b.u == 0)
        return 0;
    return prim == EK_PRIM_MOD ? a.u % b.u : a.u / b.u;
}

/* clang-format off */
static uint64_t apply_to_integers(ek_prim prim, const ek_dtype_info *type, ek_scalar a, ek_scalar b,
                                  ek_scalar c)
{
    bool is_signed = type->class == EK_CLASS_SIGNED, negative = is_signed && a.i < 0;

    switch (prim) {
    case EK_PRIM_OR:
    case EK_PRIM_BIT_OR:  return a.u | b.u;
    case EK_PRIM_AND:
    case EK_PRIM_BIT_AND: return a.u & b.u;
    case EK_PRIM_NOT:     return !a.u;
    case EK_PRIM_BIT_XOR: return a.u ^ b.u;
    case EK_PRIM_BIT_NOT: return ~a.u;
    case EK_PRIM_SHL:     return b.u < 8 * (uint64_t)type->bytes ? a.u << b.u : 0;
    case EK_PRIM_SHR:     return shift_right(a, b.u, type);
    case EK_PRIM_ADD:     return a.u + b.u;
    case EK_PRIM_SUB:     return a.u - b.u;
    case EK_PRIM_MUL:     return a.u * b.u;
    case EK_PRIM_FLOOR_DIV:
    case EK_PRIM_MOD:     return integer_divide(prim, a, b, is_signed);
    case EK_PRIM_NEG:     return -a.u;
    case EK_PRIM_ABS:     return negative ? -a.u : a.u;
    case EK_PRIM_FLOOR:
    case EK_PRIM_CEIL:
    case EK_PRIM_ROUND:   return a.u;
    case EK_PRIM_POW:     return integer_power(a, b, is_signed);
    case EK_PRIM_MINIMUM: return integer_min(a, b, type->class).u;
    case EK_PRIM_MAXIMUM: return integer_max(a, b, type->class).u;
    case EK_PRIM_SIGN:    return negative ? UINT64_MAX : a.u != 0;
    case EK_PRIM_SQUARE:  return a.u * a.u;
    case EK_PRIM_CLIP:    return integer_min(integer_max(a, b, type->class), c, type->class).u;
    case EK_PRIM_RELU:    return negative ? 0 : a.u;
    default:              assert(!"not an operation on integers"); return 0;
    }
}

static bool compare(ek_prim prim, ek_scalar a, ek_scalar b, ek_class class)
{
    bool equal = class == EK_CLASS_FLOAT ? a.f == b.f : a.u == b.u;

    switch (prim) {
    case EK_PRIM_EQ: return equal;
    case EK_PRIM_NE: return !equal;
    case EK_PRIM_LT: return less(a, b, class);
    case EK_PRIM_LE: return less(a, b, class) || equal;
    case EK_PRIM_GT: return less(b, a, class);
    default:         return less(b, a, class) || equal;
    }
}
/* clang-format on */

ek_scalar ek_prim_apply(ek_prim prim, ek_dtype dtype, const ek_scalar *args)
{
    const ek_prim_info *info = ek_prim_get(prim);
    const ek_dtype_info *type = ek_dtype_get(dtype);
    ek_scalar a = args[0], b = args[info->arity > 1], c = args[info->arity - 1];

    if (prim == EK_PRIM_SELECT)
        return a.u ? b : c;
    if (info->gives_bool && type->class == EK_CLASS_FLOAT) {
        /* An 8-bit float would saturate, but its infinities are values like any other here. */
        a = isinf(a.f) ? a : ek_scalar_cast(a, dtype, dtype);
        b = isinf(b.f) ? b : ek_scalar_cast(b, dtype, dtype);
    }
    if (info->gives_bool)
        return (ek_scalar){.i = compare(prim, a, b, type->class)};
    if (type->class == EK_CLASS_FLOAT)
        return (ek_scalar){.f = apply_to_floats(prim, a.f, b.f, c.f)};
    return ek_scalar_cast((ek_scalar){.u = apply_to_integers(prim, type, a, b, c)}, dtype, dtype);
}

const ek_size *ek_prim_apply_to_sizes(ek_context *cx, ek_prim prim, const ek_size *const *args)
{
    static const ek_size *(*const binary[EK_PRIM_COUNT])(ek_context *, const ek_size *,
                                                         const ek_size *) = {
        [EK_PRIM_ADD] = ek_size_add,     [EK_PRIM_SUB] = ek_size_sub,
        [EK_PRIM_MUL] = ek_size_mul,     [EK_PRIM_FLOOR_DIV] = ek_size_div,
        [EK_PRIM_MOD] = ek_size_mod,     [EK_PRIM_MINIMUM] = ek_size_min,
        [EK_PRIM_MAXIMUM] = ek_size_max,
    };
    const ek_size *result = NULL;

    if (binary[prim])
        result = binary[prim](cx, args[0], args[1]);
    else if (prim == EK_PRIM_NEG)
        result = ek_size_affine(cx, args[0], -1, 0);
    else if (prim == EK_PRIM_CLIP)
        result = ek_size_min(cx, ek_size_max(cx, args[0], args[1]), args[2]);
    return result && result->kind != EK_SIZE_UNKNOWN ? result : NULL;
}
