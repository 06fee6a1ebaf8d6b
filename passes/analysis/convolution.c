/* Finds the image and the filter of a contraction, from where its windows slide. */
#include "passes/analysis/convolution.h"

uint64_t ek_window_axes(const ek_node *n, const ek_expr *read)
{
    uint64_t axes = 0;

    for (int axis = 0; axis < ek_read_rank(read); axis++) {
        uint64_t indices = read->args[axis]->indices;
        if (indices & n->body->over && indices & ~n->body->over)
            axes |= EK_INDEX_BIT(axis);
    }
    return axes;
}

int ek_longest_index(const ek_node *n, uint64_t indices)
{
    int longest = -1;

    EK_EACH_INDEX (index, indices & ek_moving_indices(n))
        if (longest < 0 || ek_size_typical(n->indices[index].extent) >=
                               ek_size_typical(n->indices[longest].extent))
            longest = index;
    return longest;
}

static uint64_t lone_indices(ek_context *cx, const ek_node *n, const ek_expr *read)
{
    uint64_t lone = 0;

    for (int axis = 0; axis < ek_read_rank(read); axis++) {
        int index = ek_lone_index(cx, n, read->args[axis]);
        lone |= index < 0 ? 0 : EK_INDEX_BIT(index);
    }
    return lone;
}

int ek_axis_with(const ek_expr *read, int index)
{
    for (int axis = 0; index >= 0 && axis < ek_read_rank(read); axis++)
        if (read->args[axis]->indices & EK_INDEX_BIT(index))
            return axis;
    return -1;
}

/* A transposed convolution masks its image where no tap lands. */
static const ek_expr *read_in(const ek_expr *factor)
{
    factor = ek_strip_widening(factor);
    if (ek_is_prim(factor, EK_PRIM_SELECT) && !ek_expr_has(factor->args[0], EK_EXPR_READ) &&
        !ek_expr_has(factor->args[2], EK_EXPR_READ))
        factor = ek_strip_widening(factor->args[1]);
    return factor->kind == EK_EXPR_READ ? factor : NULL;
}

/* The elements that a read's windows slide over; 0 if it has none. */
static double window_area(const ek_node *n, const ek_expr *read)
{
    uint64_t axes = ek_window_axes(n, read);
    double area = axes != 0;

    EK_EACH_INDEX (axis, axes)
        area *= ek_size_typical(n->in[read->slot]->type->extents[axis]);
    return area;
}

/* The filter is the side with no window or the smaller one, or else the constant one. */
bool ek_convolution_find(ek_context *cx, const ek_usage *usage, const ek_node *n, ek_convolution *c)
{
    const ek_expr *product = ek_contracted_product(n), *reads[2];
    double likeness[2];

    for (int side = 0; side < 2; side++) {
        reads[side] = product ? read_in(product->args[side]) : NULL;
        if (!reads[side])
            return false;
        likeness[side] =
            usage[n->in[reads[side]->slot]->id].is_constant - 2 * window_area(n, reads[side]);
    }
    if (likeness[0] == likeness[1])
        return false;

    c->filter = reads[likeness[1] > likeness[0]];
    c->image = reads[likeness[1] < likeness[0]];

    uint64_t results = c->filter->indices & ~n->body->over, own = results & ~c->image->indices;
    c->channel = ek_longest_index(n, own ? own : results);
    c->depth = ek_longest_index(n, lone_indices(cx, n, c->image) & n->body->over);
    return true;
}

bool ek_convolution_is_depthwise(const ek_node *n, const ek_convolution *c)
{
    int axis = ek_axis_with(c->image, c->channel);

    return axis >= 0 && ek_window_axes(n, c->image) &&
           !(c->image->args[axis]->indices & n->body->over & ek_moving_indices(n));
}
