/* Copies of a kernel, changed so that solvers plan it under other conditions. */
#ifndef EK_PASSES_RESIZE_H
#define EK_PASSES_RESIZE_H

#include "passes/kernel/kernel.h"

/* Its buffers, sweeps and contraction can be changed in place, but its sweeps cannot grow. */
ek_kernel *ek_kernel_copy(const ek_kernel *original);

/* A dim's value on a scale from -1 (its lowest but 0) through 0 (typical) to 1 (its highest). */
int64_t ek_dim_shifted(const ek_size *dim, double shift);

/* With every dim that far along its scale. It is for estimates only. */
const ek_kernel *ek_kernel_resized(const ek_kernel *original, double shift);

/* Replaces an unpacked kernel by what its `@pack` note makes of it. */
ek_status ek_kernel_apply_packing(ek_kernel **kernel);

/* With its weights taken as any other buffers, packed already or not, so no plan can pack them. */
const ek_kernel *ek_kernel_as_it_lies(const ek_kernel *original);

#endif
