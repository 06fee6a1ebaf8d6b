/*
 * Finds an attention in two steps. A flood from the dot product gathers all that depends on it.
 * Then the maps are inlined into the reductions, where equal expressions are the same pointer; so
 * transposes, reshapes and casts between the steps need no rules of their own.
 */
#include "passes/analysis/attention.h"

#include <math.h>

enum { MOST_STATEMENTS = 24, MOST_INLININGS = 128, HEAVIEST_PART = 256 };

typedef struct matcher {
    ek_module *m;
    ek_attention_match *match;
    int inlinings;
    bool failed;
} matcher;

const ek_expr *ek_summed_product(const ek_node *n)
{
    if (!ek_is_reduction(n) || n->body->prim != EK_PRIM_ADD ||
        ek_dtype_computed(n->body->dtype) != EK_F32)
        return NULL;

    const ek_expr *product = ek_strip_widening(n->body->args[0]);
    return ek_is_product(product) ? product : NULL;
}

bool ek_attention_hides(const ek_attention_match *match, const ek_node *n)
{
    EK_EACH (member, &match->inner)
        if (*member == n)
            return true;
    return false;
}

static bool is_divider(const ek_attention_match *match, const ek_node *n)
{
    const ek_node *total = match->reductions[EK_ATTENTION_TOTAL];

    return n->in_count == 2 && (n->in[0] == total || n->in[1] == total) &&
           ek_summed_product(n->in[n->in[0] == total]) &&
           n->in[n->in[0] == total] != match->reductions[EK_ATTENTION_DOT];
}

static bool fill(ek_node **place, ek_node *n)
{
    if (!*place)
        *place = n;
    return *place == n;
}

/* Gives a part to a statement that the flood has reached. */
static bool enlist(ek_arena *arena, ek_attention_match *match, ek_node *n)
{
    if (ek_summed_product(n))
        return fill(&match->reductions[EK_ATTENTION_MIX], n);
    if (ek_is_map(n) && is_divider(match, n))
        return fill(&match->divider, n);
    if (!ek_attention_hides(match, n))
        EK_PUSH(arena, &match->inner, n);
    if (ek_is_reduction(n) && n->body->prim == EK_PRIM_MAXIMUM)
        return fill(&match->reductions[EK_ATTENTION_PEAK], n);
    if (ek_is_reduction(n) && n->body->prim == EK_PRIM_ADD)
        return fill(&match->reductions[EK_ATTENTION_TOTAL], n);
    return ek_is_map(n);
}

static bool flood(ek_arena *arena, const ek_usage *usage, ek_attention_match *match)
{
    EK_PUSH(arena, &match->inner, match->reductions[EK_ATTENTION_DOT]);
    for (size_t next = 0; next < match->inner.count; next++) {
        const ek_usage *use = &usage[match->inner.items[next]->id];

        if (use->is_result || use->is_awaited || use->is_constant || !use->readers.count)
            return false;
        EK_EACH (reader, &use->readers)
            if (!enlist(arena, match, *reader) || match->inner.count > MOST_STATEMENTS)
                return false;
    }
    for (int role = 0; role < EK_ATTENTION_ROLES; role++)
        if (!match->reductions[role])
            return false;
    return true;
}

typedef struct instance {
    matcher *matcher;
    const ek_node *n;
    const ek_size *const *at;
} instance;

static const ek_expr *expand(matcher *m, const ek_node *n, const ek_expr *part,
                             const ek_size *const *at);

static bool take_subscripts(ek_context *cx, const ek_expr *const *subscripts, int rank,
                            const ek_size **at)
{
    for (int axis = 0; axis < rank; axis++) {
        at[axis] = ek_expr_as_size(cx, subscripts[axis]);
        if (!at[axis])
            return false;
    }
    return true;
}

static const ek_expr *expand_part(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const instance *in = user;
    matcher *m = in->matcher;

    if (e->kind == EK_EXPR_SIZE) {
        const ek_size *size = ek_size_substitute(m->m->cx, e->size, in->at);
        m->failed |= size->kind == EK_SIZE_UNKNOWN || size->weight > HEAVIEST_PART;
        return m->failed ? e : ek_expr_size(m->m, size);
    }
    if (e->kind != EK_EXPR_READ)
        return NULL;

    const ek_node *source = in->n->in[e->slot];
    const ek_size *at[EK_MAX_INDICES] = {0};
    int rank = ek_read_rank(e);
    if (ek_attention_hides(m->match, source)) {
        m->failed |= e->guarded || !take_subscripts(m->m->cx, args, rank, at) ||
                     ++m->inlinings > MOST_INLININGS;
        if (!m->failed && ek_is_map(source))
            return expand(m, source, source->body, at);
    }
    return ek_expr_read(m->m, e->dtype, (int)source->id, rank, args,
                        e->guarded ? args[rank] : NULL);
}

