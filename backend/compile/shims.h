/* What LLVM and LLD offer only in C++. Results are buffers that the caller disposes of. */
#ifndef EK_BACKEND_SHIMS_H
#define EK_BACKEND_SHIMS_H

#include <llvm-c/Types.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs ld.lld. Returns NULL, or its errors. */
LLVMMemoryBufferRef ek_lld_run(const char *const *arguments, size_t count);

/* Merges the MessagePack metadata of AMD GPU objects. NULL if some is malformed. */
LLVMMemoryBufferRef ek_metadata_merge(const char *const *maps, const size_t *sizes, size_t count);

/* A number that such metadata gives for its first kernel, or 0. */
int ek_metadata_number(const char *map, size_t size, const char *key);

#ifdef __cplusplus
}
#endif

#endif
