/* Public tensors. */
#include "passes/api/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "frontend/tensors/npy.h"
#include "passes/api/handle.h"
#include "passes/api/types.h"

typedef struct tensor_handle {
    ek_tensor tensor; /* first, so that a pointer to it is one to the handle */
    ek_tensor_info info;
    ek_arena *arena;
} tensor_handle;

static const tensor_handle *handle_of(const ek_tensor *tensor)
{
    return (const tensor_handle *)tensor;
}

static ek_context *context_of(const ek_tensor *tensor)
{
    return handle_of(tensor)->arena->cx;
}

/* Gives the draft's arena, in which the elements live, to a new handle. */
static ek_tensor *hand_over(ek_draft *draft, const ek_tensor *tensor)
{
    ek_arena *arena = draft->handle;
    tensor_handle *handle = EK_NEW(arena, tensor_handle, 1);

    handle->tensor = *tensor;
    handle->arena = arena;
    handle->info = (ek_tensor_info){
        .size = sizeof handle->info,
        .type = ek_arena_format(arena, "%s", ek_tensor_text(arena->cx, tensor)),
        .dtype = tensor->dtype,
        .rank = tensor->rank,
        .extents = handle->tensor.extents,
        .count = ek_tensor_elements(tensor),
        .elements = tensor->data,
    };
    draft->handle = NULL;
    return &handle->tensor;
}

ek_tensor *ek_tensor_new_handle(ek_context *cx, const ek_tensor *tensor)
{
    ek_draft *draft = ek_draft_arena(cx);
    ek_tensor copy = *tensor;
    size_t size = ek_tensor_bytes(tensor);

    copy.data = ek_arena_alloc(draft->handle, size, 1);
    if (tensor->data)
        memcpy(copy.data, tensor->data, size);
    return hand_over(draft, &copy);
}

ek_status ek_tensor_check_handle(ek_context *cx, const ek_tensor *tensor)
{
    EK_NEED(cx, tensor);
    return ek_handle_check_context(cx, context_of(tensor), "the tensor");
}

static ek_status create(ek_context *cx, ek_dtype dtype, int rank, const int64_t *extents,
                        const void *elements, ek_tensor **tensor)
{
    ek_tensor made = {.dtype = dtype, .rank = rank, .data = (void *)elements};

    EK_NEED(cx, tensor);
    EK_TRY(ek_dtype_check(cx, dtype));
    if (rank < 0 || rank > EK_MAX_RANK)
        return ek_fail(cx, EK_MISUSE, EK_NOWHERE, "a rank of %d is not from 0 to %d", rank,
                       EK_MAX_RANK);
    if (rank)
        EK_NEED(cx, extents);

    int64_t bound = ek_dtype_bytes(dtype);
    for (int axis = 0; axis < rank; axis++) {
        made.extents[axis] = extents[axis];
        if (extents[axis] < 0 || __builtin_mul_overflow(bound, EK_MAX(extents[axis], 1), &bound))
            return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                           "extent %" PRId64 " of axis %d is negative, or gives 2^63 bytes or more",
                           extents[axis], axis);
    }
    *tensor = ek_tensor_new_handle(cx, &made);
    return EK_OK;
}

ek_status ek_tensor_create(ek_context *context, ek_dtype dtype, int rank, const int64_t *extents,
                           const void *elements, ek_tensor **tensor)
{
    EK_ENTRY(context, context, create(context, dtype, rank, extents, elements, tensor));
}

static ek_status load(ek_context *cx, const char *path, ek_dtype wanted, ek_tensor **tensor)
{
    ek_tensor *loaded;

    EK_NEED(cx, path);
    EK_NEED(cx, tensor);
    if (wanted != EK_NO_DTYPE)
        EK_TRY(ek_dtype_check(cx, wanted));

    ek_draft *draft = ek_draft_arena(cx);
    EK_TRY(ek_npy_read(draft->handle, path, wanted, &loaded));
    *tensor = hand_over(draft, loaded);
    return EK_OK;
}

ek_status ek_tensor_load(ek_context *context, const char *path, ek_dtype wanted, ek_tensor **tensor)
{
    EK_ENTRY(context, context, load(context, path, wanted, tensor));
}

static ek_status save(ek_context *cx, const ek_tensor *tensor, const char *path)
{
    EK_NEED(cx, path);

    ek_output output = ek_npy_output(&cx->scratch, path, tensor);
    return ek_files_write(cx, &output, 1);
}

ek_status ek_tensor_save(const ek_tensor *tensor, const char *path)
{
    EK_ENTRY(tensor, context_of(tensor), save(context_of(tensor), tensor, path));
}

void ek_tensor_destroy(ek_tensor *tensor)
{
    if (tensor)
        ek_handle_arena_free(handle_of(tensor)->arena);
}

const ek_tensor_info *ek_tensor_get_info(const ek_tensor *tensor)
{
    return tensor ? &handle_of(tensor)->info : NULL;
}

static ek_status read_elements(const ek_tensor *tensor, int64_t first, int64_t count,
                               ek_dtype dtype, void *elements)
{
    ek_context *cx = context_of(tensor);

    EK_TRY(ek_dtype_check(cx, dtype));
    if (first < 0 || count < 0 || count > ek_tensor_elements(tensor) - first)
        return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                       "%s has no %" PRId64 " elements from number %" PRId64 " on",
                       ek_tensor_text(cx, tensor), count, first);
    if (count)
        EK_NEED(cx, elements);
    for (int64_t i = 0; i < count; i++) {
        ek_scalar value = ek_scalar_load(tensor->data, first + i, tensor->dtype);

        ek_scalar_store(elements, i, dtype, ek_scalar_cast(value, tensor->dtype, dtype));
    }
    return EK_OK;
}

ek_status ek_tensor_read(const ek_tensor *tensor, int64_t first, int64_t count, ek_dtype dtype,
                         void *elements)
{
    EK_ENTRY(tensor, context_of(tensor), read_elements(tensor, first, count, dtype, elements));
}
