/*
 * A thin layer over LLVM-C for the kernel generators: a function's frame, loops, index arithmetic
 * and a kernel's expressions. Generators emit code that is already vectorised and unrolled, since
 * only a short pass list follows. They run one at a time, and may use the context.
 */
#ifndef EK_BACKEND_EMITTER_H
#define EK_BACKEND_EMITTER_H

#include <llvm-c/Core.h>

#include "passes/solvers/solver.h"

/*
 * One stage's function. On a GPU its parameters are the step's pointers and dims. On a CPU it is
 * `void f(const void *arguments, int64_t thread, int64_t threads)`, with the same in 8-byte slots;
 * each thread calls it once and does its share, and stages are separated by barriers.
 */
typedef struct ek_emitter {
    ek_context *cx;
    ek_module *m;
    ek_arena *arena; /* lasts as long as the generator */
    const ek_target *target;
    const ek_kernel *kernel;
    const ek_solution *solution;
    int stage;

    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef builder;

    LLVMTypeRef index_type; /* i32 on a GPU if the kernel fits 32 bits, else i64 */
    LLVMValueRef *buffers, workspace;
    LLVMValueRef *dims;           /* of the index type */
    LLVMValueRef thread, threads; /* on a CPU */
    ek_status status;             /* an outside solver's first failure */
} ek_emitter;

/* The emitting half of a solver: the body of stage `e->stage`. The return is added for it. */
typedef void ek_generator(ek_emitter *e);

#define EK_SOLVER(name) ek_generator ek_generate_##name;
#include "passes/solvers/solvers.def"
#undef EK_SOLVER

/* Types. One lane gives a scalar type, here and everywhere. */
LLVMTypeRef ek_held_type(ek_emitter *e, ek_dtype dtype, int lanes);   /* i1; float if narrower */
LLVMTypeRef ek_stored_type(ek_emitter *e, ek_dtype dtype, int lanes); /* half; else iN if narrow */
LLVMValueRef ek_emit_widen(ek_emitter *e, LLVMValueRef stored, ek_dtype dtype);
LLVMValueRef ek_emit_narrow(ek_emitter *e, LLVMValueRef held, ek_dtype dtype);
LLVMValueRef ek_emit_splat(ek_emitter *e, LLVMValueRef value, int lanes);

/* Calls an intrinsic by its base name, with the types that overload it. */
LLVMValueRef ek_emit_intrinsic(ek_emitter *e, const char *name, LLVMTypeRef *overloads,
                               size_t overload_count, LLVMValueRef *args, size_t arg_count);

