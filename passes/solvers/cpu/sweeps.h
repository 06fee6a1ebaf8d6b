/* What both halves of `cpu-map` and `cpu-reduce` share. */
#ifndef EK_PASSES_CPU_SWEEPS_H
#define EK_PASSES_CPU_SWEEPS_H

#include "passes/solvers/cpu/cost.h"

/* The positions of their parameters. Only `cpu-map` has the last two. */
enum { EK_CPU_LANES, EK_CPU_VECTORS, EK_CPU_PARTS, EK_CPU_STREAMS, EK_CPU_AXIS, EK_CPU_LINES };

/* `cpu-map` keeps the totals of up to this many vectors in registers, and of more on the stack. */
enum { EK_CPU_REGISTER_VECTORS = 8, EK_CPU_MAX_STREAMS = 8 };

/*
 * With several parts, a first stage runs the first sweep over each part of its points, and leaves
 * the totals in the workspace as [reduction][part][row]. Each [row] has room for this many
 * elements of 8 bytes, since `cpu-map` writes whole vectors.
 */
const ek_size *ek_cpu_part_stride(const ek_kernel *k, const ek_params *params);

/* The position among the rows of the axis that `cpu-map` lays its lanes along. */
size_t ek_cpu_map_axis(const ek_kernel *k, const ek_params *params);

/* Whether a sweep runs in order, so that it needs plain loops. */
bool ek_kernel_is_ordered(const ek_kernel *k);

#endif
