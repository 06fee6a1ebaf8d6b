/* The shape rules and expansions that the op table lists, and what they share. */
#ifndef EK_IR_RULES_H
#define EK_IR_RULES_H

#include "ir/infer/inference.h"
#include "ir/ops/op.h"

typedef ek_status ek_shape_rule(ek_inference *inference, ek_node *n);
typedef ek_node *ek_expansion(ek_builder *b, const ek_node *n);

/* expand.c */
ek_expansion ek_expand_map;

/* views.c */
ek_shape_rule ek_shape_reshape, ek_shape_transpose, ek_shape_squeeze, ek_shape_unsqueeze,
    ek_shape_broadcast, ek_shape_slice, ek_shape_pad;
ek_expansion ek_expand_reshape, ek_expand_transpose, ek_expand_broadcast, ek_expand_slice,
    ek_expand_pad;

/* copies.c */
ek_shape_rule ek_shape_concat, ek_shape_gather, ek_shape_scatter, ek_shape_store;
ek_expansion ek_expand_concat, ek_expand_gather;

/* reductions.c */
ek_shape_rule ek_shape_total, ek_shape_mean, ek_shape_extreme, ek_shape_position, ek_shape_cumsum,
    ek_shape_top_k_values, ek_shape_top_k_indices;
ek_expansion ek_expand_reduce_sum, ek_expand_reduce_prod, ek_expand_reduce_mean,
    ek_expand_reduce_max, ek_expand_reduce_min, ek_expand_argmax, ek_expand_argmin,
    ek_expand_top_k_values;

/* contractions.c */
ek_shape_rule ek_shape_matmul, ek_shape_linear, ek_shape_conv, ek_shape_conv_transpose;
ek_expansion ek_expand_matmul, ek_expand_linear, ek_expand_conv, ek_expand_conv_transpose;
const ek_size *ek_macs_conv_transpose(ek_context *cx, const ek_node *n);

/* pools.c */
ek_shape_rule ek_shape_max_pool, ek_shape_avg_pool;
ek_expansion ek_expand_max_pool, ek_expand_avg_pool;

/* norms.c */
ek_shape_rule ek_shape_norm, ek_shape_group_norm;
ek_expansion ek_expand_layer_norm, ek_expand_rms_norm, ek_expand_batch_norm, ek_expand_group_norm;

/* networks.c */
ek_shape_rule ek_shape_softmax, ek_shape_attention;
ek_expansion ek_expand_softmax, ek_expand_log_softmax, ek_expand_attention;

/* ranks.c */
ek_shape_rule ek_infer_shard, ek_shape_all_reduce, ek_shape_all_gather, ek_shape_reduce_scatter,
    ek_shape_all_to_all, ek_shape_blocks;
ek_expansion ek_expand_all_gather, ek_expand_reduce_scatter, ek_expand_all_to_all;

/* For shape rules. Each reports its own error, at the node and after the op's name. */

ek_status ek_rule_error(ek_inference *inference, const ek_node *n, const char *format, ...)
    EK_PRINTF(3, 4);

/* The first `count` inputs have one element type, of these classes. */
ek_status ek_rule_operands(ek_inference *inference, const ek_node *n, int count, ek_class classes);

/* `most` is `fewest`, or EK_MAX_RANK. */
ek_status ek_rule_rank(ek_inference *inference, const ek_node *n, const ek_node *operand,
                       int fewest, int most);

/* Negative axes count from the end. */
ek_status ek_rule_agree(ek_inference *inference, const ek_node *n, const ek_node *a, int a_axis,
                        const ek_node *b, int b_axis);

/* `divisor`, which messages call `what`, is positive and divides an axis of the operand. */
ek_status ek_rule_divides(ek_inference *inference, const ek_node *n, const char *what,
                          const ek_size *divisor, const ek_node *operand, int axis);

/* The operand has this shape. `what` is its part in the op. */
ek_status ek_rule_shape(ek_inference *inference, const ek_node *n, const char *what,
                        const ek_node *operand, int rank, const ek_size *const *extents);

/* The operand broadcasts to this shape. */
ek_status ek_rule_broadcasts(ek_inference *inference, const ek_node *n, const ek_node *operand,
                             int rank, const ek_size *const *extents);

/* These check `axis`, or a list of distinct axes, and rewrite negative ones in the node. */
ek_status ek_rule_axis(ek_inference *inference, ek_node *n, int rank, int *axis);
ek_status ek_rule_named_axis(ek_inference *inference, ek_node *n, const char *name, int rank,
                             int *axis);
ek_status ek_rule_axes(ek_inference *inference, ek_node *n, const char *name, int rank);

/* A list of at most EK_MAX_RANK sizes. */
ek_status ek_rule_sizes(ek_inference *inference, const ek_node *n, const char *name,
                        const ek_size **sizes, int *count);

/* A list of `count` sizes, or one for all. With `pairs`, an entry may be `[before, after]`. */
ek_status ek_rule_per_axis(ek_inference *inference, const ek_node *n, const char *name, int count,
                           bool pairs);

/* What such an attribute says of one axis. `side` is 1 for the second of a pair, else 0. */
const ek_size *ek_node_per_axis(ek_context *cx, const ek_node *n, const char *name, int axis,
                                int side);

/* The result is like the first input, but for its element type and its extent on one axis. */
ek_status ek_rule_resized(ek_inference *inference, ek_node *n, ek_dtype dtype, int axis,
                          const ek_size *extent);

/* For expansions. */

/* The indices that were declared after the first `rank`: a statement's reducers. */
uint64_t ek_build_reducers(const ek_builder *b, int rank);

/* Ends a statement that reduces `value` over those. */
ek_node *ek_build_reduction(ek_builder *b, const char *suffix, int rank, ek_prim reducer,
                            const ek_expr *value);

/* A sum over those, divided by the number of its terms. */
const ek_expr *ek_build_average(ek_builder *b, const ek_expr *total, int rank);

/* Indices for `type`, with the one for `axis` last, to reduce over. */
void ek_build_rows(ek_builder *b, const ek_type *type, int axis, const ek_size **indices);

/* An unguarded read, converted to `dtype`. */
const ek_expr *ek_build_read_as(ek_builder *b, ek_dtype dtype, ek_node *node,
                                const ek_size *const *subscripts);

/* Reads a statistic of rows, which lacks the axis that the rows lie along. */
const ek_expr *ek_build_read_row(ek_builder *b, ek_node *statistic,
                                 const ek_size *const *subscripts, int axis);

/* A size, and a numeric attribute, as values of `dtype`. */
const ek_expr *ek_build_count(ek_builder *b, ek_dtype dtype, const ek_size *size);
const ek_expr *ek_build_number(ek_builder *b, ek_dtype dtype, const ek_attr *attr);

#endif
