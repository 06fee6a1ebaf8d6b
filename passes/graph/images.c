/* Copies a convolution's image where that costs less than reading it as it lies. */
#include "passes/graph/images.h"

#include "passes/analysis/convolution.h"
#include "passes/graph/restate.h"
#include "passes/kernel/winograd.h"

enum {
    VECTOR_BYTES = 16,
    FEW_CHANNELS = 8,
    MANY_CHANNELS = 32,
    LEAST_LOADS_BY_WEIGHT = 1 << 17, /* on a CPU, where a launch costs little */
    LEAST_REUSE = 2,          /* times that a convolution loads each element, for a copy to pay */
    LEAST_FILTER_REUSE = 512, /* likewise for a filter, whose loads were wide already */
    LEAST_LOADS = 1 << 20     /* in all, to pay for the copy's launch */
};

/*
 * The filter must follow the image's order along k: by packing, or as a copy of an input. A weight
 * gradient's "filter" is as large as its image, and the two copies would not pay.
 */
static bool filter_can_follow(ek_context *cx, const ek_usage *usage, const ek_node *n,
                              const ek_convolution *c)
{
    const ek_node *filter = n->in[c->filter->slot];
    uint64_t summed = n->body->over, sliding = 0;

    if (usage[filter->id].is_constant)
        return true;
    EK_EACH_INDEX (axis, ek_window_axes(n, c->image))
        sliding |= c->image->args[axis]->indices;

    double taps = ek_size_typical(ek_points_of(cx, n, sliding & summed));
    return filter->op->kind == EK_OP_INPUT && ek_axis_with(c->filter, c->depth) >= 0 &&
           taps <= ek_size_typical(ek_points_of(cx, n, sliding & ~summed)) &&
           ek_size_typical(ek_points_of(cx, n, c->image->indices & ~summed)) >= LEAST_FILTER_REUSE;
}

