/* The block of folded and packed weights that kernels read, and the file that holds it. */
#ifndef EK_BACKEND_CONSTANTS_H
#define EK_BACKEND_CONSTANTS_H

#include "ir/core/file.h"
#include "ir/eval/evaluate.h"
#include "passes/plan/plan.h"

/* Writes all `pool->bytes` of `block`, gaps included. `how` fetches the stored weights. */
ek_status ek_constants_fill(ek_module *m, const ek_constant_pool *pool, const ek_evaluation *how,
                            void *block);

/* Tells apart pools that differ in what they hold or where, whatever the weights' values. */
uint64_t ek_constants_layout(ek_arena *arena, const ek_constant_pool *pool);

/* A `.weights` file, as docs/formats.md describes it. */
typedef struct ek_weights_file {
    const char *path;
    ek_module *m;
    const ek_constant_pool *pool;
    const ek_evaluation *weights;
    uint64_t layout, rank;
} ek_weights_file;

/* The constants are computed as the output is written, so it borrows `file` until then. */
ek_output ek_constants_output(const ek_weights_file *file);

#endif
