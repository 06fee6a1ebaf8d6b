/* The `pack` pass: lays weights out as their plans want, and once each where plans can agree. */
#include "passes/manager/pass.h"

static const ek_node *weight_of(const ek_kernel *k, const ek_operand *operand)
{
    return operand->constant ? k->buffers.items[operand->value->slot].node : NULL;
}

/* The first plan to pack a weight decides. A later one follows if its solver has a way to. */
static void agree(const ek_kernel *k, const ek_pass_options *options, ek_table *decided,
                  ek_solution *solution, ek_choice_source source)
{
    ek_arena *scratch = &k->m->cx->scratch;
    const ek_node *lhs = weight_of(k, &k->contraction->lhs),
                  *rhs = weight_of(k, &k->contraction->rhs);
    ek_request request = {.solver = solution->solver,
                          .excluded = options->excluded,
                          .lhs = lhs ? ek_pointers_find(decided, lhs) : NULL,
                          .rhs = rhs ? ek_pointers_find(decided, rhs) : NULL};

    if (source == EK_FROM_MODEL && (request.lhs || request.rhs)) {
        ek_offer offer = ek_solver_ask(k, options->target, &request);
        if (!offer.refusal) {
            *solution = offer.best;
            ek_choice_note(k, solution, source);
        }
    }
    if (lhs && !request.lhs && solution->lhs.panel)
        ek_pointers_put(scratch, decided, lhs, EK_COPY(scratch, &solution->lhs, 1));
    if (rhs && !request.rhs && solution->rhs.panel)
        ek_pointers_put(scratch, decided, rhs, EK_COPY(scratch, &solution->rhs, 1));
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_table decided = {0};
    ek_kernels kernels;

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels) {
        ek_solution solution;
        ek_choice_source source;

        EK_TRY(ek_choice_read(*k, options->target, &solution, &source));
        if ((*k)->contraction)
            agree((*k)->unpacked, options, &decided, &solution, source);
        ek_packing_note(g->m, (*k)->anchor, &solution.lhs, &solution.rhs);
    }
    return EK_OK;
}

const ek_pass ek_pass_pack = {
    .name = "pack",
    .summary = "lay weights out as their plans want",
    .needs = EK_UP_TO(EK_HAS_SOLVERS),
    .makes = EK_IS_PACKED,
    .run = run,
};
