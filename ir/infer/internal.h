/* What the files of `shapes` share among themselves. */
#ifndef EK_IR_INFER_INTERNAL_H
#define EK_IR_INFER_INTERNAL_H

#include "ir/infer/inference.h"

/* infer.c */

/* True once the graph has had too many errors. It says so once, at what would have come next. */
bool ek_inference_gives_up(ek_inference *inference, ek_loc next);

/* variables.c */

/* Replaces variables by their values, and gives indices their extents. NULL after an error. */
const ek_size *ek_resolve_size(ek_inference *inference, ek_loc loc, const ek_size *size,
                               const ek_index *indices);
ek_status ek_resolve_dtype(ek_inference *inference, ek_loc loc, const ek_type *element,
                           ek_dtype *dtype);

/* Matches the node's type with its declared one, binding the variables that stand alone there. */
ek_status ek_match_declared(ek_inference *inference, const ek_node *n);
ek_status ek_declared_mismatch(ek_inference *inference, const ek_node *n, const char *actual);

/* Checks a `require` of the source as soon as its variables are bound. */
ek_status ek_check_requirement(ek_inference *inference, const ek_requirement *requirement);

/* Runs the checks that still wait for a variable. */
ek_status ek_finish_checks(ek_inference *inference);

/* typing.c */

/* Types the expressions of one node, or with a NULL node those that read no tensor. */
typedef struct ek_typing {
    ek_inference *inference;
    const ek_node *n;
    ek_loc loc; /* for expressions that have no place of their own */
    const ek_index *indices;
    uint64_t agreed; /* the indices whose extent is that of each axis where they stand alone */
    ek_table typed;
} ek_typing;

/*
 * `scope` is the indices that have a value here. An expression that is made of literals keeps a
 * literal type until ek_infer_adapt() gives it another. NULL after an error.
 */
const ek_expr *ek_type_expr(ek_typing *typing, const ek_expr *e, uint64_t scope);

/* The type of a literal that meets no other. */
static inline ek_dtype ek_dtype_settled(ek_dtype dtype)
{
    return dtype == EK_LITERAL_INT ? EK_I64 : dtype == EK_LITERAL_FLOAT ? EK_F32 : dtype;
}

/* Printed forms and importers leave some expressions with no place. */
static inline ek_loc ek_loc_or(ek_loc loc, ek_loc otherwise)
{
    return loc.source ? loc : otherwise;
}

/* The index that a written subscript is, if it stands alone; else -1. */
static inline int ek_lone_index(const ek_expr *subscript)
{
    bool alone = subscript->kind == EK_EXPR_SIZE && subscript->size->kind == EK_SIZE_INDEX;
    return alone ? (int)subscript->size->value : -1;
}

/* ranges.c */

/* Fills in the extent of each of the statement's `indices`, and the set that agree. */
ek_status ek_find_ranges(ek_inference *inference, const ek_node *n, ek_index *indices,
                         uint64_t *agreed);

/* bounds.c */

bool ek_size_is_affine(ek_context *cx, const ek_size *size);

/*
 * That an unguarded read stays inside its tensor, given its typed subscripts.
 *
 * It may do so only because an index that it does not use has an empty range. Passes lift reads
 * out of such indices, so the read then `needs_guard`, though no result can show the fallback.
 */
ek_status ek_prove_read(ek_typing *typing, const ek_expr *written, const ek_expr *const *subscripts,
                        uint64_t scope, bool *needs_guard);

/* Reports index values that take a subscript off its axis at these dims, if it finds some. */
ek_status ek_search_subscript(ek_typing *typing, const ek_node *tensor, int axis,
                              const ek_size *subscript, const ek_binding *dims);
ek_status ek_refuse_unguarded(ek_context *cx, ek_loc loc, const ek_node *tensor,
                              const ek_expr *subscript);

/* refute.c: in place of proofs that stored IR says were made. True if it finds dims that fail. */
bool ek_refute_condition(ek_inference *inference, const ek_expr *condition);
ek_status ek_refute_read(ek_typing *typing, const ek_expr *written,
                         const ek_expr *const *subscripts, uint64_t scope);

/* require.c */

/* Takes a condition as required already. */
void ek_require_remember(ek_inference *inference, const ek_expr *condition);

/* Visits every combination of values of some dims, lowest first. */
typedef struct ek_dim_walk {
    ek_binding binding;
    int64_t *values;
    bool small; /* few enough combinations to try them all */
} ek_dim_walk;

ek_dim_walk ek_dim_walk_start(ek_inference *inference, const ek_table *marked);
bool ek_dim_walk_next(ek_dim_walk *walk);

#endif