/* A window over a channels-first image is read an element at a time. */
static bool gpu_wants_turn(ek_context *cx, const ek_usage *usage, const ek_node *n,
                           const ek_convolution *c)
{
    const ek_type *image = n->in[c->image->slot]->type;
    int axis = ek_axis_with(c->image, c->depth);

    if (axis < 0 || axis == image->rank - 1 || !ek_window_axes(n, c->image) ||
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
    ek_table *alike = &copies[ek_axis_with(read, depth)];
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

/* The end of the elementwise work that follows from `n` alone. */
static ek_node *epilogue_end(const ek_usage *usage, ek_node *n)
{
    for (const ek_nodes *readers = &usage[n->id].readers;
         readers->count == 1 && ek_is_map(readers->items[0]) &&
         readers->items[0]->type == n->type && !ek_notes_find(readers->items[0]->notes, "stored");
         readers = &usage[n->id].readers)
        n = readers->items[0];
    return n;
}

/* Whether Winograd's savings would pay for a copy of the result: windows of 3 by 3, a step apart.
 */
static bool has_much_to_gain(ek_context *cx, const ek_usage *usage, const ek_node *n,
                             const ek_convolution *c)
{
    uint64_t axes = ek_window_axes(n, c->image);
    bool gains = __builtin_popcountll(axes) == 2 && c->depth >= 0 && c->channel < n->rank - 1 &&
                 n->type->dtype == EK_F32 && usage[n->in[c->filter->slot]->id].is_constant &&
                 n->indices[c->depth].extent->range.low >= MANY_CHANNELS &&
                 n->indices[c->channel].extent->range.low >= MANY_CHANNELS &&
                 ek_size_typical(ek_points_of(cx, n, c->image->indices)) >= LEAST_LOADS_BY_WEIGHT;

    EK_EACH_INDEX (axis, axes) {
        const ek_size *at = ek_expr_as_size(cx, c->image->args[axis]);

        EK_EACH_INDEX (index, c->image->args[axis]->indices) {
            const ek_size *step = at ? ek_size_stride(cx, at, index) : NULL;

            gains &= step && ek_size_is(step, 1) &&
                     (index < n->rank || ek_size_is(n->indices[index].extent, EK_WINOGRAD_TAPS));
        }
    }
    return gains;
}

static bool cpu_wants_turn(ek_context *cx, const ek_usage *usage, const ek_node *n,
                           const ek_convolution *c)
{
    return c->depth >= 0 && ek_axis_with(c->image, c->depth) < ek_read_rank(c->image) - 1 &&
           has_much_to_gain(cx, usage, n, c);
}

/* The caller gets a copy of such a result, so that the result itself can be laid out. */
static bool free_results(ek_graph *g, const ek_usage *usage)
{
    ek_table freed = {0};

    EK_EACH_NODE (n, g) {
        ek_convolution c;

        if (ek_convolution_find(g->m->cx, usage, n, &c) && c.channel >= 0 && !ek_pin_of(n) &&
            has_much_to_gain(g->m->cx, usage, n, &c))
            ek_pointers_put(&g->m->cx->scratch, &freed, epilogue_end(usage, n), n);
    }

    bool changed = false;
    EK_EACH (port, &g->results) {
        ek_builder b;

        if (port->inout || !ek_pointers_find(&freed, port->node))
            continue;
        ek_builder_start(&b, g, port->node);
        b.before = NULL;
        port->node = ek_build_copy(&b, "turned", port->node, port->node->type->dtype);
        ek_notes_set(g->m, &port->node->notes, "stored", NULL, 0);
        changed = true;
    }
    return changed;
}

/* A CPU's tile has its lanes along the result's channels, if those can be put last. */
static bool multiplies_pixels(const ek_usage *usage, ek_node *n, const ek_convolution *c)
{
    return c->channel >= 0 && ek_may_choose_layout(usage, epilogue_end(usage, n)) &&
           !ek_convolution_is_depthwise(n, c);
}

static bool has_few_channels(const ek_node *n, const ek_convolution *c)
{
    return c->depth < 0 ? ek_axis_with(c->image, c->channel) < 0
                        : n->indices[c->depth].extent->range.high < FEW_CHANNELS;
}

typedef struct padder {
    ek_builder b;
    const ek_node *n;
    const ek_expr *image, *padded;
} padder;

static const ek_expr *read_padded(const ek_expr *e, const ek_expr *const *args, void *user)
{
    padder *p = user;

    (void)args;
    if (e == p->image)
        return p->padded;
    return e->kind == EK_EXPR_READ ? ek_build_adopt(&p->b, e, p->n->in) : NULL;
}

/*
 * It keeps its source's fastest axis, so the copy is by whole vectors. Its lines go ahead of its
 * channels, so the thread that copies a line is the one that reads it.
 */
static void lay_out_padded(ek_module *m, ek_node *padded, const ek_node *source, const ek_node *n,
                           const ek_convolution *c)
{
    uint64_t windows = ek_window_axes(n, c->image);
    int order[EK_MAX_RANK], channels = ek_axis_with(c->image, c->depth);

    ek_layout_get(source, order);
    for (int i = 0; i + 2 < padded->rank; i++)
        if (order[i] == channels && windows & EK_INDEX_BIT(order[i + 1])) {
            order[i] = order[i + 1];
            order[i + 1] = channels;
        }
    ek_layout_set(m, padded, order);
}

/* Without guards, the tile reads the image in place, however short its runs are. */
static bool pad_image(ek_graph *g, const ek_usage *usage, ek_node *n, const ek_convolution *c)
{
    const ek_expr *image = c->image;
    ek_context *cx = g->m->cx;
    ek_node *source = n->in[image->slot];
    const ek_size *from[EK_MAX_RANK], *to[EK_MAX_RANK];
    padder p = {.n = n, .image = image};
    double elements = 1;

    if (!image->guarded || ek_read_fallback(image)->kind != EK_EXPR_CONSTANT ||
        ek_read_depends_on_data(image))
        return false;
    ek_builder_start(&p.b, g, source);
    p.b.before = n;
    for (int axis = 0; axis < source->type->rank; axis++) {
        const ek_size *at = ek_expr_as_size(cx, image->args[axis]);
        const ek_size *lowest = ek_size_lowest(cx, at);

        EK_EACH_INDEX (index, at->indices)
            if (!ek_size_stride(cx, at, index))
                return false;
        to[axis] = ek_size_sub(cx, at, lowest);

        const ek_size *extent = ek_size_max(
            cx, ek_size_affine(cx, ek_size_highest(cx, to[axis]), 1, 1), ek_size_constant(cx, 0));
        if (extent->kind == EK_SIZE_UNKNOWN)
            return false;
        from[axis] = ek_size_add(cx, ek_build_index(&p.b, NULL, extent), lowest);
        elements *= ek_size_typical(extent);
    }
    if (elements > ek_size_typical(ek_points_of(cx, n, image->indices)))
        return false;

    ek_node *padded =
        ek_build_statement(&p.b, "padded", source->type->rank,
                           ek_build_read(&p.b, source, from, ek_read_fallback(image)));

    if (!usage[source->id].is_constant)
        lay_out_padded(g->m, padded, source, n, c);
    ek_notes_set(g->m, &padded->notes, "stored", NULL, 0);
    ek_restate_begin(&p.b, g, n);
    p.padded = ek_build_read(&p.b, padded, to, NULL);
    ek_restate_end(&p.b, n, ek_expr_rewrite(g->m, n->body, read_padded, &p));
    return true;
}

static bool turn_image(ek_graph *g, const ek_usage *usage, ek_node *n, const ek_convolution *c,
                       ek_table *copies)
{
    ek_node *image = n->in[c->image->slot], *filter = n->in[c->filter->slot];
    bool copied = false;

    if (image->op->kind == EK_OP_INPUT) {
        read_from_copy(g, n, c->image, c->depth, copies);
        copied = true;
    } else if (ek_may_choose_layout(usage, image) && ek_is_map(image) &&
               reads_whole_input(g->m->cx, image)) {
        ek_notes_set(g->m, &image->notes, "stored", NULL, 0);
    }
    if (filter->op->kind == EK_OP_INPUT && filter != image &&
        ek_axis_with(c->filter, c->depth) < filter->type->rank - 1) {
        read_from_copy(g, n, c->filter, c->depth, copies);
        copied = true;
    }
    return copied;
}

bool ek_images_store(ek_graph *g, const ek_usage *usage, const ek_target *target)
{
    ek_context *cx = g->m->cx;
    ek_table copies[EK_MAX_RANK] = {0};
    bool changed = target->cpu && free_results(g, usage);

    if (changed)
        usage = ek_usage_find(g);
    EK_EACH_NODE (n, g) {
        ek_convolution c;

        if (!ek_convolution_find(cx, usage, n, &c) ||
            (target->cpu && !multiplies_pixels(usage, n, &c)))
            continue;
        if (target->cpu && has_few_channels(n, &c))
            changed |= pad_image(g, usage, n, &c);
        else if ((target->cpu ? cpu_wants_turn : gpu_wants_turn)(cx, usage, n, &c))
            changed |= turn_image(g, usage, n, &c, copies);
    }
    ek_graph_sweep(g);
    return changed;
}
