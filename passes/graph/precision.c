/*
 * The `precision` pass. Readers of an f32 tensor get `f32(f16(t))` in its place. Later passes do
 * the rest: the narrowing fuses into the producer or folds into the weights, and the widening folds
 * into the reads. It runs before `lower`, so what is inside an op, such as a norm's statistics,
 * stays in f32. So does the inside of a norm or a softmax that is written out in steps.
 */
#include <string.h>

#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

enum { ATTENTION_MASK = 3 };

/* Why a node must stay in f32 for all but contractions. */
typedef struct needs {
    bool is_statistic; /* a reduction, or a map of such */
    bool is_inner;     /* a step of a norm, such as `x - mean`, or a square that may overflow */
    bool is_score;     /* it goes into a softmax, and may hold a mask of -3.4e38 */
} needs;

static bool is_contraction(const ek_node *n)
{
    static const char *const names[] = {"matmul", "linear", "conv", "conv_transpose", "attention"};

    for (size_t i = 0; i < EK_COUNT(names); i++)
        if (ek_is_op(n, names[i]))
            return true;
    if (n->op->kind != EK_OP_INDEX || !ek_expr_has(n->body, EK_EXPR_REDUCE))
        return false;
    return !ek_is_reduction(n) ? n->in_count > 1 : ek_contracted_product(n) != NULL;
}

static bool is_elementwise(const ek_node *n)
{
    return n->op->kind == EK_OP_MAP || ek_is_map(n);
}

static bool reduces(ek_context *cx, const ek_node *n)
{
    return strncmp(n->op->name, "reduce_", strlen("reduce_")) == 0 ||
           (n->in_count == 1 && ek_size_typical(ek_type_elements(cx, n->type)) * 16 <=
                                    ek_size_typical(ek_type_elements(cx, n->in[0]->type)));
}

/* The one input of a map that is no scalar, or NULL. */
static const ek_node *lone_input(const ek_node *n)
{
    const ek_node *lone = NULL;

    for (int i = 0; i < n->in_count && is_elementwise(n); i++) {
        if (lone && n->in[i]->type->rank && n->in[i] != lone)
            return NULL;
        lone = n->in[i]->type->rank ? n->in[i] : lone;
    }
    return lone;
}

static void find_steps(ek_context *cx, const ek_node *n, needs *all)
{
    needs *own = &all[n->id];

    own->is_statistic = reduces(cx, n);
    if (own->is_statistic && lone_input(n->in[0]))
        all[n->in[0]->id].is_inner = true;
    for (int i = 0; i < n->in_count && is_elementwise(n); i++)
        if (all[n->in[i]->id].is_statistic) {
            own->is_inner = true;
            own->is_statistic |=
                ek_type_elements(cx, n->type) == ek_type_elements(cx, n->in[i]->type);
        }
}

/* Whether what `n` reads in a slot is a score, or a term of one since the last contraction. */
static bool takes_score(const ek_node *n, int slot, const needs *all)
{
    if (is_contraction(n))
        return ek_is_op(n, "attention") && slot == ATTENTION_MASK;
    return all[n->id].is_score || ek_is_op(n, "softmax") || ek_is_op(n, "log_softmax") ||
           ek_is_op(n, "reduce_max") || (ek_is_reduction(n) && n->body->prim == EK_PRIM_MAXIMUM);
}

static const needs *find_needs(ek_graph *g)
{
    needs *all = EK_NEW(&g->m->cx->scratch, needs, ek_graph_number(g));

    EK_EACH_NODE (n, g)
        find_steps(g->m->cx, n, all);
    for (const ek_node *n = g->last; n; n = n->prev)
        for (int slot = 0; slot < n->in_count; slot++)
            all[n->in[slot]->id].is_score |= takes_score(n, slot, all);
    return all;
}

static bool reads_narrow(const ek_usage *usage, const needs *all, const ek_node *reader, int slot)
{
    const ek_node *source = reader->in[slot];
    const ek_usage *use = &usage[source->id];
    const needs *need = &all[source->id];

    if (source->type->dtype != EK_F32 || usage[reader->id].is_constant || ek_is_update(reader) ||
        reader->op->collective)
        return false;
    if (is_contraction(reader))
        return (source->type->rank > 1 || slot < 2) && !takes_score(reader, slot, all);
    if (source->type->rank < 2 || use->is_result || ek_is_update(source) ||
        source->op->kind == EK_OP_INPUT || need->is_statistic || need->is_inner || need->is_score)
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
    const needs *all = find_needs(g);
    ek_node **narrowed = EK_NEW(&cx->scratch, ek_node *, ek_graph_number(g));
    EK_EACH_NODE (n, g)
        for (int slot = 0; slot < n->in_count; slot++) {
            ek_node *source = n->in[slot];
            if (!reads_narrow(usage, all, n, slot))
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
