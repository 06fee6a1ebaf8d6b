/*
 * The `layout` pass: puts the channels of convolutions' intermediates last in memory, where both a
 * loader and an epilogue can move whole vectors. It goes by structure, not by an op's name.
 * On a GPU, a channels-first input is copied so too, where that costs less than its narrow loads.
 */
#include "ir/graph/builder.h"
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

enum {
    VECTOR_BYTES = 16,
    LEAST_REUSE = 2,          /* times that a convolution loads each element, for a copy to pay */
    LEAST_FILTER_REUSE = 512, /* likewise for a filter, whose loads were wide already */
    LEAST_LOADS = 1 << 20     /* in all, to pay for the copy's launch */
};

static void put_last(ek_module *m, const ek_usage *usage, ek_node *n, int fastest)
{
    ek_attr order[EK_MAX_RANK];
    size_t count = 0;

    if (fastest < 0 || fastest >= n->rank - 1 || !ek_may_choose_layout(usage, n) ||
        ek_notes_find(n->notes, "layout"))
        return;
    for (int axis = 0; axis < n->rank; axis++)
        if (axis != fastest)
            order[count++] = ek_attr_of_int(m, axis);
    order[count++] = ek_attr_of_int(m, fastest);

    ek_attr list = ek_attr_of_list(m, order, count);
    ek_notes_set(m, &n->notes, "layout", &list, 1);
}

/* The axes along which a read slides a window: a result's index meets a reducer's. */
static uint64_t window_axes(const ek_node *n, const ek_expr *read)
{
    uint64_t axes = 0;

    for (int axis = 0; axis < ek_read_rank(read); axis++) {
        uint64_t indices = read->args[axis]->indices;
        if (indices & n->body->over && indices & ~n->body->over)
            axes |= EK_INDEX_BIT(axis);
    }
    return axes;
}

static int longest_index(const ek_node *n, uint64_t indices)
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

static int axis_with(const ek_expr *read, int index)
{
    for (int axis = 0; index >= 0 && axis < ek_read_rank(read); axis++)
        if (read->args[axis]->indices & EK_INDEX_BIT(index))
            return axis;
    return -1;
}

typedef struct convolution {
    const ek_expr *image, *filter; /* reads */
    int channel;                   /* the result's index that the filter alone has, or -1 */
    int depth;                     /* the summed index of the image's channels, or -1 */
} convolution;

/* A transposed convolution masks its image where no tap lands. */
static const ek_expr *read_in(const ek_expr *factor)
{
    factor = ek_strip_widening(factor);
    if (factor->kind == EK_EXPR_PRIM && factor->prim == EK_PRIM_SELECT &&
        !ek_expr_has(factor->args[0], EK_EXPR_READ) && !ek_expr_has(factor->args[2], EK_EXPR_READ))
        factor = ek_strip_widening(factor->args[1]);
    return factor->kind == EK_EXPR_READ ? factor : NULL;
}

/* The elements that a read's windows slide over; 0 if it has none. */
static double window_area(const ek_node *n, const ek_expr *read)
{
    uint64_t axes = window_axes(n, read);
    double area = axes != 0;

    EK_EACH_INDEX (axis, axes)
        area *= ek_size_typical(n->in[read->slot]->type->extents[axis]);
    return area;
}

/* The filter is the side with no window or the smaller one, or else the constant one. */
static bool find_convolution(ek_context *cx, const ek_usage *usage, const ek_node *n,
                             convolution *c)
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
    c->channel = longest_index(n, own ? own : results);
    c->depth = longest_index(n, lone_indices(cx, n, c->image) & n->body->over);
    return true;
}

static void lay_out_convolution(ek_module *m, const ek_usage *usage, ek_node *n)
{
    convolution c;

    if (!find_convolution(m->cx, usage, n, &c))
        return;
    put_last(m, usage, n, c.channel);
    if (window_axes(n, c.image))
        put_last(m, usage, n->in[c.image->slot],
                 axis_with(c.image, c.depth < 0 ? c.channel : c.depth));
    if (ek_notes_find(n->in[c.filter->slot]->notes, "stored"))
        put_last(m, usage, n->in[c.filter->slot], axis_with(c.filter, c.depth));
}

/*
 * The filter must follow the image's order along k: by packing, or as a copy of an input. A weight
 * gradient's "filter" is as large as its image, and the two copies would not pay.
 */
static bool filter_can_follow(ek_context *cx, const ek_usage *usage, const ek_node *n,
                              const convolution *c)
{
    const ek_node *filter = n->in[c->filter->slot];
    uint64_t summed = n->body->over, sliding = 0;

    if (usage[filter->id].is_constant)
        return true;
    EK_EACH_INDEX (axis, window_axes(n, c->image))
        sliding |= c->image->args[axis]->indices;

    double taps = ek_size_typical(ek_points_of(cx, n, sliding & summed));
    return filter->op->kind == EK_OP_INPUT && axis_with(c->filter, c->depth) >= 0 &&
           taps <= ek_size_typical(ek_points_of(cx, n, sliding & ~summed)) &&
           ek_size_typical(ek_points_of(cx, n, c->image->indices & ~summed)) >= LEAST_FILTER_REUSE;
}

