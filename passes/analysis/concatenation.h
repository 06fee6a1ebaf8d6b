/* Recognises a statement that only sets whole tensors side by side. */
#ifndef EK_PASSES_CONCATENATION_H
#define EK_PASSES_CONCATENATION_H

#include "passes/analysis/analysis.h"

typedef struct ek_part {
    ek_node *node;
    const ek_size *start; /* along the axis */
} ek_part;

typedef struct ek_concatenation {
    int axis;
    EK_LIST(ek_part) parts; /* in order and none twice, in the scratch arena */
} ek_concatenation;

bool ek_concatenation_find(ek_context *cx, const ek_node *n, ek_concatenation *found);

/* Whether the parts can be stored inside `n`: each is an intermediate that lies as `n` does. */
bool ek_parts_fit(const ek_usage *usage, const ek_node *n, const ek_concatenation *c);

/* The distance between neighbours along an axis of `n`, in elements. */
const ek_size *ek_stride_of(ek_context *cx, const ek_node *n, int axis);

#endif
