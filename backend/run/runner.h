/* The insides of a runner, and one run of it. */
#ifndef EK_BACKEND_RUNNER_H
#define EK_BACKEND_RUNNER_H

#include <einkorn/runner.h>

#include "backend/run/dims.h"
#include "backend/run/execution.h"
#include "passes/api/supply.h"

/* A graph's inputs at one choice of sizes, and what the device made of them. */
typedef struct ek_run {
    ek_arena *arena;
    ek_dim_values dims;
    ek_binding binding;
    const ek_tensor **inputs; /* in the graph's order, as are the results */
    ek_supply supply;         /* the runner's weights, and those inputs */
    ek_execution *execution;  /* NULL for the reference target */
    ek_tensor **results;
} ek_run;

struct ek_runner {
    ek_context *cx;
    ek_arena *arena;
    const ek_options *options;
    ek_runner_info info;

    ek_graph *graph;     /* as it was given, with its types */
    ek_graph *reference; /* the same, expanded for the evaluator */
    ek_supply supply;
    ek_executable executable; /* zeroed for the reference target */

    const ek_tensor **given_inputs;
    ek_dim_values given_dims;

    /* The last run's device memory and launches, for the next run at the same sizes. */
    ek_arena *prepared_arena;
    ek_execution *prepared;

    ek_arena *last_arena;
    ek_run *last; /* NULL until a run succeeds */

    struct ek_caller *caller; /* for ek_runner_call(); NULL until it is prepared */
};

/* Opens the device, compiles, and uploads the constants, for a runner with options and a graph. */
ek_status ek_runner_load(ek_runner *runner);

/* Seeds the inputs that are NULL; `given` may be NULL for all. Dims and inputs are checked. */
ek_run *ek_run_start(const ek_runner *runner, ek_arena *arena, const ek_dim_values *dims,
                     const ek_tensor *const *given);

/* Gives the run the runner's prepared launches, which are made anew only if the sizes differ. */
ek_status ek_run_prepare(ek_runner *runner, ek_run *run);

/* Sets the run's results. Unless it is prepared, it gets launches of its own. */
ek_status ek_run_execute(const ek_runner *runner, ek_run *run);

/* The results of an expanded graph for the run's inputs, as the reference evaluator gives them. */
ek_status ek_run_evaluate(ek_run *run, const ek_graph *g, ek_arena *arena, ek_tensor ***results);

/* See ek_runner_time() and ek_runner_profile(). The run has been executed, and owns the timings. */
ek_status ek_run_time(const ek_run *run, double seconds, const ek_timing **timing);
ek_status ek_run_profile(const ek_run *run, double seconds, const ek_timing *const **kernels);

/* See ek_runner_verify(). */
ek_status ek_verify_trials(const ek_runner *runner, const ek_trial *const **trials);

/* Adds notes that say which pass or kernel first takes a run away from the `expected` results. */
void ek_run_blame(const ek_runner *runner, ek_run *run, ek_tensor *const *expected);

#endif
