/*
 * The `pack` pass: lays weights out as their plans want, and each only once. The first plan to use
 * a weight decides, over all the graphs that are built together. A later one that wants it another
 * way is chosen again, among plans that pack it so and plans that read it as it then lies.
 */
#include "passes/analysis/analysis.h"
#include "passes/kernel/codes.h"
#include "passes/kernel/resize.h"
#include "passes/manager/pass.h"
#include "passes/solvers/variants.h"

/* Graphs have no nodes in common, so a constant goes by the stored weight that it comes from. */
static const char *key_of(const ek_kernel *k, const ek_target *target, const ek_operand *operand)
{
    const ek_expr *load = operand->constant ? operand->value : ek_packable_loads(k).items[0];
    const ek_node *n = k->buffers.items[load->slot].node;

    while (n->in_count)
        n = n->in[0];
    return ek_arena_format(&k->m->arena, "%s %s %s", target->name,
                           ek_dtype_name(operand->value->dtype), ek_node_attr(n, "key")->string);
}

static const ek_packing *agree(const ek_kernel *k, const ek_target *target, ek_table *decided,
                               const ek_operand *operand, const ek_packing *wanted)
{
    if (!operand->constant && !operand->quantised)
        return wanted;

    /* A transformed filter serves no other plan, and is worth a copy of its own. */
    const char *key =
        ek_arena_format(&k->m->arena, "%d %s", wanted->winograd, key_of(k, target, operand));
    if (!ek_names_find(decided, key))
        ek_names_put(&k->m->arena, decided, key, EK_COPY(&k->m->arena, wanted, 1));

    const ek_packing *first = ek_names_find(decided, key);
    return !first->panel || (first->word ? operand->quantised : operand->constant) ? first : wanted;
}

static void choose_again(const ek_kernel *packed, const ek_pass_options *options)
{
    ek_context *cx = packed->m->cx;
    const ek_contraction *c = packed->contraction;
    ek_request request = {.lhs = &c->lhs.packing,
                          .rhs = &c->rhs.packing,
                          .excluded = options->excluded,
                          .controls = options->controls};
    ek_offers offers = ek_solvers_ask(&cx->scratch, ek_kernel_as_it_lies(packed), options->target,
                                      options->excluded, options->controls);

    /* A solver that the controls rule out has refused already. */
    for (size_t i = 0, count = offers.count; i < count; i++) {
        request.solver = offers.items[i].solver;
        if (!offers.items[i].refusal)
            EK_PUSH(&cx->scratch, &offers, ek_solver_ask(packed, options->target, &request));
    }
    if (ek_offers_best(&offers))
        ek_choice_note(packed, ek_offers_best(&offers), EK_FROM_MODEL);
}

static ek_status pack(ek_kernel *k, const ek_pass_options *options, ek_table *decided)
{
    const ek_contraction *c = k->contraction;
    ek_solution solution;
    ek_choice_source source;

    EK_TRY(ek_choice_read(k, options->target, &solution, &source));
    const ek_packing *lhs = agree(k, options->target, decided, &c->lhs, &solution.lhs);
    const ek_packing *rhs = agree(k, options->target, decided, &c->rhs, &solution.rhs);

    /* A pinned or a measured plan stays as it is, even at the cost of a second copy. */
    if (source != EK_FROM_MODEL ||
        (ek_packing_equal(lhs, &solution.lhs) && ek_packing_equal(rhs, &solution.rhs))) {
        ek_packing_note(k->m, k->anchor, &solution.lhs, &solution.rhs);
        return EK_OK;
    }
    ek_packing_note(k->m, k->anchor, lhs, rhs);
    EK_TRY(ek_kernel_apply_packing(&k));
    choose_again(k, options);
    return EK_OK;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_table own = {0};
    ek_kernels kernels;

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels)
        if ((*k)->contraction)
            EK_TRY(pack(*k, options, options->packings ? options->packings : &own));
    return EK_OK;
}

const ek_pass ek_pass_pack = {
    .name = "pack",
    .summary = "lay weights out as their plans want",
    .needs = EK_UP_TO(EK_HAS_SOLVERS),
    .makes = EK_IS_PACKED,
    .run = run,
};
