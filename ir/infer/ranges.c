/* The four rules that give a statement's indices their ranges. */
#include "ir/infer/internal.h"

typedef struct ranging {
    ek_inference *inference;
    const ek_node *n;
    ek_index *indices;
    ek_exprs reads;
    uint64_t bounded, agreed;              /* by rule 1, and by rules 2 and 3 */
    const ek_node *givers[EK_MAX_INDICES]; /* under rule 3, the tensor that gave the extent */
} ranging;

static ek_loc index_loc(const ranging *r, int number)
{
    return ek_loc_or(r->indices[number].loc, r->n->loc);
}

static ek_status check_ranks(const ranging *r)
{
    ek_context *cx = r->inference->cx;
    ek_status status = EK_OK;

    EK_EACH (read, &r->reads) {
        const ek_node *tensor = r->n->in[(*read)->slot];
        int count = ek_read_rank(*read);
        if (count != tensor->type->rank)
            status = ek_error(cx, ek_loc_or((*read)->loc, r->n->loc),
                              "%s has rank %d, but is read with %d subscript%s",
                              ek_node_text(cx, tensor), tensor->type->rank, count,
                              count == 1 ? "" : "s");
    }
    return status;
}

static ek_status use_explicit_bounds(ranging *r)
{
    ek_context *cx = r->inference->cx;

    for (int i = 0; i < r->n->index_count; i++) {
        ek_index *index = &r->indices[i];
        if (!index->extent)
            continue;
        index->extent = ek_resolve_size(r->inference, index_loc(r, i), index->extent, NULL);
        if (!index->extent)
            return EK_INVALID;
        if (!ek_require_at_most(r->inference, index_loc(r, i), ek_size_constant(cx, 0),
                                index->extent))
            return ek_error(cx, index_loc(r, i), "the bound of '%s' is %s, which is negative",
                            index->name, ek_size_text(cx, index->extent));
        r->bounded |= EK_INDEX_BIT(i);
    }
    return EK_OK;
}

static ek_status use_declared_type(ranging *r)
{
    const ek_node *n = r->n;
    if (!n->declared)
        return EK_OK;
    if (n->declared->rank != n->rank)
        return ek_declared_mismatch(r->inference, n,
                                    ek_arena_format(r->inference->arena, "has rank %d", n->rank));

    for (int i = 0; i < n->rank; i++) {
        const ek_size *declared = n->declared->extents[i];
        if (r->indices[i].extent || declared->kind == EK_SIZE_UNKNOWN)
            continue;
        r->indices[i].extent = ek_resolve_size(r->inference, n->loc, declared, NULL);
        if (!r->indices[i].extent)
            return EK_INVALID;
        r->agreed |= EK_INDEX_BIT(i);
    }
    return EK_OK;
}

static ek_status use_lone_subscript(ranging *r, const ek_expr *read, int axis, int number)
{
    ek_context *cx = r->inference->cx;
    const ek_node *tensor = r->n->in[read->slot];
    const ek_size *extent = tensor->type->extents[axis];
    ek_index *index = &r->indices[number];
    ek_loc loc = ek_loc_or(read->args[axis]->loc, r->n->loc);

    if (!index->extent) {
        index->extent = extent;
        r->givers[number] = tensor;
        r->agreed |= EK_INDEX_BIT(number);
    }
    if (ek_require_equal(r->inference, loc, index->extent, extent))
        return EK_OK;
    return ek_error(cx, loc, "index '%s' runs over %s on axis %d of %s, but over %s in %s",
                    index->name, ek_size_text(cx, extent), axis, ek_node_text(cx, tensor),
                    ek_size_text(cx, index->extent),
                    r->givers[number] ? ek_node_text(cx, r->givers[number]) : "the declared type");
}

static ek_status use_lone_subscripts(ranging *r)
{
    uint64_t faulty = 0;

    EK_EACH (read, &r->reads)
        for (int axis = 0; axis < ek_read_rank(*read); axis++) {
            int number = ek_lone_index((*read)->args[axis]);
            if (number >= 0 && !((r->bounded | faulty) & EK_INDEX_BIT(number)) &&
                use_lone_subscript(r, *read, axis, number) != EK_OK)
                faulty |= EK_INDEX_BIT(number);
        }
    return faulty ? EK_INVALID : EK_OK;
}

