/* Outside solvers. The backend calls the emitting half. */
#ifndef EK_PASSES_PLUGIN_SOLVER_H
#define EK_PASSES_PLUGIN_SOLVER_H

#include "passes/plugin/plugin.h"
#include "passes/solvers/solver.h"

/* Checks a size that a solver gives: it may use only the kernel's dims. */
ek_status ek_kernel_check_size(const ek_kernel *k, const ek_size *size);

#endif
