/* The reference evaluator: plain loops in f64, sharing no code with the kernel generators. */
#ifndef EK_IR_EVALUATE_H
#define EK_IR_EVALUATE_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

typedef struct ek_evaluation {
    ek_binding binding;

    /*
     * Gives the value of an input or a weight, in the node's type. It is never written to, and need
     * not be aligned. It may be made in `arena`, which is released after the value's last use.
     */
    ek_status (*fetch)(const ek_node *leaf, void *user, ek_arena *arena, const ek_tensor **value);
    void *user;

    /* Keeps intermediate floats in f64. Otherwise each is rounded to its node's type. */
    bool wide;
} ek_evaluation;

/*
 * Computes the `wanted` nodes of an expanded graph, and only what they need, into tensors of their
 * own types in `arena`. It follows data edges alone, and ignores ids and notes.
 */
ek_status ek_evaluate(ek_module *m, const ek_evaluation *how, ek_node *const *wanted, size_t count,
                      ek_arena *arena, ek_tensor **values);

/* The same for several ranks, in step. `how` has an entry for each, and `values` a row for each. */
ek_status ek_evaluate_ranks(ek_module *m, const ek_evaluation *how, size_t ranks,
                            ek_node *const *wanted, size_t count, ek_arena *arena,
                            ek_tensor **values);

#endif
