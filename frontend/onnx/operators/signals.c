/* Fourier transforms, as products with their matrices; windows; and mel filters. */
#include "frontend/onnx/operator.h"

/* `turn[k, j]` is the angle of sample `j` in bin `k`, reduced while it is still a whole number. */
#define ANGLES(bins, samples)                                                           \
    "turn[k < " bins ", j < " samples "] = f64(k * j % length) * (6.283185307179586 / " \
    "f64(length));"

/* Binds `basis`, which takes part `u` of sample `j` to part `v` of bin `k`. */
#define BASIS(sign, parts)                          \
    "basis[k, v < " parts ", j, u < given_parts] =" \
    "    select(u == v, cos(turn[k, j]), f64(" sign " * (v - u)) * sin(turn[k, j]));"

static void fourier(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    int64_t preset = c->opset < 20 ? 1 : -2;
    int axis = ek_onnx_axis(c, ek_onnx_has(c, "axis") ? ek_onnx_int(c, "axis") : preset, x->rank);

    if (axis == x->rank - 1)
        ek_onnx_fail(c, "the last axis holds the parts of a number, and cannot be transformed");
    ek_onnx_need(c, "given_parts == 1 or given_parts == 2", "a number has one part or two");
    ek_onnx_around(c, x, axis);
    ek_onnx_let_list(c, "after", x->extents + axis + 1, (size_t)(x->rank - axis - 2));
    if (ek_onnx_has(c, "length"))
        ek_onnx_let(c, "length", ek_onnx_size(c, "length"));
    else
        ek_onnx_run(
            c, "if inverse and onesided { const length = 2 * K - 2; } else { const length = K; }");
}

static void frames(ek_onnx_call *c)
{
    if (ek_onnx_type(c, "x")->rank == 2)
        ek_onnx_run(c, "x = unsqueeze(x, axis=2);");
    ek_onnx_let(c, "step", ek_onnx_size(c, "step"));
    if (ek_onnx_has(c, "length"))
        ek_onnx_let(c, "length", ek_onnx_size(c, "length"));
    ek_onnx_match(c, "x[B,S,given_parts] window[length]");
    if (!ek_onnx_has(c, "length"))
        ek_onnx_run(c, "const length = S;");
    ek_onnx_need(c, "step > 0 and length <= S and given_parts >= 1 and given_parts <= 2",
                 "no frame fits the signal");
}

static void window(ek_onnx_call *c)
{
    ek_onnx_let(c, "size", ek_onnx_size(c, "size"));
    ek_onnx_let_dtype(c, "U", ek_onnx_dtype(c, "output_datatype"));
    ek_onnx_run(c, "if periodic { const period = size; } else { const period = size - 1; }"
                   "turn[i < size] = f64(i) * 6.283185307179586 / f64(period);");
}

static void mel(ek_onnx_call *c)
{
    ek_onnx_let(c, "bands", ek_onnx_size(c, "bands"));
    ek_onnx_let(c, "length", ek_onnx_size(c, "length"));
    ek_onnx_let_dtype(c, "U", ek_onnx_dtype(c, "output_datatype"));
}

#define WINDOW "size; output_datatype=1 periodic=true"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"DFT", "x[D..,given_parts] length? axis?; axis:int inverse=false onesided=false", fourier,
     "if inverse and onesided {"
     /* Each bin but the first and the middle one stands for its mirror image too. */
     ANGLES("length", "minimum(K, length // 2 + 1)") BASIS("1", "1")
     "  basis[k, v, j, u] = basis[k, v, j, u] * select(j == 0 or 2 * j == length, 1.0, 2.0);"
     "} else {"
     "  if onesided { const bins = length // 2 + 1; } else { const bins = length; }"
     ANGLES("bins", "minimum(K, length)") BASIS("select(inverse, 1, -1)", "2")
     "}"
     "if inverse { basis = basis / f64(length); }"
     "y[$a k, $z v] = sum[j < minimum(K, length), u](basis[k, v, j, u] * f64(x[$a j, $z u]));"
     "y = T(y);"},
    {"STFT", "x step window? length?; onesided=true", frames,
     "if onesided { const bins = length // 2 + 1; } else { const bins = length; }"
     ANGLES("bins", "length") BASIS("-1", "2")
     "if has_window { basis[k, v, j, u] = basis[k, v, j, u] * f64(window[j]); }"
     "basis = F(basis);"
     "y[b, f < (S - length) // step + 1, k, v] ="
     "    sum[j, u](basis[k, v, j, u] * F(x[b, f * step + j, u]));"
     "y = T(y);"},
    {"HannWindow",     WINDOW, window, "y = U(0.5 - 0.5 * cos(turn));"},
    {"HammingWindow",  WINDOW, window, "y = U((25 - 21 * cos(turn)) / 46);"},
    {"HammingWindow-29",  WINDOW " alpha=0.54 beta=0.46", window, "y = U(alpha - beta * cos(turn));"},
    {"BlackmanWindow", WINDOW, window, "y = U(0.42 - 0.5 * cos(turn) + 0.08 * cos(2 * turn));"},
    {"MelWeightMatrix", "bands length rate lowest highest; output_datatype=1", mel,
     "low = log(1 + f64(reshape(lowest, [])) / 700);"
     "high = log(1 + f64(reshape(highest, [])) / 700);"
     "mels[i < bands + 2] = low[] + (high[] - low[]) * f64(i) / f64(bands + 2);"
     "edge = floor(f64(length + 1) * 700 * expm1(mels) / f64(reshape(rate, [])));"
     "rise[j < length // 2 + 1, i < bands] = (f64(j) - edge[i]) / (edge[i + 1] - edge[i]);"
     "fall[j < length // 2 + 1, i < bands] = (edge[i + 2] - f64(j)) / (edge[i + 2] - edge[i + 1]);"
     "y[j, i] = U(select(f64(j) == edge[i + 1], 1,"
     "                   maximum(select(f64(j) < edge[i + 1], rise[j, i], fall[j, i]), 0)));"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_signals = {"Signals", "", rows};
