/* Chooses a route for each operand of `cpu-contract`. */
#ifndef EK_PASSES_CPU_ROUTES_H
#define EK_PASSES_CPU_ROUTES_H

#include "passes/solvers/cpu/tiling.h"

/* To find where a run starts, and to enter and leave its loop. */
enum { EK_RUN_CYCLES = 6 };

/* An operand's cheapest route, and its cycles for each element. */
typedef struct ek_priced_route {
    ek_route route;
    double cycles;
} ek_priced_route;

ek_priced_route ek_route_lhs(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling);
ek_priced_route ek_route_rhs(const ek_kernel *k, const ek_cpu *cpu, const ek_tiling *tiling);

#endif
