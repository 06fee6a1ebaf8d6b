/* Puts a CPU's kernels into emitted C, so that it links with nothing else. */
#ifndef EK_BACKEND_EMBED_H
#define EK_BACKEND_EMBED_H

#include "ir/core/file.h"
#include "ir/core/text.h"

/*
 * Prints a relocatable object of ours as one `__asm__` statement. Its symbols are weak, so a
 * program may link the object too. `name` is safe in C, and keeps the labels of two models apart.
 */
void ek_c_object_embed(ek_text *out, const char *name, ek_bytes object);

#endif
