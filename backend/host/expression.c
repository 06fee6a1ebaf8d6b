/* Prints sizes and requirements as C that means what the language does. */
#include "backend/host/expression.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Functions of two arguments, `a` and `b`, which a file defines if it calls them. */
static const struct {
    const char *name, *type, *body;
} helpers[] = {
    {"ek_min", "int64_t", "return a < b ? a : b;"},
    {"ek_max", "int64_t", "return a > b ? a : b;"},
    {"ek_div", "int64_t",
     "if (b == 0 || b == -1)\n"
     "        return b ? (int64_t)(0 - (uint64_t)a) : 0;\n"
     "    return a / b - (a % b != 0 && (a < 0) != (b < 0));"},
    {"ek_mod", "int64_t",
     "if (b == 0 || b == -1)\n"
     "        return 0;\n"
     "    return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);"},
    {"ek_shift_left", "uint64_t", "return b < 64 ? a << b : 0;"},
    {"ek_shift_right", "int64_t", "return a >> (b >= 0 && b < 64 ? b : 63);"},
    {"ek_power", "uint64_t",
     "uint64_t power = (int64_t)b >= 0 || a * a == 1;\n\n"
     "    for (; b; b >>= 1, a *= a)\n"
     "        power *= b & 1 ? a : 1;\n"
     "    return power;"},
    {"ek_float_min", "double", "return a < b || a != a ? a : b;"},
    {"ek_float_max", "double", "return a > b || a != a ? a : b;"},
    /* Saturating, where b is the first value that the type cannot hold. */
    {"ek_whole", "double",
     "return a != a ? 0 : a <= -b ? -b : a < b ? a : b - (b < 0x1p53 ? 1 : 1024);"},
};

/* `$n` is operand n. Integers are int64_t, and wrap; floats are double. */
static const struct {
    const char *integers, *floats; /* with NULL for floats, they are as integers */
} patterns[EK_PRIM_COUNT] = {
    [EK_PRIM_OR] = {"$0 || $1", NULL},
    [EK_PRIM_AND] = {"$0 && $1", NULL},
    [EK_PRIM_NOT] = {"!$0", NULL},
    [EK_PRIM_EQ] = {"$0 == $1", NULL},
    [EK_PRIM_NE] = {"$0 != $1", NULL},
    [EK_PRIM_LT] = {"$0 < $1", NULL},
    [EK_PRIM_LE] = {"$0 <= $1", NULL},
    [EK_PRIM_GT] = {"$0 > $1", NULL},
    [EK_PRIM_GE] = {"$0 >= $1", NULL},
    [EK_PRIM_BIT_OR] = {"$0 | $1", NULL},
    [EK_PRIM_BIT_XOR] = {"$0 ^ $1", NULL},
    [EK_PRIM_BIT_AND] = {"$0 & $1", NULL},
    [EK_PRIM_BIT_NOT] = {"~$0", NULL},
    [EK_PRIM_SHL] = {"ek_shift_left($0, $1)", NULL},
    [EK_PRIM_SHR] = {"ek_shift_right($0, $1)", NULL},
    [EK_PRIM_ADD] = {"(uint64_t)$0 + $1", "$0 + $1"},
    [EK_PRIM_SUB] = {"(uint64_t)$0 - $1", "$0 - $1"},
    [EK_PRIM_MUL] = {"(uint64_t)$0 * $1", "$0 * $1"},
    [EK_PRIM_DIV] = {NULL, "$0 / $1"},
    [EK_PRIM_FLOOR_DIV] = {"ek_div($0, $1)", "__builtin_floor($0 / $1)"},
    [EK_PRIM_MOD] = {"ek_mod($0, $1)", "$0 - $1 * __builtin_floor($0 / $1)"},
    [EK_PRIM_NEG] = {"0 - (uint64_t)$0", "-$0"},
    [EK_PRIM_ABS] = {"ek_max($0, 0 - (uint64_t)$0)", "__builtin_fabs($0)"},
    [EK_PRIM_FLOOR] = {"$0", "__builtin_floor($0)"},
    [EK_PRIM_CEIL] = {"$0", "__builtin_ceil($0)"},
    [EK_PRIM_ROUND] = {"$0", "__builtin_nearbyint($0)"},
    [EK_PRIM_SQRT] = {NULL, "__builtin_sqrt($0)"},
    [EK_PRIM_EXP] = {NULL, "__builtin_exp($0)"},
    [EK_PRIM_LOG] = {NULL, "__builtin_log($0)"},
    [EK_PRIM_SIN] = {NULL, "__builtin_sin($0)"},
    [EK_PRIM_COS] = {NULL, "__builtin_cos($0)"},
    [EK_PRIM_TANH] = {NULL, "__builtin_tanh($0)"},
    [EK_PRIM_ERF] = {NULL, "__builtin_erf($0)"},
    [EK_PRIM_POW] = {"ek_power($0, $1)", "__builtin_pow($0, $1)"},
    [EK_PRIM_MINIMUM] = {"ek_min($0, $1)", "ek_float_min($0, $1)"},
    [EK_PRIM_MAXIMUM] = {"ek_max($0, $1)", "ek_float_max($0, $1)"},
    [EK_PRIM_SELECT] = {"$0 ? $1 : $2", NULL},
};

