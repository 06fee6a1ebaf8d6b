/* Without an instruction for fours, products go by pairs through 16 bits. */
#include "backend/generators/cpu/dots.h"

#include "backend/codegen/internal.h"
#include "passes/target/cpu.h"

static LLVMValueRef call(ek_emitter *e, const char *intrinsic, LLVMValueRef a, LLVMValueRef b)
{
    return ek_emit_intrinsic(e, intrinsic, NULL, 0, (LLVMValueRef[]){a, b}, 2);
}

/* The low or the high byte of each 16 bits, extended by `shift`. */
static LLVMValueRef half_of(ek_emitter *e, LLVMValueRef bytes, LLVMOpcode shift, bool high)
{
    LLVMTypeRef type = ek_bits_type(e, 16, ek_lanes_of(bytes) / 2);
    LLVMValueRef pairs = LLVMBuildBitCast(e->builder, bytes, type, ""),
                 eight = ek_integers(type, 8);

    if (!high)
        pairs = LLVMBuildShl(e->builder, pairs, eight, "");
    return LLVMBuildBinOp(e->builder, shift, pairs, eight, "");
}

LLVMValueRef ek_emit_dots(ek_emitter *e, LLVMValueRef sums, LLVMValueRef unsigned_bytes,
                          LLVMValueRef signed_bytes, bool below_128)
{
    const ek_cpu_dots *dots = e->target->dots;

    if (dots->of_fours)
        return ek_emit_intrinsic(e, dots->of_fours, NULL, 0,
                                 (LLVMValueRef[]){sums, unsigned_bytes, signed_bytes}, 3);
    if (below_128) {
        LLVMValueRef pairs = call(e, dots->of_byte_pairs, unsigned_bytes, signed_bytes);

        return LLVMBuildAdd(e->builder, sums,
                            call(e, dots->of_short_pairs, pairs, ek_integers(LLVMTypeOf(pairs), 1)),
                            "");
    }
    for (int high = 0; high < 2; high++)
        sums =
            LLVMBuildAdd(e->builder, sums,
                         call(e, dots->of_short_pairs, half_of(e, unsigned_bytes, LLVMLShr, high),
                              half_of(e, signed_bytes, LLVMAShr, high)),
                         "");
    return sums;
}
