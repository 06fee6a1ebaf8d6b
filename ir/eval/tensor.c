/* Values on the host. */
#include "ir/eval/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "ir/eval/elements.h"

/* Saturates, so that a tensor too large to count is too large to allocate. */
int64_t ek_tensor_elements(const ek_tensor *tensor)
{
    int64_t elements = 1;

    for (int axis = 0; axis < tensor->rank; axis++)
        if (__builtin_mul_overflow(elements, tensor->extents[axis], &elements))
            elements = INT64_MAX;
    return elements;
}

size_t ek_tensor_bytes(const ek_tensor *tensor)
{
    size_t bytes;

    if (__builtin_mul_overflow(ek_tensor_elements(tensor), ek_dtype_bytes(tensor->dtype), &bytes))
        return SIZE_MAX;
    return bytes;
}

ek_tensor ek_tensor_describe(const ek_type *type, const ek_binding *binding)
{
    ek_tensor tensor = {.dtype = type->dtype, .rank = type->rank};

    for (int axis = 0; axis < type->rank; axis++)
        tensor.extents[axis] = ek_size_evaluate(type->extents[axis], binding);
    return tensor;
}

ek_tensor *ek_tensor_like(ek_arena *arena, const ek_tensor *shape, ek_dtype dtype)
{
    ek_tensor *tensor = ek_arena_copy(arena, shape, 1, sizeof *shape);

    tensor->dtype = dtype;
    tensor->data = ek_arena_alloc(arena, ek_tensor_bytes(tensor), 1);
    return tensor;
}

ek_tensor *ek_tensor_new(ek_arena *arena, const ek_type *type, const ek_binding *binding)
{
    ek_tensor shape = ek_tensor_describe(type, binding);

    return ek_tensor_like(arena, &shape, shape.dtype);
}

ek_tensor *ek_tensor_cast(ek_arena *arena, const ek_tensor *tensor, ek_dtype dtype)
{
    ek_tensor *result = ek_tensor_like(arena, tensor, dtype);

    ek_elements_copy(result, 0, tensor, 0, ek_tensor_elements(tensor));
    return result;
}

const ek_tensor *ek_tensor_aligned(ek_arena *arena, const ek_tensor *tensor)
{
    bool is_aligned = (uintptr_t)tensor->data % ek_dtype_bytes(tensor->dtype) == 0;

    return is_aligned ? tensor : ek_tensor_cast(arena, tensor, tensor->dtype);
}

const char *ek_tensor_text(ek_context *cx, const ek_tensor *tensor)
{
    ek_text text = {.arena = &cx->scratch};

    ek_text_format(&text, "%s[", ek_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        ek_text_format(&text, "%s%" PRId64, axis ? ", " : "", tensor->extents[axis]);
    ek_text_put(&text, "]");
    return ek_text_get(&text);
}
