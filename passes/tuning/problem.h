/* What a kernel computes, as a key for the tuning database. */
#ifndef EK_PASSES_PROBLEM_H
#define EK_PASSES_PROBLEM_H

#include "passes/kernel/kernel.h"

typedef struct ek_problem_name {
    const char *key; /* covers types, extents, addresses and fused work, but no name */
    const char *summary;
} ek_problem_name;

ek_problem_name ek_problem_of(ek_arena *arena, const ek_kernel *k);

#endif
