/* Sizes with each dim at its upper bound. */
#include "passes/api/bounds.h"

static const ek_size *raise_dim(const ek_size *leaf, void *cx)
{
    return leaf->kind == EK_SIZE_DIM ? ek_size_constant(cx, leaf->range.high) : leaf;
}

int64_t ek_size_at_bounds(ek_context *cx, const ek_size *size)
{
    const ek_size *raised = ek_size_map(cx, size, raise_dim, cx);

    return ek_size_is_constant(raised) ? EK_MAX(raised->value, 0) : INT64_MAX;
}
