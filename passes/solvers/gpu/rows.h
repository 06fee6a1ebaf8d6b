/* The geometry of the map and reduce solvers, which their two halves share. */
#ifndef EK_PASSES_GPU_ROWS_H
#define EK_PASSES_GPU_ROWS_H

#include "passes/solvers/gpu/access.h"
#include "passes/solvers/gpu/launch.h"

/*
 * A team of threads shares the sweeps of a row. A workgroup's threads are numbered as
 * [block / (team * across)][team][across], so neighbouring lanes walk along the sweep if `across`
 * is 1, and along the rows otherwise. Vectors lie the same way.
 */
typedef struct ek_rows_plan {
    int block, team, across;
    int row_width, sweep_width; /* one of them is 1 */
    int split;                  /* workgroups that share a row */

    /* If not 0, threads turn to the crossing axis after this many rows along the last one. */
    int turn;
} ek_rows_plan;

/* Of a solution that one of these solvers has planned. */
ek_rows_plan ek_rows_plan_of(const ek_solution *solution);

/* Workgroups that cover the rows once. */
const ek_size *ek_rows_groups(const ek_kernel *k, const ek_rows_plan *plan);

/*
 * Where a row is split, a sweep that reduces ends its stage. It leaves a partial result for each
 * workgroup in the workspace, as [reduction][part][row] in slots of this size.
 */
enum { EK_PARTIAL_BYTES = 8 };

bool ek_sweep_reduces(const ek_sweep *sweep);
int ek_sweep_stage(const ek_kernel *k, const ek_rows_plan *plan, const ek_sweep *sweep);

/* How many workgroups share a row in a stage: one, if none of its sweeps has axes. */
int ek_stage_parts(const ek_kernel *k, const ek_rows_plan *plan, int stage);

/* Points of a sweep that a thread takes at once; and how many such vectors in one trip. */
int ek_sweep_width(const ek_rows_plan *plan, const ek_sweep *sweep);
int ek_sweep_unroll(const ek_rows_plan *plan, const ek_sweep *sweep, const ek_sweep_work *work);

/*
 * For a kernel that transposes: the axis of the rows along which it loads, where that is not the
 * last, along which it stores. Otherwise NULL.
 */
const ek_size *ek_rows_crossing(const ek_kernel *k);

/* Adds a stage and its estimate to the solution, or gives the reason why it cannot be run. */
const char *ek_rows_add_stage(const ek_kernel *k, const ek_target *t, const ek_rows_plan *plan,
                              int stage, ek_solution *solution);

#endif
