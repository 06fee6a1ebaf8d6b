/* What machine.c asks of each maker's GPUs. Each does what the hook of its name does. */
#ifndef EK_BACKEND_GPU_INSTRUCTIONS_H
#define EK_BACKEND_GPU_INSTRUCTIONS_H

#include "backend/generators/gpu/machine.h"

typedef struct ek_instructions {
    void (*barrier)(ek_emitter *e);
    LLVMValueRef (*exchange)(ek_emitter *e, LLVMValueRef word, int distance);
    LLVMValueRef (*exp2)(ek_emitter *e, LLVMValueRef scalar);
    LLVMValueRef (*matrix_op)(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef a, LLVMValueRef b,
                              LLVMValueRef c);

    /* Hints, which may be NULL. */
    void (*schedule_fence)(ek_emitter *e);
    LLVMValueRef (*uniform)(ek_emitter *e, LLVMValueRef word);
} ek_instructions;

extern const ek_instructions ek_amd_instructions, ek_nvidia_instructions;

static inline LLVMValueRef ek_word(ek_emitter *e, int value)
{
    return LLVMConstInt(LLVMInt32TypeInContext(e->llvm), (unsigned)value, false);
}

#endif