static const char *apply(ek_c_file *file, const char *pattern, const char *const *operands)
{
    ek_text text = {.arena = file->arena};

    assert(pattern);
    for (size_t n = 0; n < EK_COUNT(helpers); n++)
        if (strstr(pattern, helpers[n].name))
            file->helpers |= 1U << n;
    for (const char *c = pattern; *c; c++) {
        if (*c == '$')
            ek_text_put(&text, operands[*++c - '0']);
        else
            ek_text_append(&text, c, 1);
    }
    return ek_text_get(&text);
}

void ek_c_helpers(ek_text *out, const ek_c_file *file)
{
    for (size_t n = 0; n < EK_COUNT(helpers); n++)
        if (file->helpers >> n & 1)
            ek_text_format(out, "\nstatic %s %s(%s a, %s b)\n{\n    %s\n}\n", helpers[n].type,
                           helpers[n].name, helpers[n].type, helpers[n].type, helpers[n].body);
}

static const char *integer_text(ek_arena *arena, int64_t value)
{
    return value == INT64_MIN ? "INT64_MIN" : ek_arena_format(arena, "%" PRId64, value);
}

static void put_term(ek_text *sum, int64_t factor, const char *atom)
{
    bool subtracts = sum->length && factor < 0 && factor != INT64_MIN;

    if (sum->length)
        ek_text_put(sum, subtracts ? " - " : " + ");
    factor = subtracts ? -factor : factor;
    if (!atom || factor != 1)
        ek_text_format(sum, "%s%s", integer_text(sum->arena, factor), atom ? " * " : "");
    ek_text_put(sum, atom ? atom : "");
}

static const char *sum_text(ek_c_file *file, const ek_size *size)
{
    ek_text sum = {.arena = file->arena};

    for (const ek_term *term = size->parts; term < size->parts + size->count; term++)
        put_term(&sum, term->factor,
                 ek_c_size(file, term->size, term->factor == 1 ? EK_BINDS_PRODUCT : EK_BINDS_ATOM));
    if (size->value)
        put_term(&sum, size->value, NULL);
    return ek_text_get(&sum);
}

/* Where C's own operators round as the language's do, they read better than a call. */
static const char *parts_text(ek_c_file *file, const ek_size *size, ek_precedence *binds)
{
    static const struct {
        const char *call, *plain;
    } joins[] = {[EK_SIZE_DIV] = {"ek_div($0, $1)", "$0 / $1"},
                 [EK_SIZE_MOD] = {"ek_mod($0, $1)", "$0 % $1"},
                 [EK_SIZE_MIN] = {"ek_min($0, $1)", NULL},
                 [EK_SIZE_MAX] = {"ek_max($0, $1)", NULL},
                 [EK_SIZE_PRODUCT] = {NULL, "$0 * $1"}};
    bool positive = size->parts[0].size->range.low >= 0 && size->parts[1].size->range.low > 0;
    bool plain = joins[size->kind].plain && (positive || !joins[size->kind].call);
    ek_precedence inner = plain ? EK_BINDS_ATOM : EK_BINDS_ELSE;
    const char *text = ek_c_size(file, size->parts[0].size, inner);

    for (size_t n = 1; n < size->count; n++)
        text = apply(file, plain ? joins[size->kind].plain : joins[size->kind].call,
                     (const char *[]){text, ek_c_size(file, size->parts[n].size, inner)});
    *binds = plain ? EK_BINDS_PRODUCT : EK_BINDS_ATOM;
    return text;
}

