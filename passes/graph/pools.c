/*
 * The `pools` pass: a sum over pixels goes ahead of the pointwise product that it sums, which then
 * has fewer pixels to multiply. So it is with DenseNet's average pools.
 */
#include "ir/ops/rules.h"
#include "passes/analysis/analysis.h"
#include "passes/graph/restate.h"
#include "passes/manager/pass.h"

/* Multiplications that it must save. Below that, sums stay as they were written. */
enum { LEAST_SAVING = 1 << 20 };

static bool is_plain_read(const ek_expr *e)
{
    return e->kind == EK_EXPR_READ && !e->guarded && !ek_read_depends_on_data(e);
}

/* The contraction that `n` only sums, and that nothing else needs; or NULL. */
static const ek_node *summed_layer(ek_context *cx, const ek_usage *usage, const ek_node *n)
{
    if (!ek_is_reduction(n) || n->body->prim != EK_PRIM_ADD || !is_plain_read(n->body->args[0]) ||
        ek_pin_of(n) || usage[n->id].is_constant || !ek_dtype_is(n->type->dtype, EK_CLASS_FLOAT) ||
        ek_dtype_computed(n->type->dtype) != n->type->dtype)
        return NULL;

    const ek_node *layer = n->in[0];
    const ek_usage *use = &usage[layer->id];

    if (!ek_contracted_product(layer) || ek_contracted_product(layer) != layer->body->args[0] ||
        use->readers.count != 1 || use->is_result || use->is_awaited || layer->after.count ||
        ek_pin_of(layer) || n->index_count + layer->index_count > EK_MAX_INDICES)
        return NULL;

    double before = ek_size_typical(ek_type_elements(cx, layer->type));
    double after = ek_size_typical(ek_type_elements(cx, n->type));
    double depth = ek_size_typical(ek_points_of(cx, layer, layer->body->over));
    return 2 * after <= before && (before - after) * depth >= LEAST_SAVING ? layer : NULL;
}

/* A statement that sums `term` over `summed`, as a read in the indices of `b`. */
static const ek_expr *sum_apart(ek_builder *b, const ek_expr *term, uint64_t summed,
                                ek_node *const *in)
{
    const ek_size *by[EK_MAX_INDICES] = {0}, *at[EK_MAX_INDICES];
    int rank = 0;
    ek_builder own;

    ek_builder_start(&own, b->g, b->before);
    EK_EACH_INDEX (index, term->indices & ~summed) {
        at[rank++] = ek_size_index(b->cx, index, b->indices[index].extent);
        by[index] = ek_build_index(&own, NULL, b->indices[index].extent);
    }
    EK_EACH_INDEX (index, summed)
        by[index] = ek_build_index(&own, NULL, b->indices[index].extent);
    term = ek_build_adopt(&own, ek_expr_substitute(b->m, term, by), in);
    return ek_build_read(b, ek_build_reduction(&own, "pooled", rank, EK_PRIM_ADD, term), at, NULL);
}

static void pool_first(ek_graph *g, const ek_usage *usage, ek_node *n, const ek_node *layer)
{
    ek_module *m = g->m;
    const ek_expr *product = layer->body->args[0];
    const ek_size *by[EK_MAX_INDICES] = {0};
    uint64_t depth = 0;
    ek_builder b;

    ek_restate_begin(&b, g, n);
    for (int axis = 0; axis < layer->rank; axis++)
        by[axis] = ek_expr_as_size(m->cx, n->body->args[0]->args[axis]);
    EK_EACH_INDEX (index, layer->body->over) {
        const ek_size *extent = layer->indices[index].extent;

        by[index] =
            ek_size_is(extent, 1) ? ek_size_constant(m->cx, 0) : ek_build_index(&b, NULL, extent);
        depth |= by[index]->indices;
    }
    if (!is_plain_read(product->args[0]) || !is_plain_read(product->args[1]))
        return;

    int side = usage[layer->in[product->args[1]->slot]->id].is_constant;
    const ek_node *source = layer->in[product->args[!side]->slot];
    const ek_expr *weight = ek_expr_substitute(m, product->args[side], by);
    const ek_expr *image = ek_expr_substitute(m, product->args[!side], by);
    double pooled = 1;

    EK_EACH_INDEX (index, image->indices & ~n->body->over)
        pooled *= ek_size_typical(b.indices[index].extent);
    if (!depth || !usage[layer->in[weight->slot]->id].is_constant || usage[source->id].update ||
        weight->indices & n->body->over || __builtin_popcountll(image->indices) > EK_MAX_RANK ||
        pooled >= ek_size_typical(ek_type_elements(m->cx, source->type)))
        return;
    image = sum_apart(&b, image, n->body->over, layer->in);
    weight = ek_build_adopt(&b, weight, layer->in);
    ek_restate_end(
        &b, n,
        ek_expr_reduce(m, EK_PRIM_ADD, depth, ek_expr_binary(m, EK_PRIM_MUL, image, weight)));
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    const ek_usage *usage = ek_usage_find(g);
    bool *changed = EK_NEW(&g->m->cx->scratch, bool, ek_graph_number(g));

    (void)options;
    EK_EACH_NODE (n, g) {
        const ek_node *layer = summed_layer(g->m->cx, usage, n);

        changed[n->id] = layer != NULL;
        if (layer && !changed[layer->id])
            pool_first(g, usage, n, layer);
    }
    ek_graph_prune(g);
    return EK_OK;
}

const ek_pass ek_pass_pools = {
    .name = "pools",
    .summary = "move sums over pixels ahead of pointwise products",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .only_optimises = true,
    .run = run,
};
