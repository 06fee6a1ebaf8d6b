/* ONNX Runtime's fused and quantised operators, but for its attentions. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

static void activate(ek_onnx_call *c)
{
    static const struct {
        const char *name;
        size_t parameters;
        const char *formula;
    } activations[] = {
        {"", 0, "y"},
        {"Relu", 0, "relu(y)"},
        {"Tanh", 0, "tanh(y)"},
        {"Sigmoid", 0, "sigmoid(y)"},
        {"LeakyRelu", 1, "select(y < 0, activation_params[0] * y, y)"},
        {"Clip", 2, "clip(y, activation_params[0], activation_params[1])"},
        {"HardSigmoid", 2, "clip(activation_params[0] * y + activation_params[1], 0, 1)"},
    };

    for (size_t i = 0; i < EK_COUNT(activations); i++) {
        if (!ek_onnx_is(c, "activation", activations[i].name))
            continue;
        if (ek_onnx_elements(c, "activation_params").count < activations[i].parameters)
            ek_onnx_fail(c, "'activation_params' is too short for %s", activations[i].name);
        ek_onnx_say(c, "y = %s;", activations[i].formula);
        return;
    }
    ek_onnx_refuse(c, "with activation=\"%s\"", ek_onnx_string(c, "activation"));
}

static void fused_conv(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_convolve(c);
    ek_onnx_run(c, "if has_more { y = y + more; }");
    activate(c);
}

static void fused_gemm(ek_onnx_call *c)
{
    ek_onnx_gemm(c);
    ek_onnx_run(c, "const activation_params = [activation_alpha, activation_beta];");
    activate(c);
}

/* `transBatch` moves the first axis to just ahead of the last. */
static void turn_operand(ek_onnx_call *c, const char *name, const char *swaps, const char *moves)
{
    int rank = ek_onnx_type(c, name)->rank;

    ek_onnx_let_int(c, "lead", rank - 2);
    if (rank > 2 && ek_onnx_int(c, moves))
        ek_onnx_say(c, "%s = transpose(%s, perm=[$(lead: # + 1,) 0, lead + 1]);", name, name);
    if (rank > 1 && ek_onnx_int(c, swaps))
        ek_onnx_say(c, "%s = transpose(%s, perm=[$(lead: #,) lead + 1, lead]);", name, name);
}

static void fused_matmul(ek_onnx_call *c)
{
    turn_operand(c, "a", "transA", "transBatchA");
    turn_operand(c, "b", "transB", "transBatchB");
}

static void check_bits(ek_onnx_call *c)
{
    int64_t bits = ek_onnx_int(c, "bits");

    if (bits != 2 && bits != 4 && bits != 8)
        ek_onnx_refuse(c, "of other than 2, 4 or 8 bits");
    ek_onnx_need(c, "block_size > 0 and block_size * bits % 8 == 0", "a block must fill its bytes");
    ek_onnx_run(c, "const per = 8 // bits, most = (1 << bits) - 1;");
}

/* The code at a position of a row of bytes, low bits first. */
#define CODE(bytes, row, at) \
    "(" bytes "[" row " (" at ") // per] >> u8((" at ") % per * bits) & most)"

static void matmul_bits(ek_onnx_call *c)
{
    check_bits(c);
    if (ek_onnx_int(c, "weight_prepacked"))
        ek_onnx_refuse(c, "with weights that are packed for a device");
    ek_onnx_run(c, "const blocks = (K + block_size - 1) // block_size;"
                   "b = reshape(b, [N, blocks * block_size // per]);"
                   "scales = reshape(scales, [N, blocks]);");
    if (!ek_onnx_has(c, "zeros"))
        ek_onnx_run(c, "zeros = broadcast(T(1 << bits - 1), [N, blocks]);");
    else if (ek_onnx_type(c, "zeros")->dtype != EK_U8)
        ek_onnx_run(c, "zeros = reshape(zeros, [N, blocks]);");
    else
        ek_onnx_run(c, "zeros = reshape(zeros, [N, (blocks + per - 1) // per]);"
                       "zeros[n, g < blocks] = " CODE("zeros", "n,", "g") ";");
}

