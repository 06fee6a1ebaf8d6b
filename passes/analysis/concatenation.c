/* A concatenation is a chain of reads, each the fallback of the one before. */
#include "passes/analysis/concatenation.h"

#include <string.h>

/* Whether `read` takes all of its source, moved by `start` along one axis. */
static bool takes_whole(ek_context *cx, const ek_node *n, const ek_expr *read, int along,
                        const ek_size *start)
{
    const ek_type *part = n->in[read->slot]->type;

    for (int axis = 0; axis < n->rank && part->rank == n->rank; axis++) {
        const ek_size *index = ek_size_index(cx, axis, n->indices[axis].extent);

        if (ek_expr_as_size(cx, read->args[axis]) !=
                (axis == along ? ek_size_sub(cx, index, start) : index) ||
            (axis != along && part->extents[axis] != index->extent))
            return false;
    }
    return part->rank == n->rank;
}

bool ek_concatenation_find(ek_context *cx, const ek_node *n, ek_concatenation *found)
{
    if (!ek_is_map(n) || n->body->kind != EK_EXPR_READ || !n->body->guarded)
        return false;

    const ek_type *first = n->in[n->body->slot]->type;
    const ek_size *start = ek_size_constant(cx, 0);
    ek_table listed = {0};

    *found = (ek_concatenation){0};
    while (found->axis < EK_MIN(n->rank, first->rank) &&
           first->extents[found->axis] == n->type->extents[found->axis])
        found->axis++;
    if (found->axis == n->rank)
        return false;
    for (const ek_expr *e = n->body; e && e->kind == EK_EXPR_READ; e = ek_read_fallback(e)) {
        ek_node *part = n->in[e->slot];

        if (ek_pointers_find(&listed, part) || !takes_whole(cx, n, e, found->axis, start))
            return false;
        ek_pointers_put(&cx->scratch, &listed, part, part);
        EK_PUSH(&cx->scratch, &found->parts, (ek_part){part, start});
        start = ek_size_add(cx, start, part->type->extents[found->axis]);
    }
    return start == n->type->extents[found->axis] && found->parts.count == (size_t)n->in_count;
}

bool ek_parts_fit(const ek_usage *usage, const ek_node *n, const ek_concatenation *c)
{
    int order[EK_MAX_RANK] = {0}, own[EK_MAX_RANK] = {0};
    bool fit = ek_may_choose_layout(usage, n) && ek_layout_get(n, order);

    EK_EACH (part, &c->parts)
        fit = fit && ek_may_choose_layout(usage, part->node) && ek_layout_get(part->node, own) &&
              memcmp(own, order, sizeof own) == 0;
    return fit;
}

const ek_size *ek_stride_of(ek_context *cx, const ek_node *n, int axis)
{
    const ek_size *stride = ek_size_constant(cx, 1);
    int order[EK_MAX_RANK];

    for (int i = ek_layout_get(n, order) ? n->type->rank - 1 : -1; i >= 0 && order[i] != axis; i--)
        stride = ek_size_mul(cx, stride, n->type->extents[order[i]]);
    return stride;
}
