/* One function on its way from a generator to an object file. */
#ifndef EK_BACKEND_UNIT_H
#define EK_BACKEND_UNIT_H

#include <llvm-c/TargetMachine.h>

#include "backend/compile/program.h"

enum { EK_KEY_DIGITS = 32, EK_SYMBOL_LENGTH = 128, EK_FAULT_LENGTH = 256 };

typedef struct ek_unit {
    ek_function function;
    const ek_kernel *kernel;     /* the first that generated it; NULL for an empty module */
    char key[EK_KEY_DIGITS + 1]; /* a hash of all that decides the object */

    /* Workers cannot use arenas, so they leave their results in these. */
    LLVMMemoryBufferRef compiled;
    char fault[EK_FAULT_LENGTH]; /* LLVM's first error, or empty */

    ek_bytes object; /* empty until it is compiled, or found in the cache */
    size_t round;    /* the last round of selection that used it, from 1 */
    size_t position; /* among that round's functions */
} ek_unit;

typedef EK_LIST(ek_unit *) ek_units;

/* What lasts for one ek_compile(). */
typedef struct ek_compilation {
    ek_context *cx;
    ek_arena *arena;
    ek_graph *graph; /* the copy */
    const ek_compile_options *options;
    const ek_target *target;
    LLVMTargetMachineRef machine; /* the calling thread's */
    const char *layout;
    ek_table units, symbols; /* by the hash of their code; those in use */
} ek_compilation;

/* generate.c: the unit of one stage, which equal stages share. A NULL step gives an empty one. */
ek_status ek_unit_generate(ek_compilation *c, const ek_step *step, int stage, ek_unit **unit);

/* workers.c: gives each unit its object, from the cache or by compiling it. */
ek_status ek_units_compile(ek_compilation *c, const ek_units *units);

/* listing.c: the units as one module's text, as the options ask. */
ek_status ek_units_list(ek_compilation *c, const ek_units *units, ek_code *code);

/* link.c: the objects as one, in the module's arena. */
ek_status ek_units_link(ek_compilation *c, const ek_units *units, ek_bytes *linked);

/* lower.c, which any thread can call with a machine and a context of its own. */
extern const char ek_llvm_passes[];

/* NULL, with a fault, if this LLVM lacks the target. */
LLVMTargetMachineRef ek_llvm_machine_create(const ek_target *target, char *fault);

/* Its first error goes to `fault`, which must outlive it, and never ends the process. */
LLVMContextRef ek_llvm_context_create(char *fault);
void ek_fault_set(char *fault, const char *message);

/* The function's module, named and optimised; NULL after a fault. Its context owns it. */
LLVMModuleRef ek_function_optimise(const ek_function *function, LLVMContextRef llvm,
                                   LLVMTargetMachineRef machine, char *fault);
LLVMMemoryBufferRef ek_llvm_emit(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                 LLVMCodeGenFileType kind, char *fault);

/* Sets the unit's `compiled`, or its `fault`. */
void ek_unit_compile(ek_unit *unit, const ek_compilation *c, LLVMTargetMachineRef machine);

/* Valid until the buffer is disposed of. */
ek_bytes ek_llvm_bytes(LLVMMemoryBufferRef buffer);

/* ek_arena_defer()'s callbacks. */
void ek_llvm_context_release(void *llvm);
void ek_llvm_buffer_release(void *buffer);
void ek_llvm_message_release(void *message);

#endif
