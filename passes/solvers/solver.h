/*
 * The planning half of a solver. It is stateless and needs no LLVM. The backend holds the emitting
 * half under the same id.
 */
#ifndef EK_PASSES_SOLVER_H
#define EK_PASSES_SOLVER_H

#include "passes/kernel/kernel.h"
#include "passes/target/target.h"

enum { EK_MAX_PARAMS = 8, EK_MAX_STAGES = 3 };

/* In the order of the solver's `param_names`; the rest are 0. */
typedef struct ek_params {
    int64_t values[EK_MAX_PARAMS];
} ek_params;

typedef EK_LIST(ek_params) ek_space;

/*
 * One function of a solution, and how to launch it; it is skipped if an extent of its grid is 0.
 * On a GPU the grid counts workgroups, and a NULL extent is 1. On a CPU, `grid[0]` is the most
 * threads worth using, and `block` is 1.
 */
typedef struct ek_stage {
    const char *name; /* NULL for the main one */
    const ek_size *grid[3];
    int block;
} ek_stage;

typedef enum ek_bound { EK_BOUND_LAUNCH, EK_BOUND_MEMORY, EK_BOUND_COMPUTE } ek_bound;

/* A costed plan for one kernel. */
typedef struct ek_solution {
    const struct ek_solver *solver;
    ek_params params;
    double estimated_us;
    ek_bound bound;
    const ek_size *workspace; /* bytes that its stages share; NULL for none */
    ek_packing lhs, rhs;      /* what it wants of a contraction's constant operands */
    ek_stage stages[EK_MAX_STAGES];
    int stage_count;
} ek_solution;

typedef struct ek_solver {
    const char *id;
    const char *param_names[EK_MAX_PARAMS];
    const char *const *former_ids; /* which pins and records may still use; ends with NULL */
    bool needs_fixed_sizes;        /* so it is never asked about a kernel that has dims */
    bool streams_attention;        /* so a pin of it lets `fuse` make an attention one kernel */

    /* NULL if the solver applies, else a reason that users can read. */
    const char *(*refuse)(const ek_kernel *k, const ek_target *t);

    /* Lists the parameters worth trying. Of equal estimates, the first wins. */
    void (*space)(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space);

    /*
     * Completes a solution whose solver and parameters are set, or gives a reason why it cannot.
     * The parameters may be a user's, so any values are possible. The kernel is not yet packed.
     */
    const char *(*plan)(const ek_kernel *k, const ek_target *t, ek_solution *solution);

    /* Only for a solver from outside, whose `space` is NULL. */
    const struct ek_solver_definition *outside;
    ek_space fixed_space;
} ek_solver;

#define EK_SOLVER(name) extern const ek_solver ek_solver_##name;
#include "passes/solvers/solvers.def"
#undef EK_SOLVER

/* Built-in solvers, then registered ones, then NULL. */
const ek_solver *ek_solver_at(const ek_context *cx, size_t position);

/* By its id, or failing that by a former one. */
const ek_solver *ek_solver_find(const ek_context *cx, const char *id);
int ek_solver_param_count(const ek_solver *solver);

/* The parameters worth trying on a kernel that the solver does not refuse. */
ek_space ek_solver_space(const ek_solver *solver, const ek_kernel *k, const ek_target *t,
                         ek_arena *arena);

#endif
