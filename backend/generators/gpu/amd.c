/* The instructions of AMD GPUs. */
#include <string.h>

#include "backend/generators/gpu/instructions.h"

static LLVMMetadataRef metadata_string(ek_emitter *e, const char *text)
{
    return LLVMMDStringInContext2(e->llvm, text, strlen(text));
}

static void fence_lds(ek_emitter *e, LLVMAtomicOrdering ordering)
{
    static const char scope[] = "workgroup", kind[] = "mmra";
    LLVMMetadataRef only_lds[] = {metadata_string(e, "amdgpu-synchronize-as"),
                                  metadata_string(e, "local")};
    LLVMValueRef fence = LLVMBuildFenceSyncScope(
        e->builder, ordering, LLVMGetSyncScopeID(e->llvm, scope, strlen(scope)), "");

    LLVMSetMetadata(fence, LLVMGetMDKindIDInContext(e->llvm, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, only_lds, 2)));
}

static void barrier(ek_emitter *e)
{
    fence_lds(e, LLVMAtomicOrderingRelease);
    ek_emit_intrinsic(e, "llvm.amdgcn.s.barrier", NULL, 0, NULL, 0);
    fence_lds(e, LLVMAtomicOrderingAcquire);
}

static void schedule_fence(ek_emitter *e)
{
    LLVMValueRef may_cross = ek_word(e, 0);

    ek_emit_intrinsic(e, "llvm.amdgcn.sched.barrier", NULL, 0, &may_cross, 1);
}

static LLVMValueRef uniform(ek_emitter *e, LLVMValueRef word)
{
    LLVMTypeRef type = LLVMTypeOf(word);

    return ek_emit_intrinsic(e, "llvm.amdgcn.readfirstlane", &type, 1, &word, 1);
}

static LLVMValueRef exchange(ek_emitter *e, LLVMValueRef word, int distance)
{
    LLVMValueRef lane = ek_rem(e, ek_emit_thread_id(e), ek_int(e, e->target->gpu->wave));
    LLVMValueRef other = LLVMBuildXor(e->builder, lane, ek_int(e, distance), "");
    LLVMValueRef source = LLVMBuildIntCast2(e->builder, ek_mul(e, other, ek_int(e, 4)),
                                            LLVMInt32TypeInContext(e->llvm), false, "");

    return ek_emit_intrinsic(e, "llvm.amdgcn.ds.bpermute", NULL, 0, (LLVMValueRef[]){source, word},
                             2);
}

static LLVMValueRef power_of_two(ek_emitter *e, LLVMValueRef scalar)
{
    LLVMTypeRef type = LLVMTypeOf(scalar);

    return ek_emit_intrinsic(e, "llvm.amdgcn.exp2", &type, 1, &scalar, 1);
}

static LLVMValueRef matrix_op(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef a, LLVMValueRef b,
                              LLVMValueRef c)
{
    int words = op->a->elements * ek_dtype_bytes(op->operand) / ek_dtype_bytes(op->word);
    LLVMTypeRef type = op->word == EK_BF16
                           ? LLVMVectorType(LLVMBFloatTypeInContext(e->llvm), (unsigned)words)
                           : ek_stored_type(e, op->word, words);
    LLVMTypeRef overloads[] = {LLVMTypeOf(c), type};
    LLVMValueRef none = ek_word(e, 0), yes = LLVMConstAllOnes(LLVMInt1TypeInContext(e->llvm));
    LLVMValueRef no = LLVMConstNull(LLVMInt1TypeInContext(e->llvm));

    a = LLVMBuildBitCast(e->builder, a, type, "");
    b = LLVMBuildBitCast(e->builder, b, type, "");
    if (op->call == EK_CALL_MFMA)
        return ek_emit_intrinsic(e, op->intrinsic, NULL, 0,
                                 (LLVMValueRef[]){a, b, c, none, none, none}, 6);
    if (op->call == EK_CALL_WMMA)
        return ek_emit_intrinsic(e, op->intrinsic, overloads, 2, (LLVMValueRef[]){a, b, c}, 3);
    return ek_emit_intrinsic(e, op->intrinsic, overloads, 2,
                             (LLVMValueRef[]){yes, a, yes, b, c, no}, 6);
}

const ek_instructions ek_amd_instructions = {
    .barrier = barrier,
    .exchange = exchange,
    .exp2 = power_of_two,
    .matrix_op = matrix_op,
    .schedule_fence = schedule_fence,
    .uniform = uniform,
};
