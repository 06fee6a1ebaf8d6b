/*
 * The `layout` pass: puts the channels of convolutions' intermediates last in memory, where both a
 * loader and an epilogue can move whole vectors. It goes by structure, not by an op's name.
 */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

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

/* The filter is the side with no window, or else the constant one. */
static bool lay_out_convolution(ek_module *m, const ek_usage *usage, ek_node *n)
{
    const ek_expr *product = ek_contracted_product(n), *reads[2];
    int likeness[2];

    for (int side = 0; side < 2; side++) {
        reads[side] = product ? ek_strip_widening(product->args[side]) : NULL;
        if (!reads[side] || reads[side]->kind != EK_EXPR_READ)
            return product;
        likeness[side] =
            2 * !window_axes(n, reads[side]) + usage[n->in[reads[side]->slot]->id].is_constant;
    }
    if (likeness[0] == likeness[1])
        return true;

    const ek_expr *filter = reads[likeness[1] > likeness[0]],
                  *image = reads[likeness[1] < likeness[0]];
    int channel = longest_index(n, filter->indices & ~n->body->over);
    int depth = longest_index(n, lone_indices(m->cx, n, image) & n->body->over);
    put_last(m, usage, n, channel);
    if (window_axes(n, image))
        put_last(m, usage, n->in[image->slot], axis_with(image, depth < 0 ? channel : depth));
    return true;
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

    (void)options;
    EK_EACH_NODE (n, g)
        if (n->op->kind == EK_OP_INDEX && !lay_out_convolution(g->m, usage, n))
            follow_inputs(g->m, usage, n);
    return EK_OK;
}

const ek_pass ek_pass_layout = {
    .name = "layout",
    .summary = "choose how intermediates lie in memory",
    .needs = EK_UP_TO(EK_HAS_STORAGE),
    .only_optimises = true,
    .run = run,
};
