/*
 * Puts a program's code into an LLVM module of the caller's, in that module's LLVM context. The
 * caller must use the libLLVM that libeinkorn-backend links, and keep other threads out of that
 * context during a call. What is added belongs to the module, and outlives the program.
 *
 * The program must have one target. A call that fails leaves the module as it was.
 */
#ifndef EINKORN_LLVM_H
#define EINKORN_LLVM_H

#include <einkorn/program.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LLVMOpaqueModule; /* an LLVMModuleRef points to one */

/*
 * Defines each of the graph's kernels under the symbol that its launches name. The module must be
 * for the target's architecture; one with no triple is given the target's. Each function carries
 * its own processor and features, and is optimised already.
 *
 * On a GPU, a kernel's parameters are its launch's arguments. On a CPU it is
 *
 *     void kernel(const void *arguments, int64_t thread, int64_t threads);
 *
 * with the arguments in 8-byte slots. Each thread calls it once, and all must return before the
 * next launch starts.
 */
ek_status ek_program_add_kernels(ek_program *program, const ek_graph *graph,
                                 struct LLVMOpaqueModule *module);

/*
 * Defines a host function that runs the whole graph, along with its kernels and weights:
 *
 *     int name(const int64_t *dims, void *const *tensors, void *stream);
 *
 * `dims` are in the signature's order. `tensors` are its inputs, then the results that are not
 * `inout`. The function checks both, finds its own workspace, and returns an ek_call_status (see
 * call.h). Any thread may call it.
 *
 * For a CPU it computes the results, on OpenMP's threads if the process has that library. For an
 * AMD GPU it enqueues HIP launches on `stream`; its first call on a device loads the code and the
 * weights there for good.
 */
ek_status ek_program_add_function(ek_program *program, const ek_graph *graph,
                                  struct LLVMOpaqueModule *module, const char *name);

/*
 * Folds and packs the weights of all the program's graphs, as the block that launches point into.
 * It is aligned for a CPU's kernels, and lives as long as the program. Its shards are those of the
 * rank that ek_options_set_exchange() named, or else of rank 0.
 */
ek_status ek_program_get_weights(ek_program *program, const void **bytes, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
