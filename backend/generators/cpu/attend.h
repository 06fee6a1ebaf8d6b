/* What the CPU's two attention generators share. */
#ifndef EK_BACKEND_CPU_ATTEND_H
#define EK_BACKEND_CPU_ATTEND_H

#include "backend/generators/cpu/sheet.h"
#include "backend/generators/softmax.h"
#include "passes/solvers/cpu/attention.h"

/* The most values that one pass mixes. */
int64_t ek_attend_width(const ek_attention *a);

/* How many keys the query at `point` sees, from none to all. */
LLVMValueRef ek_attend_visible(ek_emitter *e, const ek_point *point);

/* A NaN score is passed over, and shows in its own power. */
LLVMValueRef ek_attend_higher(ek_emitter *e, LLVMValueRef peak, LLVMValueRef score);

/* exp(slope * (score - peak)) */
LLVMValueRef ek_attend_power(ek_emitter *e, LLVMValueRef score, LLVMValueRef peak);

/* Runs the epilogue. `mixes` is [query][value], and `totals` has an f32 for each query. */
void ek_attend_store(ek_emitter *e, const ek_point *item, const ek_side *queries,
                     const ek_side *values, const ek_sheet *mixes, LLVMValueRef totals);

#endif
