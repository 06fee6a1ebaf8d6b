/* A launch plan at one choice of sizes, with its memory on a device. */
#ifndef EK_BACKEND_EXECUTION_H
#define EK_BACKEND_EXECUTION_H

#include "backend/run/device.h"
#include "ir/eval/tensor.h"

/* Code and constants, on a device. */
typedef struct ek_executable {
    ek_device *device;
    const ek_code *code;
    void **constants;    /* for each rank of this process */
    const ek_link *link; /* to the other ranks, if they are elsewhere; else NULL */
} ek_executable;

/* A launch's pointer into one of the plan's arguments. */
typedef struct ek_argument_use {
    ek_slot *slot;
    size_t argument, offset;
} ek_argument_use;

typedef struct ek_execution {
    const ek_executable *executable;
    const ek_binding *binding;
    const struct ek_execution *next_rank; /* of this process, which runs in step with this one */
    ek_arena *passing;                    /* for what one collective needs */
    void *constants;
    void **arguments; /* as the plan lists them */
    void *workspace;
    EK_LIST(ek_launch) launches;
    EK_LIST(ek_argument_use) uses;
    size_t *first_launch; /* by step, and one more for the end */
    bool borrows_input;   /* its launches read one where the caller keeps it */
} ek_execution;

/* Allocates and uploads, but launches nothing. `inputs` are in the graph's order, and checked. */
ek_status ek_execution_prepare(ek_arena *arena, const ek_executable *executable, size_t rank,
                               const ek_binding *binding, const ek_tensor *const *inputs,
                               ek_execution **execution);

/* Allocates no device memory: the arguments are lent before each run, in the plan's order. */
ek_status ek_execution_borrow(ek_arena *arena, const ek_executable *executable,
                              const ek_binding *binding, void *workspace, ek_execution **execution);
void ek_execution_lend(const ek_execution *x, void *const *arguments);

/* Uploads other inputs of the same sizes, to an execution that borrows none. */
ek_status ek_execution_refill(const ek_execution *x, const ek_tensor *const *inputs);

/* Runs `count` steps of the plan from number `first` on, for this rank and the next ones, and
 * waits. */
ek_status ek_execution_run(const ek_execution *x, size_t first, size_t count);

void *ek_execution_address(const ek_execution *x, const ek_place *place);

/* Copies what is at `place` to the host. */
ek_status ek_execution_read(const ek_execution *x, const ek_place *place, ek_tensor *tensor);

/* Where the result of this name is. */
ek_place ek_execution_find_result(const ek_execution *x, const char *name);

#endif
