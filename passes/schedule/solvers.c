/*
 * The `solvers` pass. Every kind of kernel has the same order of sources: its pin, a record, a
 * search if one is asked for, and the lowest estimate.
 */
#include <string.h>

#include "passes/solvers/collective.h"
#include "passes/tuning/tuner.h"

static bool has_exclusions(const ek_kernel *k, const ek_exclusions *excluded)
{
    for (size_t i = 0; excluded && i < excluded->count; i++)
        if (excluded->items[i].anchor == k->anchor)
            return true;
    return false;
}

/* Offers are large and last for the whole pass, so the room that their list grew through does not.
 */
static ek_offers ask_solvers(const ek_kernel *k, const ek_pass_options *options)
{
    ek_arena *scratch = &k->m->cx->scratch, *working = ek_arena_child(scratch);
    ek_offers offers =
        ek_solvers_ask(working, k, options->target, options->excluded, options->controls);

    offers.items = EK_COPY(scratch, offers.items, offers.count);
    offers.capacity = offers.count;
    ek_arena_release(working);
    return offers;
}

/* A network repeats its layers, so the solvers are asked only once about each problem. */
static void gather_offers(const ek_pass_options *options, ek_table *asked, ek_choice *choice)
{
    const ek_kernel *k = choice->kernel;
    ek_arena *scratch = &k->m->cx->scratch;
    bool shares = !has_exclusions(k, options->excluded);
    const ek_offers *known = shares ? ek_names_find(asked, choice->problem.key) : NULL;

    choice->offers = known ? *known : ask_solvers(k, options);
    if (shares)
        ek_names_put(scratch, asked, choice->problem.key, &choice->offers);
}

static ek_status open_choice(const ek_kernel *k, const ek_pass_options *options, ek_table *asked,
                             ek_choice *choice)
{
    const ek_annotation *pin = ek_notes_find(k->anchor->notes, "solver");
    ek_context *cx = k->m->cx;

    choice->kernel = k;
    choice->problem = ek_problem_of(&cx->scratch, k);
    if (pin) {
        choice->source = EK_FROM_PIN;
        return ek_solution_of_note(k, options->target, pin, options->controls, &choice->solution);
    }
    gather_offers(options, asked, choice);
    if (!ek_offers_best(&choice->offers))
        return ek_fail(cx, EK_INTERNAL, k->anchor->loc, "no solver can compute '%s'", k->name);
    return EK_OK;
}

/* It is no fall if the generic solver was asked for, or if the kernel is too small to matter. */
static bool falls_back(const ek_choice *choice, const ek_controls *controls)
{
    if (controls && controls->scramble)
        return false;
    if (controls)
        EK_EACH (listed, &controls->only)
            if (*listed == &ek_solver_generic)
                return false;
    return choice->kernel->contraction && choice->solution.solver == &ek_solver_generic &&
           choice->solution.bound != EK_BOUND_LAUNCH;
}

static void choose_by_model(const ek_graph *g, const ek_pass_options *options, ek_choice *choice)
{
    const ek_kernel *k = choice->kernel;
    ek_context *cx = k->m->cx;

    choice->solution = *ek_offers_best(&choice->offers);
    choice->source = EK_FROM_MODEL;
    if (!falls_back(choice, options->controls) ||
        !ek_tuner_is_news(options->tuner, ek_arena_format(&cx->scratch, "generic %s %s %s",
                                                          options->target->name, g->name, k->name)))
        return;
    ek_warning(cx, k->anchor->loc,
               "the contraction '%s' falls back to the generic solver on %s, and may be slow",
               k->name, options->target->name);
    ek_note(cx, EK_NOWHERE, "'einkorn explain' says why each other solver lost");
}

static bool is_pinned_elsewhere(const ek_kernel *k, const ek_target *t)
{
    const char *id = ek_attr_as_string(ek_notes_first(k->anchor->notes, "solver"));

    return id && strcmp(id, ek_collective_solution(k, t).solver->id) != 0;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_status status = EK_OK;
    ek_table asked = {0};
    ek_kernels kernels;

    EK_TRY(ek_kernels_build(g, options->target, &kernels));

    ek_choice *choices = EK_NEW(&g->m->cx->scratch, ek_choice, kernels.count);
    size_t count = 0;
    EK_EACH (k, &kernels) {
        if (ek_is_collective((*k)->anchor) && !is_pinned_elsewhere(*k, options->target))
            continue;

        ek_status own = open_choice(*k, options, &asked, &choices[count++]);
        status = status == EK_OK ? own : status;
    }
    EK_TRY(status);
    if (options->tuner)
        ek_tuner_choose(g, options, choices, count);
    for (ek_choice *choice = choices; choice < choices + count; choice++) {
        if (!choice->solution.solver)
            choose_by_model(g, options, choice);
        ek_choice_note(choice->kernel, &choice->solution, choice->source);
    }
    return EK_OK;
}

const ek_pass ek_pass_solvers = {
    .name = "solvers",
    .summary = "pick a solver and its parameters for each kernel",
    .needs = EK_UP_TO(EK_HAS_SCHEDULE),
    .makes = EK_HAS_SOLVERS,
    .run = run,
};
