/* Sizes and requirements, as C. */
#ifndef EK_BACKEND_EXPRESSION_H
#define EK_BACKEND_EXPRESSION_H

#include "ir/graph/expr.h"

/* What one C file needs to know to print them, and what it has used so far. */
typedef struct ek_c_file {
    ek_arena *arena;
    ek_module *m;
    const char *dims_holder;     /* such as "dims->" */
    const ek_table *dim_members; /* by dim */
    unsigned helpers;            /* as a set */
} ek_c_file;

/* An int64_t, in brackets if it binds less tightly than `at_least`. */
const char *ek_c_size(ek_c_file *file, const ek_size *size, ek_precedence at_least);

/* Of an expression that reads no tensor. NULL if it uses u64 or a float narrower than f32. */
const char *ek_c_expr(ek_c_file *file, const ek_expr *e);

/* Defines the functions that the file's expressions call. */
void ek_c_helpers(ek_text *out, const ek_c_file *file);

#endif
