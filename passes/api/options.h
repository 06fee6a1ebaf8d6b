/* The insides of the public options. */
#ifndef EK_PASSES_API_OPTIONS_H
#define EK_PASSES_API_OPTIONS_H

#include <einkorn/options.h>

#include "frontend/onnx/read.h"
#include "passes/manager/pass.h"

typedef enum ek_device_choice { EK_DEVICE_AUTO, EK_DEVICE_GPU, EK_DEVICE_SIM } ek_device_choice;

/* How this process reaches the other ranks. Zeroed, there are no others. */
typedef struct ek_link {
    size_t rank, ranks;
    ek_exchange *exchange;
    void *user;
} ek_link;

struct ek_options {
    ek_arena *arena;

    EK_LIST(ek_define) defines;
    EK_LIST(ek_given_input) inputs; /* a copy borrows them, since only loading looks */
    bool assume_bounds;
    const char *graph, *weights, *passes, *cache; /* each may be NULL */
    uint64_t max_nodes, threads, streams, seed;

    EK_LIST(const char *) targets; /* as the user spelt them; in a copy, at least one */
    ek_dtype precision;
    ek_device_choice device;
    double tolerance; /* negative: by element type */
    bool verify_each, main, with_sim, random, emit_llvm, emit_assembly;

    ek_controls controls;
    struct ek_tuner *tuner; /* only in a copy */

    ek_link link;
    ek_pass_observer *observer;
    void *observer_user;
    ek_progress_handler *progress;
    void *progress_user;
};

/* A copy in `arena` of a caller's options, which may be NULL. */
ek_status ek_options_copy(ek_arena *arena, const ek_options *given, ek_options **copy);

/* Both fail if the target is "cpu" and none fits this machine; the second also if there are
 * several. */
ek_status ek_options_need_targets(const ek_options *options);
ek_status ek_options_need_one_target(const ek_options *options);

/* After either of those. Fails if the target is "ref". */
ek_status ek_options_need_kernels(const ek_options *options);

ek_pass_options ek_options_for_passes(const ek_options *options, size_t target);
void ek_options_report(const ek_options *options, const char *activity, size_t done, size_t total);

#endif
