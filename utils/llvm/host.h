/* Between the pass, which is C, and what LLVM offers only in C++. */
#ifndef EK_UTILS_LLVM_HOST_H
#define EK_UTILS_LLVM_HOST_H

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Replaces the module's calls of markers, and says whether there were any. `defaults` are options
 * for them all. Clang's own places mean something only `in_front_end`.
 */
bool ek_plugin_run(LLVMModuleRef module, const char *defaults, bool in_front_end);

/* Through the host's diagnostics: at the instruction's debug location, or else at Clang's place. */
void ek_host_report(LLVMValueRef instruction, const char *message, bool is_error,
                    bool in_front_end);

/* The constant string that a pointer leads to, with no NUL at its end; NULL if there is none. */
const char *ek_host_string(LLVMValueRef pointer, size_t *length);

/* Replaces an `invoke` with a `call`, which it returns. A `call` stays as it is. */
LLVMValueRef ek_host_make_call(LLVMValueRef site);

#ifdef __cplusplus
}
#endif

#endif
