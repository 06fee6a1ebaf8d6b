/*
 * The math functions of kernels, on f32 or f64 scalars and vectors. They are built from IEEE
 * operations alone, so they need no library and give the same bits on every target.
 */
#ifndef EK_BACKEND_MATH_H
#define EK_BACKEND_MATH_H

#include "backend/codegen/emitter.h"

LLVMValueRef ek_emit_exp(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_log(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_sin(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_cos(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_tanh(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_erf(ek_emitter *e, LLVMValueRef x);
LLVMValueRef ek_emit_pow(ek_emitter *e, LLVMValueRef x, LLVMValueRef y);

/* A cheaper exp, for x <= 0. A result that would be subnormal, or nearly, is 0. */
LLVMValueRef ek_emit_decay(ek_emitter *e, LLVMValueRef x);

/* The language's `//` and `%`. */
LLVMValueRef ek_emit_floor_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_emit_floor_mod(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);

#endif
