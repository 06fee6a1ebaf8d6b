/* From graphs to launch plans and machine code. */
#ifndef EK_BACKEND_PROGRAM_H
#define EK_BACKEND_PROGRAM_H

#include "ir/core/file.h"
#include "passes/manager/pass.h"
#include "passes/plan/plan.h"

typedef struct ek_compile_options {
    ek_pass_options passes;
    const char *pipeline;     /* NULL means "default" */
    int threads;              /* 0 means one for each core */
    const char *cache_folder; /* NULL: no kernel cache */
    bool for_simulator;       /* code objects also hold what the simulator needs */
    bool keep_llvm, keep_assembly;

    /* Called on the calling thread as functions finish, if set. */
    void (*progress)(size_t done, size_t total, void *user);
    void *user;
} ek_compile_options;

/* One compiled function. Launches that generate the same code share one. */
typedef struct ek_function {
    const char *symbol; /* safe in C, and unique to its graph, so that models link together */
    int vgprs, sgprs, lds_bytes, scratch_bytes; /* on a GPU */
    ek_bytes bitcode;                           /* as generated, and so unnamed */
} ek_function;

typedef struct ek_code {
    const ek_plan *plan;
    ek_exclusions excluded; /* solutions that spilled */
    EK_LIST(ek_function) functions;
    size_t (*function_of)[EK_MAX_VARIANTS][EK_MAX_STAGES]; /* by step, variant and stage */
    ek_bytes object;         /* a linked code object, or a CPU's relocatable one */
    ek_bytes llvm, assembly; /* text, if kept */
} ek_code;

/*
 * Compiles a copy of `g`, from whatever stage it is at. Its constants join `constants`. The result
 * lives in the module.
 */
ek_status ek_compile(ek_graph *g, const ek_compile_options *options, ek_constant_pool *constants,
                     ek_code **code);

/* Compiles a plan's steps just as they are: no pass runs, and a kernel that spills stays. */
ek_status ek_compile_plan(const ek_plan *plan, const ek_compile_options *options, ek_code **code);

/* `asked`, or if that is 0, how many cores this process may use. */
int ek_thread_count(int asked);

/* Registers LLVM's targets, once in a process. Any thread may call it, and any number of times. */
void ek_llvm_initialize(void);

#endif
