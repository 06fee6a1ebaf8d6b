/* The `estimate` pass: notes the cost model's time for each kernel, with no code generated. */
#include <math.h>

#include "passes/manager/pass.h"
#include "passes/plan/plan.h"

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_plan *plan;

    EK_TRY(ek_plan_build(g, options->target, EK_NEW(&g->m->arena, ek_constant_pool, 1), &plan));
    EK_EACH (step, &plan->steps) {
        ek_attr microseconds =
            ek_attr_of_real(g->m, round(step->solution.estimated_us * 100) / 100);

        ek_notes_set(g->m, &step->kernel->anchor->notes, "estimate", &microseconds, 1);
    }
    return EK_OK;
}

const ek_pass ek_pass_estimate = {
    .name = "estimate",
    .summary = "note each kernel's estimated microseconds (not in default)",
    .needs = EK_UP_TO(EK_HAS_MEMORY),
    .only_reports = true,
    .run = run,
};
