/* Where a search runs its candidates. The backend supplies it. */
#ifndef EK_PASSES_BENCH_H
#define EK_PASSES_BENCH_H

#include "passes/solvers/solver.h"

typedef struct ek_candidate {
    ek_solution solution;

    /* Set by compiling. Candidates that do the very same have the same identity. */
    const char *identity;
    bool spills;
    void *prepared;

    /* The search's own. */
    double promise; /* its estimate, corrected by how its origin did; the lowest goes first */
    enum { EK_UNTRIED, EK_DROPPED, EK_WRONG, EK_TIMED } state;
    double measured_us;
} ek_candidate;

typedef struct ek_bench ek_bench;

struct ek_bench {
    const char *device; /* the hardware, once it is open */
    int threads;        /* how many candidates compile at once */

    double (*seconds_now)(ek_bench *bench);

    /* Fails unless the target has a real device here. */
    ek_status (*open)(ek_bench *bench);

    /* Seeds the kernel's operands. All that is made for it lives in `arena`. */
    ek_status (*start)(ek_bench *bench, ek_arena *arena, ek_graph *g, const ek_kernel *k);
    ek_status (*compile)(ek_bench *bench, ek_candidate *const *candidates, size_t count);

    /* Runs a candidate, and takes its results as the right ones. */
    ek_status (*trust)(ek_bench *bench, const ek_candidate *candidate);

    /* Runs a candidate once. `difference` is NULL if its results are right. */
    ek_status (*check)(ek_bench *bench, const ek_candidate *candidate, const char **difference,
                       double *us);

    /* The fastest run within about that long; there is at least one. */
    ek_status (*time)(ek_bench *bench, const ek_candidate *candidate, double seconds, double *us);
};

#endif
