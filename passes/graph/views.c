/* The `views` pass: a statement that only moves, widens or counts elements folds into its readers.
 */
#include "passes/analysis/analysis.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

/* Folding stops here, so that a run of reshapes cannot grow a subscript without end. */
enum { HEAVIEST_SUBSCRIPT = 48 };

typedef struct folder {
    ek_builder b;
    const ek_usage *usage;
    ek_node *reader;
    bool changed;
} folder;

/* The read that a view is, but for casts that lose nothing; NULL if `n` is no view. */
static const ek_expr *view_read(const ek_node *n)
{
    if (!ek_is_map(n) || n->in_count != 1 || ek_pin_of(n))
        return NULL;

    const ek_expr *read = n->body;
    while (read->kind == EK_EXPR_CAST && ek_dtype_widens(read->args[0]->dtype, read->dtype))
        read = read->args[0];
    if (read->kind != EK_EXPR_READ ||
        (read->guarded && ek_read_fallback(read)->kind != EK_EXPR_CONSTANT))
        return NULL;
    return ek_read_depends_on_data(read) ? NULL : read;
}

/* The subscripts of `outer` that may leave the view. They must leave its source at the same time.
 */
static uint64_t straying_axes(ek_context *cx, const ek_node *view, const ek_expr *outer,
                              const ek_expr *const *at)
{
    uint64_t straying = 0;

    for (int axis = 0; axis < view->rank; axis++)
        if (!ek_expr_as_size(cx, at[axis]) ||
            (outer->guarded && !ek_subscript_stays_inside(cx, at[axis], view->type->extents[axis])))
            straying |= EK_INDEX_BIT(axis);
    return straying;
}

static bool compose(ek_module *m, const ek_node *view, const ek_expr *inner, uint64_t straying,
                    const ek_expr *const *at, const ek_expr **composed)
{
    const ek_size *by[EK_MAX_INDICES] = {0};
    const ek_type *source = view->in[0]->type;
    uint64_t unmatched = straying;

    for (int axis = 0; axis < view->rank; axis++)
        by[axis] = ek_expr_as_size(m->cx, at[axis]);
    for (int axis = 0; axis < source->rank; axis++) {
        const ek_size *subscript = ek_expr_as_size(m->cx, inner->args[axis]);
        if (subscript->indices & straying) {
            if (subscript->extent != source->extents[axis])
                return false;
            unmatched &= ~subscript->indices;
            composed[axis] = at[subscript->value];
            continue;
        }
        subscript = ek_size_substitute(m->cx, subscript, by);
        if (subscript->kind == EK_SIZE_UNKNOWN || subscript->weight > HEAVIEST_SUBSCRIPT)
            return false;
        composed[axis] = ek_expr_size(m, subscript);
    }
    return !unmatched;
}

/* One fallback must serve both reads, in the source's type. */
static bool join_fallbacks(ek_module *m, const ek_expr *inner, const ek_expr *outer,
                           const ek_expr **fallback)
{
    *fallback = ek_read_fallback(inner);
    if (!outer)
        return true;

    const ek_expr *narrow = ek_expr_convert(m, inner->dtype, outer);
    if (ek_expr_convert(m, outer->dtype, narrow) != outer || (*fallback && *fallback != narrow))
        return false;
    *fallback = narrow;
    return true;
}

static const ek_expr *recast(ek_module *m, const ek_expr *casts, const ek_expr *read)
{
    return casts->kind == EK_EXPR_CAST
               ? ek_expr_cast(m, casts->dtype, recast(m, casts->args[0], read))
               : read;
}

static const ek_expr *read_through(folder *f, const ek_node *view, const ek_expr *e,
                                   const ek_expr *const *args)
{
    ek_module *m = f->b.m;
    const ek_expr *inner = view_read(view), *at[EK_MAX_RANK], *fallback;

    if (!inner)
        return NULL;

    /* A read must not move past an update of what it reads, which would then need a copy. */
    const ek_node *update = f->usage[view->in[0]->id].update;
    uint64_t straying = straying_axes(m->cx, view, e, args);
    if ((update && update->id <= f->reader->id) || !compose(m, view, inner, straying, args, at) ||
        !join_fallbacks(m, inner, e->guarded && straying ? args[e->count - 1] : NULL, &fallback))
        return NULL;
    return recast(m, view->body, ek_build_gather(&f->b, view->in[0], at, fallback));
}

/* The value that an unguarded read takes from a constant or a range, such as `i + P`; or NULL. */
static const ek_expr *read_formula(ek_module *m, const ek_node *source, const ek_expr *const *args)
{
    const ek_size *by[EK_MAX_INDICES] = {0};

    if (!source->body || source->body->kind == EK_EXPR_CONSTANT)
        return source->body;
    if (source->body->kind != EK_EXPR_SIZE || ek_pin_of(source))
        return NULL;
    for (int axis = 0; axis < source->rank; axis++) {
        by[axis] = ek_expr_as_size(m->cx, args[axis]);
        if (!by[axis])
            return NULL;
    }

    const ek_size *value = ek_size_substitute(m->cx, source->body->size, by);
    return value->kind == EK_SIZE_UNKNOWN || value->weight > HEAVIEST_SUBSCRIPT
               ? NULL
               : ek_expr_size(m, value);
}

static const ek_expr *fold_read(const ek_expr *e, const ek_expr *const *args, void *user)
{
    folder *f = user;

    if (e->kind != EK_EXPR_READ)
        return NULL;

    ek_node *source = f->reader->in[e->slot];
    const ek_expr *folded = read_through(f, source, e, args);
    if (!folded && !e->guarded)
        folded = read_formula(f->b.m, source, args);
    if (!folded)
        return ek_build_gather(&f->b, source, args, e->guarded ? args[e->count - 1] : NULL);
    f->changed = true;
    EK_EACH (earlier, &source->after)
        ek_node_wait_for(f->b.m, f->reader, *earlier);
    return folded;
}

static void fold_into(ek_graph *g, const ek_usage *usage, ek_node *n)
{
    folder f = {.usage = usage, .reader = n};

    ek_restate_begin(&f.b, g, n);
    const ek_expr *body = ek_expr_rewrite(g->m, n->body, fold_read, &f);
    if (f.changed)
        ek_restate_end(&f.b, n, body);
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    const ek_usage *usage = ek_usage_find(g);

    (void)options;
    EK_EACH_NODE (n, g) {
        /* A view may be about to go, so wait for what it shows as well. */
        for (size_t i = 0; i < n->after.count; i++)
            if (view_read(n->after.items[i]))
                ek_node_wait_for(g->m, n, n->after.items[i]->in[0]);
        if (n->op->kind == EK_OP_INDEX)
            fold_into(g, usage, n);
    }
    ek_graph_prune(g);
    return EK_OK;
}

const ek_pass ek_pass_views = {
    .name = "views",
    .summary = "fold reshapes, transposes, slices, pads and widening casts into subscripts",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .only_optimises = true,
    .run = run,
};
