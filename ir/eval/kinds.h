/* How the evaluator computes each kind of node. */
#ifndef EK_IR_KINDS_H
#define EK_IR_KINDS_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

/* Where a node's type is a float, its tensor may be of f64 instead. */
typedef struct ek_task {
    const ek_node *node;
    const ek_binding *binding;
    const ek_tensor *const *in;
    ek_tensor *out;     /* zeroed, and not empty */
    ek_arena *arena;    /* released when the task is done */
    size_t rank, ranks; /* for a collective, whose `in` has what each rank sends */
} ek_task;

void ek_evaluate_statement(const ek_task *task);
void ek_evaluate_store(const ek_task *task);
void ek_evaluate_scatter(const ek_task *task);
void ek_evaluate_scan(const ek_task *task);
void ek_evaluate_sort(const ek_task *task);
void ek_evaluate_collective(const ek_task *task);

#endif
