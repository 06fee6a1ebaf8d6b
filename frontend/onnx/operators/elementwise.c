/* Arithmetic, logic, activations and casts. */
#include <string.h>

#include "frontend/onnx/operator.h"

static void fold_all(ek_onnx_call *c, const char *combination)
{
    ek_onnx_run(c, "y = xs0;");
    for (size_t i = 1; i < c->node->n_input; i++) {
        ek_onnx_let_tensor(c, "x", c->inputs[i]->node);
        ek_onnx_run(c, combination);
    }
}

static void add_all(ek_onnx_call *c)
{
    fold_all(c, "y = y + x;");
}

static void largest(ek_onnx_call *c)
{
    fold_all(c, "y = maximum(y, x);");
}

static void smallest(ek_onnx_call *c)
{
    fold_all(c, "y = minimum(y, x);");
}

/* Norms and GELU are exported with small whole powers, which need no logarithm. */
static void power(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x"), *p = ek_onnx_type(c, "p");
    const ek_expr *known = p->rank <= x->rank ? ek_onnx_peek(c, "p") : NULL;
    double exponent = known && known->kind == EK_EXPR_CONSTANT ? ek_onnx_real(c, "p") : 0;

    if (exponent == 2 || exponent == 3)
        ek_onnx_run(c, exponent == 2 ? "y = x * x;" : "y = x * x * x;");
    else if (ek_dtype_is(x->dtype, EK_CLASS_INTEGER) && ek_dtype_is(p->dtype, EK_CLASS_INTEGER))
        ek_onnx_run(c, "y = T(pow(i64(x), i64(p)));");
    else
        ek_onnx_run(c, "y = T(pow(F(x), F(p)));");
}

/* Binds `name` to its sum over the same axes as `sum`. */
static void sum_like(ek_onnx_call *c, const char *name, const ek_node *sum)
{
    ek_node *terms = ek_onnx_tensor(c, name);
    ek_node *n = ek_node_new(c->r->g, NULL, sum->op, &terms, 1);

    n->name = terms->name;
    n->loc = c->loc;
    n->attrs = sum->attrs;
    ek_onnx_let_tensor(c, name, n);
}

/* A LogSoftmax that is spelled out keeps its accuracy near 0, as the operator does. */
static void logarithm(ek_onnx_call *c)
{
    const ek_node *x = ek_onnx_tensor(c, "x");
    ek_node *terms = strcmp(x->op->name, "reduce_sum") == 0 ? x->in[0] : NULL;

    if (!terms || terms->op->kind != EK_OP_MAP || terms->body->kind != EK_EXPR_PRIM ||
        terms->body->prim != EK_PRIM_EXP || terms->body->args[0]->kind != EK_EXPR_WHOLE) {
        ek_onnx_run(c, "y = log(x);");
        return;
    }
    ek_onnx_let_tensor(c, "power", terms->in[terms->body->args[0]->slot]);
    ek_onnx_run(c, "ones = F(power == 0); rest = select(power == 0, 0, exp(F(power)));");
    sum_like(c, "ones", x);
    sum_like(c, "rest", x);
    ek_onnx_run(c, "y = T(select(ones > 0, log1p(ones - 1 + rest), log(rest)));");
}

/* The language's cast to an 8-bit float always saturates. */
static void cast_to(ek_onnx_call *c, ek_dtype dtype)
{
    if (!ek_onnx_int(c, "saturate") && ek_dtype_is(dtype, EK_CLASS_FLOAT) &&
        ek_dtype_bytes(dtype) == 1)
        ek_onnx_refuse(c, "with saturate=0");
    ek_onnx_let_dtype(c, "U", dtype);
    ek_onnx_run(c, dtype == ek_onnx_type(c, "x")->dtype && ek_dtype_bytes(dtype) > 1 ? "y = x;"
                                                                                     : "y = U(x);");
}

static void cast(ek_onnx_call *c)
{
    cast_to(c, ek_onnx_dtype(c, "to"));
}

static void cast_like(ek_onnx_call *c)
{
    cast_to(c, ek_onnx_type(c, "like")->dtype);
}

