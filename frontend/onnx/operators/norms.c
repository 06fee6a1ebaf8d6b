/* Norms, and the softmax family. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Whether the tensor, if it is given, is as the library's norms want it. */
static bool is_vector(ek_onnx_call *c, const char *name)
{
    const ek_type *type = ek_onnx_has(c, name) ? ek_onnx_type(c, name) : NULL;

    return !type || (type->rank == 1 && type->extents[0] == ek_onnx_size(c, "K") &&
                     (type->dtype == ek_onnx_type(c, "x")->dtype || type->dtype == EK_F32));
}

bool ek_onnx_widen_to_stash_type(ek_onnx_call *c)
{
    bool wide = ek_onnx_has(c, "stash_type") && ek_onnx_dtype(c, "stash_type") == EK_F64;

    if (wide)
        ek_onnx_let_dtype(c, "F", EK_F64);
    return wide;
}

static void follow_stash_type(ek_onnx_call *c)
{
    ek_onnx_let_bool(c, "is_wide", ek_onnx_widen_to_stash_type(c));
}

/* Binds `axes`, from `axis` on, and whether `x`, `g` and `b` suit the library: `is_plain`. */
static void last_axes(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    int axis = ek_onnx_axis(c, ek_onnx_has(c, "axis") ? ek_onnx_int(c, "axis") : -1, x->rank);
    bool wide = ek_onnx_widen_to_stash_type(c);

    ek_onnx_around(c, x, axis);
    ek_onnx_let_bool(c, "is_plain",
                     axis == x->rank - 1 && !wide && is_vector(c, "g") && is_vector(c, "b"));
    ek_onnx_let_dtype(c, "S",
                      ek_onnx_has(c, "stash_type") ? ek_onnx_dtype(c, "stash_type") : EK_F32);
    ek_onnx_let_dtype(c, "G", ek_onnx_type(c, "g")->dtype);
    ek_onnx_run(c, "const axes = [axis, $(after: axis + 1 + #,)];");
}

/* Before opset 13, all axes from `axis` on were one. */
static void flattened(ek_onnx_call *c)
{
    ek_onnx_along_axis(c);
    if (ek_onnx_sizes(c, "after").count)
        ek_onnx_run(c, "x = reshape(x, [$(before: before[#],) K $(after: * after[#])]);");
    ek_onnx_around(c, ek_onnx_type(c, "x"), (int)ek_onnx_int(c, "axis"));
}

static void unflattened(ek_onnx_call *c, const char *statements)
{
    flattened(c);
    ek_onnx_run(c, statements);
    if (ek_onnx_type(c, "y") != c->inputs[0]->node->type)
        ek_onnx_run(c, "y = reshape(y, extents);");
}

#define SOFTMAX "y = softmax(x, axis=axis);"
#define HARDMAX "best = argmax(x, axis=axis); y[$a k < K, $z] = T(best[$a $z] == k);"

static void old_softmax(ek_onnx_call *c)
{
    unflattened(c, SOFTMAX);
}

static void old_log_softmax(ek_onnx_call *c)
{
    unflattened(c, EK_ONNX_LOG_SOFTMAX);
}

static void old_hardmax(ek_onnx_call *c)
{
    unflattened(c, HARDMAX);
}

static void batch_norm(ek_onnx_call *c)
{
    ek_dtype dtype = ek_onnx_type(c, "x")->dtype;
    bool all_fit = true;

    if (!ek_onnx_int(c, "spatial"))
        ek_onnx_refuse(c, "with spatial=0");
    for (size_t i = 1; i < c->node->n_input; i++)
        all_fit &= c->inputs[i]->node->type->dtype == dtype;
    ek_onnx_let_dtype(c, "M", ek_onnx_type(c, "mean")->dtype);
    if (!all_fit)
        ek_onnx_run(c, "g = F(g); b = F(b); mean = F(mean); var = F(var);");
}

#define RMS_NORM                                                                              \
    "if is_plain { y = G(rms_norm(x, g, axis=-1, eps=epsilon)); }"                            \
    "else { y = G(F(x) * rsqrt(reduce_mean(square(F(x)), axes=axes, keep=true) + epsilon) * " \
    "F(g)); }"

