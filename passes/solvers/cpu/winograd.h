/* What both halves of `cpu-winograd` derive from its parameters. */
#ifndef EK_PASSES_CPU_WINOGRAD_H
#define EK_PASSES_CPU_WINOGRAD_H

#include "passes/kernel/winograd.h"
#include "passes/solvers/cpu/tiling.h"

/* After the parameters of any tiling: the side of a square of outputs. */
enum { EK_WINOGRAD_SIDE = EK_BLOCK_K + 1 };

/* For each pair of points there is a matrix product, with a row for each square. */
typedef struct ek_squares {
    int side, points; /* along one axis */
    ek_axes axes;     /* those of m, with the last two counted in squares */
    ek_tiling tiling; /* its k is the channels */

    /* Buffers on the stack, in elements. */
    int row_stride, input_stride, input_count; /* [point][point][block_m][block_k] */
    int sums_stride, panel_stride, sums_count; /* [panel of a split k][point][point][block_m][n] */
} ek_squares;

/* For parameters that the solver has accepted. What it makes lies in `arena`. */
ek_squares ek_squares_of(const ek_kernel *k, const ek_cpu *cpu, const ek_params *params,
                         ek_arena *arena);

#endif
