/* A stage's module and function, round the body that its generator emits. */
#include <string.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"

enum { GLOBAL_SPACE = 1 }; /* on every GPU */

const ek_machine_hooks *ek_hooks_of(const ek_target *target)
{
    static const ek_machine_hooks *const hooks[] = {
        [EK_MACHINE_CPU] = &ek_cpu_hooks,
        [EK_MACHINE_AMDGPU] = &ek_amdgpu_hooks,
        [EK_MACHINE_NVPTX] = &ek_nvptx_hooks,
    };

    return target->machine < EK_COUNT(hooks) ? hooks[target->machine] : NULL;
}

LLVMModuleRef ek_llvm_module_create(LLVMContextRef llvm, const ek_target *target,
                                    const char *layout)
{
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("einkorn", llvm);

    LLVMSetTarget(module, target->triple);
    LLVMSetDataLayout(module, layout);
    if (ek_hooks_of(target)->prepare)
        ek_hooks_of(target)->prepare(module);
    return module;
}

void ek_function_mark(ek_emitter *e, LLVMAttributeIndex position, const char *name, uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));

    LLVMAddAttributeAtIndex(e->function, position, LLVMCreateEnumAttribute(e->llvm, kind, value));
}

void ek_function_note(ek_emitter *e, const char *key, const char *value)
{
    LLVMAddTargetDependentFunctionAttr(e->function, key, value);
}

void ek_function_start(ek_emitter *e, LLVMTypeRef *parameters, size_t count)
{
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(e->llvm), parameters, (unsigned)count, false);

    e->function = LLVMAddFunction(e->module, EK_UNNAMED_FUNCTION, type);
    ek_function_mark(e, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->llvm, e->function, ""));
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

void ek_gpu_function_start(ek_emitter *e, LLVMCallConv convention, size_t pointers, size_t dims,
                           LLVMValueRef *arguments)
{
    LLVMTypeRef *types = EK_NEW(e->arena, LLVMTypeRef, pointers + dims);

    for (size_t i = 0; i < pointers + dims; i++)
        types[i] =
            i < pointers ? LLVMPointerTypeInContext(e->llvm, GLOBAL_SPACE) : ek_bits_type(e, 64, 1);
    ek_function_start(e, types, pointers + dims);
    LLVMGetParams(e->function, arguments);
    LLVMSetFunctionCallConv(e->function, convention);
    describe_buffers(e, pointers);
}

static void dispose_builder(void *builder)
{
    LLVMDisposeBuilder(builder);
}

void ek_emit_function(ek_emitter *e, ek_generator *generate)
{
    const ek_machine_hooks *hooks = ek_hooks_of(e->target);
    const ek_kernel *k = e->kernel;
    size_t pointers = k->buffers.count + (e->solution->workspace != NULL);
    LLVMValueRef *arguments = EK_NEW(e->arena, LLVMValueRef, pointers + k->dims.count);

    e->builder = LLVMCreateBuilderInContext(e->llvm);
    ek_arena_defer(e->arena, dispose_builder, e->builder);
    e->index_type = ek_bits_type(e, hooks->prefers_32_bits && k->fits_32_bits ? 32 : 64, 1);

    hooks->open(e, pointers, k->dims.count, arguments);
    e->buffers = arguments;
    e->workspace = e->solution->workspace ? arguments[pointers - 1] : NULL;
    e->dims = arguments + pointers;
    for (size_t i = 0; i < k->dims.count; i++)
        e->dims[i] = LLVMBuildTrunc(e->builder, e->dims[i], e->index_type, "");

    generate(e);
    LLVMBuildRetVoid(e->builder);
    if (hooks->close)
        hooks->close(e);
}

LLVMValueRef ek_emit_group_id(ek_emitter *e, int axis)
{
    return LLVMBuildZExt(e->builder, ek_hooks_of(e->target)->group_id(e, axis), e->index_type, "");
}

LLVMValueRef ek_emit_thread_id(ek_emitter *e)
{
    LLVMValueRef id = ek_emit_intrinsic(e, ek_hooks_of(e->target)->thread_id, NULL, 0, NULL, 0);
    int block = e->solution->stages[e->stage].block;
    LLVMMetadataRef ends[] = {LLVMValueAsMetadata(ek_integers(LLVMTypeOf(id), 0)),
                              LLVMValueAsMetadata(ek_integers(LLVMTypeOf(id), block))};

    LLVMSetMetadata(id, LLVMGetMDKindIDInContext(e->llvm, "range", strlen("range")),
                    LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, ends, 2)));
    return LLVMBuildZExt(e->builder, id, e->index_type, "");
}

LLVMValueRef ek_emit_part_start(ek_emitter *e, LLVMValueRef count, LLVMValueRef part,
                                LLVMValueRef parts)
{
    LLVMValueRef each = ek_div(e, count, parts), longer = ek_rem(e, count, parts);
    LLVMValueRef base = ek_mul(e, each, part);

    return ek_add(e, base, ek_min(e, part, longer));
}

void ek_emit_share(ek_emitter *e, LLVMValueRef count, LLVMValueRef *start, LLVMValueRef *stop)
{
    *start = ek_emit_part_start(e, count, e->thread, e->threads);
    *stop = ek_emit_part_start(e, count, ek_add(e, e->thread, ek_int(e, 1)), e->threads);
}
