/*
 * Launch plans as data, and questions for solvers. None of it needs LLVM. All that is returned
 * lives as long as the module, and each list ends with NULL.
 */
#ifndef EINKORN_PLAN_H
#define EINKORN_PLAN_H

#include <einkorn/graph.h>
#include <einkorn/options.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One kernel on one target: what a solver is asked to compute. */
typedef struct ek_job ek_job;

typedef struct ek_job_info {
    size_t size;
    ek_context *context;
    const char *name;
    const ek_node *const *nodes; /* the statements that were fused */
    const ek_size *rows;         /* how many parts it has that do not depend on each other */
    double operations, bytes;    /* roughly, with each dim in the middle of its range */

    /*
     * If `k` is not NULL, the kernel is a contraction: for each of batch * m * n rows, it sums
     * lhs[batch, m, k] * rhs[batch, n, k] over k, and then finishes. A convolution is one too.
     */
    const ek_size *batch, *m, *n, *k;
    const ek_size *run;   /* divides n: so many neighbours lie along one axis */
    ek_dtype accumulator; /* of the sum: never a float narrower than f32 */

    const char *target;
    bool on_gpu;
    int units; /* cores, or compute units */
    int lanes; /* f32s in a CPU's vector, or threads in a GPU's wave */
} ek_job_info;

/* NULL for NULL. */
const ek_job_info *ek_job_get_info(const ek_job *job);

/* The solvers' ids, then NULL. */
const char *ek_solver_get_name(const ek_context *context, size_t position);

typedef struct ek_solver_param {
    size_t size;
    const char *name;
    int64_t value;
} ek_solver_param;

/* What one solver says of one job. */
typedef struct ek_answer {
    size_t size;
    const char *solver;
    const char *refusal; /* why not this solver; only if it is NULL is the rest set */
    const ek_solver_param *const *params;
    const char *pin; /* the `@solver` note that chooses this plan */
    double estimated_us;
    const char *bound;       /* what limits it: "launch", "memory" or "compute" */
    int64_t workspace_bytes; /* the solver's own, at most */
} ek_answer;

/* Asks one solver. `count` of its parameters are fixed, by name, and the model picks the others. */
ek_status ek_job_ask(const ek_job *job, const char *solver, const char *const *names,
                     const int64_t *values, size_t count, const ek_answer **answer);

/* A pointer that a step is given: `offset` bytes into one of three kinds of memory. */
typedef struct ek_place_info {
    size_t size;
    const char *space;    /* "argument", "weights" (as a build packs them) or "workspace" */
    const char *argument; /* the name of that input or result, or NULL */
    const ek_size *offset;
    bool written;
} ek_place_info;

/* One launch, which is skipped if an extent of its grid is 0. */
typedef struct ek_stage_info {
    size_t size;
    const char *symbol;     /* of its function; NULL unless the plan is a program's */
    const ek_size *grid[3]; /* workgroups; on a CPU, the first is the most threads worth using */
    int block;              /* threads in a workgroup */
    int shared_bytes; /* the dynamic shared memory to ask for; 0 unless the plan is a program's */
} ek_stage_info;

typedef struct ek_step_info {
    size_t size;
    const ek_job *job;
    const ek_size *when;     /* 1 for the dims at which the step runs, else 0 */
    const ek_answer *answer; /* the plan that was chosen */
    const char *source;      /* of the choice: "pin", "db", "search" or "model" */

    /* Each stage takes a pointer for each place, and then an i64 for each of these dims. */
    const ek_place_info *const *places;
    const char *const *dims;
    const ek_stage_info *const *stages;

    /* A collective has no stages, but sends one place and fills another. */
    ek_collective collective;
} ek_step_info;

typedef struct ek_plan_info {
    size_t size;
    const char *target;
    const ek_size *workspace_bytes;
    int64_t weight_bytes;
    const ek_step_info *const *steps; /* in an order for one stream; a kernel has one to a `when` */
} ek_plan_info;

/*
 * Plans a copy of the graph, and compiles nothing. It reads the options that ek_graph_run_passes()
 * does, and `passes`. A program's plan can differ, where a kernel turned out to spill.
 */
ek_status ek_graph_get_plan(ek_graph *graph, const ek_options *options, const ek_plan_info **plan);

#ifdef __cplusplus
}
#endif

#endif
