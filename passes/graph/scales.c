/*
 * The `scales` pass: a chain of scales and shifts by per-channel weights becomes one multiply-add.
 * Caffe's models write each batch norm so, and the shorter form fits into a contraction's loader.
 */
#include "passes/analysis/analysis.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

enum { LONGEST_CHAIN = 8, HEAVIEST_LINK = 32 };

/* `x * scale + shift`, where either of the two may be NULL. */
typedef struct line {
    const ek_expr *x, *scale, *shift;
    int steps;         /* that it was written in */
    bool shifts_first; /* so it may cancel exactly, as `x - mean` does */
} line;

/* The one read of `n` that is no constant, if that takes each element from its own place. */
static const ek_expr *moving_read(ek_context *cx, const ek_usage *usage, const ek_node *n)
{
    const ek_expr *moving = NULL;

    if (!ek_is_map(n) || usage[n->id].is_constant || n->body->weight > HEAVIEST_LINK ||
        (n->type->dtype != EK_F32 && n->type->dtype != EK_F64))
        return NULL;

    ek_exprs reads = ek_reads_of(cx, n);
    EK_EACH (read, &reads) {
        const ek_node *source = n->in[(*read)->slot];

        if (usage[source->id].is_constant)
            continue;
        if (moving || source->type != n->type || usage[source->id].update ||
            !ek_read_is_elementwise(cx, n, *read))
            return NULL;
        moving = *read;
    }
    return moving;
}

/* Extends `l`, which is the value of `x`, to that of `e`. False if that is no line. */
static bool extend(ek_builder *b, const ek_node *n, const ek_expr *x, const ek_expr *e, line *l)
{
    if (e == x)
        return true;
    if (e->kind != EK_EXPR_PRIM || (e->prim != EK_PRIM_ADD && e->prim != EK_PRIM_MUL))
        return false;

    int weight = e->args[0] != x && e->args[0]->kind == EK_EXPR_READ ? 0 : 1;
    const ek_expr *by = e->args[weight];

    if (by == x || by->kind != EK_EXPR_READ || by->guarded || !extend(b, n, x, e->args[!weight], l))
        return false;
    by = ek_build_adopt(b, by, n->in);
    l->shifts_first |= l->steps++ == 0 && e->prim == EK_PRIM_ADD;
    if (e->prim == EK_PRIM_MUL)
        l->scale = l->scale ? ek_expr_binary(b->m, EK_PRIM_MUL, l->scale, by) : by;
    if (l->shift || e->prim == EK_PRIM_ADD)
        l->shift = l->shift ? ek_expr_binary(b->m, e->prim, l->shift, by) : by;
    return true;
}

static bool is_link(ek_graph *g, const ek_usage *usage, ek_node *n)
{
    const ek_expr *x = moving_read(g->m->cx, usage, n);
    ek_builder unused;

    ek_builder_start(&unused, g, n);
    return x && extend(&unused, n, x, n->body, &(line){0});
}

static bool is_hidden(const ek_usage *usage, const ek_node *n)
{
    const ek_usage *use = &usage[n->id];

    return use->readers.count == 1 && !use->is_result && !use->is_awaited && !n->after.count &&
           !ek_pin_of(n);
}

static bool is_per_channel(const ek_node *n, const line *l)
{
    uint64_t channel = (l->scale->indices | l->shift->indices) & ek_moving_indices(n);

    return __builtin_popcountll(channel) == 1 && n->rank > 1 &&
           ek_size_is_constant(n->indices[__builtin_ctzll(channel)].extent);
}

/* Takes the links that end at `last` off the list. */
static void fold_chain(ek_graph *g, const ek_usage *usage, bool *links, ek_node *last)
{
    ek_module *m = g->m;
    const ek_node *chain[LONGEST_CHAIN], *source = last;
    const ek_expr *reads[LONGEST_CHAIN];
    int count = 0;
    ek_builder b;

    do {
        links[source->id] = false;
        chain[count] = source;
        reads[count] = moving_read(m->cx, usage, source);
        source = source->in[reads[count++]->slot];
    } while (count < LONGEST_CHAIN && links[source->id] && is_hidden(usage, source));

    ek_restate_begin(&b, g, last);
    line l = {.x = ek_build_adopt(&b, reads[count - 1], chain[count - 1]->in)};
    for (int i = count; i-- > 0;)
        extend(&b, chain[i], reads[i], chain[i]->body, &l);

    /* A sum has rounded already, by as much as a folded shift does. */
    if (l.steps <= 2 || !l.scale || !l.shift || !is_per_channel(last, &l) ||
        (l.shifts_first && !ek_contracted_product(source)))
        return;

    const ek_expr *scale = ek_restate_apart(&b, "scale", l.scale, -1);
    const ek_expr *shift = ek_restate_apart(&b, "shift", l.shift, -1);
    ek_restate_end(
        &b, last,
        ek_expr_binary(m, EK_PRIM_ADD, ek_expr_binary(m, EK_PRIM_MUL, l.x, scale), shift));
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    bool *links = EK_NEW(scratch, bool, ek_graph_number(g));
    ek_nodes found = {0};

    (void)options;
    EK_EACH_NODE (n, g) {
        links[n->id] = is_link(g, usage, n);
        if (links[n->id])
            EK_PUSH(scratch, &found, n);
    }
    for (size_t i = found.count; i-- > 0;)
        if (links[found.items[i]->id])
            fold_chain(g, usage, links, found.items[i]);
    ek_graph_prune(g);
    return EK_OK;
}

const ek_pass ek_pass_scales = {
    .name = "scales",
    .summary = "fold chains of per-channel scales and shifts into one multiply-add",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .only_optimises = true,
    .run = run,
};
