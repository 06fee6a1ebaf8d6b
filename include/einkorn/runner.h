/*
 * Runners: one graph, compiled and loaded on a device, to run, time and verify. A runner belongs to
 * the context of its graph, and to the thread that is using it. It runs kernels on threads of its
 * own, but every callback comes on the calling one, and every call waits for the device.
 */
#ifndef EINKORN_RUNNER_H
#define EINKORN_RUNNER_H

#include <einkorn/program.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_runner ek_runner;

/* Opens a device for the target (or gives EK_NO_DEVICE), compiles, and uploads the weights. */
ek_status ek_runner_create(ek_graph *graph, const ek_options *options, ek_runner **runner);

/* NULL is allowed. */
void ek_runner_destroy(ek_runner *runner);

typedef struct ek_runner_info {
    size_t size;
    const char *target;
    const char *device;      /* "cpu", "gpu", "sim" or "ref" */
    const char *description; /* of the device, and why `auto` took it */
    double compile_ms;       /* passes, code generation and loading; not the weights */
    double tolerance;        /* for comparing floats, relative to a result's largest value */
    bool seeded_weights;     /* some are not stored ones */

    /* RANKS, or 1 if all would be alike; and those that run in this process. */
    size_t ranks, first_rank, own_ranks;
} ek_runner_info;

/* Lives as long as the runner. NULL for NULL. */
const ek_runner_info *ek_runner_get_info(const ek_runner *runner);

/*
 * Chooses the rank whose inputs and results the calls below mean. It starts as `first_rank`, whose
 * inputs also serve the ranks that have none of their own.
 */
ek_status ek_runner_select_rank(ek_runner *runner, size_t rank);

/* The tensor is borrowed until it is replaced or the runner is destroyed, and is never written. */
ek_status ek_runner_set_input(ek_runner *runner, const char *name, const ek_tensor *tensor);

/* For a dim that the inputs' shapes do not give. */
ek_status ek_runner_set_dim(ek_runner *runner, const char *name, int64_t value);

/*
 * Reads the dims off the inputs, checks them, and runs once. With the option `random`, inputs that
 * are not set are seeded, and dims that nothing gives are as high as the requirements and memory
 * allow.
 */
ek_status ek_runner_run(ek_runner *runner);

/* The calls from here to ek_runner_count() are about the last run. Setting an input ends it. */
ek_status ek_runner_get_dim(ek_runner *runner, const char *name, int64_t *value);

/* The caller owns the copy, and may give it to the next run as an input. */
ek_status ek_runner_copy_result(ek_runner *runner, const char *name, ek_tensor **result);

/* Writes `folder/NAME.npy` for each result, all or none. The folder is made if need be. */
ek_status ek_runner_save_results(ek_runner *runner, const char *folder);

/*
 * EK_INVALID if a result is not within the tolerance of `expected`. Integers must be equal, and so
 * must infinities and NaNs. `error`, if not NULL, gets the largest relative difference.
 */
ek_status ek_runner_compare(ek_runner *runner, const char *name, const ek_tensor *expected,
                            double *error);

/* Wall-clock time, from the first launch until the device is idle. */
typedef struct ek_timing {
    size_t size;
    const char *name; /* of the graph or the kernel */
    size_t repeats;
    double min_ms, median_ms;

    /* At the run's sizes: a multiply-add is two operations, and each byte counts once. */
    double flops, bytes;

    /* Of a kernel; NULL for a graph. The lines end with NULL. */
    const char *solver, *pin;
    const ek_source_line *const *lines;
} ek_timing;

/*
 * Repeat the last run's launches for about `seconds`, after warming up. A profile reads the clock
 * between kernels, so each finds the caches as the one before left them; its list ends with NULL.
 * Timings live until the next run. On the simulator and the reference evaluator, whose times mean
 * nothing, these give EK_NO_DEVICE.
 */
ek_status ek_runner_time(ek_runner *runner, double seconds, const ek_timing **timing);
ek_status ek_runner_profile(ek_runner *runner, double seconds, const ek_timing *const **kernels);

/* The most that the runner's threads can do together. */
typedef struct ek_peaks {
    size_t size;
    double gflops;       /* in f32 multiply-adds on registers */
    double gbytes_per_s; /* reading from memory, past every cache */
} ek_peaks;

/* The first call takes a few tenths of a second. EK_NO_DEVICE anywhere but on a CPU. */
ek_status ek_runner_measure_peaks(ek_runner *runner, const ek_peaks **peaks);

/* What the simulator saw of one kernel. An instruction is one access or product by one wave. */
typedef struct ek_counts {
    size_t size;
    const char *name;
    uint64_t matrix_instructions, lds_instructions;
    uint64_t lds_conflicts;        /* cycles lost because lanes met in a bank */
    uint64_t global_bytes_fetched; /* whole cache lines that loads touched */
    uint64_t global_bytes_wasted;  /* bytes of those lines that no lane asked for */
} ek_counts;

/*
 * Repeats the last run's launches once, and counts for each kernel in launch order. The list ends
 * with NULL, and lives until the next run. Anywhere but on the simulator this gives EK_NO_DEVICE.
 */
ek_status ek_runner_count(ek_runner *runner, const ek_counts *const **kernels);

/*
 * The next two run on tensors that borrow the caller's memory. A CPU reads inputs and writes
 * results where they lie, and a call allocates nothing; other devices copy them. They ignore what
 * ek_runner_set_input() and ek_runner_set_dim() were given, and may end the last run. All of this
 * process's ranks get the same inputs, and the results are the selected one's.
 */

/*
 * Fixes the sizes of the calls that follow. `sizes` holds each input's extents in turn, and then a
 * value for each dim, or -1 to read it off the inputs; all in the signature's order.
 * `result_extents` gets each result's extents in turn, which live until the next preparation.
 */
ek_status ek_runner_prepare(ek_runner *runner, const int64_t *sizes, size_t count,
                            const int64_t **result_extents);

/*
 * Runs once. `tensors` points at the elements of each input, and then of each result that is not
 * `inout`; an `inout` input is updated in place. Each is dense, row-major and aligned to its
 * element type, and may be NULL if it is empty. One that is written may overlap no other.
 */
ek_status ek_runner_call(ek_runner *runner, void *const *tensors, size_t count);

/* One choice of sizes. */
typedef struct ek_trial {
    size_t size;
    const char *sizes;   /* such as "B = 3, N = 17"; empty if the graph has no dims */
    const int64_t *dims; /* in the signature's order */
    bool skipped;        /* as too much work for the reference evaluator */
    double error;        /* the largest relative difference in any result */
} ek_trial;

/*
 * Compares the device with the reference evaluator, on seeded inputs at several sizes of each dim.
 * It needs the option `random`. A difference is EK_INVALID, with a note that names the first kernel
 * or pass at fault.
 * `trials`, if not NULL, gets a list that ends with NULL and lives as long as the runner.
 */
ek_status ek_runner_verify(ek_runner *runner, const ek_trial *const **trials);

#ifdef __cplusplus
}
#endif

#endif
