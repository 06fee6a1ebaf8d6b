/* The layer below emitter.h: what its files share, and generators that handle lanes themselves. */
#ifndef EK_BACKEND_CODEGEN_INTERNAL_H
#define EK_BACKEND_CODEGEN_INTERNAL_H

#include "backend/codegen/emitter.h"

/* Shapes of values. A scalar has one lane. */
int ek_lanes_of(LLVMValueRef value);
LLVMTypeRef ek_lanes_type(LLVMTypeRef element, int lanes);
LLVMTypeRef ek_element_type(LLVMTypeRef type);
LLVMTypeRef ek_bits_type(ek_emitter *e, int bits, int lanes);

/* Constants, in every lane of `type`. */
LLVMValueRef ek_integers(LLVMTypeRef type, int64_t value);
LLVMValueRef ek_floats(LLVMTypeRef type, double value);

/* The scalar constant that every lane holds, or NULL. */
LLVMValueRef ek_constant_of(LLVMValueRef value);

/* Splats the scalars among `values` if any is a vector. */
void ek_match_lanes(ek_emitter *e, LLVMValueRef *values, int count);

/* One lane of a vector. A scalar, or a NULL condition, stands for all its lanes. */
LLVMValueRef ek_emit_lane(ek_emitter *e, LLVMValueRef value, int lane);
LLVMValueRef ek_emit_any(ek_emitter *e, LLVMValueRef condition);

/* Lanes picked by number from `a` and then `b`, which is 0 if NULL. */
LLVMValueRef ek_emit_picks(ek_emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks,
                           int count);

/* Intrinsics that are overloaded on their operands' one type. */
LLVMValueRef ek_emit_unary(ek_emitter *e, const char *intrinsic, LLVMValueRef a);
LLVMValueRef ek_emit_binary(ek_emitter *e, const char *intrinsic, LLVMValueRef a, LLVMValueRef b);

/* while (condition): emit the condition between the first two calls, and the body after them. */
ek_loop ek_while_begin(ek_emitter *e);
void ek_while_test(ek_emitter *e, const ek_loop *loop, LLVMValueRef condition);
void ek_while_end(ek_emitter *e, const ek_loop *loop);

/* For comparing: a narrow float rounded to its type, unless it is infinite. Others stay. */
LLVMValueRef ek_emit_round(ek_emitter *e, LLVMValueRef held, ek_dtype dtype);

/* A cast's result in its stored type. */
LLVMValueRef ek_emit_cast_stored(ek_emitter *e, LLVMValueRef held, ek_dtype from, ek_dtype to);

/* Expressions at one point, each emitted once. What is the same in every lane stays a scalar. */
typedef struct ek_point_values {
    ek_emitter *e;
    const ek_point *point;
    uint64_t varying; /* the indices that differ between lanes */
    ek_table held, stored, sizes, first_sizes;
} ek_point_values;

ek_point_values ek_point_values_at(ek_emitter *e, const ek_point *point);
LLVMValueRef ek_value_held(ek_point_values *v, const ek_expr *expr);
LLVMValueRef ek_value_stored(ek_point_values *v, const ek_expr *expr);
LLVMValueRef ek_value_of_size(ek_point_values *v, const ek_size *size);
LLVMValueRef ek_value_in_first_lane(ek_point_values *v, const ek_size *size);

/* Whether `size` certainly grows by one constant `step` from each lane to the next. */
bool ek_lanes_step(const ek_point_values *v, const ek_size *size, int64_t *step);

/* Whether `size` is certainly negative in every lane or in none. */
bool ek_lanes_share_sign(const ek_point_values *v, const ek_size *size);

/* A number that divides the first lane's value; 0 for the constant 0. */
int64_t ek_lanes_divisor(const ek_point_values *v, const ek_size *size);

/* Where the lanes of a load or a store lie in a buffer, and which of them take part. */
typedef struct ek_access {
    int buffer;
    LLVMValueRef offset; /* in elements: a vector, or the first lane's, with `step` for the rest */
    int64_t step;
    int64_t divisor;        /* of a scalar offset */
    LLVMValueRef condition; /* a scalar, a vector or NULL */
} ek_access;

ek_access ek_access_of(ek_point_values *v, int buffer, const ek_expr *offset,
                       const ek_expr *condition);

/* In the buffer's stored type. Lanes that take no part read 0. */
LLVMValueRef ek_access_load(ek_emitter *e, const ek_access *access, int lanes);
void ek_access_store(ek_emitter *e, const ek_access *access, LLVMValueRef stored, int lanes);

/* An EK_ORDER_RANKED sweep. */
void ek_emit_ranking(ek_emitter *e, const ek_point *point, const ek_sweep *sweep);

#endif
