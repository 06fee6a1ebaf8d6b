/* A graph's contractions, as Timeloop problems. */
#ifndef EK_PASSES_EXPORT_CONTRACTIONS_H
#define EK_PASSES_EXPORT_CONTRACTIONS_H

#include "frontend/timeloop/problem.h"

typedef struct ek_found_problem {
    const char *node;
    const ek_einsum *einsum;     /* NULL if the node has none */
    EK_LIST(const char *) omits; /* what the problem leaves out, or why there is none */
} ek_found_problem;

typedef EK_LIST(ek_found_problem) ek_found_problems;

/* Of a typed graph, in its order. They live in the module. */
ek_found_problems ek_problems_find(ek_graph *g);

/* A sum in the statement `n`, whose result is to be called `name`. */
ek_found_problem ek_problem_of_sum(ek_module *m, const ek_node *n, const ek_expr *sum,
                                   const char *name);

/* Its statement gathers by remainders. As a problem it scatters, and needs none. */
ek_found_problem ek_problem_of_conv_transpose(ek_module *m, const ek_node *n);

/* Adds to what a problem leaves out, unless it is there. */
void ek_problem_omit(ek_module *m, ek_found_problem *found, const char *format, ...)
    EK_PRINTF(3, 4);

#endif
