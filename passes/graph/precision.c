/*
 * The `precision` pass. Readers of an f32 tensor get `f32(f16(t))` in its place. Later passes do
 * the rest: the narrowing fuses into the producer or folds into the weights, and the widening folds
 * into the reads. It runs before `lower`, so what is inside an op, such as a norm's statistics,
 * stays in f32.
 */
#include <string.h>

#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

static bool is_contraction(const ek_node *n)
{
    static const char *const names[] = {"matmul", "linear", "conv", "conv_transpose", "attention"};

    for (size_t i = 0; i < EK_COUNT(names); i++)
        if (strcmp(n->op->name, names[i]) == 0)
            return true;
    if (n->op->kind != EK_OP_INDEX || !ek_expr_has(n->body, EK_EXPR_REDUCE))
        return false;
    return !ek_is_reduction(n) ? n->in_count > 1 : ek_contracted_product(n) != NULL;
}

static bool is_statistic(ek_context *cx, const ek_node *n)
{
    return n->in_count == 1 && ek_size_typical(ek_type_elements(cx, n->type)) * 16 <=
                                   ek_size_typical(ek_type_elements(cx, n->in[0]->type));
}

static bool reads_narrow(ek_context *cx, const ek_usage *usage, const ek_node *reader, int slot)
{
    const ek_node *source = reader->in[slot];
    const ek_usage *use = &usage[source->id];

    if (source->type->dtype != EK_F32 || usage[reader->id].is_constant || ek_is_update(reader) ||
        reader->op->collective)
        return false;
    if (is_contraction(reader))
        return source->type->rank > 1 || slot < 2;
    if (source->type->rank < 2 || use->is_result || ek_is_update(source) ||
        source->op->kind == EK_OP_INPUT || is_statistic(cx, source))
        return false;
    /* What one elementwise node reads is fused with it, and never stored. */
    return use->is_constant || use->readers.count > 1 || reader->op->kind != EK_OP_MAP;
}

static ek_node *round_trip(ek_graph *g, ek_node *source, ek_dtype narrow)
{
    ek_builder b;

    ek_builder_start(&b, g, source);
    b.before = source->next;
    while (b.before && b.before->op->kind == EK_OP_INPUT)
        b.before = b.before->next;
    return ek_build_copy(&b, "wide", ek_build_copy(&b, ek_dtype_name(narrow), source, narrow),
                         EK_F32);
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_context *cx = g->m->cx;

    if (options->precision != EK_F16 && options->precision != EK_BF16)
        return EK_OK;

    const ek_usage *usage = ek_usage_find(g);
    ek_node **narrowed = EK_NEW(&cx->scratch, ek_node *, ek_graph_number(g));
    EK_EACH_NODE (n, g)
        for (int slot = 0; slot < n->in_count; slot++) {
            ek_node *source = n->in[slot];
            if (!reads_narrow(cx, usage, n, slot))
                continue;
            if (!narrowed[source->id])
                narrowed[source->id] = round_trip(g, source, options->precision);
            n->in[slot] = narrowed[source->id];
        }
    return EK_OK;
}

const ek_pass ek_pass_precision = {
    .name = "precision",
    .summary = "store f32 weights and intermediates in 16 bits, if asked to",
    .needs = EK_HAS_SHAPES,
    .keeps = EK_IS_LOWERED,
    .run = run,
};
