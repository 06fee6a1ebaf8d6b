/* Sizes as polynomials: sums and products in canonical form. */
#include <string.h>

#include "ir/types/size_internal.h"

/* A sum being built. Its terms are sorted, and no factor is 0. */
typedef struct polynomial {
    ek_term terms[EK_MAX_TERMS];
    size_t count;
    int64_t constant;
    bool overflowed;
} polynomial;

static void start(polynomial *sum)
{
    sum->count = 0;
    sum->constant = 0;
    sum->overflowed = false;
}

/* INT64_MIN counts as overflow, so that every factor can be negated. */
static int64_t multiply_add(polynomial *sum, int64_t a, int64_t b, int64_t c)
{
    int64_t result;

    sum->overflowed |= __builtin_mul_overflow(a, b, &result);
    sum->overflowed |= __builtin_add_overflow(result, c, &result);
    sum->overflowed |= result == INT64_MIN;
    return result;
}

/* Adds `a * b * product`. */
static void add_term(polynomial *sum, int64_t a, int64_t b, const ek_size *product)
{
    size_t at = sum->count;

    if (!product) {
        sum->constant = multiply_add(sum, a, b, sum->constant);
        return;
    }
    sum->overflowed |= product->kind == EK_SIZE_UNKNOWN || sum->count == EK_MAX_TERMS;
    if (sum->overflowed || a == 0 || b == 0)
        return;
    while (at > 0 && ek_size_compare(sum->terms[at - 1].size, product) >= 0)
        at--;

    ek_term *term = &sum->terms[at];
    if (at == sum->count || term->size != product) {
        memmove(term + 1, term, (sum->count++ - at) * sizeof *term);
        *term = (ek_term){0, product};
    }
    term->factor = multiply_add(sum, a, b, term->factor);
    if (term->factor == 0)
        memmove(term, term + 1, (--sum->count - at) * sizeof *term);
}

/* The terms of a size, and then its constant, whose product is NULL. */
static ek_term term_or_constant(const ek_size *size, size_t i)
{
    return i < ek_term_count(size) ? ek_term_at(size, i) : (ek_term){ek_constant_term(size), NULL};
}

static void add_size(polynomial *sum, int64_t factor, const ek_size *size)
{
    for (size_t i = 0; i <= ek_term_count(size); i++) {
        ek_term term = term_or_constant(size, i);
        add_term(sum, factor, term.factor, term.size);
    }
}

static const ek_size *finish(ek_context *cx, const polynomial *sum)
{
    if (sum->overflowed)
        return ek_size_unknown(cx);
    if (sum->count == 0)
        return ek_size_constant(cx, sum->constant);
    if (sum->count == 1 && sum->constant == 0 && sum->terms[0].factor == 1)
        return sum->terms[0].size;
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_SUM, .value = sum->constant}, sum->terms,
                          sum->count);
}

const ek_size *ek_size_add_scaled(ek_context *cx, const ek_size *a, int64_t factor,
                                  const ek_size *b)
{
    polynomial sum;

    start(&sum);
    add_size(&sum, 1, a);
    add_size(&sum, factor, b);
    return finish(cx, &sum);
}

const ek_size *ek_size_add(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return ek_size_rejoin(cx, ek_size_add_scaled(cx, a, 1, b));
}

const ek_size *ek_size_sub(ek_context *cx, const ek_size *a, const ek_size *b)
{
    return ek_size_rejoin(cx, ek_size_add_scaled(cx, a, -1, b));
}

const ek_size *ek_size_affine(ek_context *cx, const ek_size *a, int64_t factor, int64_t offset)
{
    return ek_size_add_scaled(cx, ek_size_constant(cx, offset), factor, a);
}

/* Merges two sorted lists of atoms. */
static const ek_size *join_products(ek_context *cx, const ek_size *a, const ek_size *b)
{
    ek_term atoms[EK_MAX_ATOMS];
    size_t a_count = ek_atom_count(a), b_count = ek_atom_count(b), i = 0, j = 0;

    if (!a || !b)
        return a ? a : b;
    if (a_count + b_count > EK_MAX_ATOMS)
        return ek_size_unknown(cx);
    for (size_t at = 0; at < a_count + b_count; at++) {
        bool from_a = j == b_count ||
                      (i < a_count && ek_size_compare(ek_atom_at(a, i), ek_atom_at(b, j)) <= 0);
        atoms[at] = (ek_term){1, from_a ? ek_atom_at(a, i++) : ek_atom_at(b, j++)};
    }
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_PRODUCT}, atoms, a_count + b_count);
}

const ek_size *ek_size_mul(ek_context *cx, const ek_size *a, const ek_size *b)
{
    polynomial sum;

    start(&sum);
    for (size_t i = 0; i <= ek_term_count(a); i++)
        for (size_t j = 0; j <= ek_term_count(b) && !sum.overflowed; j++) {
            ek_term x = term_or_constant(a, i), y = term_or_constant(b, j);
            add_term(&sum, x.factor, y.factor, join_products(cx, x.size, y.size));
        }
    return finish(cx, &sum);
}

const ek_size *ek_size_product(ek_context *cx, const ek_size *const *sizes, size_t count)
{
    const ek_size *product = ek_size_constant(cx, 1);

    for (size_t i = 0; i < count; i++)
        product = ek_size_mul(cx, product, sizes[i]);
    return product;
}

const ek_size *ek_size_part(ek_context *cx, const ek_size *size, uint64_t indices)
{
    polynomial sum;

    start(&sum);
    for (size_t i = 0; i < ek_term_count(size); i++) {
        ek_term term = ek_term_at(size, i);
        if (term.size->indices & indices)
            add_term(&sum, 1, term.factor, term.size);
    }
    return finish(cx, &sum);
}

const ek_size *ek_size_stride(ek_context *cx, const ek_size *size, int index)
{
    polynomial sum;

    start(&sum);
    for (size_t i = 0; i < ek_term_count(size); i++) {
        ek_term term = ek_term_at(size, i);
        if (!(term.size->indices & EK_INDEX_BIT(index)))
            continue;

        /* Atoms with indices sort first, so the index must lead and be the only such atom. */
        const ek_size *step = NULL;
        for (size_t j = 1; j < ek_atom_count(term.size); j++)
            step = join_products(cx, step, ek_atom_at(term.size, j));
        if (ek_atom_at(term.size, 0)->kind != EK_SIZE_INDEX || (step && step->indices))
            return NULL;
        add_term(&sum, 1, term.factor, step);
    }
    return finish(cx, &sum);
}

int64_t ek_gcd(int64_t a, int64_t b)
{
    uint64_t x = a < 0 ? -(uint64_t)a : (uint64_t)a, y = b < 0 ? -(uint64_t)b : (uint64_t)b;

    while (y) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x > INT64_MAX ? INT64_C(1) << 62 : (int64_t)x;
}

int64_t ek_size_divisor(const ek_size *size)
{
    int64_t divisor = ek_gcd(ek_constant_term(size), 0);

    for (size_t i = 0; i < ek_term_count(size); i++)
        divisor = ek_gcd(divisor, ek_term_at(size, i).factor);
    return divisor;
}
