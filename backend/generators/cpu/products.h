/* Steps that the generators of products share. */
#ifndef EK_BACKEND_CPU_PRODUCTS_H
#define EK_BACKEND_CPU_PRODUCTS_H

#include "backend/generators/cpu/walk.h"

/* `base`, with a lane to each position in `axes` from `first` on. Those past `last` repeat it. */
ek_point ek_point_across(ek_emitter *e, const ek_point *base, const ek_axes *axes,
                         LLVMValueRef first, LLVMValueRef last, int lanes);

/* Runs a contraction's epilogue along each row of `sums`, whose rows are `stride` apart. */
void ek_run_epilogue(ek_emitter *e, const ek_point *item, const ek_span *rows,
                     const ek_span *columns, LLVMValueRef sums, int stride);

#endif
