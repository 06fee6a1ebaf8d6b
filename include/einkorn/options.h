/*
 * Options for loading, compiling and running. A call copies what it needs of them, so they may be
 * changed or destroyed afterwards. They belong to one context, and to the thread that is using it.
 */
#ifndef EINKORN_OPTIONS_H
#define EINKORN_OPTIONS_H

#include <einkorn/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_options ek_options;

ek_status ek_options_create(ek_context *context, ek_options **options);

/* NULL is allowed. */
void ek_options_destroy(ek_options *options);

/*
 * Sets an option from text, which is copied. A switch is "true" or "false", and starts as "false".
 *
 *     name         value                                                   default
 *     define       NAME=VALUE: a const, or a dim's size or range. Adds
 *     graph        the one entry point to load                             all
 *     max-nodes    the limit on nodes after unrolling                      4000000
 *     weights      a file, in place of the one that the source names
 *     target       a target; for a program, several AMD GPUs with commas   cpu
 *     precision    f32, f16 or bf16: what f32 is stored as                 f32
 *     passes       the pipeline that compiling runs                        default
 *     streams      how many of a GPU's streams may work at once, up to 16  1
 *     verify-each  a switch: check the IR after each pass
 *     threads      for compiling and for running; 0 is one for each core   0
 *     cache        a folder for compiled kernels                           no cache
 *     emit         llvm, asm or both: more files for a build. Adds
 *     main         a switch: a build includes a program that runs it
 *     with-sim     a switch: GPU code also holds what the simulator needs
 *     device       auto, gpu or sim: where a GPU target runs               auto
 *     random       a switch: seed the inputs and weights that are missing
 *     seed         of those values                                         0
 *     tolerance    relative to a result's largest value                    by element type
 *
 * These complete an ONNX model as it is loaded.
 *
 *     input          NAME=FILE.npy, which a run will be given. Adds. It fixes the sizes that no
 *                    define does, and is taken as a constant if its values decide a shape
 *     assume-bounds  a switch: a size that still has no bound is 1..=256, with a warning
 *
 * These steer the choice of solvers.
 *
 *     db             a tuning database; only the first is written. Adds    none
 *     no-db          a switch: ignore the databases
 *     search         a switch: measure the kernels that have no record
 *     retune         a switch: measure them all, and replace their records
 *     clean          a switch: first remove the workload's records
 *     solver         ids with commas, for the kernels they can serve. Adds all
 *     dynamic-only   a switch: one plan that takes its sizes at run time
 *     max-workspace  for one kernel, in bytes, KiB, MiB or GiB             no cap
 *     scramble       a seed from 1: choose plans at random, to test them   off
 *     first          keep only this many candidates, best estimates first  100
 *     budget         seconds, for all the searches of one call             30
 *     shard          I/N: search only this share of the kernels            all
 */
ek_status ek_options_set(ek_options *options, const char *name, const char *value);

/* As the option `input`. The tensor is borrowed, and must live until the model has been loaded. */
ek_status ek_options_add_input(ek_options *options, const char *name, const ek_tensor *tensor);

/* The values that `target` can take, then NULL. */
const char *ek_target_get_name(size_t position);

/* Called after each pass. It may read and dump the graph, which is valid only during the call. */
typedef void ek_pass_observer(const char *pass, ek_graph *graph, double milliseconds, void *user);
ek_status ek_options_set_pass_observer(ek_options *options, ek_pass_observer *observer, void *user);

/* Called on the caller's thread as long work goes on. `total` is 0 if the work has no parts. */
typedef void ek_progress_handler(const char *activity, size_t done, size_t total, void *user);
ek_status ek_options_set_progress(ek_options *options, ek_progress_handler *handler, void *user);

/*
 * Does a collective with the other processes, on host memory, and waits for it. `count` is in
 * elements: all of an EK_ALL_REDUCE, and else one block. It is never 0, the two buffers never
 * overlap, and a type that is summed has at least 32 bits.
 */
typedef ek_status ek_exchange(ek_collective collective, const void *sent, void *received,
                              int64_t count, ek_dtype dtype, void *user);

/*
 * Makes this process one of `ranks`, which becomes the value of RANKS in what is loaded. A runner
 * then runs only `rank`. Without an exchange it runs all the ranks by itself.
 */
ek_status ek_options_set_exchange(ek_options *options, size_t rank, size_t ranks,
                                  ek_exchange *exchange, void *user);

#ifdef __cplusplus
}
#endif

#endif
