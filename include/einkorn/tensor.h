/*
 * Dense row-major values on the host, and NumPy files of them. A tensor belongs to one context, and
 * to the thread that is using it.
 */
#ifndef EINKORN_TENSOR_H
#define EINKORN_TENSOR_H

#include <einkorn/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The extents and the elements are copied. NULL `elements` give zeros. */
ek_status ek_tensor_create(ek_context *context, ek_dtype dtype, int rank, const int64_t *extents,
                           const void *elements, ek_tensor **tensor);

/*
 * Reads a `.npy` file, which must not change while the tensor lives. `wanted` may be EK_NO_DTYPE.
 * It matters only if it is a type that NumPy lacks: a file of that type's bits, or of f32, then
 * gives it.
 */
ek_status ek_tensor_load(ek_context *context, const char *path, ek_dtype wanted,
                         ek_tensor **tensor);

/* Writes a `.npy` file, whole or not at all. Types that NumPy lacks become f32. */
ek_status ek_tensor_save(const ek_tensor *tensor, const char *path);

/* NULL is allowed. */
void ek_tensor_destroy(ek_tensor *tensor);

typedef struct ek_tensor_info {
    size_t size;
    const char *type; /* such as "f32[2, 3]" */
    ek_dtype dtype;
    int rank;
    const int64_t *extents;
    int64_t count; /* of elements */
    const void *elements;
} ek_tensor_info;

/* Lives as long as the tensor. NULL for NULL. */
const ek_tensor_info *ek_tensor_get_info(const ek_tensor *tensor);

/* Copies `count` elements, from number `first` on, cast to `dtype` as the language casts. */
ek_status ek_tensor_read(const ek_tensor *tensor, int64_t first, int64_t count, ek_dtype dtype,
                         void *elements);

#ifdef __cplusplus
}
#endif

#endif
