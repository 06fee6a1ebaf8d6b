/*
 * Ops, passes, solvers and formatters from outside einkorn. A program registers them on a context,
 * or a shared library does when it is loaded.
 *
 * A definition is copied, with its strings and lists; set its `size` to its sizeof. `user` is given
 * to its callbacks, and must last as long as the context. A name that is taken is refused.
 * Callbacks come on the thread that is using the context, in the C locale. What they are lent is
 * valid only until they return, which they must: einkorn never jumps across them either.
 */
#ifndef EINKORN_PLUGIN_H
#define EINKORN_PLUGIN_H

#include <einkorn/editor.h>
#include <einkorn/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An op that `.ein` can call. Both callbacks get an editor that is at the node. */
typedef struct ek_op_definition {
    size_t size;
    const char *name;
    int min_inputs, max_inputs;

    /*
     * Such as "axis: int" or "eps: float = 1e-5", ending with NULL; or NULL. The kinds are int,
     * dim, float, bool, str and list. A default is a number, true or false.
     */
    const char *const *attrs;

    /* Returns the node's tensor type, or NULL after ek_editor_fail(). It adds no nodes. */
    const ek_type *(*shape)(ek_editor *editor, const ek_node *node, void *user);

    /*
     * Builds what the node means from its inputs, and returns the node that stands for it. It is
     * called several times, first by `shapes`, and must build the same each time.
     */
    const ek_node *(*expand)(ek_editor *editor, const ek_node *node, void *user);
    void *user;
} ek_op_definition;

ek_status ek_context_register_op(ek_context *context, const ek_op_definition *op);

/* A pass that a pipeline can name, anywhere after `shapes`. What it leaves is always verified. */
typedef struct ek_pass_definition {
    size_t size;
    const char *name, *summary;
    ek_status (*run)(ek_editor *editor, void *user);
    void *user;
} ek_pass_definition;

ek_status ek_context_register_pass(ek_context *context, const ek_pass_definition *pass);

typedef struct ek_emitter ek_emitter; /* see emitter.h */

/* How a solver would compute a job, in one launch. It starts as one thread and no estimate. */
typedef struct ek_proposal {
    size_t size;
    double estimated_us;   /* the lowest of all solvers' wins, unless one is pinned or measured */
    const ek_size *groups; /* the most workgroups, or a CPU's threads, that are worth starting */
    int block;             /* on a GPU, the threads in a workgroup: at most 1024 */
} ek_proposal;

typedef struct ek_solver_definition {
    size_t size;
    const char *name;

    /*
     * Such as "rows: 1, 2, 4", ending with NULL; or NULL. At most 8, with at most 4096
     * combinations. The callbacks get one value for each, in this order, and only those that are
     * listed.
     */
    const char *const *params;

    /* Fills in the proposal and returns NULL, or returns why it cannot. The reason is copied. */
    const char *(*plan)(const ek_job_info *job, const int64_t *params, ek_proposal *proposal,
                        void *user);

    /* Builds the body of the kernel's function. The LLVM IR is always verified. */
    ek_status (*emit)(ek_emitter *emitter, const ek_job_info *job, const int64_t *params,
                      void *user);
    void *user;
} ek_solver_definition;

ek_status ek_context_register_solver(ek_context *context, const ek_solver_definition *solver);

/* What the dumps say of one node. As an editor does, it remembers its first failure. */
typedef struct ek_summary ek_summary;

/* Returns false to leave the node to the formatters that were registered later, or the default. */
typedef bool ek_formatter(const ek_node *node, ek_summary *summary, void *user);

/* Every format uses it. `.ein`, which must load again, has the summary as a comment. */
ek_status ek_context_register_formatter(ek_context *context, ek_formatter *formatter, void *user);

/* The summary starts with the name of the node's op, and nothing else. */
ek_status ek_summary_set_op(ek_summary *summary, const char *op);
ek_status ek_summary_add_input(ek_summary *summary, const char *name, size_t position);
ek_status ek_summary_add_argument(ek_summary *summary, const char *name, const char *format, ...)
    EK_PRINTF(3, 4);
ek_status ek_summary_add_comment(ek_summary *summary, const char *comment);

/* Changes only if a plugin that was built before could no longer work. */
#define EK_PLUGIN_ABI 1

/* `abi` and `name` stay first in every version. */
typedef struct ek_plugin {
    uint32_t abi;
    const char *name;
    size_t size;
    ek_status (*load)(ek_context *context); /* called once for each context, to register */
} ek_plugin;

#ifdef __cplusplus
#define EK_PLUGIN_LINKAGE extern "C"
#else
#define EK_PLUGIN_LINKAGE extern
#endif

/* Makes a shared library a plugin: `EK_PLUGIN("name", load);` */
#define EK_PLUGIN(name, load)                                                                \
    EK_PLUGIN_LINKAGE __attribute__((visibility("default"))) const ek_plugin einkorn_plugin; \
    const ek_plugin einkorn_plugin = {EK_PLUGIN_ABI, name, sizeof(ek_plugin), load}

/*
 * Loads the library at `path`, which is not searched for, until the context is destroyed. Loading
 * it again does nothing. If it fails, or is of another ABI version, nothing of it stays registered.
 */
ek_status ek_context_load_plugin(ek_context *context, const char *path);

#ifdef __cplusplus
}
#endif

#endif
