/* Tools for the stages of translation. */
#include "backend/sim/translator.h"

#include <assert.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdarg.h>
#include <stdio.h>

bool ek_sim_refuse(ek_sim_translator *t, const char *format, ...)
{
    char reason[sizeof t->error->text / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ek_sim_fail(t->error, EK_SIM_BAD_IMAGE, "cannot simulate kernel '%s' on %s: %s",
                t->kernel->name, t->kernel->architecture->name, reason);
    return false;
}

bool ek_sim_run_passes(ek_sim_translator *t, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(t->module, passes, NULL, options);

    LLVMDisposePassBuilderOptions(options);
    return ek_sim_kernel_accept(t->kernel, error) ||
           ek_sim_refuse(t, "%s", t->kernel->complaint.text);
}

bool ek_sim_visit(ek_sim_translator *t, bool (*visit)(ek_sim_translator *, LLVMValueRef))
{
    /* The entry block is ours. */
    LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(t->function);

    while ((block = LLVMGetNextBasicBlock(block))) {
        for (LLVMValueRef next = LLVMGetFirstInstruction(block); next;) {
            LLVMValueRef instruction = next;

            next = LLVMGetNextInstruction(instruction);
            LLVMPositionBuilderBefore(t->builder, instruction);
            if (!visit(t, instruction))
                return false;
        }
    }
    return true;
}

void ek_sim_replace(LLVMValueRef instruction, LLVMValueRef value)
{
    if (value)
        LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

uint32_t ek_sim_reserve(ek_sim_translator *t, uint64_t size, unsigned alignment)
{
    ek_sim_kernel *kernel = t->kernel;
    size_t offset = (kernel->frame_size + alignment - 1) / alignment * alignment;

    kernel->frame_size = offset + size;
    kernel->frame_alignment = EK_MAX(kernel->frame_alignment, alignment);
    return (uint32_t)offset;
}

LLVMValueRef ek_sim_build_field(ek_sim_translator *t, LLVMValueRef base, size_t offset)
{
    LLVMValueRef index = LLVMConstInt(t->i64, offset, false);

    return LLVMBuildGEP2(t->builder, LLVMInt8TypeInContext(t->llvm), base, &index, 1, "");
}

LLVMValueRef ek_sim_build_address(ek_sim_translator *t, const void *address)
{
    return LLVMConstIntToPtr(LLVMConstInt(t->i64, (uintptr_t)address, false), t->pointer);
}

LLVMValueRef ek_sim_build_call(ek_sim_translator *t, ek_sim_host_function host, LLVMTypeRef result,
                               LLVMValueRef *arguments, unsigned count)
{
    LLVMValueRef callee =
        LLVMConstIntToPtr(LLVMConstInt(t->i64, (uintptr_t)host, false), t->pointer);
    LLVMTypeRef types[5];

    assert(count <= EK_COUNT(types));
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    return LLVMBuildCall2(t->builder, LLVMFunctionType(result, types, count, false), callee,
                          arguments, count, "");
}

void ek_sim_build_forbid(ek_sim_translator *t, LLVMValueRef happens, const char *deed)
{
    LLVMTypeRef type = LLVMTypeOf(happens);

    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
        type = LLVMIntTypeInContext(t->llvm, LLVMGetVectorSize(type));
        happens =
            LLVMBuildIsNotNull(t->builder, LLVMBuildBitCast(t->builder, happens, type, ""), "");
    }

    LLVMValueRef arguments[] = {t->worker, LLVMBuildZExt(t->builder, happens, t->i32, ""),
                                ek_sim_build_address(t, deed)};

    ek_sim_build_call(t, (ek_sim_host_function)ek_sim_forbid, LLVMVoidTypeInContext(t->llvm),
                      arguments, EK_COUNT(arguments));
}
