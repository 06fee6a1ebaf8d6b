/* Sizes with each dim at its upper bound, which is where signatures and statistics give them. */
#ifndef EK_PASSES_API_BOUNDS_H
#define EK_PASSES_API_BOUNDS_H

#include "ir/graph/graph.h"

/* Of a size with no indices in it. It is never negative, and is INT64_MAX if it overflows. */
int64_t ek_size_at_bounds(ek_context *cx, const ek_size *size);

#endif
