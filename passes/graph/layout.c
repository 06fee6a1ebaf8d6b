/*
 * The `layout` pass: puts the channels of convolutions' intermediates last in memory, where both a
 * loader and an epilogue can move whole vectors. It goes by structure, not by an op's name.
 * A channels-first input is copied so too, where that costs less than its narrow loads.
 */
#include "passes/analysis/convolution.h"
#include "passes/graph/images.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

static void put_last(ek_module *m, const ek_usage *usage, ek_node *n, int fastest)
{
    int order[EK_MAX_RANK];

    if (fastest < 0 || fastest >= n->rank - 1 || !ek_may_choose_layout(usage, n) ||
        ek_notes_find(n->notes, "layout"))
        return;
    for (int i = 0; i < n->rank; i++)
        order[i] = i == n->rank - 1 ? fastest : i + (i >= fastest);
    ek_layout_set(m, n, order);
}

static void lay_out_convolution(ek_module *m, const ek_usage *usage, ek_node *n)
{
    ek_convolution c;

    if (!ek_convolution_find(m->cx, usage, n, &c))
        return;
    put_last(m, usage, n, c.channel);
    if (ek_window_axes(n, c.image))
        put_last(m, usage, n->in[c.image->slot],
                 ek_axis_with(c.image, c.depth < 0 ? c.channel : c.depth));
    if (ek_notes_find(n->in[c.filter->slot]->notes, "stored"))
        put_last(m, usage, n->in[c.filter->slot], ek_axis_with(c.filter, c.depth));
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
            put_last(m, usage, n, ek_longest_index(n, indices & ek_indices_below(n->rank)));
            return;
        }
    }
}

typedef struct turner {
    ek_builder b;
    const ek_node *n;
    const ek_convolution *c;
} turner;

static const ek_expr *turn_read(const ek_expr *e, const ek_expr *const *args, void *user)
{
    turner *t = user;

    (void)args;
    if (e->kind != EK_EXPR_READ)
        return NULL;

    const ek_expr *read = ek_build_adopt(&t->b, e, t->n->in);
    return e == t->c->filter ? ek_restate_apart(&t->b, "filter", read, t->c->channel) : read;
}

/* A depthwise filter is not packed as a contraction's is, so its channels are put last here. */
static void turn_filter(ek_graph *g, const ek_usage *usage, ek_node *n)
{
    ek_convolution c;
    turner t = {.n = n, .c = &c};

    if (!ek_notes_find(n->notes, "layout") || !ek_convolution_find(g->m->cx, usage, n, &c) ||
        !ek_convolution_is_depthwise(n, &c) || !usage[n->in[c.filter->slot]->id].is_constant ||
        !ek_read_is_compact(g->m->cx, n, c.filter) ||
        ek_axis_with(c.filter, c.channel) == ek_read_rank(c.filter) - 1)
        return;
    ek_restate_begin(&t.b, g, n);
    ek_restate_end(&t.b, n, ek_expr_rewrite(g->m, n->body, turn_read, &t));
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    /* Parts fit their whole only as they lie now, so `joins` must decide again. */
    EK_EACH_NODE (n, g)
        ek_notes_remove(&n->notes, "joined");

    const ek_usage *usage = ek_usage_find(g);
    if (options->target && ek_images_store(g, usage, options->target))
        usage = ek_usage_find(g);
    EK_EACH_NODE (n, g) {
        if (ek_contracted_product(n))
            lay_out_convolution(g->m, usage, n);
        else if (n->op->kind == EK_OP_INDEX)
            follow_inputs(g->m, usage, n);
    }
    EK_EACH_NODE (n, g)
        turn_filter(g, usage, n);
    return EK_OK;
}

const ek_pass ek_pass_layout = {
    .name = "layout",
    .summary = "choose how intermediates lie in memory",
    .needs = EK_UP_TO(EK_HAS_STORAGE),
    .only_optimises = true,
    .run = run,
};
