/*
 * Looks for faults in saved IR. Folded views can hide the facts that first proved a read or a
 * condition, so it cannot always be proved again; but a sound one has no counter-example.
 */
#include "ir/infer/internal.h"

enum { CORNER_BITS = 6 };

/* Corners of the dims' ranges, starting from the lowest and the highest. */
typedef struct corners {
    const ek_graph *g;
    ek_binding dims;
    int64_t *values;
    unsigned next;
} corners;

static corners start_corners(const ek_inference *inference)
{
    const ek_module *m = inference->m;
    int64_t *values = EK_NEW(inference->node_arena, int64_t, m->dims.count);

    return (corners){inference->g,
                     {.dims = m->dims.items, .dim_values = values, .dim_count = m->dims.count},
                     values,
                     0};
}

static bool is_legal(const corners *c)
{
    EK_EACH (requirement, &c->g->requirements)
        if (!ek_expr_evaluate(requirement->condition, &c->dims).i)
            return false;
    return true;
}

/* From a corner that the requirements rule out, lowers one dim as little as will satisfy them. */
static bool move_to_boundary(corners *c)
{
    for (size_t i = 0; i < c->dims.dim_count && i < CORNER_BITS; i++) {
        int64_t legal = c->dims.dims[i]->range.low, illegal = c->values[i];

        c->values[i] = legal;
        if (!is_legal(c)) {
            c->values[i] = illegal;
            continue;
        }
        while (illegal - legal > 1) {
            c->values[i] = legal + (illegal - legal) / 2;
            *(is_legal(c) ? &legal : &illegal) = c->values[i];
        }
        c->values[i] = legal;
        return true;
    }
    return false;
}

static bool next_corner(corners *c)
{
    while (c->next < 1U << EK_MIN(c->dims.dim_count, CORNER_BITS)) {
        unsigned corner = c->next++;

        for (size_t i = 0; i < c->dims.dim_count; i++) {
            ek_range range = c->dims.dims[i]->range;
            bool differs = i && i < CORNER_BITS && corner >> i & 1;

            c->values[i] = (corner & 1) != differs ? range.high : range.low;
        }
        if (is_legal(c) || move_to_boundary(c))
            return true;
    }
    return false;
}

bool ek_refute_condition(ek_inference *inference, const ek_expr *condition)
{
    for (corners c = start_corners(inference); next_corner(&c);)
        if (!ek_expr_evaluate(condition, &c.dims).i)
            return true;
    return false;
}

static ek_status refute_subscript(ek_typing *t, const ek_node *tensor, int axis,
                                  const ek_size *subscript, uint64_t scope)
{
    for (corners c = start_corners(t->inference); next_corner(&c);) {
        bool is_reached = true;

        EK_EACH_INDEX (number, scope)
            is_reached &= ek_size_evaluate(t->indices[number].extent, &c.dims) > 0;
        if (is_reached)
            EK_TRY(ek_search_subscript(t, tensor, axis, subscript, &c.dims));
    }
    return EK_OK;
}

ek_status ek_refute_read(ek_typing *typing, const ek_expr *written,
                         const ek_expr *const *subscripts, uint64_t scope)
{
    ek_context *cx = typing->inference->cx;
    const ek_node *tensor = typing->n->in[written->slot];

    for (int axis = 0; axis < written->count; axis++) {
        const ek_size *subscript = ek_expr_as_size(cx, subscripts[axis]);

        if (!subscript)
            return ek_refuse_unguarded(cx, typing->loc, tensor, subscripts[axis]);
        if (!ek_is_plainly_inside(cx, subscript, tensor->type->extents[axis]))
            EK_TRY(refute_subscript(typing, tensor, axis, subscript, scope));
    }
    return EK_OK;
}
