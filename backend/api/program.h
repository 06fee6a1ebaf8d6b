/* The insides of a public program. */
#ifndef EK_BACKEND_API_PROGRAM_H
#define EK_BACKEND_API_PROGRAM_H

#include "backend/api/compile.h"

struct ek_program {
    ek_module *m;
    ek_arena *arena;
    const ek_options *options;
    EK_LIST(ek_graph *) graphs; /* copies, as they were compiled */
    EK_LIST(ek_code *) codes;   /* by graph, then by target */
    ek_constant_pool constants;
    ek_bytes packed; /* the pool's block, once it has been asked for */
};

/* Its place in `graphs` and in `codes`. Fails unless the program has one target, and that graph. */
ek_status ek_program_find_graph(const ek_program *p, const ek_graph *graph, size_t *at);

/* One, or if any weight is sharded, one for each rank. */
size_t ek_program_count_weight_blocks(const ek_program *p);

#endif
