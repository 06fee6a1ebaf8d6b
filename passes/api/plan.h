/* The public view of kernels and plans. */
#ifndef EK_PASSES_API_PLAN_H
#define EK_PASSES_API_PLAN_H

#include <einkorn/plan.h>

#include "passes/plan/plan.h"

struct ek_job {
    ek_job_info info;
    const ek_kernel *kernel;
    const ek_target *target;
};

ek_job *ek_job_new(ek_arena *arena, const ek_kernel *k, const ek_target *t);

const ek_answer *ek_solution_describe(ek_arena *arena, const ek_solution *solution);

/* Adds what compiling found out about a stage of `step`: step `number`, or a variant of that. */
typedef void ek_stage_completer(ek_stage_info *info, size_t number, const ek_step *step, int stage,
                                const void *user);

/* It lives in the module. `complete` may be NULL. */
const ek_plan_info *ek_plan_describe(const ek_plan *plan, ek_stage_completer *complete,
                                     const void *user);

#endif