/*
 * How many values of the index pass before the subscript runs off the end that it moves towards,
 * or NULL. The other end is left to the proof of the read, which names the values.
 */
static const ek_size *largest_range(ek_context *cx, const ek_size *subscript, int number,
                                    const ek_size *extent)
{
    const ek_size *stride = ek_size_stride(cx, subscript, number);
    const ek_size *rest =
        ek_size_sub(cx, subscript, ek_size_part(cx, subscript, EK_INDEX_BIT(number)));
    const ek_size *room;

    if (stride->range.low >= 0) {
        room = ek_size_affine(cx, ek_size_sub(cx, extent, ek_size_highest(cx, rest)), 1, -1);
    } else if (stride->range.high <= 0) {
        room = ek_size_lowest(cx, rest);
        stride = ek_size_affine(cx, stride, -1, 0);
    } else {
        return NULL;
    }
    const ek_size *count = ek_size_affine(cx, ek_size_div(cx, room, stride), 1, 1);
    return count->kind == EK_SIZE_UNKNOWN ? NULL : ek_size_max(cx, count, ek_size_constant(cx, 0));
}

/* Narrows `found[n]` if output index n is the only one in the subscript that lacks a range. */
static ek_status use_affine_subscript(ranging *r, const ek_expr *read, int axis,
                                      const ek_size **found)
{
    ek_context *cx = r->inference->cx;
    const ek_expr *written = read->args[axis];
    uint64_t ranged = r->bounded | r->agreed;

    if (!(written->indices & ~ranged) || ek_expr_has(written, EK_EXPR_READ) ||
        ek_expr_has(written, EK_EXPR_REDUCE))
        return EK_OK;

    ek_typing typing = {.inference = r->inference, .loc = r->n->loc, .indices = r->indices};
    const ek_expr *typed = ek_type_expr(&typing, written, 0);
    if (!typed)
        return EK_INVALID;

    const ek_size *subscript = ek_expr_as_size(cx, typed);
    uint64_t open = subscript ? subscript->indices & ~ranged : 0;
    int number = ek_index_after(open, -1);
    if (number < 0 || open != EK_INDEX_BIT(number) || number >= r->n->rank ||
        !ek_size_is_affine(cx, subscript))
        return EK_OK;

    const ek_size *extent = r->n->in[read->slot]->type->extents[axis];
    const ek_size *count = largest_range(cx, subscript, number, extent);
    if (count)
        found[number] = found[number] ? ek_size_min(cx, found[number], count) : count;
    return EK_OK;
}

static ek_status use_affine_subscripts(ranging *r)
{
    const ek_size *found[EK_MAX_INDICES] = {0};

    EK_EACH (read, &r->reads)
        for (int axis = 0; axis < ek_read_rank(*read) && !(*read)->guarded; axis++)
            EK_TRY(use_affine_subscript(r, *read, axis, found));
    for (int i = 0; i < r->n->rank; i++)
        if (found[i])
            r->indices[i].extent = found[i];
    return EK_OK;
}

static ek_status check_ranged(const ranging *r, int first, int end)
{
    ek_status status = EK_OK;

    for (int i = first; i < end; i++)
        if (!r->indices[i].extent)
            status = ek_error(r->inference->cx, index_loc(r, i),
                              "nothing gives index '%s' a range; write one, as in '%s < 8'",
                              r->indices[i].name, r->indices[i].name);
    return status;
}

ek_status ek_find_ranges(ek_inference *inference, const ek_node *n, ek_index *indices,
                         uint64_t *agreed)
{
    ranging r = {.inference = inference, .n = n, .indices = indices};

    ek_expr_collect(inference->node_arena, n->body, EK_EXPR_READ, &r.reads);
    EK_TRY(check_ranks(&r));
    EK_TRY(use_explicit_bounds(&r));
    EK_TRY(use_declared_type(&r));
    EK_TRY(use_lone_subscripts(&r));

    /* Reducers first, since rule 4 may lack only their ranges. */
    EK_TRY(check_ranged(&r, n->rank, n->index_count));
    EK_TRY(use_affine_subscripts(&r));
    *agreed = r.agreed;
    return check_ranged(&r, 0, n->rank);
}
