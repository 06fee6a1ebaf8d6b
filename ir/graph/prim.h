/* The table of elementwise operations, and what each does to single values. */
#ifndef EK_IR_PRIM_H
#define EK_IR_PRIM_H

#include "ir/types/type.h"

typedef struct ek_expr ek_expr;

typedef enum ek_prim {
#define EK_PRIM(id, ...) EK_PRIM_##id,
#include "ir/graph/prims.def"
#undef EK_PRIM
    EK_PRIM_COUNT
} ek_prim;

enum { EK_MAX_ARITY = 3 };

/* The factor of x^3 in GELU's tanh approximation. */
#define EK_GELU_CUBIC 0.044715

typedef struct ek_prim_info {
    const char *spelling;
    ek_precedence binds; /* EK_BINDS_ATOM: written as a call */
    int arity;
    ek_class operands; /* which share one type, but for the condition of `select` */
    bool gives_bool;
    int cost; /* in simple instructions, roughly */

    /* Its meaning in other prims, as a value of the operands' ek_dtype_computed() type. */
    const ek_expr *(*define)(ek_module *m, const ek_expr *const *args);
} ek_prim_info;

const ek_prim_info *ek_prim_get(ek_prim prim);

/* Among those written as calls. */
bool ek_prim_find(const char *name, ek_prim *prim);

/*
 * For operands of type `dtype`. Floats are computed in f64 and not rounded, but comparisons round
 * their operands first: a value held wide must equal its stored self.
 */
ek_scalar ek_prim_apply(ek_prim prim, ek_dtype dtype, const ek_scalar *args);

/* For operands that are sizes. NULL if sizes have no such operation, or the result is unknown. */
const ek_size *ek_prim_apply_to_sizes(ek_context *cx, ek_prim prim, const ek_size *const *args);

/* A reducer is one of ADD, MUL, MAXIMUM and MINIMUM; it is spelt sum, prod, max or min. */
const char *ek_reducer_name(ek_prim reducer);
bool ek_reducer_find(const char *name, ek_prim *reducer);
ek_scalar ek_reducer_identity(ek_prim reducer, ek_dtype dtype);

#endif
