/*
 * The scalar operations of dtype.h and prim.h, applied to a run of elements at once. The common
 * cases have loops of their own, which give the same bits.
 */
#ifndef EK_IR_ELEMENTS_H
#define EK_IR_ELEMENTS_H

#include "ir/eval/tensor.h"
#include "ir/graph/prim.h"

/* Long enough to hide an interpreter's overhead, and short enough to stay in the first cache. */
enum { EK_RUN = 256 };

/* Element `base + offsets[i]`, or `otherwise[i]` where the offset is negative. */
void ek_elements_gather(ek_scalar *out, const ek_tensor *tensor, int64_t base,
                        const ek_scalar *offsets, const ek_scalar *otherwise, int count);

void ek_elements_store(ek_tensor *tensor, int64_t at, const ek_scalar *values, int count);
void ek_elements_cast(ek_scalar *out, const ek_scalar *in, ek_dtype from, ek_dtype to, int count);

/* `out` may be one of the operands. */
void ek_elements_apply(ek_scalar *out, ek_prim prim, ek_dtype dtype,
                       const ek_scalar *const *operands, int count);

/* Any number of neighbouring elements, cast if the tensors' types differ. */
void ek_elements_copy(ek_tensor *to, int64_t to_at, const ek_tensor *from, int64_t from_at,
                      int64_t count);

#endif
