/* Quantising, dequantising, and products of quantised values. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Makes a scale or a zero point broadcast against `x`: it is for all, a slice, or a block. */
static void spread(ek_onnx_call *c, const char *name)
{
    if (!ek_onnx_has(c, name))
        return;

    const ek_type *type = ek_onnx_type(c, name);
    if (ek_size_is(ek_type_elements(c->r->cx, type), 1)) {
        ek_onnx_say(c, "%s = reshape(%s, []);", name, name);
        return;
    }
    ek_onnx_along_axis(c);
    if (ek_onnx_int(c, "block_size") > 0)
        ek_onnx_say(c, "%s[$a k < K, $z] = %s[$a k // block_size, $z];", name, name);
    else
        ek_onnx_say(c, "%s = reshape(%s, [K, $(after: 1,)]);", name, name);
}

/* The type of the zero point, or else that which `output_dtype` names, or else u8. */
static ek_onnx_element quantised_type(ek_onnx_call *c)
{
    int64_t code = ek_onnx_int(c, "output_dtype");
    ek_onnx_element named = ek_onnx_element_get(code ? code : 2);

    if (named.dtype == EK_UNTYPED)
        ek_onnx_refuse(c, "with output_dtype=%s", named.name);
    if (!ek_onnx_has(c, "zero"))
        return named;

    ek_onnx_element given = {"", ek_onnx_type(c, "zero")->dtype, c->inputs[2]->bits};
    if (code && (given.dtype != named.dtype || given.bits != named.bits))
        ek_onnx_fail(c, "'output_dtype' is not the type of the zero point");
    return given;
}

void ek_onnx_quantise(ek_onnx_call *c)
{
    ek_onnx_element to = quantised_type(c);
    ek_dtype scale = ek_onnx_type(c, "scale")->dtype;
    bool to_float = ek_dtype_is(to.dtype, EK_CLASS_FLOAT);

    if (to_float && !ek_onnx_int(c, "saturate"))
        ek_onnx_refuse(c, "with saturate=0");
    ek_onnx_let_dtype(c, "Q", to.dtype);
    ek_onnx_let_dtype(c, "P",
                      ek_onnx_int(c, "precision")          ? ek_onnx_dtype(c, "precision")
                      : ek_dtype_is(scale, EK_CLASS_FLOAT) ? scale
                                                           : EK_F64);
    ek_onnx_let_bool(c, "to_float", to_float);
    ek_onnx_let_int(c, "levels", to.bits ? 1 << to.bits : 0);
    ek_onnx_let_int(c, "lowest", to.bits && to.dtype == EK_I8 ? -(1 << (to.bits - 1)) : 0);
    spread(c, "scale");
    spread(c, "zero");
    ek_onnx_run(c, "y = F(P(P(x) / P(scale)));"
                   "if not to_float { y = round(y); }"
                   "if has_zero { y = y + F(zero); }"
                   "if levels > 0 { y = clip(y, lowest, lowest + levels - 1); }"
                   "y = Q(y);");
    if (c->node->n_output)
        c->outputs[0].bits = to.bits;
}

void ek_onnx_dequantise(ek_onnx_call *c)
{
    ek_onnx_let_dtype(c, "U",
                      ek_onnx_int(c, "output_dtype") ? ek_onnx_dtype(c, "output_dtype")
                                                     : ek_onnx_type(c, "scale")->dtype);
    spread(c, "scale");
    spread(c, "zero");
    ek_onnx_run(c, "if has_zero { y = U((f32(x) - f32(zero)) * f32(scale)); }"
                   "else { y = U(f32(x) * f32(scale)); }");
}

/* A vector is for the rows of the left operand, but the columns of the right. */
static void per_row(ek_onnx_call *c, const char *name)
{
    if (ek_onnx_has(c, name) && ek_onnx_type(c, name)->rank == 1 && ek_onnx_type(c, "a")->rank > 1)
        ek_onnx_say(c, "%s = unsqueeze(%s, axis=1);", name, name);
}

