/* Dot products of bytes, by whatever instructions the target has for them. */
#ifndef EK_BACKEND_CPU_DOTS_H
#define EK_BACKEND_CPU_DOTS_H

#include "backend/codegen/emitter.h"

/*
 * Adds to each i32 of `sums` the exact products of four unsigned bytes with four signed ones.
 * `below_128` says that no unsigned one has its top bit set.
 */
LLVMValueRef ek_emit_dots(ek_emitter *e, LLVMValueRef sums, LLVMValueRef unsigned_bytes,
                          LLVMValueRef signed_bytes, bool below_128);

#endif
