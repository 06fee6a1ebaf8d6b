/*
 * Scalar expressions: the bodies of statements and kernels. They are immutable, and live in the
 * module.
 *
 * A frontend makes *written* expressions, which keep their places and are mostly EK_UNTYPED.
 * `shapes` rebuilds them as *typed* ones, which are interned: equal means the same pointer.
 */
#ifndef EK_IR_EXPR_H
#define EK_IR_EXPR_H

#include "ir/graph/prim.h"

typedef enum ek_expr_kind {
    EK_EXPR_CONSTANT, /* `value` */
    EK_EXPR_SIZE,     /* `size`, as an i64. Typed constant sizes are EK_EXPR_CONSTANT */
    EK_EXPR_PRIM,     /* `prim` of the arguments */
    EK_EXPR_CAST,     /* to `dtype`, or while written to `to` */
    EK_EXPR_WHOLE,    /* in a `map` node: all of input `slot`, broadcast */
    EK_EXPR_READ,     /* input `slot` at i64 subscripts; if `guarded`, then the fallback */
    EK_EXPR_REDUCE,   /* `prim` over the indices in `over` */
    /* Only in kernels, which have none of the three above. */
    EK_EXPR_LOAD,   /* buffer `slot` at an offset in elements if a condition holds, else 0 */
    EK_EXPR_REDUCED /* the result of the kernel's reduction number `slot` */
} ek_expr_kind;

struct ek_expr {
    ek_expr_kind kind;
    ek_dtype dtype;
    ek_prim prim;
    int slot;
    bool guarded;
    ek_scalar value;
    const ek_size *size;
    const ek_type *to;
    uint64_t over;
    ek_loc loc; /* written expressions only */

    /* Derived from the above and the arguments. */
    uint64_t hash;
    uint64_t indices; /* those that are free in it */
    unsigned kinds;   /* bit k: an expression of kind k occurs in it */
    int depth;
    int weight; /* how many expressions it prints as; saturates */

    int count;
    const ek_expr *const *args;
};

static inline bool ek_expr_has(const ek_expr *e, ek_expr_kind kind)
{
    return e->kinds >> kind & 1;
}

static inline bool ek_is_prim(const ek_expr *e, ek_prim prim)
{
    return e->kind == EK_EXPR_PRIM && e->prim == prim;
}

/* A read's subscripts are its first arguments. */
static inline int ek_read_rank(const ek_expr *read)
{
    return read->count - read->guarded;
}

static inline const ek_expr *ek_read_fallback(const ek_expr *read)
{
    return read->guarded ? read->args[read->count - 1] : NULL;
}

/* Copies `shape` and its arguments as they are, and fills in the derived fields. */
const ek_expr *ek_expr_written(ek_module *m, const ek_expr *shape);
bool ek_expr_is_written_as(const ek_expr *e, const ek_expr *shape);

/*
 * Typed expressions; the operands' types must already agree. These fold constants, turn i64
 * arithmetic on sizes into sizes, and decide comparisons of sizes where ranges allow. A constant
 * is rounded to its type, and may also be of a literal type.
 */
const ek_expr *ek_expr_constant(ek_module *m, ek_dtype dtype, ek_scalar value);
const ek_expr *ek_expr_number(ek_module *m, ek_dtype dtype, double value);
const ek_expr *ek_expr_bool(ek_module *m, bool value);
const ek_expr *ek_expr_size(ek_module *m, const ek_size *size);
const ek_expr *ek_expr_prim(ek_module *m, ek_prim prim, const ek_expr *const *args);
const ek_expr *ek_expr_unary(ek_module *m, ek_prim prim, const ek_expr *a);
const ek_expr *ek_expr_binary(ek_module *m, ek_prim prim, const ek_expr *a, const ek_expr *b);
const ek_expr *ek_expr_select(ek_module *m, const ek_expr *c, const ek_expr *a, const ek_expr *b);
const ek_expr *ek_expr_compare(ek_module *m, ek_prim prim, const ek_size *a, const ek_size *b);
const ek_expr *ek_expr_whole(ek_module *m, ek_dtype dtype, int slot);
const ek_expr *ek_expr_read(ek_module *m, ek_dtype dtype, int slot, int rank,
                            const ek_expr *const *subscripts, const ek_expr *fallback);
const ek_expr *ek_expr_reduce(ek_module *m, ek_prim reducer, uint64_t over, const ek_expr *body);
const ek_expr *ek_expr_load(ek_module *m, ek_dtype dtype, int buffer, const ek_expr *offset,
                            const ek_expr *condition);
const ek_expr *ek_expr_reduced(ek_module *m, ek_dtype dtype, int number);

/* The language's cast: one from a narrow float to its own type stays, since it rounds. */
const ek_expr *ek_expr_cast(ek_module *m, ek_dtype dtype, const ek_expr *a);

/* A cast, unless `a` has the type already. */
const ek_expr *ek_expr_convert(ek_module *m, ek_dtype dtype, const ek_expr *a);

/* The size that an i64 or literal integer expression is, or NULL. */
const ek_size *ek_expr_as_size(ek_context *cx, const ek_expr *e);

bool ek_expr_is_true(const ek_expr *e);
bool ek_expr_is_false(const ek_expr *e);

/* The value of a typed expression that reads no tensor. */
ek_scalar ek_expr_evaluate(const ek_expr *e, const ek_binding *binding);

/* A typed expression like `shape` (whose derived fields are ignored), with these arguments. */
const ek_expr *ek_expr_rebuild(ek_module *m, const ek_expr *shape, const ek_expr *const *args);

/*
 * Rewrites a typed expression from its leaves up, visiting each distinct part once. `rule` gets
 * the part and its rewritten arguments; it returns NULL to keep the part, with those arguments.
 */
typedef const ek_expr *ek_expr_rule(const ek_expr *e, const ek_expr *const *args, void *user);
const ek_expr *ek_expr_rewrite(ek_module *m, const ek_expr *e, ek_expr_rule *rule, void *user);

/*
 * Replaces index n by `by[n]`, all at once. A NULL entry leaves its index alone. A reducer's own
 * index can be replaced only by another index.
 */
const ek_expr *ek_expr_substitute(ek_module *m, const ek_expr *e, const ek_size *const *by);

/* Adds the distinct parts of a kind to a list in `arena`, arguments first. */
typedef EK_LIST(const ek_expr *) ek_exprs;
void ek_expr_collect(ek_arena *arena, const ek_expr *e, ek_expr_kind kind, ek_exprs *found);

/* Simple instructions to compute it once, roughly, leaving out addresses. */
int64_t ek_expr_cost(ek_context *cx, const ek_expr *e);

#endif
