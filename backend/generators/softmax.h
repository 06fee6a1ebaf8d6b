/* The ends of an attention's running softmax, which every machine shares. */
#ifndef EK_BACKEND_GENERATORS_SOFTMAX_H
#define EK_BACKEND_GENERATORS_SOFTMAX_H

#include "backend/codegen/emitter.h"
#include "passes/kernel/attention.h"

/* Where the running peak starts. It is finite, so that a masked score's power is 0. */
double ek_softmax_lowest_peak(const ek_attention *a);

/* Runs the epilogue at `point`, given the row's sum of powers and its lanes' weighted sums. */
void ek_softmax_store(ek_emitter *e, ek_point point, LLVMValueRef total, LLVMValueRef mix);

#endif
