/* What values a size can take: intervals, symbolic bounds, and proofs of order. */
#include "ir/types/size_internal.h"

/* How many case splits one proof may nest. */
enum { PROOF_DEPTH = 4 };

static const ek_range anything = {INT64_MIN, INT64_MAX};

static ek_range add_ranges(ek_range a, ek_range b)
{
    ek_range sum;

    if (__builtin_add_overflow(a.low, b.low, &sum.low) ||
        __builtin_add_overflow(a.high, b.high, &sum.high))
        return anything;
    return sum;
}

static ek_range include(ek_range range, int64_t value)
{
    return (ek_range){EK_MIN(range.low, value), EK_MAX(range.high, value)};
}

static ek_range multiply_ranges(ek_range a, ek_range b)
{
    ek_range product = {INT64_MAX, INT64_MIN};

    for (int corner = 0; corner < 4; corner++) {
        int64_t value;
        if (__builtin_mul_overflow(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low,
                                   &value))
            return anything;
        product = include(product, value);
    }
    return product;
}

static ek_range divide_ranges(ek_range a, ek_range b)
{
    if (b.low < 0) { /* the quotient is no larger than `a`, of either sign */
        ek_range negated = multiply_ranges(a, (ek_range){-1, -1});
        return include(include(include(a, negated.low), negated.high), 0);
    }

    int64_t least = EK_MAX(b.low, 1), most = EK_MAX(b.high, 1);
    ek_range quotient = {EK_MIN(ek_floor_div(a.low, least), ek_floor_div(a.low, most)),
                         EK_MAX(ek_floor_div(a.high, least), ek_floor_div(a.high, most))};
    return b.low == 0 ? include(quotient, 0) : quotient;
}

static ek_range remainder_range(ek_range a, ek_range b)
{
    ek_range range = {b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};

    if (a.low >= 0)
        range.high = EK_MIN(range.high, a.high);
    return range;
}

static ek_range combine(ek_size_kind kind, ek_range a, ek_range b)
{
    switch (kind) {
    case EK_SIZE_DIV:
        return divide_ranges(a, b);
    case EK_SIZE_MOD:
        return remainder_range(a, b);
    case EK_SIZE_MIN:
        return (ek_range){EK_MIN(a.low, b.low), EK_MIN(a.high, b.high)};
    case EK_SIZE_MAX:
        return (ek_range){EK_MAX(a.low, b.low), EK_MAX(a.high, b.high)};
    case EK_SIZE_PRODUCT:
        return multiply_ranges(a, b);
    default:
        return add_ranges(a, b);
    }
}

ek_range ek_size_find_range(const ek_size *size)
{
    if (size->kind == EK_SIZE_DIM)
        return size->range;
    if (size->kind == EK_SIZE_INDEX && size->extent)
        return (ek_range){0, EK_MAX(size->extent->range.high, 1) - 1};
    if (size->kind == EK_SIZE_CONSTANT)
        return (ek_range){size->value, size->value};
    if (size->count == 0)
        return size->kind == EK_SIZE_UNKNOWN ? anything : (ek_range){0, INT64_MAX};

    ek_range range = {size->value, size->value};
    for (size_t i = 0; i < size->count; i++) {
        int64_t factor = size->parts[i].factor;
        ek_range part = multiply_ranges(size->parts[i].size->range, (ek_range){factor, factor});
        range = i == 0 && size->kind != EK_SIZE_SUM ? part : combine(size->kind, range, part);
    }
    return range;
}

static const ek_size *bound(ek_context *cx, const ek_size *size, bool upper);

static const ek_size *bound_product(ek_context *cx, const ek_size *size, bool upper)
{
    const ek_size *product = ek_size_constant(cx, 1);

    for (size_t i = 0; i < size->count; i++) {
        if (size->parts[i].size->range.low < 0)
            return NULL;
        const ek_size *part = bound(cx, size->parts[i].size, upper);
        if (!upper && part->range.low < 0)
            return NULL;
        product = ek_size_mul(cx, product, part);
    }
    return product;
}

/* NULL where the size is not known to move one way with its parts. */
static const ek_size *bound_by_parts(ek_context *cx, const ek_size *size, bool upper)
{
    const ek_size *zero = ek_size_constant(cx, 0);

    if (size->kind == EK_SIZE_INDEX && size->extent)
        return upper ? ek_size_affine(cx, size->extent, 1, -1) : zero;
    if (size->count == 0)
        return NULL;
    if (size->kind == EK_SIZE_PRODUCT)
        return bound_product(cx, size, upper);
    if (size->kind == EK_SIZE_SUM) {
        const ek_size *sum = ek_size_constant(cx, size->value);
        for (const ek_term *term = size->parts; term < size->parts + size->count; term++)
            sum = ek_size_add_scaled(cx, sum, term->factor,
                                     bound(cx, term->size, upper == (term->factor > 0)));
        return sum;
    }

    const ek_size *a = size->parts[0].size, *b = size->parts[1].size;
    if (size->kind == EK_SIZE_MIN || size->kind == EK_SIZE_MAX)
        return (size->kind == EK_SIZE_MIN ? ek_size_min : ek_size_max)(cx, bound(cx, a, upper),
                                                                       bound(cx, b, upper));
    if (b->indices || b->range.low < 0)
        return NULL;
    if (size->kind == EK_SIZE_DIV)
        return ek_size_div(cx, bound(cx, a, upper), b);
    if (!upper)
        return zero;
    const ek_size *last = ek_size_max(cx, ek_size_affine(cx, b, 1, -1), zero);
    return a->range.low >= 0 ? ek_size_min(cx, last, bound(cx, a, true)) : last;
}

