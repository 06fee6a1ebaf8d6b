/*
 * A second reading of a kernel that is an attention. Its first four sweeps are the reductions of
 * ek_attention_role, with those numbers, and the fifth has no axes and stores. The first is nested
 * in the next three, which run along the keys: so plain loops can compute it too, if slowly.
 */
#ifndef EK_PASSES_KERNEL_ATTENTION_H
#define EK_PASSES_KERNEL_ATTENTION_H

#include "passes/analysis/attention.h"
#include "passes/kernel/internal.h"

struct ek_attention {
    /* Together these are the rows. Heads that share their keys are queries. */
    ek_axes batch, query, value;
    ek_axes key, depth; /* one axis each */
    ek_operand q, k, v;

    /*
     * A query sees the keys below `visible`, which never falls from one query to the next and may
     * lie outside the keys' range. Those have `slope` times `score`, an expression of the dot; the
     * rest, -inf.
     */
    const ek_size *visible;
    const ek_expr *score;
    double slope; /* positive */

    double floor; /* of the peak; -inf for none */
    bool normalised, drops_nans;
    ek_dtype
        multiplied; /* f16, bf16 or f32: holds q, k and v, and the mix's weights may round to it */
};

/* Adds the four reductions to a kernel that has the mix's rows, whose indices are `row_at`. */
void ek_sweeps_of_attention(ek_flattener *f, const ek_attention_match *match,
                            const ek_size *const *row_at);

/* Once the kernel's axes are tidy. */
void ek_kernel_read_attention(ek_kernel *k, const ek_attention_match *match);

#endif
