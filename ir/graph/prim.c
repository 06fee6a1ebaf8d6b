/* The table of elementwise operations, and the definitions of the composite ones. */
#include <math.h>
#include <string.h>

#include "ir/graph/expr.h"

static const ek_expr *computed(ek_module *m, const ek_expr *x)
{
    return ek_expr_convert(m, ek_dtype_computed(x->dtype), x);
}

/* `number OP x` */
static const ek_expr *with_number(ek_module *m, double number, ek_prim prim, const ek_expr *x)
{
    return ek_expr_binary(m, prim, ek_expr_number(m, x->dtype, number), x);
}

static const ek_expr *times(ek_module *m, const ek_expr *a, const ek_expr *b)
{
    return ek_expr_binary(m, EK_PRIM_MUL, a, b);
}

/* `numerator / (1 + exp(exponent))` */
static const ek_expr *logistic(ek_module *m, const ek_expr *numerator, const ek_expr *exponent)
{
    const ek_expr *decay = ek_expr_unary(m, EK_PRIM_EXP, exponent);

    return ek_expr_binary(m, EK_PRIM_DIV, numerator, with_number(m, 1, EK_PRIM_ADD, decay));
}

static const ek_expr *define_sign(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *x = computed(m, args[0]);
    const ek_expr *rest =
        ek_expr_select(m, with_number(m, 0, EK_PRIM_GT, x), ek_expr_number(m, x->dtype, -1), x);

    return ek_expr_select(m, with_number(m, 0, EK_PRIM_LT, x), ek_expr_number(m, x->dtype, 1),
                          rest);
}

static const ek_expr *define_rsqrt(ek_module *m, const ek_expr *const *args)
{
    return with_number(m, 1, EK_PRIM_DIV, ek_expr_unary(m, EK_PRIM_SQRT, computed(m, args[0])));
}

static const ek_expr *define_square(ek_module *m, const ek_expr *const *args)
{
    return times(m, computed(m, args[0]), computed(m, args[0]));
}

static const ek_expr *define_clip(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *raised =
        ek_expr_binary(m, EK_PRIM_MAXIMUM, computed(m, args[0]), computed(m, args[1]));

    return ek_expr_binary(m, EK_PRIM_MINIMUM, raised, computed(m, args[2]));
}

static const ek_expr *define_relu(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *x = computed(m, args[0]);

    return ek_expr_binary(m, EK_PRIM_MAXIMUM, x, ek_expr_number(m, x->dtype, 0));
}

static const ek_expr *define_sigmoid(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *x = computed(m, args[0]);

    return logistic(m, ek_expr_number(m, x->dtype, 1), ek_expr_unary(m, EK_PRIM_NEG, x));
}

static const ek_expr *define_silu(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *x = computed(m, args[0]);

    return logistic(m, x, ek_expr_unary(m, EK_PRIM_NEG, x));
}

static const ek_expr *define_gelu(ek_module *m, const ek_expr *const *args)
{
    const ek_expr *x = computed(m, args[0]);
    const ek_expr *error = ek_expr_unary(m, EK_PRIM_ERF, with_number(m, M_SQRT1_2, EK_PRIM_MUL, x));

    return times(m, with_number(m, 0.5, EK_PRIM_MUL, x), with_number(m, 1, EK_PRIM_ADD, error));
}

/* (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper and does not cancel. */
static const ek_expr *define_gelu_tanh(ek_module *m, const ek_expr *const *args)
{
    const double scale = -2 * M_2_SQRTPI * M_SQRT1_2;
    const ek_expr *x = computed(m, args[0]);
    const ek_expr *bend = with_number(m, scale * EK_GELU_CUBIC, EK_PRIM_MUL, times(m, x, x));

    return logistic(m, x, times(m, x, with_number(m, scale, EK_PRIM_ADD, bend)));
}

static const ek_prim_info prims[EK_PRIM_COUNT] = {
#define EK_PRIM(id, spelling, binds, arity, operands, gives_bool, cost, define) \
    {spelling, EK_BINDS_##binds, arity, EK_CLASS_##operands, gives_bool, cost, define},
#include "ir/graph/prims.def"
#undef EK_PRIM
};

const ek_prim_info *ek_prim_get(ek_prim prim)
{
    return &prims[prim];
}

bool ek_prim_find(const char *name, ek_prim *prim)
{
    for (int i = 0; i < EK_PRIM_COUNT; i++)
        if (prims[i].binds == EK_BINDS_ATOM && strcmp(prims[i].spelling, name) == 0) {
            *prim = (ek_prim)i;
            return true;
        }
    return false;
}

static const struct {
    const char *name;
    double identity;
} reducers[EK_PRIM_COUNT] = {
    [EK_PRIM_ADD] = {"sum", 0},
    [EK_PRIM_MUL] = {"prod", 1},
    [EK_PRIM_MAXIMUM] = {"max", -INFINITY},
    [EK_PRIM_MINIMUM] = {"min", INFINITY},
};

const char *ek_reducer_name(ek_prim reducer)
{
    return reducers[reducer].name;
}

bool ek_reducer_find(const char *name, ek_prim *reducer)
{
    for (int i = 0; i < EK_PRIM_COUNT; i++)
        if (reducers[i].name && strcmp(reducers[i].name, name) == 0) {
            *reducer = (ek_prim)i;
            return true;
        }
    return false;
}

ek_scalar ek_reducer_identity(ek_prim reducer, ek_dtype dtype)
{
    ek_scalar identity = {.f = reducers[reducer].identity};

    if (dtype == EK_BOOL)
        return (ek_scalar){.i = identity.f > 0};
    return ek_dtype_is(dtype, EK_CLASS_FLOAT) ? identity : ek_scalar_cast(identity, EK_F64, dtype);
}