static const ek_size *bound(ek_context *cx, const ek_size *size, bool upper)
{
    if (!size->indices)
        return size;

    const ek_size *found = ek_size_may_wrap(size) ? NULL : bound_by_parts(cx, size, upper);
    if (found && found->kind != EK_SIZE_UNKNOWN)
        return found;
    return ek_size_constant(cx, upper ? size->range.high : size->range.low);
}

const ek_size *ek_size_highest(ek_context *cx, const ek_size *size)
{
    return bound(cx, size, true);
}

const ek_size *ek_size_lowest(ek_context *cx, const ek_size *size)
{
    return bound(cx, size, false);
}

/* B in 1..=8 becomes B' + 1. Intervals then see that B * S - S, now B' * S, is not negative. */
static const ek_size *count_from_zero(const ek_size *leaf, void *user)
{
    ek_context *cx = user;
    ek_range range = leaf->range;

    if (leaf->kind != EK_SIZE_DIM || range.low <= 0)
        return leaf;
    return ek_size_affine(cx, ek_size_dim(cx, leaf->name, 0, range.high - range.low), 1, range.low);
}

static bool is_not_negative(ek_context *cx, const ek_size *size, int depth);

/* Proves `rest + term` by what the term's quotient, minimum or maximum stands for. */
static bool holds_by_cases(ek_context *cx, const ek_size *rest, ek_term term, int depth)
{
    const ek_size *a = term.size->parts[0].size, *b = term.size->parts[1].size;

    if (term.size->kind == EK_SIZE_DIV) {
        /* b * (a // b) lies between a - (b - 1) and a; and b * x > -b gives x >= 0. */
        const ek_size *multiple = term.factor > 0 ? ek_size_affine(cx, a, 1, 1 - b->value) : a;
        const ek_size *scaled = ek_size_affine(cx, rest, b->value, b->value - 1);
        return is_not_negative(cx, ek_size_add_scaled(cx, scaled, term.factor, multiple), depth);
    }

    bool needs_both = (term.size->kind == EK_SIZE_MIN) == (term.factor > 0);
    if (is_not_negative(cx, ek_size_add_scaled(cx, rest, term.factor, a), depth) != needs_both)
        return !needs_both;
    return is_not_negative(cx, ek_size_add_scaled(cx, rest, term.factor, b), depth);
}

static bool has_cases(const ek_size *atom)
{
    if (atom->kind == EK_SIZE_DIV)
        return ek_size_is_constant(atom->parts[1].size) && atom->parts[1].size->value > 0;
    return atom->kind == EK_SIZE_MIN || atom->kind == EK_SIZE_MAX;
}

static bool is_not_negative(ek_context *cx, const ek_size *size, int depth)
{
    if (size->range.low >= 0)
        return true;
    /* Proofs build sizes, whose constructors ask for proofs: only shallow ones are tried. */
    if (size->range.high < 0 || ek_size_may_wrap(size) || size->depth > 2 * PROOF_DEPTH)
        return false;
    if (size->indices && is_not_negative(cx, ek_size_lowest(cx, size), depth))
        return true;

    for (size_t i = 0; depth > 0 && i < ek_term_count(size); i++) {
        ek_term term = ek_term_at(size, i);
        if (has_cases(term.size))
            return holds_by_cases(cx, ek_size_add_scaled(cx, size, -term.factor, term.size), term,
                                  depth - 1);
    }
    if (size->indices || size->depth > 2)
        return false;
    for (size_t i = 0; i < ek_term_count(size); i++)
        if (ek_term_at(size, i).size->kind == EK_SIZE_PRODUCT)
            return ek_size_map(cx, size, count_from_zero, cx)->range.low >= 0;
    return false;
}

bool ek_size_at_most(ek_context *cx, const ek_size *a, const ek_size *b)
{
    if (a->range.high <= b->range.low)
        return true;
    if (a == b)
        return a->kind != EK_SIZE_UNKNOWN;
    return !ek_size_may_wrap(a) && !ek_size_may_wrap(b) &&
           is_not_negative(cx, ek_size_add_scaled(cx, b, -1, a), PROOF_DEPTH);
}

bool ek_size_is_inside(ek_context *cx, const ek_size *position, const ek_size *extent)
{
    return ek_size_at_most(cx, ek_size_constant(cx, 0), position) &&
           ek_size_at_most(cx, position, ek_size_affine(cx, extent, 1, -1));
}

static const ek_size *extreme(ek_context *cx, ek_size_kind kind, const ek_size *a, const ek_size *b)
{
    if (ek_size_at_most(cx, a, b))
        return kind == EK_SIZE_MIN ? a : b;
    if (ek_size_at_most(cx, b, a))
        return kind == EK_SIZE_MIN ? b : a;
    return ek_size_compare(a, b) < 0 ? ek_size_pair(cx, kind, a, b) : ek_size_pair(cx, kind, b, a);
}

const ek_size *ek_size_min(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return extreme(cx, EK_SIZE_MIN, a, b);
}

const ek_size *ek_size_max(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return extreme(cx, EK_SIZE_MAX, a, b);
}
