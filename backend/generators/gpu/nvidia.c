/* The instructions of NVIDIA GPUs. */
#include "backend/generators/gpu/instructions.h"

enum { FRAGMENT_WORDS = 4, SUMS = 4, LAST_LANE = 31 };

static LLVMValueRef call(ek_emitter *e, const char *name, LLVMValueRef *args, size_t count)
{
    return ek_emit_intrinsic(e, name, NULL, 0, args, count);
}

/*
 * All of a warp must reach a `.sync.aligned` instruction together. LLVM does not know that of the
 * matrix ones, and would be free to sink them into a branch that only some lanes take.
 */
static LLVMValueRef whole_warp(ek_emitter *e, LLVMValueRef made_call)
{
    static const char name[] = "convergent";
    unsigned kind = LLVMGetEnumAttributeKindForName(name, sizeof name - 1);

    LLVMAddCallSiteAttribute(made_call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(e->llvm, kind, 0));
    return made_call;
}

static void barrier(ek_emitter *e)
{
    call(e, "llvm.nvvm.barrier.cta.sync.aligned.all", (LLVMValueRef[]){ek_word(e, 0)}, 1);
}

static LLVMValueRef exchange(ek_emitter *e, LLVMValueRef word, int distance)
{
    LLVMValueRef args[] = {ek_word(e, -1), word, ek_word(e, distance), ek_word(e, LAST_LANE)};

    return call(e, "llvm.nvvm.shfl.sync.bfly.i32", args, EK_COUNT(args));
}

static LLVMValueRef power_of_two(ek_emitter *e, LLVMValueRef scalar)
{
    LLVMTypeRef type = LLVMTypeOf(scalar);

    return ek_emit_intrinsic(e, "llvm.nvvm.ex2.approx.ftz", &type, 1, &scalar, 1);
}

static void split_words(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef fragment,
                        LLVMValueRef words[FRAGMENT_WORDS])
{
    LLVMTypeRef type = ek_stored_type(e, op->word, 4 / ek_dtype_bytes(op->word));

    fragment = LLVMBuildBitCast(e->builder, fragment, ek_bits_type(e, 32, FRAGMENT_WORDS), "");
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        words[i] = LLVMBuildBitCast(e->builder, ek_vector_slice(e, fragment, i, 1), type, "");
}

/* The instruction makes 16 x 8, so each half of `a` is the right operand of one. */
static LLVMValueRef matrix_op(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef a, LLVMValueRef b,
                              LLVMValueRef c)
{
    LLVMValueRef halves[FRAGMENT_WORDS], args[FRAGMENT_WORDS + 2 + SUMS], sums[2 * SUMS];

    split_words(e, op, a, halves);
    split_words(e, op, b, args);
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 2; i++)
            args[FRAGMENT_WORDS + i] = halves[2 * half + i];
        for (int i = 0; i < SUMS; i++)
            args[FRAGMENT_WORDS + 2 + i] = ek_vector_slice(e, c, SUMS * half + i, 1);

        LLVMValueRef d = whole_warp(e, call(e, op->intrinsic, args, EK_COUNT(args)));

        for (int i = 0; i < SUMS; i++)
            sums[SUMS * half + i] = LLVMBuildExtractValue(e->builder, d, (unsigned)i, "");
    }
    return ek_vector_join(e, sums, EK_COUNT(sums));
}

const ek_instructions ek_nvidia_instructions = {
    .barrier = barrier,
    .exchange = exchange,
    .exp2 = power_of_two,
    .matrix_op = matrix_op,
};

LLVMValueRef ek_emit_matrix_load(ek_emitter *e, LLVMValueRef pointer, bool transposes)
{
    const char *name = transposes ? "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16"
                                  : "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16";
    LLVMTypeRef type = LLVMTypeOf(pointer);
    LLVMValueRef loaded = whole_warp(e, ek_emit_intrinsic(e, name, &type, 1, &pointer, 1));
    LLVMValueRef words[FRAGMENT_WORDS];

    for (unsigned i = 0; i < FRAGMENT_WORDS; i++)
        words[i] = LLVMBuildExtractValue(e->builder, loaded, i, "");
    return ek_vector_join(e, words, FRAGMENT_WORDS);
}

void ek_emit_copy(ek_emitter *e, LLVMValueRef to, LLVMValueRef from, LLVMValueRef condition)
{
    LLVMValueRef args[] = {to, from, NULL};

    if (!condition) {
        call(e, "llvm.nvvm.cp.async.cg.shared.global.16", args, 2);
        return;
    }
    args[2] =
        LLVMBuildSelect(e->builder, condition, ek_word(e, EK_WIDEST_ACCESS), ek_word(e, 0), "");
    call(e, "llvm.nvvm.cp.async.cg.shared.global.16.s", args, 3);
}

void ek_emit_copy_group(ek_emitter *e)
{
    call(e, "llvm.nvvm.cp.async.commit.group", NULL, 0);
}

void ek_emit_copy_wait(ek_emitter *e, int groups_left)
{
    call(e, "llvm.nvvm.cp.async.wait.group", (LLVMValueRef[]){ek_word(e, groups_left)}, 1);
}
