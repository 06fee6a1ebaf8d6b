/* Types, interned in the context: equal means the same pointer, and hashes come from structure. */
#ifndef EK_IR_TYPE_H
#define EK_IR_TYPE_H

#include <einkorn/types.h>

#include "ir/types/dtype.h"
#include "ir/types/size.h"

/*
 * A variable is called `name`. A vector has `extents[0]` lanes of `element`, and a pointer points
 * to `element`. A signature has `parameter_count` parameters in `members`, then its results.
 */
struct ek_type {
    ek_type_kind kind;
    ek_dtype dtype; /* of the elements; EK_UNTYPED while a variable stands for them */
    uint64_t hash;
    const char *name;
    const struct ek_type *element;
    int rank;
    const ek_size *const *extents;
    int member_count, parameter_count;
    const struct ek_type *const *members;
};

const ek_type *ek_type_scalar(ek_context *cx, ek_dtype dtype);
const ek_type *ek_type_variable(ek_context *cx, const char *name);
const ek_type *ek_type_vector(ek_context *cx, ek_dtype dtype, int lanes);
const ek_type *ek_type_pointer(ek_context *cx, const ek_type *pointee);
const ek_type *ek_type_signature(ek_context *cx, const ek_type *const *members, int parameter_count,
                                 int result_count);
const ek_type *ek_type_tensor(ek_context *cx, ek_dtype dtype, int rank,
                              const ek_size *const *extents);

/* As ek_type_tensor(), for an element type that may be a variable. */
const ek_type *ek_type_tensor_of(ek_context *cx, const ek_type *element, int rank,
                                 const ek_size *const *extents);

/* Of a tensor type. */
const ek_size *ek_type_elements(ek_context *cx, const ek_type *type);
const ek_size *ek_type_bytes(ek_context *cx, const ek_type *type);
bool ek_type_is_static(const ek_type *type);

void ek_type_print(ek_text *out, const ek_type *type);

/* For messages; in the context's scratch arena. */
const char *ek_type_text(ek_context *cx, const ek_type *type);

#endif
