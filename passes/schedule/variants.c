/*
 * The `variants` pass. Each plan was chosen, or measured, for typical sizes. Where another is far
 * better at either end of the dims' ranges, the kernel gets that one too, and the host picks by
 * size. There are never more than three, so neither code size nor compile time follows a bound.
 */
#include <math.h>

#include "passes/kernel/resize.h"
#include "passes/manager/pass.h"
#include "passes/solvers/variants.h"

/* Another plan costs compile time, so it must save this much at the end of the range. */
static const double least_ratio = 1.5, least_saving_us = 5;

enum { CROSSOVER_STEPS = 4 };

/* The time of just this plan, with the dims shifted. It must serve the kernel as it is, too. */
static double estimate(const ek_kernel *k, const ek_pass_options *options, const ek_solution *s,
                       double shift)
{
    ek_request request = {.solver = s->solver,
                          .fixed = (1U << ek_solver_param_count(s->solver)) - 1,
                          .params = s->params,
                          .excluded = options->excluded,
                          .controls = options->controls};
    ek_offer offer = ek_solver_ask(k, options->target, &request);

    if (offer.refusal)
        return INFINITY;
    k = ek_kernel_for_solution(k, &offer.best)->unpacked;
    if (ek_solver_ask(k, options->target, &request).refusal)
        return INFINITY;
    offer = ek_solver_ask(ek_kernel_resized(k, shift), options->target, &request);
    return offer.refusal ? INFINITY : offer.best.estimated_us;
}

static bool find_rival(const ek_kernel *k, const ek_pass_options *options,
                       const ek_solution *chosen, double end, ek_solution *rival)
{
    double usual = estimate(k, options, chosen, end);
    double best = EK_MIN(usual / least_ratio, usual - least_saving_us);
    bool found = false;

    if (best <= options->target->launch_us)
        return false;

    ek_offers offers = ek_solvers_ask(&k->m->cx->scratch, ek_kernel_resized(k->unpacked, end),
                                      options->target, options->excluded, options->controls);
    EK_EACH (offer, &offers) {
        if (offer->refusal || offer->best.estimated_us >= best)
            continue;
        double time = estimate(k, options, &offer->best, end);
        if (time < best) {
            best = time;
            *rival = offer->best;
            found = true;
        }
    }
    return found;
}

static int64_t work_at(const ek_kernel *k, double shift)
{
    int64_t *values = EK_NEW(&k->m->cx->scratch, int64_t, k->dims.count);

    for (size_t i = 0; i < k->dims.count; i++)
        values[i] = ek_dim_shifted(k->dims.items[i], shift);
    return ek_size_evaluate(ek_kernel_work(k),
                            &(ek_binding){k->dims.items, values, k->dims.count, NULL});
}

static void add_variant(const ek_kernel *k, const ek_pass_options *options,
                        const ek_solution *chosen, bool above)
{
    ek_module *m = k->m;
    double end = above ? 1 : -1;
    int64_t typical = work_at(k, 0), limit = work_at(k, end);
    ek_solution rival;

    if ((above ? limit <= typical : limit >= typical) ||
        !find_rival(k, options, chosen, end, &rival))
        return;
    for (int step = CROSSOVER_STEPS - 1; step > 0; step--) {
        double shift = end * step / CROSSOVER_STEPS;
        int64_t work = work_at(k, shift);
        if ((above ? work <= typical : work >= typical) ||
            estimate(k, options, &rival, shift) >= estimate(k, options, chosen, shift))
            break;
        limit = work;
    }

    ek_attr values[2 + EK_MAX_PARAMS] = {ek_attr_of_int(m, limit)};
    size_t count = 1 + ek_solution_attrs(m, &rival, values + 1);
    ek_notes_set(m, &k->anchor->notes, ek_variant_note_name(above), values, count)->loc =
        k->anchor->loc;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_kernels kernels;

    if (!g->m->dims.count || (options->controls && options->controls->dynamic_only))
        return EK_OK;
    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels) {
        ek_range work = ek_kernel_work(*k)->range;
        ek_solution chosen;
        ek_choice_source source;

        if (work.low == work.high || work.high == INT64_MAX)
            continue;
        EK_TRY(ek_choice_read(*k, options->target, &chosen, &source));
        for (int above = 0; above < 2 && source != EK_FROM_PIN; above++)
            add_variant(*k, options, &chosen, above);
    }
    return EK_OK;
}

const ek_pass ek_pass_variants = {
    .name = "variants",
    .summary = "add plans for the small and the large end of run-time sizes",
    .needs = EK_UP_TO(EK_IS_PACKED),
    .only_optimises = true,
    .run = run,
};
