/* Makes the sweeps of an attention, sorts its axes, and finds which keys its mask always drops. */
#include "passes/kernel/attention.h"

#include <math.h>

void ek_sweeps_of_attention(ek_flattener *f, const ek_attention_match *match,
                            const ek_size *const *row_at)
{
    ek_module *m = f->m;
    ek_kernel *k = f->k;
    int first = (int)k->rows.count;
    const ek_size *key = ek_size_index(m->cx, first, match->key->extent);
    const ek_size *depth = ek_size_index(m->cx, first + 1, match->depth->extent);
    const ek_size *by[EK_MAX_INDICES] = {0};

    for (int row = 0; row < k->anchor->rank; row++)
        by[row] = row_at[row];
    by[match->key->value] = key;
    by[match->depth->value] = depth;

    for (int role = 0; role < EK_ATTENTION_ROLES; role++) {
        const ek_node *n = match->reductions[role];
        const ek_size *at[EK_MAX_INDICES] = {0};
        bool is_dot = role == EK_ATTENTION_DOT;
        ek_sweep sweep = {.axes = ek_axes_of(m, is_dot ? &depth : &key, 1),
                          .order = is_dot ? EK_ORDER_NESTED : EK_ORDER_SERIAL};

        for (int i = 0; i < n->index_count; i++)
            at[i] = ek_size_substitute(m->cx, match->at[role][i], by);

        const ek_expr *value = ek_flat_body(f, n, n->body->args[0], at, ek_expr_bool(m, true));
        EK_PUSH(&m->arena, &sweep.reductions, (ek_reduction){role, n->body->prim, value});
        EK_PUSH(&m->arena, &k->sweeps, sweep);
        f->reductions[k->reduction_count++] = n;
    }
}

static const ek_expr *term(const ek_kernel *k, ek_attention_role role)
{
    return ek_strip_widening(k->sweeps.items[role].reductions.items[0].value);
}

static bool is_dropped(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT && e->value.f == -INFINITY;
}

/* The size that the key must be below for a comparison to come out as `wanted`; or NULL. */
static const ek_size *key_bound(ek_context *cx, const ek_size *key, const ek_expr *comparison,
                                bool wanted)
{
    ek_prim prim = comparison->prim;
    bool is_less = prim == EK_PRIM_LT || prim == EK_PRIM_LE;
    bool is_strict = (prim == EK_PRIM_LT || prim == EK_PRIM_GT) == wanted;

    if (!is_less && prim != EK_PRIM_GT && prim != EK_PRIM_GE)
        return NULL;

    const ek_size *low = ek_expr_as_size(cx, comparison->args[is_less != wanted]);
    const ek_size *high = ek_expr_as_size(cx, comparison->args[is_less == wanted]);
    if (!low || !high)
        return NULL;

    const ek_size *bound =
        ek_size_add(cx, key, ek_size_affine(cx, ek_size_sub(cx, high, low), 1, !is_strict));
    return bound->kind == EK_SIZE_UNKNOWN || bound->indices & key->indices ? NULL : bound;
}

/* Whether a bound grows with at most one query axis. That one must then be the slowest. */
static bool rises_with_queries(ek_context *cx, const ek_attention *a, const ek_size *bound)
{
    uint64_t moving = bound->indices & a->query.indices;
    const ek_size *step = moving ? ek_size_stride(cx, bound, __builtin_ctzll(moving)) : NULL;

    return !moving || (__builtin_popcountll(moving) == 1 && step && step->range.low >= 0);
}

/* Moves the first test that bounds the keys to `visible`, and gives the rest of the condition. */
static const ek_expr *take_bound(ek_module *m, ek_attention *a, const ek_expr *condition,
                                 bool wanted)
{
    if (condition->kind != EK_EXPR_PRIM || a->visible)
        return condition;
    if (condition->prim == EK_PRIM_NOT)
        return ek_expr_unary(m, EK_PRIM_NOT, take_bound(m, a, condition->args[0], !wanted));
    if (condition->prim == (wanted ? EK_PRIM_AND : EK_PRIM_OR)) {
        const ek_expr *first = take_bound(m, a, condition->args[0], wanted);
        return ek_expr_binary(m, condition->prim, first,
                              take_bound(m, a, condition->args[1], wanted));
    }

    const ek_size *bound = key_bound(m->cx, a->key.items[0], condition, wanted);
    if (!bound || !rises_with_queries(m->cx, a, bound))
        return condition;
    a->visible = bound;
    return ek_expr_bool(m, wanted);
}

