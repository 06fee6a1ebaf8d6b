/*
 * Programs: modules compiled to machine code, to explain or to write out. A program belongs to the
 * context of its module, and to the thread that is using it. Compiling starts threads of its own,
 * but every callback comes on the calling one.
 */
#ifndef EINKORN_PROGRAM_H
#define EINKORN_PROGRAM_H

#include <einkorn/module.h>
#include <einkorn/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_program ek_program;

/*
 * Compiles every graph of the module for every target. It needs no device and reads no weights.
 * The code's memory is the module's, and is freed with that.
 */
ek_status ek_program_create(ek_module *module, const ek_options *options, ek_program **program);

/* NULL is allowed. */
void ek_program_destroy(ek_program *program);

/*
 * Folds and packs the weights, and writes them and the C, headers and code objects into `folder`,
 * which is made if need be. No file is replaced until all are written. `paths`, if not NULL, gets a
 * list of them that ends with NULL and lives as long as the program.
 */
ek_status ek_program_write(ek_program *program, const char *folder, const char *const **paths);

/* As ek_graph_get_plan(), with each stage's function. The program must have one target. */
ek_status ek_program_get_plan(ek_program *program, const ek_graph *graph,
                              const ek_plan_info **plan);

typedef struct ek_source_line {
    size_t size;
    const char *file;
    int line;
    const char *text;
} ek_source_line;

/* Each list ends with NULL. */
typedef struct ek_kernel_info {
    size_t size;
    const char *name;
    const char *const *fused; /* the names of its statements */
    const ek_source_line *const *lines;

    const ek_answer *answer;            /* the plan that was chosen */
    const char *source;                 /* of the choice: "pin", "db", "search" or "model" */
    const ek_answer *const *applicable; /* each solver's best within the options, fastest first */
    const ek_answer *const *rejected;   /* why each other solver, or plan that spilled, lost */
    const char *problem;                /* its key in a tuning database */

    const char *const *launches;                /* the shape of each, in words */
    int vgprs, sgprs, lds_bytes, scratch_bytes; /* on a GPU: the most of any launch */
    int stream;                                 /* that it runs on; 0 is the caller's */
} ek_kernel_info;

typedef struct ek_explanation {
    size_t size;
    const char *target;
    bool on_gpu;
    int64_t workspace_bytes;              /* enough for every legal size */
    const ek_kernel_info *const *kernels; /* in launch order; ends with NULL */
} ek_explanation;

/* Of a program with one target. It lives as long as the program. */
ek_status ek_program_explain(ek_program *program, const ek_graph *graph,
                             const ek_explanation **explanation);

/*
 * The same for every graph, as one self-contained page that sets source, IR, kernels and code side
 * by side. It has what code the option `emit` asked for.
 */
ek_status ek_program_write_html(ek_program *program, ek_writer *writer, void *user);

#ifdef __cplusplus
}
#endif

#endif
