/* The hooks for NVIDIA GPUs. */
#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"

static void open_function(ek_emitter *e, size_t pointers, size_t dims, LLVMValueRef *arguments)
{
    int block = e->solution->stages[e->stage].block;

    ek_gpu_function_start(e, LLVMPTXKernelCallConv, pointers, dims, arguments);
    ek_function_note(e, "nvvm.maxntid", ek_arena_format(e->arena, "%d", block));

    /* Otherwise ptxas may spill, to fit more workgroups on a unit than the solver counted on. */
    ek_function_note(e, "nvvm.minctasm", "1");
}

static LLVMValueRef group_id(ek_emitter *e, int axis)
{
    const char *name = ek_arena_format(e->arena, "llvm.nvvm.read.ptx.sreg.ctaid.%c", "xyz"[axis]);

    return ek_emit_intrinsic(e, name, NULL, 0, NULL, 0);
}

const ek_machine_hooks ek_nvptx_hooks = {
    .prefers_32_bits = true,
    .open = open_function,
    .group_id = group_id,
    .thread_id = "llvm.nvvm.read.ptx.sreg.tid.x",
};
