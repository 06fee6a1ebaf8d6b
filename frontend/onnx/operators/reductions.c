/* Reductions, scans, sorts and losses. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Binds `axes` to a plain list, and `count` to the number of elements that each result reduces. */
static void over_axes(ek_onnx_call *c)
{
    ek_context *cx = c->r->cx;
    const ek_type *x = ek_onnx_type(c, "x");
    const ek_size *listed[EK_MAX_RANK], *count = ek_size_constant(cx, 1);
    int axes[EK_MAX_RANK], length = ek_onnx_axes(c, "axes", x->rank, axes);

    if (!length && !ek_onnx_int(c, "noop_with_empty_axes"))
        for (; length < x->rank; length++)
            axes[length] = length;
    for (int i = 0; i < length; i++) {
        listed[i] = ek_size_constant(cx, axes[i]);
        count = ek_size_mul(cx, count, x->extents[axes[i]]);
    }
    ek_onnx_let_list(c, "axes", listed, (size_t)length);
    ek_onnx_let(c, "count", count);
}

static void top_k(ek_onnx_call *c)
{
    ek_onnx_along_axis(c);
    ek_onnx_let(c, "k", ek_onnx_size(c, "k"));
}

#define REDUCE(name, statements) \
    {name, "x axes?; axes:ints keepdims=true noop_with_empty_axes=0", over_axes, statements}
#define OVER(reducer, x) reducer "(" x ", axes=axes, keep=keepdims)"

#define POSITION(name, op)                                                        \
    {name, "x; axis=0 keepdims=true select_last_index=false", ek_onnx_along_axis, \
     "if select_last_index {"                                                     \
     "  reversed[$a k < K, $z] = x[$a K - 1 - k, $z];"                            \
     "  y = K - 1 - " op "(reversed, axis=axis);"                                 \
     "} else { y = " op "(x, axis=axis); }"                                       \
     "if keepdims { y = unsqueeze(y, axis=axis); }"}

/* An exclusive scan is a scan of what comes before; a reversed one, a scan of the reverse. */
#define SCAN(name, neutral, scan)                                                \
    {name, "x axis; exclusive=false reverse=false", ek_onnx_along_axis,          \
     "if reverse { x[$a k < K, $z] = x[$a K - 1 - k, $z]; }"                     \
     "if exclusive { x[$a k < K, $z] = x[$a k - 1, $z] else " neutral "; }" scan \
     "if reverse { y[$a k < K, $z] = y[$a K - 1 - k, $z]; }"}

#define LOSS_SIGNATURE "x[N,C,D..] target factors[C]?; ignore_index:int reduction=mean|sum|none"
#define LOSS                                                                    \
    "if has_factors { factor = W(gather(factors, target, axis=0)); }"           \
    "else { factor = broadcast(W(1), [N, $(D: D[#],)]); }"                      \
    "loss[n, $(D: d#,)] = -W(x[n, target[n, $(D: d#,)], $(D: d#,)] else 0);"    \
    "loss = loss * factor;"                                                     \
    "if has_ignore_index {"                                                     \
    "  loss = select(i64(target) == ignore_index, 0, loss);"                    \
    "  factor = select(i64(target) == ignore_index, 0, factor);"                \
    "}"                                                                         \
    "const axes = [0, $(D: # + 1,)];"                                           \
    "if reduction != \"none\" { loss = reduce_sum(loss, axes=axes); }"          \
    "if reduction == \"mean\" { loss = loss / reduce_sum(factor, axes=axes); }" \
    "y = T(loss);"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    REDUCE("ReduceSum",       "y = " OVER("reduce_sum", "x") ";"),
    REDUCE("ReduceProd",      "y = " OVER("reduce_prod", "x") ";"),
    REDUCE("ReduceMax",       "y = " OVER("reduce_max", "x") ";"),
    REDUCE("ReduceMin",       "y = " OVER("reduce_min", "x") ";"),
    REDUCE("ReduceL1",        "y = " OVER("reduce_sum", "abs(x)") ";"),
    REDUCE("ReduceL2",        "y = T(sqrt(" OVER("reduce_sum", "square(F(x))") "));"),
    REDUCE("ReduceSumSquare", "y = T(" OVER("reduce_sum", "square(W(x))") ");"),
    REDUCE("ReduceLogSum",    "y = T(log(" OVER("reduce_sum", "F(x)") "));"),
    REDUCE("ReduceMean",      "if is_float { y = " OVER("reduce_mean", "x") "; }"
                              "else { y = T(quotient(" OVER("reduce_sum", "i64(x)") ", i64(count))); }"),
    REDUCE("ReduceLogSumExp", "peak = reduce_max(F(x), axes=axes, keep=true);"
                              "peak = select(abs(peak) == inf, 0, peak);"
                              "y = log(reduce_sum(exp(F(x) - peak), axes=axes, keep=true)) + peak;"
                              "y = T(" OVER("reduce_sum", "y") ");"),
    POSITION("ArgMax", "argmax"),
    POSITION("ArgMin", "argmin"),
    SCAN("CumSum",  "0", "y = cumsum(x, axis=axis);"),
    SCAN("CumProd", "1", "y[$a k < K, $z] = prod[j](select(j <= k, x[$a j, $z], 1));"),
    {"LogCumSumExp", "x; axis=0", ek_onnx_along_axis,
     "peak[$a k < K, $z] = max[j](select(j <= k, F(x[$a j, $z]), -inf));"
     "peak = select(abs(peak) == inf, 0, peak);"
     "total[$a k, $z] = sum[j](select(j <= k, exp(F(x[$a j, $z]) - peak[$a k, $z]), 0));"
     "y = T(log(total) + peak);"},
    {"TopK", "x k?; k:int axis=-1 largest=true sorted=true -> y positions", top_k,
     "if largest { keys = x; }"
     "else if is_float { keys = select(x == x, -x, -inf); }"
     "else { keys = ~x; }"
     "positions = top_k_indices(keys, k=k, axis=axis);"
     "y[$a j, $z] = x[$a positions[$a j, $z], $z] else 0;"},
    {"NegativeLogLikelihoodLoss", LOSS_SIGNATURE, NULL, LOSS},
    {"SoftmaxCrossEntropyLoss", LOSS_SIGNATURE " -> y log_prob", NULL,
     "const axis = 1;" EK_ONNX_LOG_SOFTMAX "x = y; log_prob = y;" LOSS},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_reductions = {"Reductions, scans and losses", "", rows};