/* Part of a body at `at`, with the inner maps inlined. The slot of a read is then a node's id. */
static const ek_expr *expand(matcher *m, const ek_node *n, const ek_expr *part,
                             const ek_size *const *at)
{
    return ek_expr_rewrite(m->m, part, expand_part, &(instance){m, n, at});
}

/* How many distinct reads of a reduction there are; `found` is the last. */
static int count_reads(const matcher *m, const ek_expr *e, ek_attention_role role,
                       const ek_expr **found)
{
    ek_exprs reads = {0};
    int count = 0;

    ek_expr_collect(&m->m->cx->scratch, e, EK_EXPR_READ, &reads);
    EK_EACH (read, &reads) {
        if ((size_t)(*read)->slot == m->match->reductions[role]->id) {
            *found = *read;
            count++;
        }
    }
    return count;
}

static bool is_outside(const matcher *m, const ek_expr *e)
{
    const ek_expr *read;

    for (int role = 0; role < EK_ATTENTION_ROLES; role++)
        if (count_reads(m, e, (ek_attention_role)role, &read))
            return false;
    return ek_expr_has(e, EK_EXPR_READ);
}

/* The index that a reduction runs along, if it has just one; else -1. */
static int reduced_index(const ek_node *n)
{
    uint64_t over = n->body->over & ek_moving_indices(n);

    return __builtin_popcountll(over) == 1 ? __builtin_ctzll(over) : -1;
}

/* What the reduction behind `read` reduces, along `index`. NULL if it is some other read. */
static const ek_expr *term_of(matcher *m, ek_attention_role role, const ek_expr *read,
                              const ek_size *index)
{
    const ek_node *n = m->match->reductions[role];
    const ek_size **at = m->match->at[role];
    int own = reduced_index(n);

    if (read->kind != EK_EXPR_READ || (size_t)read->slot != n->id ||
        read->indices & index->indices || own < 0 || n->indices[own].extent != index->extent ||
        !take_subscripts(m->m->cx, read->args, n->rank, at))
        return NULL;
    for (int i = n->rank; i < n->index_count; i++)
        at[i] = i == own ? index : ek_size_constant(m->m->cx, 0);
    return ek_strip_widening(expand(m, n, n->body->args[0], at));
}

/* Rounding to 16 bits or more is looked through, and noted. */
static const ek_expr *strip_rounding(ek_attention_match *match, const ek_expr *e)
{
    while (e->kind == EK_EXPR_CAST && ek_dtype_computed(e->dtype) == EK_F32 &&
           ek_dtype_bytes(e->dtype) > 1) {
        if (e->dtype != EK_F32)
            match->share = e->dtype;
        e = e->args[0];
    }
    return e;
}

/* Looks through select(share != share, 0, share), which PyTorch puts after a masked softmax. */
static const ek_expr *strip_nan_test(ek_attention_match *match, const ek_expr *e)
{
    if (!ek_is_prim(e, EK_PRIM_SELECT) || !ek_is_prim(e->args[0], EK_PRIM_NE))
        return e;

    const ek_expr *test = e->args[0], *zero = e->args[1], *share = e->args[2];
    match->drops_nans = test->args[0] == share && test->args[1] == share &&
                        zero->kind == EK_EXPR_CONSTANT && zero->value.f == 0 &&
                        ek_is_prim(strip_rounding(match, share), EK_PRIM_DIV);
    return match->drops_nans ? strip_rounding(match, share) : e;
}

