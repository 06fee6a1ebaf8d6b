/*
 * A kernel, as solvers and generators see it: a fused group of statements, flattened into
 * expressions over buffers. Tensors, layouts, views and library ops are gone. Every address is an
 * offset in elements, a size unless it depends on data.
 *
 * Every kernel has the same form. For each point of `rows`, independently, it runs its sweeps in
 * order. A sweep visits each point of its own axes, feeding its reductions and making its stores:
 *
 *     map       rows: all axes    one sweep with no axes, and stores
 *     softmax   rows: the batch   a sweep for the maximum, one for the sum, one that stores
 *     matmul    rows: m, n        a sweep over k for the sum, then one with no axes that stores
 *
 * Axes of extent 1 are dropped, and neighbours that every address walks as one are merged.
 * Floats narrower than f32 are held in f32: loads widen, and only casts and stores round.
 */
#ifndef EK_PASSES_KERNEL_H
#define EK_PASSES_KERNEL_H

#include "ir/graph/graph.h"
#include "passes/target/target.h"

enum { EK_MAX_REDUCTIONS = 8 };

/*
 * Offsets in the arena and among the constants are multiples of EK_BLOCK_ALIGNMENT, and each of the
 * two blocks must start on a multiple of EK_BASE_ALIGNMENT. So must a GPU's inputs and results; a
 * CPU's need only their elements' alignment.
 */
enum { EK_BLOCK_ALIGNMENT = 256, EK_BASE_ALIGNMENT = 16 };

/* Indices (EK_SIZE_INDEX), ordered so that the last moves through memory fastest. */
typedef struct ek_axes {
    const ek_size *const *items;
    size_t count;
    uint64_t indices;      /* as a set */
    const ek_size *points; /* the product of their extents; may be 0 */
} ek_axes;

typedef struct ek_buffer {
    ek_node *node;  /* whose value it holds once the kernel has run */
    ek_node *owner; /* the same, the start of its in-place updates, or the joined node round it */
    ek_dtype dtype;
    const ek_size *start, *elements; /* the part of the tensor that the kernel is given */
    bool written;  /* buffers that are not written may alias each other; no others do */
    bool constant; /* known when the weights are */
    int alignment; /* in bytes, of its start */
} ek_buffer;

static inline const ek_size *ek_buffer_skipped_bytes(ek_context *cx, const ek_buffer *buffer)
{
    return ek_size_affine(cx, buffer->start, ek_dtype_bytes(buffer->dtype), 0);
}

typedef struct ek_reduction {
    int number; /* EK_EXPR_REDUCED refers to it by this, in later sweeps */
    ek_prim reducer;
    const ek_expr *value; /* accumulated in ek_dtype_computed() of its type */
} ek_reduction;

typedef struct ek_store {
    int buffer;
    const ek_expr *offset, *condition, *value;
} ek_store;

typedef enum ek_order {
    EK_ORDER_ANY,
    /* Points in row-major order, reductions before stores, which see the results so far. */
    EK_ORDER_SERIAL,
    /*
     * One axis and one store. The points are ranked by the store's value: largest first, NaN above
     * all, and equals in their own order. For each rank below `keep`, the point of that rank is
     * stored as an i64, at the store's offset with the axis set to the rank.
     */
    EK_ORDER_RANKED,
    /* Only the first sweep: it runs afresh at each point of every later one that reduces. */
    EK_ORDER_NESTED
} ek_order;

typedef struct ek_sweep {
    ek_axes axes;
    ek_order order;
    const ek_size *keep;
    EK_LIST(ek_reduction) reductions;
    EK_LIST(ek_store) stores;
} ek_sweep;

/*
 * How a constant operand is laid out when the weights are built: as
 * [batch][ceil(outer / panel)][k rounded up to `depth`][panel], where `outer` is its own m or n,
 * each group of axes is flattened row-major, and the padding is 0. A panel of 1 gives rows along k.
 *
 * With a `word`, a quantised rhs stays an expression, and each of its loads is laid out so, over
 * just the steps of k at which it moves. Bytes go as [..][steps / word][panel][word].
 */
typedef struct ek_packing {
    int panel, depth; /* a panel of 0: not packed */
    ek_dtype dtype;
    int word;
    int winograd; /* 2 or 4: the rhs is kept again, transformed for squares of that side */
} ek_packing;

typedef struct ek_operand {
    /* Over batch, k and its own axes. Widening casts are stripped, so it may be a narrow type. */
    const ek_expr *value;
    bool constant;  /* so it can be packed */
    bool quantised; /* an rhs that loads stored codes, so it can be packed with a word */

    /* Set by `pack`. The kernel then has the packed buffer, and `value` loads from that. */
    ek_packing packing;
    int packed_buffer, transformed_buffer;
    ek_exprs packed_loads; /* with a word, in place of that buffer */
} ek_operand;

/*
 * A second reading of a kernel whose first sweep is one sum of products, and whose second has no
 * axes: reduction 0 is the sum over k of lhs[batch, m, k] * rhs[batch, n, k]. Together batch, m and
 * n are the rows. Where m and n both have axes, n has the one that is stored fastest; else it is
 * m that has none.
 */
typedef struct ek_contraction {
    ek_axes batch, m, n, k;
    ek_operand lhs, rhs;
    ek_dtype accumulator;
} ek_contraction;

typedef struct ek_attention ek_attention;

typedef struct ek_kernel {
    ek_module *m;
    const char *name;
    ek_nodes nodes; /* the statements that were fused, in order */
    ek_node
        *anchor; /* holds its notes: the first reduction, an attention's last, or the last node */

    EK_LIST(ek_buffer) buffers;
    ek_sizes dims; /* those that it uses, in order of declaration */
    ek_axes rows;
    EK_LIST(ek_sweep) sweeps;
    int reduction_count;
    ek_contraction *contraction; /* or NULL */
    ek_attention *attention;     /* or NULL */

    /* The kernel as solvers plan it: itself, unless `pack` has changed its operands. */
    const struct ek_kernel *unpacked;

    /* Every size in it, count of points and offset in bytes stays below 2^30 in magnitude. */
    bool fits_32_bits;
} ek_kernel;

typedef EK_LIST(ek_kernel *) ek_kernels;

/* The kernels of a fused graph, in the order of their numbers. They live in the module. */
ek_status ek_kernels_build(ek_graph *g, const ek_target *target, ek_kernels *kernels);

/* Records how a contraction's operands are packed, for later builds of its kernel. */
void ek_packing_note(ek_module *m, ek_node *anchor, const ek_packing *lhs, const ek_packing *rhs);

/* Typical figures (see ek_size_typical), for estimates. */
double ek_kernel_bytes(const ek_kernel *k);      /* each buffer's part that is touched, once */
double ek_kernel_operations(const ek_kernel *k); /* in ek_expr_cost()'s units */

/* At a run's sizes. Every primitive is one operation, but only a contraction's products count. */
double ek_kernel_bytes_at(const ek_kernel *k, const ek_binding *binding);
double ek_kernel_flops_at(const ek_kernel *k, const ek_binding *binding);

#endif
