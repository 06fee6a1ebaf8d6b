/* Passes, and the manager that runs them. */
#ifndef EK_PASSES_PASS_H
#define EK_PASSES_PASS_H

#include <limits.h>

#include "passes/solvers/select.h"

/* What is true of a graph. Its `@holds` note lists these, so printed IR can go on from there. */
typedef enum ek_property {
    EK_HAS_SHAPES = 1 << 0,
    EK_IS_LOWERED = 1 << 1,
    EK_HAS_STORAGE = 1 << 2,
    EK_HAS_KERNELS = 1 << 3,
    EK_HAS_SCHEDULE = 1 << 4,
    EK_HAS_SOLVERS = 1 << 5,
    EK_IS_PACKED = 1 << 6,
    EK_HAS_MEMORY = 1 << 7
} ek_property;

#define EK_EVERYTHING UINT_MAX

/* A property, and those that it builds on. */
#define EK_UP_TO(property) (2U * (property) - 1)

unsigned ek_graph_properties(const ek_graph *g);

/* Whether a note of this name records what a pass chose or found, and so can be made again. */
bool ek_note_is_decision(const char *name);

/* Also removes the notes behind each property that is lost. */
void ek_graph_set_properties(ek_graph *g, unsigned held);

/* Checks that the graph bears out these properties. */
ek_status ek_properties_verify(ek_graph *g, unsigned held);

/* Gives a graph that was parsed from printed IR the types that it says it holds, and verifies it.
 */
ek_status ek_graph_restore(ek_graph *g);

typedef struct ek_pass_options {
    const ek_target *target;
    ek_dtype precision;            /* what f32 is stored as: EK_F32, EK_F16 or EK_BF16 */
    const ek_exclusions *excluded; /* may be NULL */
    const ek_controls *controls;   /* likewise */
    struct ek_tuner *tuner;        /* likewise; without it, only pins and the model choose */
    bool separate_kernels;         /* `fuse` gives each statement a kernel to itself */
    ek_table *packings;            /* what `pack` has decided for other graphs; may be NULL */
    bool keeps_collectives;        /* just as they are written, for a plan that is only described */
    int streams;                   /* the most that `deps` may use on a GPU */
    bool verify_each;

    /* Called after each pass, if set. */
    void (*observe)(const char *pass, ek_graph *g, double milliseconds, void *user);
    void *user;
} ek_pass_options;

typedef struct ek_pass {
    const char *name;
    const char *summary;
    unsigned needs, keeps, makes; /* properties; a pass keeps what it needs */
    bool only_optimises;
    bool only_reports; /* it runs only where a pipeline names it */
    bool is_implied;   /* the manager runs it for any pass that needs what it makes */
    ek_status (*run)(ek_graph *g, const ek_pass_options *options);
    ek_status (*run_outside)(const struct ek_pass *pass, ek_graph *g); /* in place of `run` */
} ek_pass;

#define EK_PASS(name) extern const ek_pass ek_pass_##name;
#include "passes/manager/passes.def"
#undef EK_PASS

/* Built-in passes in the default pipeline's order, then registered ones, then NULL. */
const ek_pass *ek_pass_at(const ek_context *cx, size_t position);
const ek_pass *ek_pass_find(const ek_context *cx, const char *name);

/*
 * Runs a pipeline such as "shapes,lower". Two names stand for several: `default` is every built-in
 * pass, and `minimal` leaves out those that only optimise. Both skip what the graph already holds.
 */
ek_status ek_passes_run(ek_graph *g, const char *pipeline, const ek_pass_options *options);

/* The same, for a graph that is to be launched: it must get past `memory`. NULL is `default`. */
ek_status ek_passes_finish(ek_graph *g, const char *pipeline, const ek_pass_options *options);

#endif
