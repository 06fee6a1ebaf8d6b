/* From the public options to the compiler's. */
#ifndef EK_BACKEND_API_COMPILE_H
#define EK_BACKEND_API_COMPILE_H

#include <einkorn/program.h>

#include "backend/compile/program.h"
#include "passes/api/options.h"

/* It borrows `options`, which are a copy. */
ek_compile_options ek_options_for_compiling(const ek_options *options, size_t target);

/* See ek_program_explain(). */
const ek_explanation *ek_code_explain(ek_arena *arena, const ek_code *code,
                                      const ek_controls *controls);

/* The lines of a kernel's statements, each once. The list ends with NULL. */
const ek_source_line *const *ek_kernel_source_lines(ek_arena *arena, const ek_kernel *k);

#endif
