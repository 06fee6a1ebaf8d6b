/* Quantised operands: expressions over stored codes, scales and zero points. */
#ifndef EK_PASSES_CODES_H
#define EK_PASSES_CODES_H

#include "passes/kernel/kernel.h"

/* Beside the sum's own, each packed load may need the place of a reduction in a generator. */
enum { EK_MOST_PACKED_LOADS = EK_MAX_REDUCTIONS - 1 };

/* The loads of the rhs that vary along n and can be packed, in the scratch arena. */
ek_exprs ek_packable_loads(const ek_kernel *k);

/* Whether one of those holds codes: integers, or floats of 8 bits. */
bool ek_rhs_is_quantised(const ek_kernel *k);

/* How many neighbours along an axis load one element: 2 for `w[k // 2]`, all if it is not used. */
int64_t ek_load_period(ek_module *m, const ek_expr *load, const ek_size *axis);

/* Packs each of those loads as the rhs's packing says, and makes the rhs read the packed ones. */
void ek_codes_pack(ek_kernel *k);

/* An operand as `scale * rest`, in the accumulator's type. */
typedef struct ek_coding {
    const ek_expr *scale; /* does not vary along the last axis of k; NULL for 1 */
    const ek_expr *rest;

    /* If `rest` is exactly `code - zero`: an i8 or a u8, and an i32 like `scale`. Else NULL. */
    const ek_expr *code, *zero;

    /*
     * If `rest` varies along n and the last axis of k only through `nibble & 15`: that integer, and
     * `rest` with reduction 0 in place of those four bits. Else NULL.
     */
    const ek_expr *nibble, *of_nibble;
} ek_coding;

ek_coding ek_coding_of(const ek_kernel *k, const ek_operand *operand);

#endif
