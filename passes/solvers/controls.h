/* What a user can ask of solver selection. */
#ifndef EK_PASSES_CONTROLS_H
#define EK_PASSES_CONTROLS_H

#include "passes/solvers/solver.h"

/* Zeroed, it asks for nothing. */
typedef struct ek_controls {
    /* Limits on what may be chosen. */
    EK_LIST(const ek_solver *) only; /* for the kernels that one of them can serve */
    bool dynamic_only;
    bool caps_workspace;
    uint64_t max_workspace; /* in bytes, for one kernel */
    uint64_t scramble;      /* if not 0, the seed of made-up estimates */

    /* Databases. Only the first is written. */
    EK_LIST(const char *) databases;
    bool no_database, clean;

    /* Searching. */
    bool search, retune;
    uint64_t first; /* how many candidates to keep, by estimate; 0 for the default */
    double budget;  /* in seconds; 0 for the default */
    uint64_t shard, shards;
    bool (*stop)(void *user);
    void *stop_user;
} ek_controls;

#endif
