/* What LLVM and LLD offer only in C++. Results are buffers that the caller disposes of. */
#ifndef EK_BACKEND_SHIMS_H
#define EK_BACKEND_SHIMS_H

#include <llvm-c/Types.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs ld.lld. `output` gets what it wrote to `-o -`, or on failure its errors. */
bool ek_lld_run(const char *const *arguments, size_t count, LLVMMemoryBufferRef *output);

/* Merges MessagePack maps, joining their lists under `list_key`. NULL if one is malformed. */
LLVMMemoryBufferRef ek_msgpack_merge(const char *const *maps, const size_t *sizes, size_t count,
                                     const char *list_key);

#ifdef __cplusplus
}
#endif

#endif