void ek_onnx_multiply_integers(ek_onnx_call *c)
{
    ek_onnx_let_dtype(c, "A",
                      ek_dtype_is(ek_onnx_type(c, "a")->dtype, EK_CLASS_FLOAT) ||
                              ek_dtype_is(ek_onnx_type(c, "b")->dtype, EK_CLASS_FLOAT)
                          ? EK_F32
                          : EK_I32);
    per_row(c, "a_zero");
    per_row(c, "a_scale");
    ek_onnx_run(c, ek_onnx_has(c, "a_zero") ? "a = A(a) - A(a_zero);" : "a = A(a);");
    ek_onnx_run(c, ek_onnx_has(c, "b_zero") ? "b = A(b) - A(b_zero);" : "b = A(b);");
    ek_onnx_run(c, "y = matmul(a, b);");
}

void ek_onnx_requantise(ek_onnx_call *c)
{
    ek_dtype to = ek_onnx_has(c, "y_zero") ? ek_onnx_type(c, "y_zero")->dtype
                                           : c->inputs[0]->node->type->dtype;

    ek_onnx_let_dtype(c, "Q", to);
    if (!ek_dtype_is(to, EK_CLASS_FLOAT))
        ek_onnx_run(c, "y = round(y);");
    ek_onnx_run(c, ek_onnx_has(c, "y_zero") ? "y = Q(y + f32(y_zero));" : "y = Q(y);");
}

static void multiply_quantised(ek_onnx_call *c)
{
    ek_onnx_multiply_integers(c);
    ek_onnx_run(c, "y = f32(y) * (f32(a_scale) * f32(b_scale) / f32(y_scale));");
    ek_onnx_requantise(c);
}

/* Makes a value for all channels, or for each, broadcast against `ones` later axes. */
static void per_channel(ek_onnx_call *c, const char *name, const char *ones)
{
    if (ek_onnx_has(c, name) && ek_onnx_type(c, name)->rank) {
        ek_onnx_let(c, "channels", ek_type_elements(c->r->cx, ek_onnx_type(c, name)));
        ek_onnx_say(c, "%s = reshape(%s, [channels, %s]);", name, name, ones);
    }
}

static void convolve_integers(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    per_channel(c, "w_zero", "1, $(D: 1,)");
    ek_onnx_run(c, ek_onnx_has(c, "x_zero") ? "x = i32(x) - i32(reshape(x_zero, []));"
                                            : "x = i32(x);");
    ek_onnx_run(c, ek_onnx_has(c, "w_zero") ? "w = i32(w) - i32(w_zero);" : "w = i32(w);");
    ek_onnx_convolve(c);
}

static void convolve_quantised(ek_onnx_call *c)
{
    convolve_integers(c);
    per_channel(c, "w_scale", "$(D: 1,)");
    ek_onnx_run(c, "y = f32(y) * (x_scale * w_scale / y_scale);");
    ek_onnx_requantise(c);
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"QuantizeLinear", EK_ONNX_QUANTISE, ek_onnx_quantise, NULL},
    {"DequantizeLinear", EK_ONNX_DEQUANTISE, ek_onnx_dequantise, NULL},
    {"DynamicQuantizeLinear", "x -> y scale zero", NULL, EK_ONNX_QUANTISE_DYNAMICALLY},
    {"MatMulInteger", "a b a_zero? b_zero?", ek_onnx_multiply_integers, NULL},
    {"QLinearMatMul", "a a_scale a_zero b b_scale b_zero y_scale y_zero", multiply_quantised, NULL},
    {"ConvInteger", "x[N,C,D..] w x_zero? w_zero?; " EK_ONNX_CONV, convolve_integers, NULL},
    {"QLinearConv", "x[N,C,D..] x_scale x_zero w w_scale w_zero y_scale y_zero b?; " EK_ONNX_CONV,
     convolve_quantised, NULL},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_quantising = {"Quantised values", "", rows};
