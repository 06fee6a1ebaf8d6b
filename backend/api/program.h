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

/* Fails unless the program has one target, and the graph is among its own. */
ek_status ek_program_find_code(const ek_program *p, const ek_graph *graph, const ek_code **code);

#endif
