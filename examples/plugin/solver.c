/*
 * A solver for contractions, on CPUs and GPUs alike. A thread takes a strip of `lanes` neighbouring
 * results at a time, and sums them as one vector.
 */
#include <einkorn/emitter.h>
#include <llvm-c/Core.h>

#include "example.h"

enum { GPU_BLOCK = 64, OPERATIONS_PER_US = 1000 /* of one lane, roughly */ };

/* `a op lanes`, or NULL if a call fails. */
static const ek_size *by_lanes(const ek_job_info *job, const ek_size *a, const char *op,
                               int64_t lanes)
{
    const ek_size *b = NULL, *result = NULL;

    if (ek_constant_size_get(job->context, lanes, &b) == EK_OK)
        ek_binary_size_get(job->context, op, a, b, &result);
    return result;
}

static const char *plan(const ek_job_info *job, const int64_t *params, ek_proposal *proposal,
                        void *user)
{
    int64_t lanes = params[0];

    (void)user;
    if (!job->k)
        return "not a contraction";
    if (job->accumulator != EK_F32)
        return "it sums only in f32";
    if (ek_size_get_high(by_lanes(job, job->run, "%", lanes)) != 0)
        return "its lanes do not divide the rows";

    proposal->block = job->on_gpu ? GPU_BLOCK : 1;
    proposal->groups = by_lanes(job, job->rows, "//", lanes * proposal->block);
    proposal->estimated_us =
        10 + job->operations / (double)(OPERATIONS_PER_US * lanes * proposal->block * job->units);
    return NULL;
}

typedef struct loop {
    LLVMValueRef counter;
    LLVMBasicBlockRef head, done;
} loop;

/* for (counter = start; counter < stop; ...) */
static loop begin_loop(LLVMBuilderRef b, LLVMValueRef start, LLVMValueRef stop)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b);
    LLVMValueRef function = LLVMGetBasicBlockParent(before);
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(start));
    LLVMBasicBlockRef head = LLVMAppendBasicBlockInContext(llvm, function, "");
    LLVMBasicBlockRef body = LLVMAppendBasicBlockInContext(llvm, function, "");
    LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(llvm, function, "");

    LLVMBuildBr(b, head);
    LLVMPositionBuilderAtEnd(b, head);

    LLVMValueRef counter = LLVMBuildPhi(b, LLVMTypeOf(start), "");
    LLVMAddIncoming(counter, &start, &before, 1);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, counter, stop, ""), body, done);
    LLVMPositionBuilderAtEnd(b, body);
    return (loop){counter, head, done};
}

static void end_loop(LLVMBuilderRef b, loop l, LLVMValueRef step)
{
    LLVMValueRef next = LLVMBuildAdd(b, l.counter, step, "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b);

    LLVMAddIncoming(l.counter, &next, &last, 1);
    LLVMBuildBr(b, l.head);
    LLVMPositionBuilderAtEnd(b, l.done);
}

static LLVMValueRef splat(LLVMBuilderRef b, LLVMValueRef scalar, LLVMTypeRef type)
{
    if (LLVMTypeOf(scalar) == type)
        return scalar;

    LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    LLVMValueRef first =
        LLVMBuildInsertElement(b, LLVMGetPoison(type), scalar, LLVMConstNull(i32), "");
    return LLVMBuildShuffleVector(b, first, first,
                                  LLVMConstNull(LLVMVectorType(i32, LLVMGetVectorSize(type))), "");
}

static ek_status emit(ek_emitter *e, const ek_job_info *job, const int64_t *params, void *user)
{
    int lanes = (int)params[0];
    LLVMBuilderRef b = ek_emitter_get_builder(e);
    LLVMValueRef worker = ek_emitter_worker(e), workers = ek_emitter_workers(e);
    LLVMValueRef rows = ek_emitter_size(e, job->rows), ms = ek_emitter_size(e, job->m);
    LLVMValueRef ns = ek_emitter_size(e, job->n), ks = ek_emitter_size(e, job->k);

    /* After a failure every call gives NULL, so the last one speaks for all. */
    (void)user;
    if (!ks)
        return EK_INTERNAL;

    LLVMTypeRef i64 = LLVMTypeOf(ks), f32 = LLVMFloatTypeInContext(LLVMGetTypeContext(i64));
    LLVMTypeRef type = lanes > 1 ? LLVMVectorType(f32, (unsigned)lanes) : f32;
    LLVMValueRef width = LLVMConstInt(i64, (unsigned)lanes, false);
    LLVMValueRef sum = LLVMBuildAlloca(b, type, "");

    loop strip = begin_loop(b, LLVMBuildMul(b, worker, width, ""), rows);
    LLVMValueRef n = LLVMBuildURem(b, strip.counter, ns, "");
    LLVMValueRef outer = LLVMBuildUDiv(b, strip.counter, ns, "");
    LLVMValueRef m = LLVMBuildURem(b, outer, ms, ""), batch = LLVMBuildUDiv(b, outer, ms, "");
    LLVMBuildStore(b, LLVMConstNull(type), sum);

    loop k = begin_loop(b, LLVMConstNull(i64), ks);
    LLVMValueRef lhs = ek_emitter_lhs(e, batch, m, k.counter);
    LLVMValueRef rhs = ek_emitter_rhs(e, batch, n, k.counter, lanes);
    if (!rhs)
        return EK_INTERNAL;

    LLVMValueRef product = LLVMBuildFMul(b, splat(b, lhs, type), rhs, "");
    LLVMBuildStore(b, LLVMBuildFAdd(b, LLVMBuildLoad2(b, type, sum, ""), product, ""), sum);
    end_loop(b, k, LLVMConstInt(i64, 1, false));

    ek_status status = ek_emitter_finish(e, batch, m, n, LLVMBuildLoad2(b, type, sum, ""));
    end_loop(b, strip, LLVMBuildMul(b, workers, width, ""));
    return status;
}

const ek_solver_definition example_solver = {
    .size = sizeof example_solver,
    .name = "strips",
    .params = (const char *const[]){"lanes: 1, 4, 8", NULL},
    .plan = plan,
    .emit = emit,
};
