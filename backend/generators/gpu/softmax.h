/* A softmax that meets its row a piece at a time, and rescales its sums whenever the peak rises. */
#ifndef EK_BACKEND_GPU_SOFTMAX_H
#define EK_BACKEND_GPU_SOFTMAX_H

#include "backend/generators/gpu/machine.h"

/* Variables. The sums are of powers measured from the peak, which is never -inf. */
typedef struct ek_softmax {
    LLVMValueRef peak, total;
    LLVMValueRef *mixes; /* vectors */
    int mix_count;
} ek_softmax;

ek_softmax ek_softmax_make(ek_emitter *e, int mix_count, int lanes);

/* Raises the peak to `candidate`, if that is higher. */
void ek_softmax_raise(ek_emitter *e, const ek_softmax *row, LLVMValueRef candidate);

/* exp(slope * (scores - peak)), with the attention's slope */
LLVMValueRef ek_softmax_powers(ek_emitter *e, const ek_softmax *row, LLVMValueRef scores);

/* The same times 2 to the `lift`, for no more instructions. */
LLVMValueRef ek_softmax_lifted_powers(ek_emitter *e, const ek_softmax *row, LLVMValueRef scores,
                                      int lift);

/* Multiplies the total and the mixes by 2 to the `-lift`. */
void ek_softmax_lower(ek_emitter *e, const ek_softmax *row, int lift);

/* Adds `weight` times `value` to a variable. */
void ek_softmax_add(ek_emitter *e, LLVMValueRef variable, LLVMValueRef weight, LLVMValueRef value);

/*
 * A peak or a total over the lanes of some vectors, and over the threads that differ in the bits
 * of `partners`. A NaN leaves the peak undefined, and reaches the sums through its own power.
 */
LLVMValueRef ek_softmax_peak_of(ek_emitter *e, const LLVMValueRef *vectors, int count,
                                int partners);
LLVMValueRef ek_softmax_total_of(ek_emitter *e, const LLVMValueRef *vectors, int count,
                                 int partners);

/* Runs the kernel's stores for one mix of a whole row, from position `value` of the values. */
void ek_softmax_finish(ek_emitter *e, ek_point point, LLVMValueRef value, LLVMValueRef total,
                       LLVMValueRef mix);

#endif
