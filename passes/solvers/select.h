/* Chooses a solution for each kernel. */
#ifndef EK_PASSES_SELECT_H
#define EK_PASSES_SELECT_H

#include "passes/solvers/solver.h"

typedef enum ek_choice_source { EK_FROM_MODEL, EK_FROM_PIN } ek_choice_source;

/* A solution that compiled badly, and is not to be chosen for that kernel again. */
typedef struct ek_exclusion {
    const ek_node *anchor;
    const ek_solver *solver;
    ek_params params;
    const char *reason;
} ek_exclusion;

typedef EK_LIST(ek_exclusion) ek_exclusions;

/* What one solver had to offer: a refusal, or its best solution. */
typedef struct ek_offer {
    const ek_solver *solver;
    const char *refusal;
    ek_solution best;
} ek_offer;

typedef EK_LIST(ek_offer) ek_offers;

/* Narrows one solver's space. Only `solver` must be set. */
typedef struct ek_request {
    const ek_solver *solver;
    unsigned fixed; /* bit n: parameter n is as in `params` */
    ek_params params;
    const ek_packing *lhs, *rhs;
    const ek_exclusions *excluded;
} ek_request;

ek_offer ek_solver_ask(const ek_kernel *k, const ek_target *t, const ek_request *request);
bool ek_packing_equal(const ek_packing *a, const ek_packing *b);

/* Asks every solver. `excluded` may be NULL. */
ek_offers ek_solvers_ask(ek_arena *arena, const ek_kernel *k, const ek_target *t,
                         const ek_exclusions *excluded);

/* The best solution that agrees with a note of the form `("id", parameter=value, ...)`. */
ek_status ek_solution_of_note(const ek_kernel *k, const ek_target *t, const ek_annotation *note,
                              ek_solution *solution);

/* Records a choice on the kernel's anchor, and reads it back. */
void ek_choice_note(const ek_kernel *k, const ek_solution *solution, ek_choice_source source);
ek_status ek_choice_read(const ek_kernel *k, const ek_target *t, ek_solution *solution,
                         ek_choice_source *source);

#endif