const char *ek_c_size(ek_c_file *file, const ek_size *size, ek_precedence at_least)
{
    ek_precedence binds = EK_BINDS_ATOM;
    const char *text;

    assert(size->kind != EK_SIZE_UNKNOWN && !size->indices && !size->has_variables);
    if (size->kind == EK_SIZE_DIM) {
        text = ek_arena_format(file->arena, "%s%s", file->dims_holder,
                               (const char *)ek_pointers_find(file->dim_members, size));
    } else if (size->kind == EK_SIZE_CONSTANT) {
        text = integer_text(file->arena, size->value);
        binds = size->value < 0 ? EK_BINDS_SUM : EK_BINDS_ATOM;
    } else if (size->kind == EK_SIZE_SUM) {
        text = sum_text(file, size);
        binds = size->count > 1 || size->value ? EK_BINDS_SUM : EK_BINDS_PRODUCT;
    } else {
        text = parts_text(file, size, &binds);
    }
    return binds < at_least ? ek_arena_format(file->arena, "(%s)", text) : text;
}

static const char *constant_text(ek_arena *arena, const ek_expr *e)
{
    if (!ek_dtype_is(e->dtype, EK_CLASS_FLOAT))
        return ek_arena_format(arena, e->value.i < 0 ? "(%s)" : "%s",
                               integer_text(arena, e->value.i));
    if (isfinite(e->value.f))
        return ek_arena_format(arena, "(%a)", e->value.f);
    return isnan(e->value.f) ? "__builtin_nan(\"\")"
           : e->value.f > 0  ? "__builtin_inf()"
                             : "(-__builtin_inf())";
}

/* Narrows a value to its type. */
static const char *narrowed(ek_arena *arena, const char *text, ek_dtype dtype)
{
    if (dtype == EK_BOOL)
        return ek_arena_format(arena, "(%s)", text);
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return ek_arena_format(arena, "(double)%s(%s)", dtype == EK_F32 ? "(float)" : "", text);
    if (dtype == EK_I64)
        return ek_arena_format(arena, "(int64_t)(%s)", text);
    return ek_arena_format(arena, "(int64_t)(%sint%d_t)(%s)",
                           ek_dtype_is(dtype, EK_CLASS_UNSIGNED) ? "u" : "",
                           8 * ek_dtype_bytes(dtype), text);
}

static const char *cast_pattern(ek_arena *arena, ek_dtype from, ek_dtype to)
{
    bool is_signed = ek_dtype_is(to, EK_CLASS_SIGNED);

    if (to == EK_BOOL)
        return "$0 != 0";
    if (!ek_dtype_is(from, EK_CLASS_FLOAT) || ek_dtype_is(to, EK_CLASS_FLOAT))
        return "$0";
    return ek_arena_format(arena, "ek_whole(%s, 0x1p%d)", is_signed ? "$0" : "ek_float_max($0, 0)",
                           8 * ek_dtype_bytes(to) - is_signed);
}

const char *ek_c_expr(ek_c_file *file, const ek_expr *e)
{
    const char *operands[EK_MAX_ARITY], *pattern;

    if (ek_dtype_computed(e->dtype) != e->dtype || e->dtype == EK_U64)
        return NULL;
    if (e->kind == EK_EXPR_CONSTANT)
        return constant_text(file->arena, e);
    if (e->kind == EK_EXPR_SIZE)
        return ek_c_size(file, e->size, EK_BINDS_ATOM);
    for (int n = 0; n < e->count; n++) {
        operands[n] = ek_c_expr(file, e->args[n]);
        if (!operands[n])
            return NULL;
    }

    ek_dtype dtype = e->args[e->count - 1]->dtype;

    if (e->kind == EK_EXPR_CAST)
        pattern = cast_pattern(file->arena, dtype, e->dtype);
    else if (ek_prim_get(e->prim)->define)
        return ek_c_expr(file, ek_prim_get(e->prim)->define(file->m, e->args));
    else if (ek_dtype_is(dtype, EK_CLASS_FLOAT) && patterns[e->prim].floats)
        pattern = patterns[e->prim].floats;
    else
        pattern = patterns[e->prim].integers;
    return narrowed(file->arena, apply(file, pattern, operands), e->dtype);
}
