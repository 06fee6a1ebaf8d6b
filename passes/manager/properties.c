/* Checks that a graph is what its `@holds` note says, so that edited IR cannot mislead a pass. */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

static const char *fault_in_lowering(const ek_node *n)
{
    if (n->op->expand)
        return "is a library op, but the graph is lowered";
    if (n->body && ek_expr_has(ek_is_reduction(n) ? n->body->args[0] : n->body, EK_EXPR_REDUCE))
        return "has a reducer inside its expression, but the graph is lowered";
    return NULL;
}

static bool holds_its_inputs(const ek_usage *usage, const ek_node *n)
{
    for (int i = 0; i < n->in_count; i++)
        if (usage[n->in[i]->id].whole != n)
            return false;
    return n->in_count > 0;
}

static const char *fault_in_storage(const ek_usage *usage, const ek_node *n)
{
    int order[EK_MAX_RANK];

    if (ek_is_update(n) && !ek_may_overwrite(usage, n))
        return "updates a tensor that is still needed";
    if (!ek_layout_get(n, order))
        return "has a layout that does not list each of its axes once";
    if (ek_notes_find(n->notes, "layout") && !ek_may_choose_layout(usage, n))
        return "cannot have a layout";
    if (ek_is_joined(n) && !holds_its_inputs(usage, n))
        return "is not a concatenation that its parts can lie in";
    return NULL;
}

static const char *fault_in_kernels(const ek_usage *usage, const ek_node *n)
{
    bool is_constant = usage[n->id].is_constant;

    if (ek_is_leaf(n))
        return ek_kernel_of(n) < 0 ? NULL : "cannot be in a kernel";
    if (is_constant != (ek_notes_find(n->notes, "constant") != NULL))
        return is_constant ? "lacks its '@constant' note" : "is not a constant";
    if (is_constant != (ek_kernel_of(n) < 0))
        return is_constant ? "is a constant, so it cannot be in a kernel" : "is in no kernel";
    return NULL;
}

static const char *fault_in_schedule(const ek_node *n)
{
    int64_t before = n->prev ? ek_kernel_of(n->prev) : -1;

    return ek_kernel_of(n) == before || ek_kernel_of(n) == before + 1 ? NULL : "is out of schedule";
}

ek_status ek_properties_verify(ek_graph *g, unsigned held)
{
    if (!(held & EK_IS_LOWERED))
        return EK_OK;

    const ek_usage *usage = ek_usage_find(g);
    EK_EACH_NODE (n, g) {
        const char *fault = fault_in_lowering(n);
        if (!fault && held & EK_HAS_STORAGE)
            fault = fault_in_storage(usage, n);
        if (!fault && held & EK_HAS_KERNELS)
            fault = fault_in_kernels(usage, n);
        if (!fault && held & EK_HAS_SCHEDULE)
            fault = fault_in_schedule(n);
        if (fault)
            return ek_error(g->m->cx, n->loc, "'%s' %s", n->name, fault);
    }
    return EK_OK;
}
