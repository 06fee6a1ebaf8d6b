/*
 * What an outside solver builds its kernel with. Link with -leinkorn-backend, and with the LLVM
 * that it uses.
 *
 * The solver owns the loops and the arithmetic. einkorn owns the function's frame and every
 * address, so views, layouts, padding and fused statements cost a solver nothing. Positions and
 * sizes are i64 values, and a position must lie inside the job. As an editor does, an emitter
 * remembers its first failure; its calls then return that, or NULL, which must not be given to
 * LLVM.
 */
#ifndef EINKORN_EMITTER_H
#define EINKORN_EMITTER_H

#include <einkorn/plugin.h>
#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The builder starts in the function's entry block. Leave it in a block that has no terminator,
 * where the return is added. A kernel may call intrinsics and functions that its module defines.
 */
LLVMBuilderRef ek_emitter_get_builder(const ek_emitter *emitter);

/*
 * Which thread this is, and how many there are: on a GPU, group * block + thread, of groups *
 * block. There may be more or fewer than were proposed, so each takes its share of the job.
 */
LLVMValueRef ek_emitter_worker(ek_emitter *emitter);
LLVMValueRef ek_emitter_workers(ek_emitter *emitter);

/* The value of a size, over the dims of the job. */
LLVMValueRef ek_emitter_size(ek_emitter *emitter, const ek_size *size);

/* Computes and stores one whole row of any job, with plain loops. */
ek_status ek_emitter_row(ek_emitter *emitter, LLVMValueRef row);

/*
 * For a contraction, with values of its accumulator's type. Where `lanes` is above 1, the value is
 * a vector over n, n + 1 and on, which must lie within one `run`; so it is if the sum is a vector.
 */
LLVMValueRef ek_emitter_lhs(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef m,
                            LLVMValueRef k);
LLVMValueRef ek_emitter_rhs(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef n, LLVMValueRef k,
                            int lanes);

/* Gives the whole sum to the statements that follow it, and stores their results. */
ek_status ek_emitter_finish(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef m, LLVMValueRef n,
                            LLVMValueRef sum);

#ifdef __cplusplus
}
#endif

#endif
