/* The files that a build emits. */
#ifndef EK_BACKEND_ARTEFACT_H
#define EK_BACKEND_ARTEFACT_H

#include "backend/compile/program.h"
#include "ir/eval/evaluate.h"

/* Graphs of one module, each compiled for each target, all into one pool of constants. */
typedef struct ek_artefact {
    ek_module *m;
    const char *folder;

    /* One CPU or several AMD GPUs, as the user spelt them; these go into the files' names. */
    const char *const *target_names;
    size_t target_count;

    ek_graph *const *graphs; /* typed, and as they were before compiling */
    ek_code *const *codes;   /* at `graph * target_count + target` */
    size_t graph_count;

    const ek_constant_pool *constants;
    size_t weights_files;         /* one, or if any weight is sharded, one for each rank */
    const ek_evaluation *weights; /* for each of those, fetches the stored ones */
    bool with_main;
} ek_artefact;

typedef EK_LIST(ek_output) ek_outputs;

/* Adds the files, in `arena`, for ek_files_write(). LLVM IR and assembly go too, if kept. */
ek_status ek_artefact_emit(ek_arena *arena, const ek_artefact *artefact, ek_outputs *outputs);

#endif
