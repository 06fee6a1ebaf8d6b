/*
 * Looks for faults in saved IR. Folded views can hide the facts that first proved a read or a
 * condition, so it cannot always be proved again; but a sound one has no counter-example.
 */
#include "ir/infer/internal.h"

enum { CORNER_BITS = 6 };

/* Corners of what the dims' ranges and the requirements allow. */
typedef struct ek_corners {
    size_t count;
    ek_binding items[1 << CORNER_BITS];
} ek_corners;

static bool is_legal(const ek_graph *g, const ek_binding *dims)
{
    EK_EACH (requirement, &g->requirements)
        if (!ek_expr_evaluate(requirement->condition, dims).i)
            return false;
    return true;
}

/* From a corner that the requirements rule out, lowers one dim as little as will satisfy them. */
static bool move_to_boundary(const ek_graph *g, const ek_binding *dims, int64_t *values)
{
    for (size_t i = 0; i < dims->dim_count && i < CORNER_BITS; i++) {
        int64_t legal = dims->dims[i]->range.low, illegal = values[i];

        values[i] = legal;
        if (!is_legal(g, dims)) {
            values[i] = illegal;
            continue;
        }
        while (illegal - legal > 1) {
            values[i] = legal + (illegal - legal) / 2;
            *(is_legal(g, dims) ? &legal : &illegal) = values[i];
        }
        values[i] = legal;
        return true;
    }
    return false;
}

/* They start from the lowest and the highest. */
static const ek_corners *find_corners(ek_arena *arena, const ek_graph *g)
{
    const ek_size *const *all = g->m->dims.items;
    size_t count = g->m->dims.count;
    ek_corners *corners = EK_NEW(arena, ek_corners, 1);

    for (unsigned corner = 0; corner < 1U << EK_MIN(count, CORNER_BITS); corner++) {
        int64_t *values = EK_NEW(arena, int64_t, count);
        ek_binding dims = {.dims = all, .dim_values = values, .dim_count = count};

        for (size_t i = 0; i < count; i++) {
            bool differs = i && i < CORNER_BITS && corner >> i & 1;

            values[i] = (corner & 1) != differs ? all[i]->range.high : all[i]->range.low;
        }
        if (is_legal(g, &dims) || move_to_boundary(g, &dims, values))
            corners->items[corners->count++] = dims;
    }
    return corners;
}

/* They are found once: a condition joins the requirements only if it holds at all of them. */
static const ek_corners *corners_of(ek_inference *inference)
{
    if (!inference->corners)
        inference->corners = find_corners(inference->arena, inference->g);
    return inference->corners;
}

bool ek_refute_condition(ek_inference *inference, const ek_expr *condition)
{
    const ek_corners *corners = corners_of(inference);

    EK_EACH (dims, corners)
        if (!ek_expr_evaluate(condition, dims).i)
            return true;
    return false;
}

static ek_status refute_subscript(ek_typing *t, const ek_node *tensor, int axis,
                                  const ek_size *subscript, uint64_t scope)
{
    const ek_corners *corners = corners_of(t->inference);

    EK_EACH (dims, corners) {
        bool is_reached = true;

        EK_EACH_INDEX (number, scope)
            is_reached &= ek_size_evaluate(t->indices[number].extent, dims) > 0;
        if (is_reached)
            EK_TRY(ek_search_subscript(t, tensor, axis, subscript, dims));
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
        if (!ek_size_is_inside(cx, subscript, tensor->type->extents[axis]))
            EK_TRY(refute_subscript(typing, tensor, axis, subscript, scope));
    }
    return EK_OK;
}
