/* Counts work and bytes. */
#include "passes/api/work.h"

#include "ir/ops/op.h"
#include "passes/api/bounds.h"

int64_t ek_saturated_sum(int64_t a, int64_t b)
{
    int64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

int64_t ek_saturated_product(int64_t a, int64_t b)
{
    int64_t product;

    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t ek_bytes_at_bounds(ek_context *cx, const ek_type *type)
{
    int64_t bytes = ek_dtype_bytes(type->dtype);

    for (int axis = 0; axis < type->rank; axis++)
        bytes = ek_saturated_product(bytes, ek_size_at_bounds(cx, type->extents[axis]));
    return bytes;
}

/* Whether a sum's term multiplies two values that are read, under any casts, masks and scaling. */
static bool is_product(const ek_expr *term)
{
    bool multiplies = ek_is_prim(term, EK_PRIM_MUL);
    bool selects = ek_is_prim(term, EK_PRIM_SELECT);

    if (multiplies && ek_expr_has(term->args[0], EK_EXPR_READ) &&
        ek_expr_has(term->args[1], EK_EXPR_READ))
        return true;
    if (multiplies || selects || term->kind == EK_EXPR_CAST)
        for (int i = selects; i < term->count; i++)
            if (is_product(term->args[i]))
                return true;
    return false;
}

bool ek_sums_products(const ek_expr *reduction)
{
    return reduction->prim == EK_PRIM_ADD && is_product(reduction->args[0]);
}

/* A sum is computed at each point of the result, and of the outer reducers that it depends on. */
int64_t ek_statement_macs(ek_context *cx, const ek_node *n)
{
    const ek_size *noted = ek_attr_as_size(cx, ek_notes_first(n->notes, "macs"));
    ek_exprs reductions = {0};
    int64_t macs = 0;

    if (noted && !noted->indices)
        return ek_size_at_bounds(cx, noted);
    ek_expr_collect(&cx->scratch, n->body, EK_EXPR_REDUCE, &reductions);
    EK_EACH (reduction, &reductions) {
        const ek_expr *sum = *reduction;
        int64_t terms = 1;

        if (!ek_sums_products(sum))
            continue;
        EK_EACH_INDEX (index, sum->over | sum->indices | (EK_INDEX_BIT(n->rank) - 1))
            terms = ek_saturated_product(terms, ek_size_at_bounds(cx, n->indices[index].extent));
        macs = ek_saturated_sum(macs, terms);
    }
    return macs;
}

/* Expansions inherit notes, so a note leads each statement back to its op. */
ek_graph *ek_graph_expand_copy(ek_graph *g)
{
    ek_graph *expanded = ek_graph_clone(g);
    int64_t id = 0;

    EK_EACH_NODE (n, expanded) {
        ek_attr origin = ek_attr_of_int(g->m, id++);
        ek_notes_set(g->m, &n->notes, "origin", &origin, 1);
    }
    ek_graph_expand(expanded);
    return expanded;
}

size_t ek_origin_of(const ek_node *n)
{
    int64_t id = 0;

    ek_attr_as_int(ek_notes_first(n->notes, "origin"), &id);
    return (size_t)id;
}
