/* Chooses a solution for each kernel. */
#ifndef EK_PASSES_SELECT_H
#define EK_PASSES_SELECT_H

#include "passes/solvers/controls.h"

typedef enum ek_choice_source {
    EK_FROM_MODEL,
    EK_FROM_PIN,
    EK_FROM_DATABASE,
    EK_FROM_SEARCH
} ek_choice_source;

const char *ek_choice_source_name(ek_choice_source source);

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
    const ek_controls *controls; /* their limits apply, but for `only` */
} ek_request;

/* Completes a solution whose solver and parameters are set, or says why the request forbids it. */
const char *ek_solution_plan(const ek_kernel *k, const ek_target *t, const ek_request *request,
                             ek_solution *solution);

/* The most that it needs, in bytes. */
int64_t ek_solution_workspace(const ek_solution *solution);

/* Such as `rows=6, vectors=4`; and the `@solver` note that makes the same choice. */
const char *ek_params_text(ek_arena *arena, const ek_solver *solver, const ek_params *params);
const char *ek_pin_text(ek_arena *arena, const ek_solver *solver, const ek_params *params);

ek_offer ek_solver_ask(const ek_kernel *k, const ek_target *t, const ek_request *request);
bool ek_packing_equal(const ek_packing *a, const ek_packing *b);

/* Asks every solver. `excluded` and `controls` may be NULL. */
ek_offers ek_solvers_ask(ek_arena *arena, const ek_kernel *k, const ek_target *t,
                         const ek_exclusions *excluded, const ek_controls *controls);

/* The solution with the lowest estimate, or NULL if every solver refused. */
const ek_solution *ek_offers_best(const ek_offers *offers);

/* The best solution that agrees with a note of the form `("id", parameter=value, ...)`. */
ek_status ek_solution_of_note(const ek_kernel *k, const ek_target *t, const ek_annotation *note,
                              const ek_controls *controls, ek_solution *solution);

/* Sets `values` to the solver's id and then its parameters, and returns their count. */
size_t ek_solution_attrs(ek_module *m, const ek_solution *solution, ek_attr *values);

/* Records a choice on the kernel's anchor, and reads it back. */
void ek_choice_note(const ek_kernel *k, const ek_solution *solution, ek_choice_source source);
ek_status ek_choice_read(const ek_kernel *k, const ek_target *t, ek_solution *solution,
                         ek_choice_source *source);

#endif
