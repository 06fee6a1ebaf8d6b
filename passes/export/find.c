/* Looks for sums of products in what each node of a graph expands to. */
#include <string.h>

#include "ir/ops/rules.h"
#include "passes/analysis/analysis.h"
#include "passes/api/work.h"
#include "passes/export/contractions.h"

void ek_problem_omit(ek_module *m, ek_found_problem *found, const char *format, ...)
{
    ek_text text = {.arena = &m->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&text, format, arguments);
    va_end(arguments);
    EK_EACH (earlier, &found->omits)
        if (strcmp(*earlier, text.bytes) == 0)
            return;
    EK_PUSH(&m->arena, &found->omits, text.bytes);
}

static const ek_expr *without_casts(const ek_expr *e)
{
    return e->kind == EK_EXPR_CAST ? without_casts(e->args[0]) : e;
}

/* Whether its problems leave out some of what the statement does. Rounding does not count. */
static bool does_more(const ek_node *n)
{
    const ek_expr *body = n->op->kind == EK_OP_INDEX ? without_casts(n->body) : NULL;

    return !body ||
           (body->kind == EK_EXPR_REDUCE ? !ek_sums_products(body) : body->kind != EK_EXPR_READ);
}

static void add_sums(ek_module *m, const ek_node *origin, const ek_node *n, ek_found_problems *all)
{
    const ek_type *shape =
        ek_type_tensor(m->cx, origin->type->dtype, n->type->rank, n->type->extents);
    ek_exprs reductions = {0};

    if (n->op->kind == EK_OP_INDEX)
        ek_expr_collect(&m->cx->scratch, n->body, EK_EXPR_REDUCE, &reductions);
    EK_EACH (sum, &reductions)
        if (ek_sums_products(*sum))
            EK_PUSH(&m->arena, all,
                    ek_problem_of_sum(m, n, *sum, shape == origin->type ? origin->name : n->name));
}

/* The node expands to the statements from `first` up to `end`. */
static void add_node(ek_module *m, const ek_node *origin, const ek_node *first, const ek_node *end,
                     ek_found_problems *all)
{
    bool is_statement = origin->op->kind == EK_OP_INDEX, has_more = false;
    size_t start = all->count;

    for (const ek_node *n = first; n != end; n = n->next) {
        add_sums(m, origin, n, all);
        has_more |= does_more(n);
    }
    for (size_t i = start; has_more && i < all->count; i++)
        ek_problem_omit(m, &all->items[i], "what %s does beside this sum",
                        is_statement ? "the statement" : origin->op->name);
    if (all->count > start)
        return;
    EK_PUSH(&m->arena, all, (ek_found_problem){.node = origin->name});
    ek_problem_omit(m, &all->items[start], "%s",
                    is_statement                    ? "a statement that sums no products"
                    : origin->op->kind == EK_OP_MAP ? "elementwise arithmetic"
                                                    : origin->op->name);
}

ek_found_problems ek_problems_find(ek_graph *g)
{
    ek_module *m = g->m;
    const ek_node *end = ek_graph_expand_copy(g)->first;
    ek_found_problems all = {0};

    EK_EACH_NODE (n, g) {
        const ek_node *first = end;

        while (end && ek_origin_of(end) == n->id)
            end = end->next;
        if (ek_is_leaf(n) || ek_repeats_problem(n))
            continue;
        if (n->problem)
            EK_PUSH(&m->arena, &all, (ek_found_problem){.node = n->name, .einsum = n->problem});
        else if (n->op->expand == ek_expand_conv_transpose)
            EK_PUSH(&m->arena, &all, ek_problem_of_conv_transpose(m, n));
        else
            add_node(m, n, first, end, &all);
    }
    return all;
}
