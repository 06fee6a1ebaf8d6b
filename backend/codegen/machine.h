/* All that emitting and linking need to know about a kind of machine. */
#ifndef EK_BACKEND_MACHINE_H
#define EK_BACKEND_MACHINE_H

#include "backend/codegen/emitter.h"

/* Every function has this name until the driver gives it its symbol. */
#define EK_UNNAMED_FUNCTION "kernel"

typedef struct ek_machine_hooks {
    unsigned constant_space; /* the address space of read-only data */
    bool prefers_32_bits;    /* for indices, and for offsets in bytes */
    bool has_masked_access;  /* vector loads and stores can leave lanes out */

    /* Adds the function, and starts it with its arguments in order: pointers, then i64 dims. */
    void (*open)(ek_emitter *e, size_t pointers, size_t dims, LLVMValueRef *arguments);

    /* Optional: what every module needs, and what is known only once the body is whole. */
    void (*prepare)(LLVMModuleRef module);
    void (*close)(ek_emitter *e);

    /* On a GPU, as i32. */
    LLVMValueRef (*group_id)(ek_emitter *e, int axis);
    const char *thread_id; /* an intrinsic */
} ek_machine_hooks;

extern const ek_machine_hooks ek_cpu_hooks, ek_amdgpu_hooks, ek_nvptx_hooks;

/* NULL for a machine that runs no compiled code. */
const ek_machine_hooks *ek_hooks_of(const ek_target *target);

/* For the hooks. `position` is LLVMAttributeFunctionIndex, or a parameter's number from 1. */
void ek_function_start(ek_emitter *e, LLVMTypeRef *parameters, size_t count);
void ek_gpu_function_start(ek_emitter *e, LLVMCallConv convention, size_t pointers, size_t dims,
                           LLVMValueRef *arguments);
void ek_function_mark(ek_emitter *e, LLVMAttributeIndex position, const char *name, uint64_t value);
void ek_function_note(ek_emitter *e, const char *key, const char *value);

/* An empty module for a target, whose data layout is spelt `layout`. */
LLVMModuleRef ek_llvm_module_create(LLVMContextRef llvm, const ek_target *target,
                                    const char *layout);

/* Emits a stage's whole function. The caller sets the emitter's fields up to `module`. */
void ek_emit_function(ek_emitter *e, ek_generator *generate);

#endif
