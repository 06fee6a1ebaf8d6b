/* Places blocks in one arena, so that no two that are live at once overlap. */
#ifndef EK_PASSES_ALLOCATOR_H
#define EK_PASSES_ALLOCATOR_H

#include "ir/types/size.h"

typedef struct ek_block {
    const ek_size *bytes;
    size_t first, last; /* the steps at which it is live, both included */
    const ek_size *offset;
} ek_block;

/*
 * Sets the offsets of blocks that come in order of `first`, and returns the arena's size, which is
 * unknown if it could pass 2^63.
 */
const ek_size *ek_blocks_place(ek_context *cx, ek_block *blocks, size_t count, int64_t alignment);

#endif
