/* What one family of operators lends to others. */
#ifndef EK_FRONTEND_ONNX_SHARED_H
#define EK_FRONTEND_ONNX_SHARED_H

#include "frontend/onnx/operator.h"

/* constants.c. Makes a weight of a tensor whose elements are all one known number. */
void ek_onnx_store_factor(ek_onnx_call *c, const char *name);

/* views.c */

/* The axes of `x` that a list of `count` items speaks of: `axes`, or else the first. */
int ek_onnx_listed_axes(ek_onnx_call *c, size_t count, int *axes);

/* A position that counts from the end if it is negative. It may still lie outside the axis. */
const ek_size *ek_onnx_from_start(ek_context *cx, const ek_size *position, const ek_size *extent);

/* Cuts `x` into parts along `axis`, whose extent is `K`. */
void ek_onnx_cut(ek_onnx_call *c, const ek_sizes *lengths, ek_nodes *parts);

/* control.c */

/* Counts so many turns of an unrolled loop towards the limit on nodes, ahead of making them. */
void ek_onnx_spend_turns(ek_onnx_call *c, int64_t turns);

/* Binds `joined`, and gives it. With `stacks`, the axis is a new one. */
ek_node *ek_onnx_join(ek_onnx_call *c, const ek_nodes *parts, int64_t axis, bool stacks);

/* products.c */
void ek_onnx_gemm(ek_onnx_call *c);

/* windows.c. For `x[N,C,D..]` and these attributes, binds what the library's windows take. */
void ek_onnx_slide(ek_onnx_call *c);

#define EK_ONNX_AUTO_PAD "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"
#define EK_ONNX_CONV \
    "group=1 kernel_shape:ints strides:ints dilations:ints pads:ints " EK_ONNX_AUTO_PAD
#define EK_ONNX_CONV_ARGUMENTS "stride=stride, pad=pad, dilation=dilation, groups=group"

/* After that, binds `y` from `x`, `w` and any `b`. */
void ek_onnx_convolve(ek_onnx_call *c);

/* norms.c */

/* Statistics are never narrower than f32, so only a wish for f64 changes `F`. */
bool ek_onnx_widen_to_stash_type(ek_onnx_call *c);

/* The largest terms are counted apart, so that a probability near 1 keeps its logarithm. */
#define EK_ONNX_LOG_SOFTMAX                                                         \
    "below = F(x) - reduce_max(F(x), axes=[axis], keep=true);"                      \
    "peaks = reduce_sum(F(below == 0), axes=[axis], keep=true);"                    \
    "rest = reduce_sum(select(below == 0, 0, exp(below)), axes=[axis], keep=true);" \
    "y = T(below - log1p(peaks - 1 + rest));"

/* attention.c. Tensors are [B, heads, tokens, E]; there are `S` queries and `L` keys. */

/* Splits a tensor of rank 3 into as many heads as the name `heads` stands for. */
void ek_onnx_split_heads(ek_onnx_call *c, const char *name, const char *heads);
#define EK_ONNX_MERGE_HEADS "y = reshape(transpose(y, perm=[0, 2, 1, 3]), [B, S, H * V]);"

/* Narrows `keep` by a condition on query `s` and key `t`, and on `b` if `per_batch` is bound. */
void ek_onnx_keep(ek_onnx_call *c, const char *condition);

/* Binds `y` from `q`, `k`, `v` and `causal`, and any of `bias`, `keep`, `scale` and `softcap`. */
void ek_onnx_attend(ek_onnx_call *c, bool shows_scores);

/* Turns the first `half` pairs of each head by `cosines` and `sines`, which are [B, S, half]. */
void ek_onnx_rotate(ek_onnx_call *c, const char *name);
#define EK_ONNX_ROTATED \
    "if rank == 3 { y = reshape(transpose(x, perm=[0, 2, 1, 3]), extents); } else { y = x; }"

/* resize.c */
void ek_onnx_resize(ek_onnx_call *c);
void ek_onnx_upsample(ek_onnx_call *c);

/* quantising.c */

#define EK_ONNX_QUANTISE "x scale zero?~; axis=1 block_size=0 output_dtype=0 precision=0 saturate=1"
#define EK_ONNX_DEQUANTISE "x~ scale zero?~; axis=1 block_size=0 output_dtype=0"
void ek_onnx_quantise(ek_onnx_call *c);
void ek_onnx_dequantise(ek_onnx_call *c);

/*
 * Binds `y`, `scale` and `zero` for `x`. The range always holds 0. Casts from f64 make the
 * reference evaluator round the scale as others do, since a range that is even about 0 puts `zero`
 * on a tie.
 */
#define EK_ONNX_QUANTISE_DYNAMICALLY                                             \
    "low = minimum(reduce_min(x, axes=[$(rank: #,)]), 0);"                       \
    "high = maximum(reduce_max(x, axes=[$(rank: #,)]), 0);"                      \
    "scale = select(high == low, 1, f32(f64(f32(f64(high) - f64(low))) / 255));" \
    "zero = u8(round(-low / scale));"                                            \
    "y = u8(round(x / scale) + f32(zero));"

/* Binds `y` to the product of `a` and `b`, less `a_zero` and `b_zero` where there are such. */
void ek_onnx_multiply_integers(ek_onnx_call *c);

/* Rounds `y`, which is in steps of its scale, and adds any `y_zero`. */
void ek_onnx_requantise(ek_onnx_call *c);

#endif
