/* The cost model that the CPU solvers share. Cycles are those of one core. */
#ifndef EK_PASSES_CPU_COST_H
#define EK_PASSES_CPU_COST_H

#include "passes/solvers/solver.h"
#include "passes/target/cpu.h"

/* How a loop uses vectors: `lanes` neighbours along one index, or -1 for none. */
typedef struct ek_cpu_loop {
    const ek_kernel *kernel;
    const ek_cpu *cpu;
    int along, lanes;
} ek_cpu_loop;

/* Of one step of such a loop, with all its lanes and with some masked off. */
typedef struct ek_cpu_step {
    double full, masked;
    bool scattered; /* it uses little of each cache line that it touches in a large buffer */
} ek_cpu_step;

ek_cpu_step ek_cpu_expr_step(const ek_cpu_loop *loop, const ek_expr *expr);
ek_cpu_step ek_cpu_sweep_step(const ek_cpu_loop *loop, const ek_sweep *sweep);

/* Cycles to cover `extent` neighbours. */
double ek_cpu_line_cycles(ek_cpu_step step, int lanes, double extent);

/* How much longer memory takes over lines `extent` long if they are read `width` at a time. */
double ek_cpu_strip_waste(const ek_cpu *cpu, double width, double extent);

/* The number and extent of the fastest axis; -1 and 1 where there are no axes. */
int ek_axes_last(const ek_axes *axes);
const ek_size *ek_axes_last_extent(ek_context *cx, const ek_axes *axes);

/* Lanes of a type in one register. Types under four bytes are given no more lanes than f32. */
int ek_cpu_lanes(const ek_cpu *cpu, ek_dtype dtype);

/* What one stage does. */
typedef struct ek_cpu_work {
    const ek_size *rows, *each; /* it grows as their product, with `each` taken as at least 1 */
    const ek_size *pieces;      /* that threads can share */
    double cycles, bytes;       /* at typical sizes */
} ek_cpu_work;

/* Adds a stage to a solution, with its time and the threads that are worth waking for it. */
void ek_cpu_add_stage(ek_solution *solution, const ek_kernel *k, const ek_target *t,
                      const char *name, const ek_cpu_work *work);

#endif