static bool match_dot(matcher *m, const ek_expr *score)
{
    ek_attention_match *match = m->match;
    const ek_node *dot = match->reductions[EK_ATTENTION_DOT];
    const ek_expr *read;
    int own = reduced_index(dot);

    if (own < 0 || dot->indices[own].extent->range.low < 1 ||
        dot->indices[own].extent->range.high > EK_DEEPEST_ATTENTION ||
        count_reads(m, score, EK_ATTENTION_PEAK, &read) ||
        count_reads(m, score, EK_ATTENTION_TOTAL, &read) ||
        count_reads(m, score, EK_ATTENTION_DOT, &read) != 1)
        return false;
    match->depth = ek_size_index(m->m->cx, EK_MAX_INDICES - 1, dot->indices[own].extent);

    const ek_expr *product = term_of(m, EK_ATTENTION_DOT, read, match->depth);
    if (!product || !ek_is_product(product))
        return false;
    return !(product->args[0]->indices & product->args[1]->indices & match->key->indices) &&
           is_outside(m, product->args[0]) && is_outside(m, product->args[1]);
}

static bool match_power(matcher *m, const ek_expr *power)
{
    ek_attention_match *match = m->match;

    if (!ek_is_prim(power, EK_PRIM_EXP) || !ek_is_prim(power->args[0], EK_PRIM_SUB) ||
        ek_dtype_computed(power->dtype) != EK_F32)
        return false;

    const ek_expr *score = ek_strip_widening(power->args[0]->args[0]);
    const ek_expr *peak = ek_strip_widening(power->args[0]->args[1]);
    if (ek_is_prim(peak, EK_PRIM_MAXIMUM) && peak->args[1]->kind == EK_EXPR_CONSTANT &&
        isfinite(peak->args[1]->value.f)) {
        match->floor = peak->args[1]->value.f;
        peak = peak->args[0];
    }
    return term_of(m, EK_ATTENTION_PEAK, peak, match->key) == score && match_dot(m, score);
}

/* The divider must take the mix element for element. Gives its read of the total. */
static const ek_expr *match_divider(matcher *m)
{
    const ek_node *n = m->match->divider, *mix = m->match->reductions[EK_ATTENTION_MIX];
    const ek_size *const *at = m->match->at[EK_ATTENTION_MIX];
    const ek_expr *of_mix, *of_total;

    if (n->rank != mix->rank)
        return NULL;
    for (int axis = 0; axis < n->rank; axis++)
        if (n->indices[axis].extent != mix->indices[axis].extent)
            return NULL;

    const ek_expr *body = expand(m, n, n->body, at);
    if (count_reads(m, body, EK_ATTENTION_MIX, &of_mix) != 1 ||
        count_reads(m, body, EK_ATTENTION_TOTAL, &of_total) != 1)
        return NULL;
    for (int axis = 0; axis < n->rank; axis++)
        if (ek_expr_as_size(m->m->cx, of_mix->args[axis]) != at[axis])
            return NULL;
    return of_total;
}

static bool match_mix(matcher *m)
{
    ek_attention_match *match = m->match;
    const ek_node *mix = match->reductions[EK_ATTENTION_MIX];
    const ek_size **at = match->at[EK_ATTENTION_MIX];
    int own = reduced_index(mix);

    if (own < 0 || mix->index_count == EK_MAX_INDICES || !ek_contracted_product(mix))
        return false;
    for (int i = 0; i < mix->index_count; i++)
        at[i] = ek_size_is(mix->indices[i].extent, 1)
                    ? ek_size_constant(m->m->cx, 0)
                    : ek_size_index(m->m->cx, i, mix->indices[i].extent);
    match->key = at[own];

    const ek_expr *const *factors = ek_summed_product(mix)->args;
    const ek_expr *sides[] = {expand(m, mix, factors[0], at), expand(m, mix, factors[1], at)};
    int v_side = !is_outside(m, sides[0]);

    const ek_expr *power = strip_nan_test(match, strip_rounding(match, sides[!v_side]));
    const ek_expr *total = NULL;
    match->normalised = ek_is_prim(power, EK_PRIM_DIV);
    if (match->normalised && !match->divider) {
        total = ek_strip_widening(power->args[1]);
        power = ek_strip_widening(power->args[0]);
    } else if (match->divider) {
        total = match_divider(m);
    }
    return total && is_outside(m, sides[v_side]) && match_power(m, power) &&
           term_of(m, EK_ATTENTION_TOTAL, total, match->key) == power;
}

bool ek_attention_find(ek_module *m, const ek_usage *usage, ek_node *dot, ek_attention_match *match)
{
    matcher finder = {.m = m, .match = match};

    if (!ek_summed_product(dot))
        return false;
    *match = (ek_attention_match){.reductions = {dot}, .floor = -INFINITY, .share = EK_F32};
    return flood(&m->cx->scratch, usage, match) && match_mix(&finder) && !finder.failed;
}
