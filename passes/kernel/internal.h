/* The steps that make a kernel from a group of statements. */
#ifndef EK_PASSES_KERNEL_INTERNAL_H
#define EK_PASSES_KERNEL_INTERNAL_H

#include "passes/kernel/resize.h"
#include "passes/kernel/rows.h"

/* Inlines one group's statements into expressions over buffers. */
typedef struct ek_flattener {
    ek_module *m;
    const ek_usage *usage;
    ek_kernel *k;
    int64_t number; /* of the group */
    bool aligned_arguments;
    const ek_node *reductions[EK_MAX_REDUCTIONS];
    ek_table buffers, values, slices;
    const ek_node *not_inlinable; /* the first that was read at a subscript made of data */
} ek_flattener;

/* The buffer that holds `n`, which is added if the kernel has none yet. */
int ek_flat_buffer(ek_flattener *f, ek_node *n);

const ek_expr *ek_flat_offset(ek_flattener *f, const ek_node *n, const ek_expr *const *subscripts);

/* An element of `n`. No memory is touched unless `condition` holds. */
const ek_expr *ek_flat_value(ek_flattener *f, ek_node *n, const ek_expr *const *subscripts,
                             const ek_expr *condition);

/* Part of the body of `n`, with its indices set to `at`. */
const ek_expr *ek_flat_body(ek_flattener *f, const ek_node *n, const ek_expr *part,
                            const ek_size *const *at, const ek_expr *condition);

/* Hear of each access, and in the end narrow each buffer to the slice that holds them all. */
void ek_slices_note(ek_flattener *f, const ek_node *n, const ek_expr *const *subscripts);
void ek_slices_apply(ek_flattener *f);

/* The rows and sweeps of a kernel whose anchor is no statement: an update, a scan or a sort. */
void ek_sweeps_of_special(ek_flattener *f);

/* Adds an axis, numbered after the rows and the list's own; for an extent of 1, gives 0 instead. */
const ek_size *ek_axes_add(ek_kernel *k, ek_axes *axes, const ek_size *extent);
ek_axes ek_axes_of(ek_module *m, const ek_size *const *items, size_t count);

/* The rows that are among `indices`, in their order but with the `leaders` first. */
ek_axes ek_rows_among(const ek_kernel *k, uint64_t indices, uint64_t leaders);

/* Writes each dim that the graph requires to be a multiple as one, so that loads can be wide. */
void ek_kernel_align_dims(ek_kernel *k, const ek_graph *g);

/* Splits, sorts and merges the kernel's axes, so that addresses are as plain as they can be. */
void ek_kernel_tidy_axes(ek_kernel *k);

/* Where each expression of one sweep, or of all if that is NULL, is kept. In the scratch arena. */
typedef EK_LIST(const ek_expr **) ek_roots;
ek_roots ek_kernel_roots(const ek_kernel *k, const ek_sweep *sweep);
ek_exprs ek_kernel_collect(const ek_kernel *k, const ek_sweep *sweep, ek_expr_kind kind);

/* The sum of products that the kernel starts with, if it has a contraction's sweeps; else NULL. */
const ek_expr *ek_kernel_product(const ek_kernel *k);
void ek_kernel_find_contraction(ek_kernel *k);

/* What the two kinds of packing share. */
bool ek_is_weight_load(const ek_kernel *k, const ek_expr *value); /* at no run-time size */
bool ek_is_worth_packing(const ek_kernel *k, const ek_expr *load, const ek_size *points);
bool ek_is_loaded_elsewhere(const ek_kernel *k, const ek_operand *operand, int slot);
const ek_size *ek_axes_position(ek_context *cx, const ek_axes *axes); /* row-major */
void ek_axes_place(ek_context *cx, const ek_axes *axes, const ek_size *position,
                   const ek_size **by);

/* Ends a statement that holds `load`, with its indices replaced, where `real` holds; else 0. */
ek_node *ek_build_packed(ek_builder *b, const ek_kernel *k, const ek_expr *load,
                         const ek_size *const *by, ek_dtype dtype, const ek_expr *real);

/* Sets `dims` and `fits_32_bits`. */
void ek_kernel_measure(ek_kernel *k);

#endif
