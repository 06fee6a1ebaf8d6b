/* Tensors as the public API hands them out: each knows its context and its memory. */
#ifndef EK_PASSES_API_TENSOR_H
#define EK_PASSES_API_TENSOR_H

#include <einkorn/tensor.h>

#include "ir/eval/tensor.h"

/* A public handle, in `arena`, for the same elements. The caller of the API only borrows it. */
const ek_tensor *ek_tensor_lend(ek_arena *arena, const ek_tensor *tensor);

/* Fails unless a public handle, which may be null, belongs to `cx`. */
ek_status ek_tensor_check_handle(ek_context *cx, const ek_tensor *tensor);

#endif