#define MEAN(x) "reduce_mean(" x ", axes=axes, keep=true)"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Softmax",    "x; axis=1",  old_softmax,        NULL},
    {"Softmax-13",    "x; axis=-1", ek_onnx_along_axis, SOFTMAX},
    {"LogSoftmax", "x; axis=1",  old_log_softmax,    NULL},
    {"LogSoftmax-13", "x; axis=-1", ek_onnx_along_axis, EK_ONNX_LOG_SOFTMAX},
    {"Hardmax",    "x; axis=1",  old_hardmax,        NULL},
    {"Hardmax-13",    "x; axis=-1", ek_onnx_along_axis, HARDMAX},
    {"BatchNormalization",
     "x[N,C,D..] g b mean var; epsilon=1e-5 momentum=0.9 spatial=1 training_mode=false -> y new_mean new_var",
     batch_norm,
     "if training_mode {"
     "  const axes = [0, $(D: # + 2,)];"
     "  seen_mean = reduce_mean(F(x), axes=axes);"
     "  seen_var = reduce_mean(square(F(x) - reshape(seen_mean, [C, $(D: 1,)])), axes=axes);"
     "  new_mean = M(F(mean) * momentum + seen_mean * (1 - momentum));"
     "  new_var = M(F(var) * momentum + seen_var * (1 - momentum));"
     "  mean = seen_mean;"
     "  var = seen_var;"
     "}"
     "y = batch_norm(x, g, b, mean, var, axis=1, eps=epsilon);"},
    {"InstanceNormalization", "x[N,C,D..] g b; epsilon=1e-5", NULL,
     "y = group_norm(x, g, b, groups=C, axis=1, eps=epsilon);"},
    {"GroupNormalization", "x[N,C,D..] g[G] b[G]; epsilon=1e-5 num_groups:int!+", NULL,
     "g[c < C] = g[c // (C // G)];"
     "b[c < C] = b[c // (C // G)];"
     "y = group_norm(x, g, b, groups=num_groups, axis=1, eps=epsilon);"},
    {"GroupNormalization-21", "x g b; epsilon=1e-5 num_groups:int!+ stash_type=1",
     follow_stash_type,
     "if is_wide { x = F(x); g = F(g); b = F(b); }"
     "y = T(group_norm(x, g, b, groups=num_groups, axis=1, eps=epsilon));"},
    {"LayerNormalization", "x g b?; axis=-1 epsilon=1e-5 stash_type=1 -> y mean inverse",
     last_axes,
     "if not is_plain or has_mean or has_inverse {"
     "  centre = " MEAN("F(x)") ";"
     "  scale = rsqrt(" MEAN("square(F(x) - centre)") " + epsilon);"
     "  mean = S(centre);"
     "  inverse = S(scale);"
     "}"
     "if is_plain and has_b { y = layer_norm(x, g, b, axis=-1, eps=epsilon); }"
     "else if is_plain { y = layer_norm(x, g, axis=-1, eps=epsilon); }"
     "else if has_b { y = T((F(x) - centre) * scale * F(g) + F(b)); }"
     "else { y = T((F(x) - centre) * scale * F(g)); }"},
    {"RMSNormalization", "x g; axis=-1 epsilon=1e-5 stash_type=1", last_axes, RMS_NORM},
    {"SimplifiedLayerNormalization", "x g; axis=-1 epsilon=1e-5 stash_type=1", last_axes,
     RMS_NORM},
    {"MeanVarianceNormalization", "x; axes:ints epsilon=1e-9", NULL,
     "if not has_axes { const axes = [0, 2, 3]; }"
     "centred = F(x) - " MEAN("F(x)") ";"
     "y = T(centred / (sqrt(" MEAN("square(centred)") ") + epsilon));"},
    {"LpNormalization", "x; axis=-1 p=2+", NULL,
     "peak = reduce_max(abs(F(x)), axes=[axis], keep=true);"
     "x = F(x) / select(peak > 0 and peak < inf, peak, 1);"
     "if p == 1 { norm = reduce_sum(abs(x), axes=[axis], keep=true); }"
     "else if p == 2 { norm = sqrt(reduce_sum(x * x, axes=[axis], keep=true)); }"
     "else { norm = pow(reduce_sum(pow(abs(x), p), axes=[axis], keep=true), 1.0 / p); }"
     "y = T(select(peak == 0, 0, x / norm));"},
    {"LRN", "x[N,C,D..]; alpha=0.0001 beta=0.75 bias=1.0 size:int!+", NULL,
     "total[n, c < C, $(D: d#,)] ="
     "    sum[r < size](square(F(x[n, c + r - (size - 1) // 2, $(D: d#,)] else 0)));"
     "y = T(F(x) * pow(bias + alpha / size * total, -beta));"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_norms = {"Norms and softmax", "", rows};
