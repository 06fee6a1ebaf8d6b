/* What every GPU solver needs: grids within the runtime's limits, and the shape of an estimate. */
#ifndef EK_PASSES_GPU_LAUNCH_H
#define EK_PASSES_GPU_LAUNCH_H

#include "passes/solvers/solver.h"
#include "passes/target/gpu.h"

enum { EK_MAX_SPLIT = 1024 };

/*
 * Adds a stage of `groups` workgroups. They lie along x where they can; otherwise they fill x, y
 * and z in row-major order, and the grid has some to spare.
 */
void ek_solution_add_stage(ek_context *cx, ek_solution *solution, const char *name,
                           const ek_size *groups, int block);

/* Sets the workspace, or gives the reason why it cannot be had. */
const char *ek_solution_set_workspace(ek_solution *solution, const ek_size *bytes);

/* One launch, in cycles. */
typedef struct ek_effort {
    double groups;
    int resident; /* workgroups that a compute unit holds at once */
    double busy;  /* for which a workgroup keeps its unit's scarcest part from the others */
    double alone; /* that a workgroup takes with a unit to itself, waits included */
    double bytes; /* to and from memory, in all */
} ek_effort;

/* Adds a launch to the estimate. The first one names the bound. */
void ek_solution_add_effort(const ek_target *t, ek_solution *solution, const ek_effort *effort);

/* What each workgroup of a tiled launch holds, and whether its unrolled loop is too long. */
typedef struct ek_tiled_launch {
    const ek_size *groups;
    int threads, registers, lds_bytes;
    bool too_long;
    ek_effort effort; /* but for `resident` */
} ek_tiled_launch;

/* Adds the main stage and its estimate, or gives the reason why it cannot be run. */
const char *ek_solution_add_tiles(ek_context *cx, const ek_target *t, ek_solution *solution,
                                  ek_tiled_launch launch);

/* The launch that merges the `split` partial results of a sum, which fill the workspace. */
typedef struct ek_combining_launch {
    const ek_size *groups, *workspace;
    int threads, split;
    double group_bytes; /* that one workgroup reads */
} ek_combining_launch;

const char *ek_solution_add_combining(ek_context *cx, const ek_target *t, ek_solution *solution,
                                      ek_combining_launch launch);

bool ek_is_power_of_two(int64_t value, int64_t least, int64_t most);
int ek_log2(int power_of_two);

/* The least power of two that reaches `value`, kept within two others. */
int ek_power_of_two_reaching(double value, int least, int most);

#endif
