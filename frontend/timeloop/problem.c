/* Puts problems together, and measures them. */
#include "frontend/timeloop/problem.h"

#include <string.h>

int ek_einsum_find_dimension(const ek_einsum *e, const char *name)
{
    for (size_t i = 0; i < e->dimensions.count; i++)
        if (strcmp(e->dimensions.items[i].name, name) == 0)
            return (int)i;
    return -1;
}

ek_status ek_einsum_add_dimension(ek_arena *arena, ek_einsum *e, const char *name, ek_loc loc)
{
    if (ek_einsum_find_dimension(e, name) >= 0)
        return ek_error(arena->cx, loc, "the dimension '%s' is listed twice", name);
    if (e->dimensions.count == EK_MAX_DIMENSIONS)
        return ek_error(arena->cx, loc, "'%s' is past the limit on a problem's dimensions, %d",
                        name, EK_MAX_DIMENSIONS);
    EK_PUSH(arena, &e->dimensions,
            (ek_dimension){.name = ek_arena_string(arena, name, strlen(name)), .loc = loc});
    return EK_OK;
}

ek_status ek_einsum_add_space(ek_arena *arena, ek_einsum *e, const char *name, bool is_written,
                              ek_loc loc, ek_projection **space)
{
    bool has_room = e->spaces.count < EK_MAX_DATA_SPACES;

    EK_PUSH(arena, &e->spaces,
            (ek_projection){.name = ek_arena_string(arena, name, strlen(name)),
                            .loc = loc,
                            .is_written = is_written});
    *space = &e->spaces.items[e->spaces.count - 1];
    if (has_room)
        return EK_OK;
    return ek_error(arena->cx, loc, "'%s' is past the limit on a problem's data spaces, %d", name,
                    EK_MAX_DATA_SPACES);
}

ek_status ek_projection_add_axis(ek_arena *arena, ek_projection *space, ek_projected_axis **axis)
{
    EK_PUSH(arena, &space->axes, (ek_projected_axis){0});
    *axis = &space->axes.items[space->axes.count - 1];
    if (space->axes.count <= EK_MAX_RANK)
        return EK_OK;
    return ek_error(arena->cx, space->loc, "'%s' has too many axes: the limit on rank is %d",
                    space->name, EK_MAX_RANK);
}

ek_status ek_axis_add_term(ek_arena *arena, ek_projected_axis *axis, ek_summand term, ek_loc loc)
{
    EK_EACH (earlier, &axis->terms) {
        if (earlier->dimension != term.dimension)
            continue;
        if (__builtin_add_overflow(earlier->coefficient, term.coefficient, &earlier->coefficient))
            return ek_error(arena->cx, loc, "the coefficients here pass the limit of 2^63");
        return EK_OK;
    }
    EK_PUSH(arena, &axis->terms, term);
    return EK_OK;
}

const ek_size *ek_einsum_macs(ek_context *cx, const ek_einsum *e)
{
    const ek_size *macs = ek_size_constant(cx, 1);

    EK_EACH (dimension, &e->dimensions)
        macs = ek_size_mul(cx, macs, dimension->bound);
    return macs;
}

const ek_size *ek_axis_extent(ek_context *cx, const ek_einsum *e, const ek_projected_axis *axis)
{
    const ek_size *highest = ek_size_constant(cx, axis->offset);

    EK_EACH (term, &axis->terms) {
        const ek_size *last = ek_size_affine(cx, e->dimensions.items[term->dimension].bound, 1, -1);

        highest =
            ek_size_add(cx, highest, ek_size_affine(cx, last, EK_MAX(term->coefficient, 0), 0));
    }
    return ek_size_affine(cx, highest, 1, 1);
}
