/* A program's launch plan, with the symbols of its functions. */
#include "passes/api/plan.h"

#include <einkorn/program.h>

#include "backend/api/program.h"
#include "passes/api/handle.h"

static void add_function(ek_stage_info *info, size_t number, const ek_step *step, int stage,
                         const void *user)
{
    const ek_code *code = user;
    const ek_function *f = &code->functions.items[code->function_of[number][step->variant][stage]];

    info->symbol = f->symbol;
    info->shared_bytes = code->plan->target->machine == EK_MACHINE_NVPTX ? f->lds_bytes : 0;
}

static ek_status get_plan(ek_program *p, const ek_graph *graph, const ek_plan_info **plan)
{
    size_t at;

    EK_NEED(p->m->cx, plan);
    EK_TRY(ek_program_find_graph(p, graph, &at));
    *plan = ek_plan_describe(p->codes.items[at]->plan, add_function, p->codes.items[at]);
    return EK_OK;
}

ek_status ek_program_get_plan(ek_program *program, const ek_graph *graph, const ek_plan_info **plan)
{
    EK_ENTRY(program, program->m->cx, get_plan(program, graph, plan));
}
