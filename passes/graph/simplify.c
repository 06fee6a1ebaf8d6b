/* The `simplify` pass. No rewrite here assumes that values are finite. */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

/* The user's pins and ordering edges belong to one node, which must then stay. */
static bool is_marked(const ek_node *n)
{
    return n->after.count || ek_pin_of(n);
}

static bool is_copy(ek_context *cx, const ek_node *n)
{
    if (!n->body || n->in_count != 1 || n->in[0]->type != n->type)
        return false;
    for (int axis = 0; n->body->kind == EK_EXPR_READ && axis < n->rank; axis++)
        if (ek_expr_as_size(cx, n->body->args[axis]) !=
            ek_size_index(cx, axis, n->type->extents[axis]))
            return false;
    return n->body->kind == EK_EXPR_READ || n->body->kind == EK_EXPR_WHOLE;
}

/* A larger constant may be what a map takes its shape from, so only single values fold. */
static bool is_known_scalar(const ek_node *n)
{
    return n->body && n->body->kind == EK_EXPR_CONSTANT && n->type->rank == 0;
}

static const ek_expr *replace_input(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const ek_expr *const *by_slot = (const ek_expr *const *)user;

    (void)args;
    return e->kind == EK_EXPR_WHOLE ? by_slot[e->slot] : NULL;
}

static void fold_scalars(ek_module *m, ek_node *map)
{
    const ek_expr **by_slot = EK_NEW(&m->cx->scratch, const ek_expr *, (size_t)map->in_count);
    int kept = 0;

    for (int slot = 0; slot < map->in_count; slot++) {
        ek_node *source = map->in[slot];
        by_slot[slot] =
            is_known_scalar(source) ? source->body : ek_expr_whole(m, source->type->dtype, kept);
        if (!is_known_scalar(source))
            map->in[kept++] = source;
    }
    map->in_count = kept;
    map->body = ek_expr_rewrite(m, map->body, replace_input, (void *)by_slot);
}

static void merge_equal_nodes(ek_graph *g)
{
    ek_context *cx = g->m->cx;
    ek_table seen = {0};

    EK_EACH_NODE (n, g) {
        ek_node_resolve(n);
        if (n->op->kind == EK_OP_MAP)
            fold_scalars(g->m, n);
        if (n->op->kind == EK_OP_INPUT || (is_marked(n) && n->op->kind != EK_OP_WEIGHT))
            continue;
        ek_node_replace(n, is_copy(cx, n) ? n->in[0] : ek_node_unique(&cx->scratch, &seen, n));
    }
}

enum { X, GAIN, SHIFT, MEAN, VARIANCE };
enum { WEIGHT = 1, BIAS };

static bool reads_only_constants(const ek_usage *usage, const ek_node *n)
{
    for (int i = 1; i < n->in_count; i++)
        if (!usage[n->in[i]->id].is_constant)
            return false;
    return true;
}

/* Narrow weights would lose bits or range; their norm's scale goes into the epilogue instead. */
static bool can_fold_norm(const ek_usage *usage, const ek_node *norm)
{
    if (!ek_is_op(norm, "batch_norm") || ek_dtype_computed(norm->type->dtype) != norm->type->dtype)
        return false;

    const ek_node *layer = norm->in[X];
    int64_t axis = ek_node_int(norm, "axis");
    bool scales_outputs = (ek_is_op(layer, "conv") && axis == 1) ||
                          (ek_is_op(layer, "linear") && axis == norm->type->rank - 1 &&
                           layer->in[WEIGHT]->type->rank == 2);
    return scales_outputs && usage[layer->id].readers.count == 1 && !usage[layer->id].is_result &&
           !usage[layer->id].is_awaited && !is_marked(norm) && reads_only_constants(usage, norm) &&
           reads_only_constants(usage, layer);
}

static const ek_expr *read_as(ek_builder *b, ek_node *node, const ek_size *const *at)
{
    return ek_expr_convert(b->m, b->origin->type->dtype, ek_build_read(b, node, at, NULL));
}

static void fold_norm(ek_graph *g, ek_node *norm)
{
    ek_module *m = g->m;
    ek_node *layer = norm->in[X], *weight = layer->in[WEIGHT];
    const ek_expr *eps = ek_expr_convert(m, norm->type->dtype, ek_node_attr(norm, "eps")->scalar);
    const ek_size *at[EK_MAX_RANK];
    ek_builder b;

    ek_builder_start(&b, g, norm);
    ek_build_indices(&b, norm->in[GAIN]->type, at);
    const ek_expr *gain = read_as(&b, norm->in[GAIN], at);
    const ek_expr *spread =
        ek_expr_binary(m, EK_PRIM_ADD, read_as(&b, norm->in[VARIANCE], at), eps);
    ek_node *scale = ek_build_statement(
        &b, "scale", 1,
        ek_expr_binary(m, EK_PRIM_MUL, gain, ek_expr_unary(m, EK_PRIM_RSQRT, spread)));

    ek_build_indices(&b, weight->type, at);
    const ek_expr *plain = read_as(&b, weight, at);
    weight = ek_build_statement(&b, "weight", weight->type->rank,
                                ek_expr_binary(m, EK_PRIM_MUL, plain, read_as(&b, scale, at)));

    ek_build_indices(&b, scale->type, at);
    const ek_expr *offset = ek_expr_unary(m, EK_PRIM_NEG, read_as(&b, norm->in[MEAN], at));
    if (layer->in_count > BIAS)
        offset = ek_expr_binary(m, EK_PRIM_ADD, offset, read_as(&b, layer->in[BIAS], at));
    offset = ek_expr_binary(m, EK_PRIM_MUL, offset, read_as(&b, scale, at));
    ek_node *bias = ek_build_statement(
        &b, "bias", 1, ek_expr_binary(m, EK_PRIM_ADD, offset, read_as(&b, norm->in[SHIFT], at)));

    layer->in = EK_COPY(&m->arena, ((ek_node *[]){layer->in[X], weight, bias}), 3);
    layer->in_count = 3;
    ek_node_move(g, layer, norm);
    ek_node_replace(norm, layer);
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    (void)options;
    merge_equal_nodes(g);
    ek_graph_prune(g);

    const ek_usage *usage = ek_usage_find(g);
    EK_EACH_NODE (n, g)
        if (can_fold_norm(usage, n))
            fold_norm(g, n);
    ek_graph_prune(g);
    return EK_OK;
}

const ek_pass ek_pass_simplify = {
    .name = "simplify",
    .summary = "fold constants and batch norms, merge equal nodes, drop dead ones",
    .needs = EK_HAS_SHAPES,
    .keeps = EK_IS_LOWERED,
    .only_optimises = true,
    .run = run,
};
