/* `//` and `%` of sizes. These rules are what lets a reshape fold into its readers. */
#include "ir/types/size_internal.h"

/* `value = quotient * divisor + rest`, whatever the size of `rest`. */
typedef struct split {
    const ek_size *quotient, *rest;
} split;

static bool is_monomial(const ek_size *size)
{
    return ek_term_count(size) + (ek_constant_term(size) != 0) == 1;
}

static ek_term leading_term(const ek_size *size)
{
    return ek_term_count(size) ? ek_term_at(size, 0) : (ek_term){size->value, NULL};
}

/* Sorts the atoms of `a` into those that `b` has too and the others, as two products. */
static void match_atoms(ek_context *cx, const ek_size *a, const ek_size *b, const ek_size **common,
                        const ek_size **others)
{
    size_t j = 0;

    *common = *others = ek_size_constant(cx, 1);
    for (size_t i = 0; i < ek_atom_count(a); i++) {
        const ek_size *atom = ek_atom_at(a, i);
        while (j < ek_atom_count(b) && ek_size_compare(ek_atom_at(b, j), atom) < 0)
            j++;
        bool shared = j < ek_atom_count(b) && ek_atom_at(b, j) == atom;
        const ek_size **side = shared ? common : others;
        *side = ek_size_mul(cx, *side, atom);
        j += shared;
    }
}

/* NULL unless `b` divides `a`. */
static const ek_size *divide_term(ek_context *cx, ek_term a, ek_term b)
{
    const ek_size *common, *others;

    if (a.factor % b.factor != 0)
        return NULL;
    match_atoms(cx, a.size, b.size, &common, &others);
    return !b.size || common == b.size ? ek_size_affine(cx, others, a.factor / b.factor, 0) : NULL;
}

/* Takes out the multiples of `divisor` that are plain to see. */
static split split_by(ek_context *cx, const ek_size *value, const ek_size *divisor)
{
    int64_t whole =
        ek_size_is_constant(divisor) ? ek_floor_div(ek_constant_term(value), divisor->value) : 0;
    split result = {ek_size_constant(cx, whole), ek_size_add_scaled(cx, value, -whole, divisor)};

    for (size_t i = 0; i < ek_term_count(value); i++) {
        const ek_size *part = divide_term(cx, ek_term_at(value, i), leading_term(divisor));
        if (!part)
            continue;
        const ek_size *rest =
            ek_size_add_scaled(cx, result.rest, -1, ek_size_mul(cx, part, divisor));
        if (rest->kind != EK_SIZE_UNKNOWN && ek_term_count(rest) < ek_term_count(result.rest))
            result = (split){ek_size_add_scaled(cx, result.quotient, 1, part), rest};
    }
    return result;
}

static const ek_size *divide(ek_context *cx, ek_size_kind kind, const ek_size *a, const ek_size *b);

/* With 0 <= y < g: (g * x + y) // (g * c) is x // c, and the remainder is g * (x % c) + y. */
static const ek_size *cancel_factor(ek_context *cx, ek_size_kind kind, const ek_size *a,
                                    const ek_size *b)
{
    ek_term divisor = leading_term(b);

    for (size_t i = 0; is_monomial(b) && i < ek_term_count(a); i++) {
        ek_term term = ek_term_at(a, i);
        const ek_size *g, *c;
        int64_t factor = ek_gcd(term.factor, divisor.factor);

        match_atoms(cx, divisor.size, term.size, &g, &c);
        g = ek_size_affine(cx, g, factor, 0);
        if (ek_size_is(g, 1) || g == b)
            continue;
        split parts = split_by(cx, a, g);
        if (!ek_size_is_inside(cx, parts.rest, g))
            continue;
        const ek_size *inner =
            divide(cx, kind, parts.quotient, ek_size_affine(cx, c, divisor.factor / factor, 0));
        return kind == EK_SIZE_DIV ? inner : ek_size_add(cx, ek_size_mul(cx, g, inner), parts.rest);
    }
    return NULL;
}

/* (x // c) // b is x // (c * b), and (x % (c * b)) % b is x % b. */
static const ek_size *join_nested(ek_context *cx, ek_size_kind kind, const ek_size *a,
                                  const ek_size *b)
{
    if (a->kind != kind || a->parts[1].size->range.low < 1)
        return NULL;

    const ek_size *x = a->parts[0].size, *inner = a->parts[1].size;
    if (kind == EK_SIZE_MOD)
        return ek_size_is(split_by(cx, inner, b).rest, 0) ? divide(cx, kind, x, b) : NULL;
    const ek_size *both = ek_size_mul(cx, inner, b);
    return ek_size_may_wrap(both) ? NULL : divide(cx, kind, x, both);
}