/* A window over a channels-first image is read an element at a time. */
static bool wants_channels_last(ek_context *cx, const ek_usage *usage, const ek_node *n,
                                const convolution *c)
{
    const ek_type *image = n->in[c->image->slot]->type;
    int axis = axis_with(c->image, c->depth);

    if (axis < 0 || axis == image->rank - 1 || !window_axes(n, c->image) ||
        !filter_can_follow(cx, usage, n, c) ||
        ek_size_divisor(n->indices[c->depth].extent) %
            (VECTOR_BYTES / ek_dtype_bytes(image->dtype)))
        return false;

    double loads = ek_size_typical(ek_points_of(cx, n, c->image->indices));
    int copies = usage[n->in[c->filter->slot]->id].is_constant ? 1 : 2;
    return loads >= copies * LEAST_LOADS &&
           loads >= copies * LEAST_REUSE * ek_size_typical(ek_type_elements(cx, image));
}

static bool reads_whole_input(ek_context *cx, const ek_node *n)
{
    ek_exprs reads = ek_reads_of(cx, n);

    EK_EACH (read, &reads)
        if (n->in[(*read)->slot]->op->kind == EK_OP_INPUT &&
            !(ek_moving_indices(n) & ~(*read)->indices))
            return true;
    return false;
}

/* `copies` has a table for each axis, since directions that share an input want different ones. */
static void read_from_copy(ek_graph *g, ek_node *n, const ek_expr *read, int depth,
                           ek_table *copies)
{
    ek_node *source = n->in[read->slot];
    ek_table *alike = &copies[axis_with(read, depth)];
    ek_node *copy = ek_pointers_find(alike, source);

    if (!copy) {
        ek_builder b;

        ek_builder_start(&b, g, source);
        b.before = n;
        copy = ek_build_copy(&b, "turned", source, source->type->dtype);
        ek_notes_set(g->m, &copy->notes, "stored", NULL, 0);
        ek_pointers_put(&g->m->cx->scratch, alike, source, copy);
    }
    n->in[read->slot] = copy;
}

/*
 * Gives such convolutions an image that can be laid out, and that `fuse` will not compute in the
 * loader from a tensor that lies the old way. Returns whether the graph has changed.
 */
static bool store_images(ek_graph *g, const ek_usage *usage)
{
    ek_module *m = g->m;
    ek_table copies[EK_MAX_RANK] = {0};
    bool copied = false;

    EK_EACH_NODE (n, g) {
        convolution c;

        if (!find_convolution(m->cx, usage, n, &c) || !wants_channels_last(m->cx, usage, n, &c))
            continue;

        ek_node *image = n->in[c.image->slot], *filter = n->in[c.filter->slot];
        if (image->op->kind == EK_OP_INPUT) {
            read_from_copy(g, n, c.image, c.depth, copies);
            copied = true;
        } else if (ek_may_choose_layout(usage, image) && ek_is_map(image) &&
                   reads_whole_input(m->cx, image)) {
            ek_notes_set(m, &image->notes, "stored", NULL, 0);
        }
        if (filter->op->kind == EK_OP_INPUT && filter != image &&
            axis_with(c.filter, c.depth) < filter->type->rank - 1) {
            read_from_copy(g, n, c.filter, c.depth, copies);
            copied = true;
        }
    }
    return copied;
}

/* Pools, concatenations and elementwise work keep the fastest axis of what they read. */
static void follow_inputs(ek_module *m, const ek_usage *usage, ek_node *n)
{
    ek_exprs reads = ek_reads_of(m->cx, n);

    EK_EACH (read, &reads) {
        const ek_node *source = n->in[(*read)->slot];
        int order[EK_MAX_RANK];

        if (ek_notes_find(source->notes, "layout") && ek_layout_get(source, order)) {
            uint64_t indices = (*read)->args[order[source->rank - 1]]->indices;
            put_last(m, usage, n, longest_index(n, indices & ek_indices_below(n->rank)));
            return;
        }
    }
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    const ek_usage *usage = ek_usage_find(g);

    if (options->target && options->target->gpu && store_images(g, usage))
        usage = ek_usage_find(g);
    EK_EACH_NODE (n, g) {
        if (ek_contracted_product(n))
            lay_out_convolution(g->m, usage, n);
        else if (n->op->kind == EK_OP_INDEX)
            follow_inputs(g->m, usage, n);
    }
    return EK_OK;
}

const ek_pass ek_pass_layout = {
    .name = "layout",
    .summary = "choose how intermediates lie in memory",
    .needs = EK_UP_TO(EK_HAS_STORAGE),
    .only_optimises = true,
    .run = run,
};
