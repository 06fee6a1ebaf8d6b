/* What both halves of `cpu-contract` derive from its parameters. */
#ifndef EK_PASSES_CPU_CONTRACT_H
#define EK_PASSES_CPU_CONTRACT_H

#include "passes/solvers/cpu/tiling.h"

/* For parameters that the solver has accepted. */
ek_tiling ek_tiling_of(const ek_kernel *k, const ek_target *t, const ek_params *params);

#endif
