/*
 * The `shuffles` pass. A depthwise convolution or a pool treats each channel alone, so it need not
 * gather shuffled channels: it keeps its source's order, and its readers take the shuffle over.
 * That goes on through elementwise work, and ends at a contraction, which reads along k in any
 * order.
 */
#include "passes/analysis/analysis.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

/* Position i of an axis is at `i % groups * (extent / groups) + i // groups` in memory. */
typedef struct shuffle {
    int axis;
    int64_t groups, extent; /* no groups: there is no shuffle */
} shuffle;

typedef struct mover {
    ek_builder b;
    const ek_usage *usage;
    shuffle *moved; /* by id */
    const ek_node *n;
} mover;

static const ek_size *shuffled(ek_context *cx, const ek_size *i, int64_t groups, int64_t extent)
{
    const ek_size *count = ek_size_constant(cx, groups);

    return ek_size_add(cx, ek_size_affine(cx, ek_size_mod(cx, i, count), extent / groups, 0),
                       ek_size_div(cx, i, count));
}

/* The shuffle of one of the result's axes that a subscript is, if any. */
static shuffle shuffle_in(ek_context *cx, const ek_node *n, const ek_size *at)
{
    if (!at || __builtin_popcountll(at->indices) != 1 || at->indices >> n->rank)
        return (shuffle){0};

    int axis = __builtin_ctzll(at->indices);
    const ek_size *extent = n->indices[axis].extent;

    for (size_t i = 0; i < at->count && ek_size_is_constant(extent); i++) {
        const ek_size *part = at->parts[i].size;
        int64_t groups = part->kind == EK_SIZE_DIV && ek_size_is_constant(part->parts[1].size)
                             ? part->parts[1].size->value
                             : 0;

        if (groups > 1 && extent->value % groups == 0 &&
            at == shuffled(cx, ek_size_index(cx, axis, extent), groups, extent->value))
            return (shuffle){axis, groups, extent->value};
    }
    return (shuffle){0};
}

/* Whether `n` reads through a shuffle, and takes that axis no other way at run time. */
static bool find_shuffle(const mover *v, ek_context *cx, const ek_node *n, shuffle *found)
{
    ek_exprs reads = ek_reads_of(cx, n);
    uint64_t otherwise = 0;

    EK_EACH (read, &reads) {
        if (v->usage[n->in[(*read)->slot]->id].is_constant && !(*read)->guarded &&
            !ek_read_depends_on_data(*read))
            continue;
        for (int axis = 0; axis < ek_read_rank(*read); axis++) {
            shuffle own = shuffle_in(cx, n, ek_plain_subscript(cx, n, (*read)->args[axis]));

            *found = found->groups ? *found : own;
            if (!own.groups || own.axis != found->axis || own.groups != found->groups)
                otherwise |= (*read)->args[axis]->indices;
        }
    }
    return found->groups && !(otherwise & EK_INDEX_BIT(found->axis));
}

/* Each reader must stay inside the axis, since a shuffle would bring a stray subscript back. */
static bool readers_can_follow(const mover *v, ek_context *cx, const ek_node *n, int axis)
{
    const ek_usage *use = &v->usage[n->id];

    EK_EACH (reader, &use->readers) {
        ek_exprs reads = ek_reads_of(cx, *reader);

        if ((*reader)->op->kind != EK_OP_INDEX)
            return false;
        EK_EACH (read, &reads)
            if ((*reader)->in[(*read)->slot] == n &&
                !ek_subscript_stays_inside(cx, (*read)->args[axis], n->type->extents[axis]))
                return false;
    }
    return ek_may_choose_layout(v->usage, n) && !ek_notes_find(n->notes, "layout");
}

static const ek_expr *follow_source(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const mover *v = user;
    const ek_expr *at[EK_MAX_RANK + 1];
    ek_module *m = v->b.m;

    if (e->kind != EK_EXPR_READ || !v->moved[v->n->in[e->slot]->id].groups)
        return NULL;

    shuffle s = v->moved[v->n->in[e->slot]->id];
    for (int i = 0; i < e->count; i++)
        at[i] = args[i];
    at[s.axis] = ek_expr_size(
        m, shuffled(m->cx, ek_plain_subscript(m->cx, v->n, args[s.axis]), s.groups, s.extent));
    return ek_expr_rebuild(m, e, at);
}

/* Numbers the channels as they lie in the source. Constants are put in that order at build time. */
static const ek_expr *unshuffle(const ek_expr *e, const ek_expr *const *args, void *user)
{
    mover *v = user;
    ek_module *m = v->b.m;
    shuffle s = v->moved[v->n->id];
    const ek_size *channel = ek_size_index(m->cx, s.axis, v->n->indices[s.axis].extent);
    const ek_size *by[EK_MAX_INDICES] = {0};

    if (e->kind == EK_EXPR_SIZE) {
        shuffle own = shuffle_in(m->cx, v->n, ek_plain_subscript(m->cx, v->n, e));

        by[s.axis] = shuffled(m->cx, channel, s.extent / s.groups, s.extent);
        return own.groups == s.groups && own.axis == s.axis ? ek_expr_size(m, channel)
                                                            : ek_expr_substitute(m, e, by);
    }
    if (e->kind != EK_EXPR_READ)
        return NULL;

    ek_node *source = v->n->in[e->slot];
    const ek_expr *read =
        ek_build_gather(&v->b, source, args, e->guarded ? args[e->count - 1] : NULL);
    return v->usage[source->id].is_constant && ek_read_is_compact(m->cx, v->n, e) &&
                   e->indices & channel->indices
               ? ek_restate_apart(&v->b, "shuffled", read, -1)
               : read;
}

static void visit(mover *v, ek_graph *g, ek_node *n)
{
    bool follows = false;
    shuffle s = {0};

    v->n = n;
    v->b.m = g->m;
    for (int i = 0; i < n->in_count; i++)
        follows |= v->moved[n->in[i]->id].groups != 0;
    if (follows)
        n->body = ek_expr_rewrite(g->m, n->body, follow_source, v);
    if (!(follows || ek_is_reduction(n)) || !find_shuffle(v, g->m->cx, n, &s) ||
        !readers_can_follow(v, g->m->cx, n, s.axis))
        return;
    v->moved[n->id] = s;
    ek_restate_begin(&v->b, g, n);
    ek_restate_end(&v->b, n, ek_expr_rewrite(g->m, n->body, unshuffle, v));
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    mover v = {.usage = ek_usage_find(g),
               .moved = EK_NEW(&g->m->cx->scratch, shuffle, ek_graph_number(g))};

    (void)options;
    EK_EACH_NODE (n, g)
        if (n->op->kind == EK_OP_INDEX)
            visit(&v, g, n);
    return EK_OK;
}

const ek_pass ek_pass_shuffles = {
    .name = "shuffles",
    .summary = "move channel shuffles past the work that treats each channel alone",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .only_optimises = true,
    .run = run,
};
