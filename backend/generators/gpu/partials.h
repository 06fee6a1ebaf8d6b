/*
 * Where an attention's keys are split, each part leaves its mixes in the workspace, as
 * [part][batch][query][value]. After them all comes a peak and a total for each
 * [part][batch][query].
 */
#ifndef EK_BACKEND_GPU_PARTIALS_H
#define EK_BACKEND_GPU_PARTIALS_H

#include "backend/codegen/emitter.h"
#include "passes/solvers/gpu/attention.h"

/* Addresses. `position` counts through [batch][query][value], and `row` through [batch][query]. */
LLVMValueRef ek_partial_mix(ek_emitter *e, LLVMValueRef part, LLVMValueRef position);
LLVMValueRef ek_partial_sums(ek_emitter *e, const ek_attention_plan *plan, LLVMValueRef part,
                             LLVMValueRef row);

/* The body of the second stage. */
void ek_partials_combine(ek_emitter *e, const ek_attention_plan *plan);

#endif
