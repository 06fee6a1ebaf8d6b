/* Operations on values: constants and sizes are computed now, and the rest is written down. */
#include <string.h>

#include "frontend/ein/elaborator.h"

static ek_dtype held_as(ek_dtype dtype)
{
    return dtype == EK_LITERAL_INT ? EK_I64 : dtype == EK_LITERAL_FLOAT ? EK_F64 : dtype;
}

/* A float constant keeps the digits that it was written with, and is rounded when it is used. */
static ek_scalar converted(ek_value value, ek_dtype to)
{
    ek_dtype from = held_as(value.dtype);

    return ek_scalar_cast(ek_scalar_cast(value.scalar, from, from), from, held_as(to));
}

static bool adapts(ek_value value, ek_dtype to)
{
    if (value.dtype == to)
        return true;
    if (!ek_dtype_is_literal(value.dtype) || to == EK_BOOL)
        return false;
    if (ek_dtype_is(held_as(to), EK_CLASS_FLOAT))
        return true;
    return value.dtype == EK_LITERAL_INT && converted(value, to).i == value.scalar.i &&
           (to != EK_U64 || value.scalar.i >= 0);
}

/* The condition of `select` does not share the type of the other operands. */
static int first_shared(ek_prim prim)
{
    return prim == EK_PRIM_SELECT;
}

static ek_dtype shared_type(ek_prim prim, const ek_value *operands)
{
    const ek_prim_info *info = ek_prim_get(prim);
    ek_dtype dtype = EK_LITERAL_INT;

    for (int i = first_shared(prim); i < info->arity; i++)
        if (ek_dtype_is_literal(dtype) && operands[i].dtype != EK_LITERAL_INT)
            dtype = operands[i].dtype;

    /* `sqrt(2)` can mean only one thing, but `1 / 2` might mean 0. */
    if (dtype == EK_LITERAL_INT && info->operands == EK_CLASS_FLOAT && prim != EK_PRIM_DIV)
        return EK_LITERAL_FLOAT;
    return dtype;
}

static bool overflows(ek_prim prim, const ek_scalar *operands)
{
    int64_t a = operands[0].i, b = operands[1].i, result = 1;

    switch (prim) {
    case EK_PRIM_ADD:
        return __builtin_add_overflow(a, b, &result);
    case EK_PRIM_SUB:
        return __builtin_sub_overflow(a, b, &result);
    case EK_PRIM_MUL:
        return __builtin_mul_overflow(a, b, &result);
    case EK_PRIM_SQUARE:
        return __builtin_mul_overflow(a, a, &result);
    case EK_PRIM_NEG:
    case EK_PRIM_ABS:
        return a == INT64_MIN;
    case EK_PRIM_FLOOR_DIV:
        return a == INT64_MIN && b == -1;
    case EK_PRIM_SHL:
        return a && b >= 0 && (b > 63 || __builtin_mul_overflow(a, UINT64_C(1) << b, &result));
    case EK_PRIM_POW:
        for (; b > 0 && (a < -1 || a > 1); b--)
            if (__builtin_mul_overflow(result, a, &result))
                return true;
        return false;
    default:
        return false;
    }
}

static const char *operands_text(ek_elaborator *el, const ek_value *operands, int count)
{
    ek_text text = {.arena = el->arena};

    for (int i = 0; i < count; i++)
        ek_text_format(&text, "%s%s",
                       i == 0          ? ""
                       : i + 1 < count ? ", "
                                       : " and ",
                       ek_value_describe(el, operands[i]));
    return ek_text_get(&text);
}

static ek_value refuse(ek_elaborator *el, ek_place place, ek_prim prim, const ek_value *operands,
                       const char *reason)
{
    const ek_prim_info *info = ek_prim_get(prim);

    if (!ek_is_reported(el, place))
        ek_report(el, place, "cannot apply '%s' to %s: %s", info->spelling,
                  operands_text(el, operands, info->arity), reason);
    return EK_BAD_VALUE;
}

static const char *class_rule(ek_prim prim)
{
    ek_class classes = ek_prim_get(prim)->operands;

    if (prim == EK_PRIM_DIV)
        return "it takes floats; '//' divides integers";
    return classes == EK_CLASS_BOOL      ? "it takes bools"
           : classes == EK_CLASS_INTEGER ? "it takes integers"
           : classes == EK_CLASS_FLOAT   ? "it takes floats"
                                         : "it takes numbers";
}

