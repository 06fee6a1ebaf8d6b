/*
 * Code for a caller's LLVM module. It is put together in an LLVM context of ours, and only linked
 * into theirs once nothing can fail.
 */
#ifndef EK_BACKEND_LLVM_PART_H
#define EK_BACKEND_LLVM_PART_H

#include <llvm-c/Core.h>

#include "backend/compile/program.h"

typedef struct ek_part {
    ek_arena *arena; /* owns the LLVM context, and so the module */
    const ek_code *code;
    ek_sizes dims; /* for a host function: the signature's, of which the plan may use only some */
    LLVMModuleRef destination;

    /* Set by ek_part_open(). */
    LLVMContextRef llvm;
    LLVMModuleRef module;
    char *fault;
} ek_part;

/* Starts the module from textual IR, which may be empty. */
ek_status ek_part_open(ek_part *part, const char *text);

/* runtime.c. Starts it with all that a host function needs, none of it exported. */
ek_status ek_part_open_runtime(ek_part *part, ek_bytes weights, int threads);

/* Whether the destination is for the target's architecture, or does not say. */
bool ek_part_suits(const ek_part *part, const ek_target *target);

/* Fails unless it suits the kernels. */
ek_status ek_part_add_kernels(ek_part *part);

/* Fails if the destination has a use of its own for a name that the part exports. */
ek_status ek_part_deliver(ek_part *part);

/* See ek_program_add_kernels() and ek_program_add_function(). `threads` is 0 for OpenMP's choice.
 */
ek_status ek_llvm_add_kernels(ek_part *part);
ek_status ek_llvm_add_function(ek_part *part, const char *name, ek_bytes weights, int threads);

#endif