/* Arithmetic in the index type, on values that are not negative. A scalar meets a vector as one. */
LLVMValueRef ek_int(ek_emitter *e, int64_t value);
LLVMValueRef ek_add(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_sub(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_mul(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_rem(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_min(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_less(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);

/* Conditions, where NULL is true. */
LLVMValueRef ek_both(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef ek_or_zero(ek_emitter *e, LLVMValueRef condition, LLVMValueRef value);

/* `base + offset`, in elements of `dtype`. */
LLVMValueRef ek_emit_address(ek_emitter *e, LLVMValueRef base, ek_dtype dtype, LLVMValueRef offset);

/* A mutable value, which the pass list turns into registers. */
LLVMValueRef ek_variable(ek_emitter *e, LLVMValueRef initial);
LLVMValueRef ek_get(ek_emitter *e, LLVMValueRef variable);
void ek_set(ek_emitter *e, LLVMValueRef variable, LLVMValueRef value);

/* for (counter = start; counter < stop; counter += step) */
typedef struct ek_loop {
    LLVMValueRef counter, step;
    LLVMBasicBlockRef head, done;
} ek_loop;

ek_loop ek_loop_begin(ek_emitter *e, LLVMValueRef start, LLVMValueRef stop, LLVMValueRef step);
void ek_loop_end(ek_emitter *e, ek_loop *loop);

/* `else` is optional. A NULL condition is true. */
typedef struct ek_branch {
    LLVMBasicBlockRef otherwise, done;
} ek_branch;

ek_branch ek_if(ek_emitter *e, LLVMValueRef condition);
void ek_else(ek_emitter *e, ek_branch *branch);
void ek_end_if(ek_emitter *e, ek_branch *branch);

/* Where this function runs. On a GPU: its workgroup along an axis, and its thread in that. */
LLVMValueRef ek_emit_group_id(ek_emitter *e, int axis);
LLVMValueRef ek_emit_thread_id(ek_emitter *e);

/* Where part number `part` starts, when `count` items are cut into `parts` as evenly as can be. */
LLVMValueRef ek_emit_part_start(ek_emitter *e, LLVMValueRef count, LLVMValueRef part,
                                LLVMValueRef parts);

/* On a CPU: this thread's run of `count` items. */
void ek_emit_share(ek_emitter *e, LLVMValueRef count, LLVMValueRef *start, LLVMValueRef *stop);

/*
 * Where a kernel's expressions are evaluated, in `lanes` lanes at once. Index `along` grows by one
 * from lane to lane, so a load with stride 1 along it is one vector load, with stride 0 a
 * broadcast, and otherwise a gather. An index may also be given as a vector, a value to each lane.
 */
typedef struct ek_point {
    LLVMValueRef indices[EK_MAX_INDICES]; /* by number, of the index type */
    int lanes;
    int along;           /* or -1 */
    bool aligned;        /* index `along` starts on a multiple of `lanes` */
    LLVMValueRef active; /* a scalar or a vector, or NULL for all: other lanes touch no memory */
    LLVMValueRef reduced[EK_MAX_REDUCTIONS]; /* held; scalars or vectors */
} ek_point;

#define EK_SCALAR_POINT ((ek_point){.lanes = 1, .along = -1})

/* Sets the indices of `axes` to those of a row-major position, a scalar or a vector. */
void ek_point_place(ek_emitter *e, ek_point *point, const ek_axes *axes, LLVMValueRef position);

/* In the index type; a scalar unless it differs between lanes. `point` is NULL for dims alone. */
LLVMValueRef ek_emit_size(ek_emitter *e, const ek_point *point, const ek_size *size);

/* In its held type, with `point->lanes` lanes. Equal expressions give equal bits anywhere. */
LLVMValueRef ek_emit_expr(ek_emitter *e, const ek_point *point, const ek_expr *expr);

/* The same in its stored type. A plain load is not converted on the way. */
LLVMValueRef ek_emit_stored(ek_emitter *e, const ek_point *point, const ek_expr *expr);

/* All of a sweep's stores, sharing what their values share. */
void ek_emit_stores(ek_emitter *e, const ek_point *point, const ek_sweep *sweep);

/* On held values of one shape. This also combines a reducer's partial results. */
LLVMValueRef ek_emit_prim(ek_emitter *e, ek_prim prim, ek_dtype dtype, const LLVMValueRef *args);
LLVMValueRef ek_emit_cast(ek_emitter *e, LLVMValueRef held, ek_dtype from, ek_dtype to);

/* Likewise, but a scalar may meet a vector. `a * b + c` is rounded once. */
LLVMValueRef ek_emit_on_two(ek_emitter *e, ek_prim prim, ek_dtype dtype, LLVMValueRef a,
                            LLVMValueRef b);
LLVMValueRef ek_emit_multiply_add(ek_emitter *e, ek_dtype dtype, LLVMValueRef a, LLVMValueRef b,
                                  LLVMValueRef c);

/* A reduction's starting value, and the result over a vector's lanes. */
LLVMValueRef ek_emit_identity(ek_emitter *e, const ek_reduction *reduction, int lanes);
LLVMValueRef ek_emit_across_lanes(ek_emitter *e, const ek_reduction *reduction, LLVMValueRef value);

/* Feeds the active lanes to each of a sweep's reductions; `totals` are variables, by number. */
void ek_emit_accumulate(ek_emitter *e, const ek_point *point, const ek_sweep *sweep,
                        const LLVMValueRef *totals);

/* Runs every sweep of the rows at `point` with plain loops, a row to each lane. */
void ek_emit_sweeps(ek_emitter *e, const ek_point *point);

#endif
