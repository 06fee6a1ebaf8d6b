/* A collective is a call to MPI or RCCL. No solver is asked, and its solution has no stages. */
#ifndef EK_PASSES_COLLECTIVE_H
#define EK_PASSES_COLLECTIVE_H

#include "ir/ops/ranks.h"
#include "passes/solvers/solver.h"

/* Its kernel has these two buffers, which never overlap. */
enum { EK_SENT, EK_RECEIVED };

ek_solution ek_collective_solution(const ek_kernel *k, const ek_target *t);

/* The type in which the target's library sums such elements. */
ek_dtype ek_summed_dtype(const ek_target *t, ek_dtype dtype);

#endif
