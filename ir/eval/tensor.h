/* Values on the host. */
#ifndef EK_IR_TENSOR_H
#define EK_IR_TENSOR_H

#include "ir/types/type.h"

/* Dense and row-major. */
struct ek_tensor {
    ek_dtype dtype;
    int rank;
    int64_t extents[EK_MAX_RANK];
    void *data; /* read-only where it maps a file */
};

int64_t ek_tensor_elements(const ek_tensor *tensor);
size_t ek_tensor_bytes(const ek_tensor *tensor);

/* Zeroed, with `type`'s extents under `binding`, which may be NULL for a static type. */
ek_tensor *ek_tensor_new(ek_arena *arena, const ek_type *type, const ek_binding *binding);

/* The same, with no data. */
ek_tensor ek_tensor_describe(const ek_type *type, const ek_binding *binding);

/* Zeroed, with the extents of `shape`. */
ek_tensor *ek_tensor_like(ek_arena *arena, const ek_tensor *shape, ek_dtype dtype);

/* A copy with each element cast to `dtype`. */
ek_tensor *ek_tensor_cast(ek_arena *arena, const ek_tensor *tensor, ek_dtype dtype);

/* The tensor itself, or a copy if its elements are misaligned, as they may be in a file. */
const ek_tensor *ek_tensor_aligned(ek_arena *arena, const ek_tensor *tensor);

/* Such as "f32[2, 3]", for messages; in the context's scratch arena. */
const char *ek_tensor_text(ek_context *cx, const ek_tensor *tensor);

#endif
