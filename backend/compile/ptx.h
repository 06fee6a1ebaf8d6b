/* PTX, the text that NVIDIA's driver compiles as it loads it. It stands where objects do. */
#ifndef EK_BACKEND_PTX_H
#define EK_BACKEND_PTX_H

#include <llvm-c/Core.h>

#include "backend/compile/program.h"

/* Readies a function's module for the code generator. Any thread may call it. */
void ek_ptx_prepare(LLVMModuleRef module, const char *symbol, bool for_simulator);

/* Fills in the memory of the one function in a text. Only the driver will know its registers. */
void ek_ptx_measure(ek_bytes text, ek_function *function);

/* The texts as one module, with a NUL after it. */
ek_bytes ek_ptx_link(ek_arena *arena, const ek_bytes *texts, size_t count);

#endif
