/* The hooks for AMD GPUs. */
#include <string.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"

enum { CONSTANT_SPACE = 4 };

/* ROCm 6.0 and 6.1 refuse LLVM's default, which is version 6. */
enum { CODE_OBJECT_VERSION = 500 };

/* Unless told that these go unused, LLVM spends registers and hidden arguments on them. */
static const char *const unused_inputs[] = {
    "amdgpu-no-cluster-id-x",  "amdgpu-no-cluster-id-y",       "amdgpu-no-cluster-id-z",
    "amdgpu-no-default-queue", "amdgpu-no-completion-action",  "amdgpu-no-dispatch-id",
    "amdgpu-no-dispatch-ptr",  "amdgpu-no-flat-scratch-init",  "amdgpu-no-heap-ptr",
    "amdgpu-no-hostcall-ptr",  "amdgpu-no-implicitarg-ptr",    "amdgpu-no-lds-kernel-id",
    "amdgpu-no-queue-ptr",     "amdgpu-no-multigrid-sync-arg", "amdgpu-no-workitem-id-y",
    "amdgpu-no-workitem-id-z",
};

static const struct {
    const char *intrinsic, *unused;
} group_ids[] = {
    {"llvm.amdgcn.workgroup.id.x", "amdgpu-no-workgroup-id-x"},
    {"llvm.amdgcn.workgroup.id.y", "amdgpu-no-workgroup-id-y"},
    {"llvm.amdgcn.workgroup.id.z", "amdgpu-no-workgroup-id-z"},
};

static void prepare_module(LLVMModuleRef module)
{
    const char *key = "amdhsa_code_object_version";
    LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetModuleContext(module));

    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, key, strlen(key),
                      LLVMValueAsMetadata(ek_integers(word, CODE_OBJECT_VERSION)));
}

static void open_function(ek_emitter *e, size_t pointers, size_t dims, LLVMValueRef *arguments)
{
    int block = e->solution->stages[e->stage].block;

    ek_gpu_function_start(e, LLVMAMDGPUKERNELCallConv, pointers, dims, arguments);
    LLVMSetVisibility(e->function, LLVMProtectedVisibility);
    ek_function_note(e, "amdgpu-flat-work-group-size",
                     ek_arena_format(e->arena, "%d,%d", block, block));
    ek_function_note(e, "uniform-work-group-size", "true");
    ek_function_note(e, "amdgpu-agpr-alloc", "0");
    for (size_t i = 0; i < EK_COUNT(unused_inputs); i++)
        ek_function_note(e, unused_inputs[i], "");
}

static void close_function(ek_emitter *e)
{
    for (size_t i = 0; i < EK_COUNT(group_ids); i++)
        if (!LLVMGetNamedFunction(e->module, group_ids[i].intrinsic))
            ek_function_note(e, group_ids[i].unused, "");
}

static LLVMValueRef group_id(ek_emitter *e, int axis)
{
    return ek_emit_intrinsic(e, group_ids[axis].intrinsic, NULL, 0, NULL, 0);
}

const ek_machine_hooks ek_amdgpu_hooks = {
    .constant_space = CONSTANT_SPACE,
    .prefers_32_bits = true,
    .prepare = prepare_module,
    .open = open_function,
    .close = close_function,
    .group_id = group_id,
    .thread_id = "llvm.amdgcn.workitem.id.x",
};