/* Codes in bytes are packed along the last axis; a type of 4 bits has been widened already. */
static void gather_blocks(ek_onnx_call *c)
{
    bool is_packed = !c->inputs[0]->bits;

    check_bits(c);
    ek_onnx_let_dtype(c, "U", ek_onnx_type(c, "scales")->dtype);
    ek_onnx_match(c, "scales[S..,blocks]");
    if (is_packed)
        ek_onnx_run(c, "x[$(D: d#,) k < last * per] = " CODE("x", "$(D: d#,)", "k") ";");
    if (is_packed && ek_onnx_has(c, "zeros"))
        ek_onnx_run(c, "zeros[$(D: d#,) g < blocks] = " CODE("zeros", "$(D: d#,)", "g") ";");
    ek_onnx_let_int(c, "middle", is_packed ? 1 << (ek_onnx_int(c, "bits") - 1) : 0);

    const ek_type *x = ek_onnx_type(c, "x");
    ek_onnx_around(c, x, ek_onnx_axis(c, ek_onnx_int(c, "quantize_axis"), x->rank));
}

static void multiply_to_float(ek_onnx_call *c)
{
    ek_onnx_let_dtype(c, "U", ek_onnx_type(c, "b_scale")->dtype);
    ek_onnx_multiply_integers(c);
    ek_onnx_run(c, "y = U(f32(y) * (f32(a_scale) * f32(b_scale))); if has_bias { y = y + bias; }");
}

static void quantise_and_multiply(ek_onnx_call *c)
{
    ek_onnx_run(c, EK_ONNX_QUANTISE_DYNAMICALLY "a = y; a_scale = scale; a_zero = zero;");
    multiply_to_float(c);
}

static void quantised_gemm(ek_onnx_call *c)
{
    ek_onnx_run(c, "if transA { a = transpose(a, perm=[1, 0]); }"
                   "if transB { b = transpose(b, perm=[1, 0]); }");
    ek_onnx_multiply_integers(c);
    ek_onnx_run(c, "if has_c { y = y + c; }"
                   "if has_y_scale { y = f32(y) * (alpha * a_scale * b_scale / y_scale); }"
                   "else { y = f32(y) * (alpha * a_scale * b_scale); }");
    if (ek_onnx_has(c, "y_scale"))
        ek_onnx_requantise(c);
}

/* An operator on floats, between dequantising each operand and quantising the result. */
static void through_floats(ek_onnx_call *c, const char *formula)
{
    for (const char *name = "ab"; *name && ek_onnx_has(c, (char[]){*name, 0}); name++)
        ek_onnx_say(c,
                    "%c = f32(%c); if has_%c_zero { %c = %c - f32(%c_zero); } %c = %c * %c_scale;",
                    *name, *name, *name, *name, *name, *name, *name, *name, *name);
    ek_onnx_say(c, "y = (%s) / y_scale;", formula);
    ek_onnx_requantise(c);
}

static void quantised_add(ek_onnx_call *c)
{
    through_floats(c, "a + b");
}

static void quantised_mul(ek_onnx_call *c)
{
    through_floats(c, "a * b");
}

static void quantised_sigmoid(ek_onnx_call *c)
{
    through_floats(c, "sigmoid(a)");
}

static void quantised_leaky_relu(ek_onnx_call *c)
{
    through_floats(c, "select(a < 0, alpha * a, a)");
}

static void quantised_mean(ek_onnx_call *c)
{
    through_floats(c, "reduce_mean(a, axes=[$(D: # + select(channels_last, 1, 2),)], keep=true)");
}

