/* The `solvers` pass: a kernel's pin if it has one, and otherwise the lowest estimate. */
#include "passes/manager/pass.h"

static ek_status choose(const ek_kernel *k, const ek_pass_options *options)
{
    const ek_annotation *pin = ek_notes_find(k->anchor->notes, "solver");
    ek_solution chosen = {0};

    if (pin) {
        EK_TRY(ek_solution_of_note(k, options->target, pin, options->controls, &chosen));
        ek_choice_note(k, &chosen, EK_FROM_PIN);
        return EK_OK;
    }

    ek_offers offers = ek_solvers_ask(&k->m->cx->scratch, k, options->target, options->excluded,
                                      options->controls);
    EK_EACH (offer, &offers)
        if (!offer->refusal && (!chosen.solver || offer->best.estimated_us < chosen.estimated_us))
            chosen = offer->best;
    if (!chosen.solver)
        return ek_fail(k->m->cx, EK_INTERNAL, k->anchor->loc, "no solver can compute '%s'",
                       k->name);
    ek_choice_note(k, &chosen, EK_FROM_MODEL);
    return EK_OK;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_status status = EK_OK;
    ek_kernels kernels;

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels) {
        ek_status own = choose(*k, options);
        status = status == EK_OK ? own : status;
    }
    return status;
}

const ek_pass ek_pass_solvers = {
    .name = "solvers",
    .summary = "pick a solver and its parameters for each kernel",
    .needs = EK_UP_TO(EK_HAS_SCHEDULE),
    .makes = EK_HAS_SOLVERS,
    .run = run,
};
