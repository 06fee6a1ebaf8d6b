/* The hooks through which kernels use a GPU. No other generator names an intrinsic. */
#ifndef EK_BACKEND_GPU_MACHINE_H
#define EK_BACKEND_GPU_MACHINE_H

#include "backend/codegen/internal.h"
#include "passes/solvers/gpu/launch.h"

/*
 * The workgroup's number among `groups`, in a grid that ek_solution_add_stage() laid out. Opens a
 * branch that spare workgroups skip, which the caller closes.
 */
LLVMValueRef ek_emit_group_number(ek_emitter *e, const ek_size *groups, ek_branch *spare);

/* A stage that gives each thread `width` neighbouring rows. Threads past the last skip its body. */
typedef struct ek_own_rows {
    LLVMValueRef first;
    ek_branch spare, inside;
} ek_own_rows;

ek_own_rows ek_own_rows_begin(ek_emitter *e, int width);
void ek_own_rows_end(ek_emitter *e, ek_own_rows *rows);

/* Renumbers workgroups so that those on one chiplet, which share an L2, are consecutive. */
LLVMValueRef ek_emit_chiplet_order(ek_emitter *e, LLVMValueRef group, LLVMValueRef groups);

LLVMValueRef ek_emit_points(ek_emitter *e, const ek_axes *axes);

/* Splits the fastest digit off a number. */
LLVMValueRef ek_take_digit(ek_emitter *e, LLVMValueRef *number, LLVMValueRef radix);

/* ek_bit_map_apply() of a number below `limit`, in the index type. */
LLVMValueRef ek_emit_bit_map(ek_emitter *e, const ek_bit_map *map, LLVMValueRef number, int limit);

/* Reserves LDS, aligned for the widest access. */
LLVMValueRef ek_emit_lds(ek_emitter *e, int bytes);

LLVMValueRef ek_emit_load(ek_emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int alignment);
void ek_emit_store(ek_emitter *e, LLVMValueRef value, LLVMValueRef pointer, int alignment);

/* Waits for the workgroup, and orders its LDS accesses. Global ones stay in flight. */
void ek_emit_barrier(ek_emitter *e);

/* No instruction is scheduled across this. */
void ek_emit_schedule_fence(ek_emitter *e);

/* Tells the compiler that an index below 2^31 is the same throughout the wave. */
LLVMValueRef ek_emit_uniform(ek_emitter *e, LLVMValueRef index);

/* The value, of any held type, in the lane whose number differs by the bits of `distance`. */
LLVMValueRef ek_emit_exchange(ek_emitter *e, LLVMValueRef value, int distance);

/* 2 to the power of f32 values, in one instruction each. Subnormal results are 0. */
LLVMValueRef ek_emit_exp2(ek_emitter *e, LLVMValueRef value);

/* a b + c, on fragments: the operands in their stored type, the sums in their held one. */
LLVMValueRef ek_emit_matrix_op(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef a,
                               LLVMValueRef b, LLVMValueRef c);

/*
 * For EK_CALL_MMA: four words, one from each of four blocks in LDS of 8 lines of 16 bytes. Each
 * lane points to a line. Transposing treats a line as eight cells.
 */
LLVMValueRef ek_emit_matrix_load(ek_emitter *e, LLVMValueRef pointer, bool transposes);

/*
 * On a GPU that copies: starts 16 bytes on their way to LDS, or zeros if there is a condition and
 * it fails. A thread closes its copies into groups, and waits for all but the latest few of those.
 */
void ek_emit_copy(ek_emitter *e, LLVMValueRef to, LLVMValueRef from, LLVMValueRef condition);
void ek_emit_copy_group(ek_emitter *e);
void ek_emit_copy_wait(ek_emitter *e, int groups_left);

/* Vectors, where one lane is a scalar. */
LLVMValueRef ek_vector_pick(ek_emitter *e, LLVMValueRef vector, const int *lanes, int count);
LLVMValueRef ek_vector_slice(ek_emitter *e, LLVMValueRef vector, int first, int count);
LLVMValueRef ek_vector_join(ek_emitter *e, const LLVMValueRef *scalars, int count);

#endif