#define SKIP "total = x + skip; if has_bias { total = total + bias; }"
#define SKIP_OUTPUTS " -> y mean inverse total"
#define QUANTISED(x) x " " x "_scale " x "_zero? "
#define TO_QUANTISED "y_scale y_zero?"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Gelu",      "x",             NULL, "y = gelu(x);"},
    {"BiasGelu",  "x bias",        NULL, "y = gelu(x + bias);"},
    {"FastGelu",  "x bias?",       NULL, "if has_bias { x = x + bias; } y = gelu(x, approx=\"tanh\");"},
    {"QuickGelu", "x; alpha=1.702", NULL,
     "if alpha == 1 { y = silu(x); } else { y = x * sigmoid(alpha * x); }"},
    {"BiasAdd",   "x bias skip",   NULL, "y = x + bias + skip;"},
    {"BiasSplitGelu", "x[B,S,E] bias[E]", NULL,
     "x = x + bias;"
     "y = slice(x, axis=2, start=0, stop=E // 2) * gelu(slice(x, axis=2, start=E // 2, stop=E));"},
    {"FusedConv", "x[N,C,D..] w b? more?; activation:string activation_params:floats " EK_ONNX_CONV,
     fused_conv, NULL},
    {"FusedGemm", "a[A0,A1] b c?; alpha=1.0 beta=1.0 transA=false transB=false activation:string "
                  "activation_alpha=0.0 activation_beta=0.0", fused_gemm, NULL},
    {"FusedMatMul", "a b; alpha=1.0 transA=0 transB=0 transBatchA=0 transBatchB=0", fused_matmul,
     "y = matmul(a, b) * alpha;"},
    {"SkipLayerNormalization", "x skip g b? bias?; epsilon=1e-12" SKIP_OUTPUTS, NULL,
     SKIP "if has_b { y = layer_norm(total, g, b, axis=-1, eps=epsilon); }"
     "else { y = layer_norm(total, g, axis=-1, eps=epsilon); }"},
    {"SkipSimplifiedLayerNormalization", "x skip g bias?; epsilon=1e-12" SKIP_OUTPUTS, NULL,
     SKIP "y = rms_norm(total, g, axis=-1, eps=epsilon);"},
    {"EmbedLayerNormalization",
     "ids[B,S] segments[B,S]? words places kinds? g b mask[B,S]? positions?; epsilon=1e-12 "
     "mask_index_type=1 -> y lengths total", NULL,
     "if not has_positions { positions[s < S] = s; }"
     "total = gather(words, ids, axis=0) + gather(places, positions, axis=0);"
     "if has_segments { total = total + gather(kinds, segments, axis=0); }"
     "y = layer_norm(total, g, b, axis=-1, eps=epsilon);"
     "if has_mask { lengths = reduce_sum(i32(mask == 1), axes=[1]); }"
     "else { lengths = broadcast(i32(0), [B]); }"},
    {"GroupNorm", "x[N,D0,D1,D2] g b; epsilon=1e-5 groups:int!+ activation=false channels_last=true", NULL,
     "y = group_norm(transpose(x, perm=select(channels_last, [0, 3, 1, 2], [0, 1, 2, 3])), g, b,"
     "               groups=groups, axis=1, eps=epsilon);"
     "if activation { y = silu(y); }"
     "if channels_last { y = transpose(y, perm=[0, 2, 3, 1]); }"},

    {"QuantizeLinear",   EK_ONNX_QUANTISE,   ek_onnx_quantise,   NULL},
    {"DequantizeLinear", EK_ONNX_DEQUANTISE, ek_onnx_dequantise, NULL},
    {"MatMulNBits",
     "a b scales zeros? _? bias?; K:int! N:int! bits=4 block_size:int! accuracy_level=0 "
     "weight_prepacked=0", matmul_bits,
     "w[n, k < K] = (T(" CODE("b", "n,", "k") ") - T(zeros[n, k // block_size])) *"
     "              scales[n, k // block_size];"
     "if has_bias { y = linear(a, w, bias); } else { y = linear(a, w); }"},
    {"GatherBlockQuantized",
     "x[D..,last]~ i scales zeros?~; bits=4 block_size=128 gather_axis=0 quantize_axis=1", gather_blocks,
     "if has_zeros { x[$a k, $z] = f32(x[$a k, $z]) - f32(zeros[$a k // block_size, $z]); }"
     "else { x = f32(x) - middle; }"
     "x[$a k, $z] = U(x[$a k, $z] * f32(scales[$a k // block_size, $z]));"
     "y = gather(x, i, axis=gather_axis);"},
    {"MatMulIntegerToFloat",  "a b a_scale b_scale a_zero? b_zero? bias?", multiply_to_float,     NULL},
    {"DynamicQuantizeMatMul", "x b b_scale b_zero? bias?",                 quantise_and_multiply, NULL},
    {"QGemm", "a[A0,A1] a_scale a_zero b[B0,B1] b_scale b_zero c? y_scale? y_zero?; alpha=1.0 "
              "transA=false transB=false", quantised_gemm, NULL},
    {"QLinearAdd",       QUANTISED("a") QUANTISED("b") TO_QUANTISED, quantised_add,        NULL},
    {"QLinearMul",       QUANTISED("a") QUANTISED("b") TO_QUANTISED, quantised_mul,        NULL},
    {"QLinearSigmoid",   QUANTISED("a") TO_QUANTISED,                quantised_sigmoid,    NULL},
    {"QLinearLeakyRelu", QUANTISED("a") TO_QUANTISED "; alpha=0.01", quantised_leaky_relu, NULL},
    {"QLinearGlobalAveragePool", "a[N,C,D..] a_scale a_zero? " TO_QUANTISED "; channels_last=false",
     quantised_mean, NULL},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_fused = {"ONNX Runtime's fused operators", "com.microsoft", rows};