static ek_value fold_constants(ek_elaborator *el, ek_place place, ek_prim prim,
                               const ek_value *operands)
{
    const ek_prim_info *info = ek_prim_get(prim);
    ek_dtype dtype = shared_type(prim, operands);
    ek_scalar scalars[EK_MAX_ARITY] = {operands[0].scalar};

    if (first_shared(prim) && operands[0].dtype != EK_BOOL)
        return refuse(el, place, prim, operands, "the condition must be a bool");
    for (int i = first_shared(prim); i < info->arity; i++) {
        if (!adapts(operands[i], dtype))
            return refuse(el, place, prim, operands, "no one type holds them");
        scalars[i] = converted(operands[i], dtype);
    }
    if (!ek_dtype_is(held_as(dtype), info->operands))
        return refuse(el, place, prim, operands, class_rule(prim));
    if (held_as(dtype) == EK_I64 && overflows(prim, scalars))
        return refuse(el, place, prim, operands,
                      "the result overflows; the limit on compile-time integers is 2^63");
    return (ek_value){EK_VALUE_CONSTANT, info->gives_bool ? EK_BOOL : dtype,
                      .scalar = ek_prim_apply(prim, held_as(dtype), scalars)};
}

/* Gives false unless the operands are sizes with no index in them, and so is the result. */
static bool try_sizes(ek_elaborator *el, ek_prim prim, const ek_value *operands, ek_value *result)
{
    const ek_size *sizes[EK_MAX_ARITY] = {0}, *size;

    for (int i = first_shared(prim); i < ek_prim_get(prim)->arity; i++) {
        sizes[i] = ek_value_as_size(el, operands[i]);
        if (!sizes[i] || sizes[i]->indices)
            return false;
    }
    if (prim == EK_PRIM_SELECT && ek_value_is(operands[0], EK_CLASS_BOOL))
        size = sizes[operands[0].scalar.i ? 1 : 2];
    else if (prim == EK_PRIM_SQUARE)
        size = ek_prim_apply_to_sizes(el->cx, EK_PRIM_MUL, (const ek_size *[]){sizes[0], sizes[0]});
    else
        size = ek_prim_apply_to_sizes(el->cx, prim, sizes);
    if (!size)
        return false;
    *result = ek_value_from_size(size);
    return true;
}

/* Strings compare, and a constant chooses between two strings or two lists. */
static ek_value fold_others(ek_elaborator *el, ek_place place, ek_prim prim,
                            const ek_value *operands)
{
    if ((prim == EK_PRIM_EQ || prim == EK_PRIM_NE) && operands[0].kind == EK_VALUE_STRING &&
        operands[1].kind == EK_VALUE_STRING)
        return ek_value_from_bool((strcmp(operands[0].string, operands[1].string) == 0) ==
                                  (prim == EK_PRIM_EQ));
    if (prim == EK_PRIM_SELECT && ek_value_is(operands[0], EK_CLASS_BOOL) &&
        operands[1].kind == operands[2].kind)
        return operands[operands[0].scalar.i ? 1 : 2];
    return refuse(el, place, prim, operands, class_rule(prim));
}

ek_value ek_value_apply(ek_elaborator *el, ek_place place, ek_prim prim, const ek_value *operands,
                        const ek_place *places)
{
    int arity = ek_prim_get(prim)->arity;
    bool constants = true, scalars = true;
    const ek_expr *args[EK_MAX_ARITY];
    ek_value result;

    for (int i = 0; i < arity; i++) {
        if (operands[i].kind == EK_VALUE_BAD)
            return EK_BAD_VALUE;
        constants &= operands[i].kind == EK_VALUE_CONSTANT;
        scalars &= ek_value_is_scalar(operands[i]);
    }
    if (constants)
        return fold_constants(el, place, prim, operands);
    if (!scalars)
        return fold_others(el, place, prim, operands);
    if (try_sizes(el, prim, operands, &result))
        return result;
    for (int i = 0; i < arity; i++)
        args[i] = ek_value_written(el, places[i], operands[i]);
    return ek_value_from_expr(
        el, place, (ek_expr){.kind = EK_EXPR_PRIM, .prim = prim, .count = arity, .args = args});
}

ek_value ek_value_cast(ek_elaborator *el, ek_place place, const ek_type *to, ek_value value)
{
    if (to->kind == EK_TYPE_SCALAR && value.kind == EK_VALUE_CONSTANT) {
        if (value.dtype != EK_LITERAL_FLOAT || !ek_dtype_is(to->dtype, EK_CLASS_FLOAT))
            value.scalar = converted(value, to->dtype);
        value.dtype = to->dtype;
        return value;
    }
    if (to->dtype == EK_I64 && value.kind == EK_VALUE_SIZE && !value.size->indices)
        return value;

    const ek_expr *operand = ek_value_written(el, place, value);
    return ek_value_from_expr(
        el, place, (ek_expr){.kind = EK_EXPR_CAST, .to = to, .count = 1, .args = &operand});
}
