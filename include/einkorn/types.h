/*
 * Sizes and types. Both are interned in a context and live as long as it does: two are equal just
 * if they are the same pointer, and their hashes are the same in every process. They never change,
 * so any thread may read one; making one uses the context.
 */
#ifndef EINKORN_TYPES_H
#define EINKORN_TYPES_H

#include <einkorn/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_size ek_size; /* an integer: a number, or an expression over run-time dims */
typedef struct ek_type ek_type;

ek_status ek_constant_size_get(ek_context *context, int64_t value, const ek_size **size);

/* A run-time size, with 0 <= low <= high. Both bounds are included. */
ek_status ek_dim_size_get(ek_context *context, const char *name, int64_t low, int64_t high,
                          const ek_size **size);

/* `operation` is "+", "-", "*", "//", "%", "minimum" or "maximum". The result is simplified. */
ek_status ek_binary_size_get(ek_context *context, const char *operation, const ek_size *a,
                             const ek_size *b, const ek_size **size);

/* Every value of the size lies between these, and they are equal for a number. 0 for NULL. */
int64_t ek_size_get_low(const ek_size *size);
int64_t ek_size_get_high(const ek_size *size);

/* Its value, given `count` dims by name. Those that it uses must be there, and within bounds. */
ek_status ek_size_compute(ek_context *context, const ek_size *size, const char *const *names,
                          const int64_t *values, size_t count, int64_t *value);

/* Such as "2 * B + 1". The text lives as long as the context. */
ek_status ek_size_get_text(ek_context *context, const ek_size *size, const char **text);

typedef enum ek_type_kind {
    EK_TYPE_NONE = -1, /* of NULL */
    EK_TYPE_SCALAR,
    EK_TYPE_VARIABLE, /* an element type that `shapes` has yet to bind */
    EK_TYPE_VECTOR,
    EK_TYPE_TENSOR,
    EK_TYPE_POINTER,
    EK_TYPE_SIGNATURE
} ek_type_kind;

ek_status ek_scalar_type_get(ek_context *context, ek_dtype dtype, const ek_type **type);
ek_status ek_vector_type_get(ek_context *context, ek_dtype dtype, int lanes, const ek_type **type);
ek_status ek_tensor_type_get(ek_context *context, ek_dtype dtype, int rank,
                             const ek_size *const *extents, const ek_type **type);
ek_status ek_pointer_type_get(ek_context *context, const ek_type *pointee, const ek_type **type);
ek_status ek_signature_type_get(ek_context *context, const ek_type *const *parameters,
                                size_t parameter_count, const ek_type *const *results,
                                size_t result_count, const ek_type **type);

/* A type that lacks the part, a position past the end, and NULL give NULL, 0 or EK_NO_DTYPE. */
ek_type_kind ek_type_get_kind(const ek_type *type);
uint64_t ek_type_get_hash(const ek_type *type);
ek_dtype ek_type_get_dtype(const ek_type *type);                  /* of its scalars */
const ek_type *ek_type_get_element(const ek_type *type);          /* a pointer's is its pointee */
int ek_type_get_rank(const ek_type *type);                        /* a vector's is 1 */
const ek_size *ek_type_get_extent(const ek_type *type, int axis); /* -1 is the last axis */
const ek_type *ek_type_get_parameter(const ek_type *type, size_t position);
const ek_type *ek_type_get_result(const ek_type *type, size_t position);

/* Such as "f32[B, 10]", "f16<8>" or "(f32*) -> (i64)". It lives as long as the context. */
ek_status ek_type_get_text(ek_context *context, const ek_type *type, const char **text);

/* Such as "f32"; NULL for a value that is no element type. */
const char *ek_dtype_get_name(ek_dtype dtype);

#ifdef __cplusplus
}
#endif

#endif
