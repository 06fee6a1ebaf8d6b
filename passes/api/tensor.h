/* Tensors as the public API hands them out: each knows its context and its memory. */
#ifndef EK_PASSES_API_TENSOR_H
#define EK_PASSES_API_TENSOR_H

#include <einkorn/tensor.h>

#include "ir/eval/tensor.h"

/* A copy for the caller of the API to own. It holds zeros if `tensor` has no data. */
ek_tensor *ek_tensor_new_handle(ek_context *cx, const ek_tensor *tensor);

/* Fails unless a public handle, which may be null, belongs to `cx`. */
ek_status ek_tensor_check_handle(ek_context *cx, const ek_tensor *tensor);

#endif
