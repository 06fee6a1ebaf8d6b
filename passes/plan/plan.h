/* The launch plan: plain data that the C emitter prints and the executors walk. */
#ifndef EK_PASSES_PLAN_H
#define EK_PASSES_PLAN_H

#include "passes/schedule/streams.h"
#include "passes/solvers/variants.h"

/* One pointer that the caller passes: the inputs, then the results that are not `inout`. */
typedef struct ek_argument {
    const char *name;
    const ek_type *type;
    bool read, written;
} ek_argument;

/* A stored weight, or what is derived from some. ek_evaluate() gives its bytes. */
typedef struct ek_constant {
    ek_node *node;
    int64_t offset, bytes;
} ek_constant;

/* Graphs that are built together share one, and equal constants in it are stored once. */
typedef struct ek_constant_pool {
    EK_LIST(ek_constant) entries;
    int64_t bytes;
    ek_table by_value, canonical;
    ek_table packings; /* for `pack` */
} ek_constant_pool;

typedef struct ek_place {
    enum { EK_IN_ARGUMENT, EK_IN_CONSTANTS, EK_IN_ARENA } space;
    size_t argument;
    const ek_size *offset; /* in bytes */
} ek_place;

/*
 * One kernel. Each stage of its solution is a launch, and all take the same arguments: a pointer
 * for each of `places`, then an i64 for each of the kernel's dims. A collective has no stages, and
 * is a call to a library instead.
 */
typedef struct ek_step {
    const ek_kernel *kernel;
    ek_solution solution;
    ek_choice_source source;
    const ek_place *places; /* the kernel's buffers, then its workspace if it has one */
    size_t place_count;

    /* Of a step and those that follow it through `otherwise`, just one runs: this, if `when` holds.
     */
    const ek_expr *when;
    const struct ek_step *otherwise;
    int variant; /* its position in that chain */
} ek_step;

#define EK_EACH_VARIANT(step, first) \
    for (const ek_step *step = (first); step; (step) = (step)->otherwise)

typedef struct ek_plan {
    ek_graph *graph; /* whose requirements the host checks first */
    const ek_target *target;
    ek_sizes dims;
    EK_LIST(ek_argument) arguments;
    EK_LIST(ek_step) steps;
    ek_concurrency concurrency; /* a turn for each step; one stream may also run them in order */
    const ek_size *arena_bytes;
    const ek_constant_pool *constants;
} ek_plan;

/* From a graph that has been through `memory`. Adds to `constants`. It lives in the module. */
ek_status ek_plan_build(ek_graph *g, const ek_target *target, ek_constant_pool *constants,
                        ek_plan **plan);

/* Of a step and those that follow it through `otherwise`, the one that runs at these dims. */
const ek_step *ek_step_choose(const ek_step *first, const ek_binding *binding);

/* That any launch takes. */
size_t ek_plan_most_arguments(const ek_plan *plan);

#endif