static void bit_cast(ek_onnx_call *c)
{
    ek_dtype from = ek_onnx_type(c, "x")->dtype, to = ek_onnx_dtype(c, "to");
    ek_class whole = EK_CLASS_INTEGER;

    if (ek_dtype_bytes(from) != ek_dtype_bytes(to))
        ek_onnx_fail(c, "%s and %s differ in width", ek_dtype_name(from), ek_dtype_name(to));
    if (from != to && !(ek_dtype_is(from, whole | EK_CLASS_BOOL) && ek_dtype_is(to, whole)))
        ek_onnx_refuse(c, "from %s to %s", ek_dtype_name(from), ek_dtype_name(to));
    ek_onnx_let_dtype(c, "U", to);
    ek_onnx_run(c, from == to ? "y = x;" : "y = U(x);");
}

/* Training drops nothing only at a ratio of 0. */
static void dropout(ek_onnx_call *c)
{
    if (ek_onnx_has(c, "training") && ek_onnx_int(c, "training") &&
        (!ek_onnx_has(c, "ratio") || ek_onnx_real(c, "ratio") != 0))
        ek_onnx_refuse(c, "in training mode");
    ek_onnx_let_dtype(c, "M", c->opset < 10 ? ek_onnx_type(c, "x")->dtype : EK_BOOL);
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Abs",        "x",   NULL, "y = abs(x);"},
    {"Add",        "a b", NULL, "y = a + b;"},
    {"Sub",        "a b", NULL, "y = a - b;"},
    {"Mul",        "a b", NULL, "y = a * b;"},
    {"Div",        "a b", NULL, "if is_float { y = a / b; } else { y = quotient(a, b); }"},
    {"Neg",        "x",   NULL, "y = -x;"},
    {"Sign",       "x",   NULL, "y = sign(x);"},
    {"Ceil",       "x",   NULL, "y = ceil(x);"},
    {"Floor",      "x",   NULL, "y = floor(x);"},
    {"Round",      "x",   NULL, "y = round(x);"},
    {"Reciprocal", "x",   NULL, "y = 1 / x;"},
    {"Sqrt",       "x",   NULL, "y = sqrt(x);"},
    {"Pow",        "x p", power, NULL},
    {"Mod",        "a b; fmod=false", NULL,
     "if not fmod { y = a % b; }"
     "else if is_float { r = abs(a) % abs(b); y = select(a < 0 or 1 / a < 0, -r, r); }"
     "else { y = remainder(a, b); }"},
    {"Sum",  "xs*", add_all,  NULL},
    {"Mean", "xs*", add_all,  "y = y / xs;"},
    {"Max",  "xs*", largest,  NULL},
    {"Min",  "xs*", smallest, NULL},
    {"Clip", "x; min=-3.40282347e38 max=3.40282347e38", NULL,
     "y = clip(x, T(f32(min)), T(f32(max)));"},
    {"Clip-11", "x min? max?", NULL,
     "y = x;"
     "if has_min { y = maximum(y, reshape(min, [])); }"
     "if has_max { y = minimum(y, reshape(max, [])); }"},

    {"Exp",   "x", NULL, "y = exp(x);"},
    {"Expm1", "x", NULL, "y = T(expm1(F(x)));"},
    {"Log",   "x", logarithm, NULL},
    {"Log1p", "x", NULL, "y = T(log1p(F(x)));"},
    {"Erf",   "x", NULL, "if is_float { y = erf(x); } else { y = T(erf(F(x))); }"},
    {"Sin",   "x", NULL, "y = sin(x);"},
    {"Cos",   "x", NULL, "y = cos(x);"},
    {"Tan",   "x", NULL, "y = T(sin(F(x)) / cos(F(x)));"},
    {"Asin",  "x", NULL, "y = T(atan(F(x) / sqrt((1 - F(x)) * (1 + F(x)))));"},
    {"Acos",  "x", NULL, "y = T(2 * atan(sqrt((1 - F(x)) / (1 + F(x)))));"},
    {"Atan",  "x", NULL, "y = T(atan(F(x)));"},
    {"Sinh",  "x", NULL, "y = T(tanh(F(x)) * cosh(F(x)));"},
    {"Cosh",  "x", NULL, "y = T(cosh(F(x)));"},
    {"Tanh",  "x", NULL, "y = tanh(x);"},
    {"Asinh", "x", NULL,
     "a = abs(F(x));"
     "y = T(sign(F(x)) * select(a > 1e9, log(a) + 0.6931471805599453,"
     "                          log1p(a + a * a / (1 + sqrt(1 + a * a)))));"},
    {"Acosh", "x", NULL,
     "t = F(x) - 1;"
     "y = T(select(t > 1e9, log(F(x)) + 0.6931471805599453, log1p(t + sqrt(t) * sqrt(t + 2))));"},
    {"Atanh", "x", NULL, "y = T(0.5 * (log1p(F(x)) - log1p(-F(x))));"},

    {"Equal",          "a b",   NULL, "y = a == b;"},
    {"Greater",        "a b",   NULL, "y = a > b;"},
    {"GreaterOrEqual", "a b",   NULL, "y = a >= b;"},
    {"Less",           "a b",   NULL, "y = a < b;"},
    {"LessOrEqual",    "a b",   NULL, "y = a <= b;"},
    {"IsNaN",          "x",     NULL, "y = x != x;"},
    {"IsInf",          "x; detect_negative=true detect_positive=true", NULL,
     "y = (detect_negative and F(x) == -inf) or (detect_positive and F(x) == inf);"
     "y = broadcast(y, extents);"},
    {"And",            "a b",   NULL, "y = a and b;"},
    {"Or",             "a b",   NULL, "y = a or b;"},
    {"Xor",            "a b",   NULL, "y = a != b;"},
    {"Not",            "x",     NULL, "y = not x;"},
    {"Where",          "c a b", NULL, "y = select(c, a, b);"},
    {"BitwiseAnd",     "a b",   NULL, "y = a & b;"},
    {"BitwiseOr",      "a b",   NULL, "y = a | b;"},
    {"BitwiseXor",     "a b",   NULL, "y = a ^ b;"},
    {"BitwiseNot",     "x",     NULL, "y = ~x;"},
    {"BitShift",       "a b; direction=LEFT|RIGHT", NULL,
     "if direction == \"LEFT\" { y = a << b; } else { y = a >> b; }"},

    {"Relu",            "x",                     NULL, "y = relu(x);"},
    {"LeakyRelu",       "x; alpha=0.01",         NULL, "y = select(x < 0, alpha * x, x);"},
    {"PRelu",           "x slope",               NULL, "y = select(x < 0, slope * x, x);"},
    {"ThresholdedRelu", "x; alpha=1.0",          NULL, "y = select(x > alpha, x, 0);"},
    {"Sigmoid",         "x",                     NULL, "y = sigmoid(x);"},
    {"HardSigmoid",     "x; alpha=0.2 beta=0.5", NULL, "y = clip(alpha * x + beta, 0, 1);"},
    {"HardSwish",       "x",                     NULL, "y = T(F(x) * clip(F(x) * (1.0 / 6) + 0.5, 0, 1));"},
    {"Softplus",        "x",                     NULL, "y = T(softplus(F(x)));"},
    {"Softsign",        "x",                     NULL, "y = x / (1 + abs(x));"},
    {"Mish",            "x",                     NULL, "y = T(F(x) * tanh(softplus(F(x))));"},
    {"Elu",             "x; alpha=1.0",          NULL, "y = select(x < 0, T(alpha * expm1(F(x))), x);"},
    {"Celu",            "x; alpha=1.0",          NULL,
     "y = T(relu(F(x)) + minimum(alpha * expm1(F(x) / alpha), 0));"},
    {"Selu",            "x; alpha=1.67326319 gamma=1.05070102", NULL,
     "y = T(gamma * select(x > 0, F(x), alpha * expm1(F(x))));"},
    {"Shrink",          "x; bias=0.0 lambd=0.5", NULL,
     "y = T(select(F(x) < -lambd, F(x) + bias, select(F(x) > lambd, F(x) - bias, 0)));"},
    {"Swish",           "x; alpha=1.0",          NULL,
     "if alpha == 1 { y = silu(x); } else { y = x * sigmoid(alpha * x); }"},
    {"SwiGLU",          "a b; alpha=1.0",        NULL,
     "if alpha == 1 { y = silu(a) * b; } else { y = a * sigmoid(alpha * a) * b; }"},
    {"Gelu",            "x; approximate=none|tanh",   NULL, "y = gelu(x, approx=approximate);"},
    {"GeGLU",           "a b; approximate=none|tanh", NULL, "y = gelu(a, approx=approximate) * b;"},
    {"Dropout",         "x ratio? training?; ratio:float seed:int -> y mask", dropout,
     "y = x; if has_mask { mask = broadcast(M(1), extents); }"},

    {"Cast",     "x~; to:int! saturate=1 round_mode=up|down|nearest",    cast,      NULL},
    {"CastLike", "x~ like; saturate=1 round_mode=up|down|nearest",       cast_like, NULL},
    {"BitCast",  "x; to:int!",                                           bit_cast,  NULL},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_elementwise = {"Elementwise", "", rows};
