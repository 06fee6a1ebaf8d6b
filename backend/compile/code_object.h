/* Reads and edits the ELF objects that LLVM makes for AMD GPUs. They are ours, and so trusted. */
#ifndef EK_BACKEND_CODE_OBJECT_H
#define EK_BACKEND_CODE_OBJECT_H

#include "backend/compile/program.h"

/* Fills in the registers and memory of the one function in an object. */
void ek_code_object_measure(ek_bytes object, ek_function *function);

/*
 * Each object has a note that describes its kernel, and a linker would only put these end to end,
 * though a code object must have one. Replaces the objects by copies, of which the first describes
 * every kernel and the rest none.
 */
bool ek_code_objects_merge_notes(ek_arena *arena, ek_bytes *objects, size_t count);

#endif
