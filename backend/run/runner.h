/* The insides of a runner, and one run of it. */
#ifndef EK_BACKEND_RUNNER_H
#define EK_BACKEND_RUNNER_H

#include <einkorn/runner.h>

#include "backend/run/dims.h"
#include "backend/run/execution.h"
#include "passes/api/supply.h"

/* A graph's inputs at one choice of sizes, and what the device made of them. It is one rank's. */
typedef struct ek_run {
    ek_arena *arena;
    ek_dim_values dims;
    ek_binding binding;
    const ek_tensor **inputs;      /* in the graph's order, as are the results */
    ek_supply supply;              /* the runner's weights, and those inputs */
    const ek_execution *execution; /* NULL for the reference target */
    ek_tensor **results;
    struct ek_run *next_rank; /* of this process, in one array. Calls on the first act on all */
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

    size_t selected;                /* among this process's ranks */
    const ek_tensor **given_inputs; /* a row for each of those; the first fills the others' gaps */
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

/*
 * `given` is as the runner's, and checked, as the dims are. What it lacks is seeded, alike for all
 * ranks. If it is NULL, each rank gets values of its own.
 */
ek_run *ek_run_start(const ek_runner *runner, ek_arena *arena, const ek_dim_values *dims,
                     const ek_tensor *const *given);

/* Gives the run the runner's prepared launches, which are made anew only if the sizes differ. */
ek_status ek_run_prepare(ek_runner *runner, ek_run *run);

/* Sets the run's results. Unless it is prepared, it gets launches of its own. */
ek_status ek_run_execute(const ek_runner *runner, ek_run *run);

/* The results of an expanded graph, as the reference evaluator gives them: a row for each rank. */
ek_status ek_run_evaluate(ek_run *run, const ek_graph *g, ek_arena *arena, ek_tensor ***results);

/* Likewise for any nodes. See ek_evaluation for `wide`. */
ek_status ek_run_evaluate_nodes(ek_run *run, ek_module *m, const ek_nodes *wanted, bool wide,
                                ek_arena *arena, ek_tensor ***values);

/* Gives each rank new launches, which live in `arena`, and returns the first's. */
ek_status ek_run_lay_out(const ek_runner *runner, const ek_run *run, ek_arena *arena,
                         const ek_binding *binding, ek_execution **execution);

/* See ek_runner_time() and ek_runner_profile(). The run has been executed, and owns the timings. */
ek_status ek_run_time(const ek_run *run, double seconds, const ek_timing **timing);
ek_status ek_run_profile(const ek_run *run, double seconds, const ek_timing *const **kernels);

/* See ek_runner_verify(). */
ek_status ek_verify_trials(const ek_runner *runner, const ek_trial *const **trials);

/* Adds notes that say which pass or kernel first takes a run away from the `expected` results. */
void ek_run_blame(const ek_runner *runner, ek_run *run, ek_tensor *const *expected);

#endif