/* The score of a visible key. */
static const ek_expr *strip_mask(ek_module *m, ek_attention *a, const ek_expr *score)
{
    if (score->kind == EK_EXPR_CAST && ek_dtype_bytes(score->dtype) > 1 &&
        ek_dtype_is(score->args[0]->dtype, EK_CLASS_FLOAT))
        return ek_expr_cast(m, score->dtype, strip_mask(m, a, score->args[0]));
    if (!ek_is_prim(score, EK_PRIM_SELECT) ||
        is_dropped(score->args[1]) == is_dropped(score->args[2]))
        return score;

    bool keeps = is_dropped(score->args[2]);
    const ek_expr *args[] = {take_bound(m, a, score->args[0], keeps), score->args[1],
                             score->args[2]};
    args[2 - keeps] = strip_mask(m, a, args[2 - keeps]);
    return ek_expr_prim(m, EK_PRIM_SELECT, args);
}

/* The weights may be rounded to a narrow type if the program rounds them, or all it stores, to it.
 */
static ek_dtype choose_multiplied(const ek_kernel *k, const ek_attention *a, ek_dtype share)
{
    const ek_sweep *last = &k->sweeps.items[k->sweeps.count - 1];
    ek_dtype stored = k->buffers.items[last->stores.items[0].buffer].dtype;

    EK_EACH (store, &last->stores)
        if (k->buffers.items[store->buffer].dtype != stored)
            stored = EK_F32;

    ek_dtype narrow = share != EK_F32 ? share : stored;
    bool serves =
        (narrow == EK_F16 || narrow == EK_BF16) && ek_dtype_widens(a->q.value->dtype, narrow) &&
        ek_dtype_widens(a->k.value->dtype, narrow) && ek_dtype_widens(a->v.value->dtype, narrow);
    return serves ? narrow : EK_F32;
}

/* A positive scale keeps the order of the scores, so it can wait for the exponential's own. */
static const ek_expr *strip_slope(ek_attention *a, const ek_expr *score)
{
    a->slope = 1;
    for (int side = 0; ek_is_product(score) && side < 2; side++) {
        const ek_expr *factor = score->args[side];
        if (factor->kind == EK_EXPR_CONSTANT && factor->value.f > 0x1p-32 && factor->value.f <= 1) {
            a->slope = factor->value.f;
            return score->args[!side];
        }
    }
    return score;
}

void ek_kernel_read_attention(ek_kernel *k, const ek_attention_match *match)
{
    const ek_expr *dot = term(k, EK_ATTENTION_DOT), *mix = term(k, EK_ATTENTION_MIX);
    const ek_expr *score = k->sweeps.items[EK_ATTENTION_PEAK].reductions.items[0].value;

    /* Constants may have folded a product away. */
    if (!ek_is_product(dot) || !ek_is_product(mix))
        return;

    int q_side = (dot->args[0]->indices & k->sweeps.items[EK_ATTENTION_PEAK].axes.indices) != 0;
    int v_side = ek_expr_has(mix->args[0], EK_EXPR_REDUCED);
    ek_attention *a = k->attention = EK_NEW(&k->m->arena, ek_attention, 1);
    *a = (ek_attention){.key = k->sweeps.items[EK_ATTENTION_PEAK].axes,
                        .depth = k->sweeps.items[EK_ATTENTION_DOT].axes,
                        .q.value = ek_strip_widening(dot->args[q_side]),
                        .k.value = ek_strip_widening(dot->args[!q_side]),
                        .v.value = ek_strip_widening(mix->args[v_side]),
                        .floor = match->floor,
                        .normalised = match->normalised,
                        .drops_nans = match->drops_nans};

    uint64_t staged = a->k.value->indices | a->v.value->indices;
    uint64_t scored = dot->indices | score->indices;
    a->batch = ek_rows_among(k, staged & scored, 0);
    a->value = ek_rows_among(k, staged & ~scored, 0);
    a->query = ek_rows_among(k, ~staged, 0);
    a->score = strip_slope(a, strip_mask(k->m, a, score));
    if (!a->visible)
        a->visible = a->key.points;
    a->query = ek_rows_among(k, ~staged, a->visible->indices);
    a->multiplied = choose_multiplied(k, a, match->share);
}
