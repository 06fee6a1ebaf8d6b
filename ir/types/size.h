/*
 * Size expressions: integers over run-time dims and a statement's indices. Extents, subscripts,
 * strides and offsets are all sizes, so one simplifier and one range analysis serve them all.
 *
 * Sizes are interned in canonical form, a sum of products of atoms, so equal polynomials are the
 * same pointer. Arithmetic is checked: whatever overflows is unknown, as is all that is made of it.
 */
#ifndef EK_IR_SIZE_H
#define EK_IR_SIZE_H

#include "ir/core/context.h"
#include "ir/core/text.h"

/* In the order that terms are sorted and printed in. */
typedef enum ek_size_kind {
    EK_SIZE_INDEX,    /* index number `value`, below `extent` */
    EK_SIZE_DIM,      /* `name`, in `range` */
    EK_SIZE_VARIABLE, /* `name`, which `shapes` binds */
    EK_SIZE_DIV,      /* of two parts, rounding down; 0 if the divisor is */
    EK_SIZE_MOD,      /* likewise */
    EK_SIZE_MIN,
    EK_SIZE_MAX,
    EK_SIZE_PRODUCT, /* of its parts, which are of the kinds above */
    EK_SIZE_SUM,     /* `value` plus each part times its factor */
    EK_SIZE_CONSTANT,
    EK_SIZE_UNKNOWN
} ek_size_kind;

typedef struct ek_size ek_size;

typedef struct ek_term {
    int64_t factor; /* 1, except in a sum */
    const ek_size *size;
} ek_term;

/* Both ends are included. A size that may wrap has the whole range of i64. */
typedef struct ek_range {
    int64_t low, high;
} ek_range;

struct ek_size {
    ek_size_kind kind;
    int depth;
    int weight; /* how many sizes it prints as; walks take this long */
    uint64_t hash;
    int64_t value;
    const char *name;
    const ek_size *extent; /* NULL until `shapes` has found it */

    ek_range range;   /* holds every value that the size can take */
    uint64_t indices; /* bit n: index n occurs */
    bool has_dims, has_variables;

    size_t count;
    ek_term parts[];
};

#define EK_INDEX_BIT(number) (UINT64_C(1) << (number))

/* Visits the number of each index in a set, lowest first. */
#define EK_EACH_INDEX(number, set)                            \
    for (int number = ek_index_after(set, -1); (number) >= 0; \
         (number) = ek_index_after(set, number))

static inline int ek_index_after(uint64_t set, int number)
{
    set = number < EK_MAX_INDICES - 1 ? set & (UINT64_MAX << (number + 1)) : 0;
    return set ? __builtin_ctzll(set) : -1;
}

const ek_size *ek_size_constant(ek_context *cx, int64_t value);
const ek_size *ek_size_unknown(ek_context *cx);
const ek_size *ek_size_dim(ek_context *cx, const char *name, int64_t low, int64_t high);
const ek_size *ek_size_variable(ek_context *cx, const char *name);
const ek_size *ek_size_index(ek_context *cx, int number, const ek_size *extent);

const ek_size *ek_size_add(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_sub(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_mul(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_div(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_mod(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_min(ek_context *cx, const ek_size *a, const ek_size *b);
const ek_size *ek_size_max(ek_context *cx, const ek_size *a, const ek_size *b);

/* `a * factor + offset`; `a / divisor` rounded up; and the next multiple of `step`. */
const ek_size *ek_size_affine(ek_context *cx, const ek_size *a, int64_t factor, int64_t offset);
const ek_size *ek_size_ceil_div(ek_context *cx, const ek_size *a, int64_t divisor);
const ek_size *ek_size_round_up(ek_context *cx, const ek_size *a, int64_t step);
const ek_size *ek_size_product(ek_context *cx, const ek_size *const *sizes, size_t count);

static inline bool ek_size_is_constant(const ek_size *size)
{
    return size->kind == EK_SIZE_CONSTANT;
}

static inline bool ek_size_is(const ek_size *size, int64_t value)
{
    return size->kind == EK_SIZE_CONSTANT && size->value == value;
}

/* Rebuilds a size with each index, dim and variable replaced by what `replace` gives for it. */
typedef const ek_size *ek_leaf_mapper(const ek_size *leaf, void *user);
const ek_size *ek_size_map(ek_context *cx, const ek_size *size, ek_leaf_mapper *replace,
                           void *user);

/* Replaces index n by `by[n]`, all at once. A NULL entry leaves its index alone. */
const ek_size *ek_size_substitute(ek_context *cx, const ek_size *size, const ek_size *const *by);

/* The step of `size` along an index, if no index occurs in that step; else NULL. */
const ek_size *ek_size_stride(ek_context *cx, const ek_size *size, int index);

/* The terms in which one of `indices` occurs. The rest of the size is free of them. */
const ek_size *ek_size_part(ek_context *cx, const ek_size *size, uint64_t indices);

/* A number that divides every value of the size; 0 for the constant 0. */
int64_t ek_size_divisor(const ek_size *size);

/* Bounds over all index values, in terms of dims. Tight for affine sizes. */
const ek_size *ek_size_highest(ek_context *cx, const ek_size *size);
const ek_size *ek_size_lowest(ek_context *cx, const ek_size *size);

/* Whether a <= b is certain, wherever every index in them has a value. */
bool ek_size_at_most(ek_context *cx, const ek_size *a, const ek_size *b);

/* Likewise, whether 0 <= position < extent. */
bool ek_size_is_inside(ek_context *cx, const ek_size *position, const ek_size *extent);

/* Values for the leaves of a size. */
typedef struct ek_binding {
    const ek_size *const *dims;
    const int64_t *dim_values;
    size_t dim_count;
    const int64_t *indices; /* by number */
} ek_binding;

int64_t ek_size_evaluate(const ek_size *size, const ek_binding *binding);

/* Its value with each dim at the geometric middle of its range, for cost estimates. */
double ek_size_typical(const ek_size *size);

/* Not negative, and 0 only if both are. */
int64_t ek_gcd(int64_t a, int64_t b);

/* The language's `//` and `%` on i64. */
int64_t ek_floor_div(int64_t a, int64_t b);
int64_t ek_floor_mod(int64_t a, int64_t b);

/* How tightly printed text binds, loosest first. */
typedef enum ek_precedence {
    EK_BINDS_ELSE,
    EK_BINDS_OR,
    EK_BINDS_AND,
    EK_BINDS_NOT,
    EK_BINDS_COMPARE,
    EK_BINDS_BIT_OR,
    EK_BINDS_BIT_XOR,
    EK_BINDS_BIT_AND,
    EK_BINDS_SHIFT,
    EK_BINDS_SUM,
    EK_BINDS_PRODUCT,
    EK_BINDS_UNARY,
    EK_BINDS_ATOM
} ek_precedence;

/* Prints `.ein`, in brackets if it binds less tightly than `at_least`. Names may be NULL. */
void ek_size_print(ek_text *out, const ek_size *size, const char *const *index_names,
                   ek_precedence at_least);

/* For messages; in the context's scratch arena. */
const char *ek_size_text(ek_context *cx, const ek_size *size);

#endif