/* For a positive divisor, of which `a` has no plain multiple left. */
static const ek_size *divide_rest(ek_context *cx, ek_size_kind kind, const ek_size *a,
                                  const ek_size *b)
{
    if (ek_size_is_constant(b)) {
        int64_t whole = ek_floor_div(a->range.low, b->value);
        if (whole == ek_floor_div(a->range.high, b->value))
            return kind == EK_SIZE_DIV ? ek_size_constant(cx, whole)
                                       : ek_size_add_scaled(cx, a, -whole, b);
    }

    const ek_size *simpler = cancel_factor(cx, kind, a, b);
    if (!simpler)
        simpler = join_nested(cx, kind, a, b);
    return simpler ? simpler : ek_size_pair(cx, kind, a, b);
}

static const ek_size *divide(ek_context *cx, ek_size_kind kind, const ek_size *a, const ek_size *b)
{
    if (ek_size_is_constant(a) && ek_size_is_constant(b))
        return ek_size_constant(
            cx, (kind == EK_SIZE_DIV ? ek_floor_div : ek_floor_mod)(a->value, b->value));
    if (ek_size_is(a, 0) || ek_size_is(b, 0))
        return ek_size_constant(cx, 0);
    if (ek_size_is(b, 1))
        return kind == EK_SIZE_DIV ? a : ek_size_constant(cx, 0);
    if (ek_size_may_wrap(a) || b->range.low < 0 || b->indices)
        return ek_size_pair(cx, kind, a, b);

    split parts = split_by(cx, a, b);
    if (ek_size_is_inside(cx, parts.rest, b))
        return kind == EK_SIZE_DIV ? parts.quotient : parts.rest;
    if (b->range.low == 0 || ek_size_may_wrap(parts.rest))
        return ek_size_pair(cx, kind, a, b);

    const ek_size *rest = divide_rest(cx, kind, parts.rest, b);
    return kind == EK_SIZE_DIV ? ek_size_add(cx, parts.quotient, rest) : rest;
}

const ek_size *ek_size_div(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return divide(cx, EK_SIZE_DIV, a, b);
}

const ek_size *ek_size_mod(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return divide(cx, EK_SIZE_MOD, a, b);
}

const ek_size *ek_size_ceil_div(ek_context *cx, const ek_size *a, int64_t divisor)
{
    return ek_size_div(cx, ek_size_affine(cx, a, 1, divisor - 1), ek_size_constant(cx, divisor));
}

const ek_size *ek_size_round_up(ek_context *cx, const ek_size *a, int64_t step)
{
    return ek_size_affine(cx, ek_size_ceil_div(cx, a, step), step, 0);
}

static const ek_size *find_atom(const ek_size *product, ek_size_kind kind)
{
    for (size_t i = 0; i < ek_atom_count(product); i++)
        if (ek_atom_at(product, i)->kind == kind)
            return ek_atom_at(product, i);
    return NULL;
}

static size_t count_terms_with(const ek_size *sum, ek_size_kind kind)
{
    size_t count = 0;

    for (size_t i = 0; i < ek_term_count(sum); i++)
        count += find_atom(ek_term_at(sum, i).size, kind) != NULL;
    return count;
}

static size_t count_divisions(const ek_size *sum)
{
    return count_terms_with(sum, EK_SIZE_DIV) + count_terms_with(sum, EK_SIZE_MOD);
}

/* Writes each `x % c` in turn as `x - c * (x // c)`, and keeps that if a quotient cancels. */
const ek_size *ek_size_rejoin(ek_context *cx, const ek_size *sum)
{
    if (sum->kind != EK_SIZE_SUM || count_terms_with(sum, EK_SIZE_DIV) == 0)
        return sum;
    for (const ek_term *term = sum->parts; term < sum->parts + sum->count; term++) {
        const ek_size *remainder = find_atom(term->size, EK_SIZE_MOD);
        if (!remainder || remainder->parts[1].size->range.low < 1)
            continue;

        const ek_size *x = remainder->parts[0].size, *c = remainder->parts[1].size;
        const ek_size *spelt =
            ek_size_add_scaled(cx, x, -1, ek_size_mul(cx, c, ek_size_div(cx, x, c)));
        const ek_size *change = ek_size_mul(cx, divide_term(cx, *term, (ek_term){1, remainder}),
                                            ek_size_add_scaled(cx, spelt, -1, remainder));
        const ek_size *joined = ek_size_add_scaled(cx, sum, 1, change);
        if (joined->kind != EK_SIZE_UNKNOWN && count_divisions(joined) < count_divisions(sum))
            return ek_size_rejoin(cx, joined);
    }
    return sum;
}
