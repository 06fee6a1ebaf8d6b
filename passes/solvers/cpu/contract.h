/* What both halves of `cpu-contract` derive from its parameters. */
#ifndef EK_PASSES_CPU_CONTRACT_H
#define EK_PASSES_CPU_CONTRACT_H

#include "passes/solvers/cpu/tiling.h"

/* After the parameters of any tiling. */
enum { EK_CONTRACT_STAGED = EK_BLOCK_K + 1 };

/* The steps of k that each panel has room for, in the workspace. */
const ek_size *ek_staged_depth(const ek_kernel *k, const ek_tiling *tiling);

/* For parameters that the solver has accepted. */
ek_tiling ek_tiling_of(const ek_kernel *k, const ek_target *t, const ek_params *params);

#endif
