/* A kernel with run-time sizes may have a plan for small ones and one for large ones as well. */
#ifndef EK_PASSES_VARIANTS_H
#define EK_PASSES_VARIANTS_H

#include "passes/solvers/select.h"

enum { EK_MAX_VARIANTS = 3 };

typedef struct ek_variant {
    const ek_kernel *kernel;
    ek_solution solution;
    const ek_expr *when; /* over dims; exactly one variant's holds */
} ek_variant;

typedef struct ek_variants {
    ek_variant items[EK_MAX_VARIANTS]; /* the first is the one that `solvers` chose */
    size_t count;
    ek_choice_source source;
} ek_variants;

/* The note that `variants` leaves for each side: `@below(LIMIT, "id", parameter=value, ...)`. */
const char *ek_variant_note_name(bool above);

/* What a limit is set against: the points of its first sweep, less their constant factor. */
const ek_size *ek_kernel_work(const ek_kernel *k);

/* `k` itself; but a plan that would pack its weights in another way reads them as they lie. */
const ek_kernel *ek_kernel_for_solution(const ek_kernel *k, const ek_solution *solution);

ek_status ek_variants_read(const ek_kernel *k, const ek_target *t, ek_variants *variants);

#endif
