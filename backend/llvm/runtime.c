/* What a host function stands on: the templates' functions, the kernels and the weights. */
#include <einkorn/call.h>

#include <string.h>

#include "backend/host/template.h"
#include "backend/llvm/part.h"
#include "ir/ops/ranks.h"

enum { LINE_BYTES = 64 };

static const char *runtime_text(const ek_part *part, ek_bytes weights, int threads)
{
    const ek_code *code = part->code;
    ek_fields fields = {.arena = part->arena};
    ek_text text = {.arena = part->arena};

    ek_field_add(&fields, "no_memory", "%d", EK_CALL_NO_MEMORY);
    ek_field_add(&fields, "wrong_device", "%d", EK_CALL_WRONG_DEVICE);
    ek_field_add(&fields, "runtime_error", "%d", EK_CALL_RUNTIME_ERROR);
    ek_field_add(&fields, "threads", "%d", threads);
    ek_field_add(&fields, "kernel_count", "%zu", code->functions.count);
    ek_field_add(&fields, "image_bytes", "%zu", code->object.size);
    ek_field_add(&fields, "weights_bytes", "%zu", weights.size);
    ek_template_expand(ek_field(&fields, "platform"),
                       code->plan->target->gpu ? ek_template_function_hip_ll
                                               : ek_template_function_cpu_ll,
                       &fields);
    ek_template_expand(&text, ek_template_function_ll, &fields);
    return ek_text_get(&text);
}

/* It replaces the templates' declaration of the same name, if they have one. */
static LLVMValueRef define_constant(const ek_part *part, const char *name, LLVMValueRef value,
                                    unsigned alignment)
{
    LLVMValueRef declared = LLVMGetNamedGlobal(part->module, name);
    LLVMValueRef constant = LLVMAddGlobal(part->module, LLVMTypeOf(value), "");

    if (declared) {
        LLVMReplaceAllUsesWith(declared, constant);
        LLVMDeleteGlobal(declared);
    }
    LLVMSetValueName2(constant, name, strlen(name));
    LLVMSetInitializer(constant, value);
    LLVMSetGlobalConstant(constant, true);
    LLVMSetLinkage(constant, LLVMPrivateLinkage);
    LLVMSetAlignment(constant, alignment);
    return constant;
}

static void define_bytes(const ek_part *part, const char *name, ek_bytes bytes)
{
    define_constant(part, name, LLVMConstStringInContext2(part->llvm, bytes.data, bytes.size, true),
                    LINE_BYTES);
}

/* How a launch knows a kernel: on a CPU by its address, and on a GPU by its name. */
static LLVMValueRef kernel_handle(const ek_part *part, const char *symbol)
{
    LLVMValueRef kernel = LLVMGetNamedFunction(part->module, symbol);
    const char *name = ek_arena_format(part->arena, "einkorn.%s", symbol);

    if (!kernel)
        return define_constant(
            part, name, LLVMConstStringInContext2(part->llvm, symbol, strlen(symbol), false), 1);
    LLVMSetValueName2(kernel, name, strlen(name)); /* the caller may add the kernels too */
    LLVMSetLinkage(kernel, LLVMInternalLinkage);
    return kernel;
}

static ek_status check_host(const ek_part *part)
{
    const ek_target *target = part->code->plan->target;

    if (target->machine == EK_MACHINE_NVPTX)
        return ek_fail(part->arena->cx, EK_MISUSE, EK_NOWHERE,
                       "a host function runs CPU code or HIP launches, but '%s' needs CUDA",
                       target->name);
    EK_EACH (step, &part->code->plan->steps)
        if (ek_is_collective(step->kernel->anchor))
            return ek_error(part->arena->cx, step->kernel->anchor->loc,
                            "a host function has no communicator for '%s'; use 'einkorn build'",
                            step->kernel->anchor->op->name);
    for (size_t n = 0; ek_cpu_target_at(n); n++)
        if (ek_part_suits(part, ek_cpu_target_at(n)))
            return EK_OK;
    return ek_fail(part->arena->cx, EK_MISUSE, EK_NOWHERE,
                   "the LLVM module is for %s, which is no host that einkorn supports",
                   LLVMGetTarget(part->destination));
}

ek_status ek_part_open_runtime(ek_part *part, ek_bytes weights, int threads)
{
    const ek_code *code = part->code;
    LLVMValueRef *handles = EK_NEW(part->arena, LLVMValueRef, code->functions.count);

    EK_TRY(check_host(part));
    EK_TRY(ek_part_open(part, runtime_text(part, weights, threads)));
    if (code->plan->target->gpu)
        define_bytes(part, "einkorn.image", code->object);
    else
        EK_TRY(ek_part_add_kernels(part));
    define_bytes(part, "einkorn.weights", weights);
    for (size_t n = 0; n < code->functions.count; n++)
        handles[n] = kernel_handle(part, code->functions.items[n].symbol);
    define_constant(
        part, "einkorn.kernels",
        LLVMConstArray2(LLVMPointerTypeInContext(part->llvm, 0), handles, code->functions.count),
        sizeof(int64_t));
    return EK_OK;
}
