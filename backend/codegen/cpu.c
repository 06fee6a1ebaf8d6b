/* The hooks for CPUs, whose functions find their arguments in an array. */
#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"

static void open_function(ek_emitter *e, size_t pointers, size_t dims, LLVMValueRef *arguments)
{
    LLVMTypeRef pointer = LLVMPointerTypeInContext(e->llvm, 0), word = ek_bits_type(e, 64, 1);

    ek_function_start(e, (LLVMTypeRef[]){pointer, word, word}, 3);
    e->thread = LLVMGetParam(e->function, 1);
    e->threads = LLVMGetParam(e->function, 2);
    for (size_t i = 0; i < pointers + dims; i++) {
        LLVMValueRef slot =
            ek_emit_address(e, LLVMGetParam(e->function, 0), EK_I64, ek_int(e, (int64_t)i));

        arguments[i] = LLVMBuildLoad2(e->builder, i < pointers ? pointer : word, slot, "");
    }
}

const ek_machine_hooks ek_cpu_hooks = {
    .has_masked_access = true,
    .open = open_function,
};
