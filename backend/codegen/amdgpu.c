/* The hooks for AMD GPUs. */
#include <string.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"

enum { GLOBAL_SPACE = 1, CONSTANT_SPACE = 4 };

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

static LLVMMetadataRef metadata_number(LLVMContextRef llvm, int value)
{
    return LLVMValueAsMetadata(ek_integers(LLVMInt32TypeInContext(llvm), value));
}

static void prepare_module(LLVMModuleRef module)
{
    const char *key = "amdhsa_code_object_version";

    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, key, strlen(key),
                      metadata_number(LLVMGetModuleContext(module), CODE_OBJECT_VERSION));
}

static void describe_buffers(ek_emitter *e, size_t pointers)
{
    for (unsigned i = 0; i < pointers; i++) {
        /* Buffers that alias are never written, which is all that `noalias` asks. */
        ek_function_mark(e, i + 1, "noalias", 0);
        if (i == e->kernel->buffers.count)
            continue;

        const ek_buffer *buffer = &e->kernel->buffers.items[i];

        ek_function_mark(e, i + 1, "align", (uint64_t)buffer->alignment);
        if (!buffer->written)
            ek_function_mark(e, i + 1, "readonly", 0);
    }
}

static void open_function(ek_emitter *e, size_t pointers, size_t dims, LLVMValueRef *arguments)
{
    int block = e->solution->stages[e->stage].block;
    LLVMTypeRef *types = EK_NEW(e->arena, LLVMTypeRef, pointers + dims);

    for (size_t i = 0; i < pointers + dims; i++)
        types[i] =
            i < pointers ? LLVMPointerTypeInContext(e->llvm, GLOBAL_SPACE) : ek_bits_type(e, 64, 1);
    ek_function_start(e, types, pointers + dims);
    LLVMGetParams(e->function, arguments);
    LLVMSetFunctionCallConv(e->function, LLVMAMDGPUKERNELCallConv);
    LLVMSetVisibility(e->function, LLVMProtectedVisibility);
    describe_buffers(e, pointers);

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

static LLVMValueRef thread_id(ek_emitter *e)
{
    LLVMValueRef id = ek_emit_intrinsic(e, "llvm.amdgcn.workitem.id.x", NULL, 0, NULL, 0);
    LLVMMetadataRef ends[] = {metadata_number(e->llvm, 0),
                              metadata_number(e->llvm, e->solution->stages[e->stage].block)};

    LLVMSetMetadata(id, LLVMGetMDKindIDInContext(e->llvm, "range", strlen("range")),
                    LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, ends, 2)));
    return id;
}

const ek_machine_hooks ek_amdgpu_hooks = {
    .constant_space = CONSTANT_SPACE,
    .prefers_32_bits = true,
    .prepare = prepare_module,
    .open = open_function,
    .close = close_function,
    .group_id = group_id,
    .thread_id = thread_id,
};
