/* What the files of the size algebra share. */
#ifndef EK_IR_SIZE_INTERNAL_H
#define EK_IR_SIZE_INTERNAL_H

#include "ir/types/size.h"

/* A size with more terms, atoms or weight than this is unknown. */
enum { EK_MAX_TERMS = 128, EK_MAX_ATOMS = 32, EK_MAX_WEIGHT = 1 << 16 };

/* Interns a size of `shape`'s kind, value, name and extent as it is, with no simplification. */
const ek_size *ek_size_intern(ek_context *cx, const ek_size *shape, const ek_term *parts,
                              size_t count);
const ek_size *ek_size_pair(ek_context *cx, ek_size_kind kind, const ek_size *a, const ek_size *b);

/* The operation that makes a size of `kind`, from EK_SIZE_DIV to EK_SIZE_PRODUCT. */
const ek_size *ek_size_combine(ek_context *cx, ek_size_kind kind, const ek_size *a,
                               const ek_size *b);

/* A total order that depends on structure alone. */
int ek_size_compare(const ek_size *a, const ek_size *b);

/* For a size whose kind and parts are set. */
ek_range ek_size_find_range(const ek_size *size);

static inline bool ek_size_may_wrap(const ek_size *size)
{
    return size->range.low == INT64_MIN && size->range.high == INT64_MAX;
}

/* Any size, seen as a sum. */
static inline size_t ek_term_count(const ek_size *size)
{
    return size->kind == EK_SIZE_SUM ? size->count : !ek_size_is_constant(size);
}

static inline ek_term ek_term_at(const ek_size *size, size_t i)
{
    return size->kind == EK_SIZE_SUM ? size->parts[i] : (ek_term){1, size};
}

static inline int64_t ek_constant_term(const ek_size *size)
{
    return size->kind == EK_SIZE_SUM || size->kind == EK_SIZE_CONSTANT ? size->value : 0;
}

/* A term's size, seen as a product. NULL is the empty one. */
static inline size_t ek_atom_count(const ek_size *product)
{
    if (!product)
        return 0;
    return product->kind == EK_SIZE_PRODUCT ? product->count : 1;
}

static inline const ek_size *ek_atom_at(const ek_size *product, size_t i)
{
    return product->kind == EK_SIZE_PRODUCT ? product->parts[i].size : product;
}

/* `a + factor * b`, without joining quotients to their remainders. */
const ek_size *ek_size_add_scaled(ek_context *cx, const ek_size *a, int64_t factor,
                                  const ek_size *b);

/* Turns `c * (x // c) + x % c` back into `x`. */
const ek_size *ek_size_rejoin(ek_context *cx, const ek_size *sum);

#endif
