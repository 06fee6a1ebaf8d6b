/* The language's casts, each of which rounds once. ek_scalar_cast() says what they mean. */
#include "backend/codegen/math/reals.h"

/*
 * An f64 as an f32 that is rounded to odd: its last bit is set if any was lost. Rounding that to a
 * narrower float gives what rounding the f64 would.
 */
static real narrow_to_odd(ek_emitter *e, real x)
{
    const reals wide = reals_like(e, x);
    real rounded = LLVMBuildFPTrunc(e->builder, x, ek_held_type(e, EK_F32, ek_lanes_of(x)), "");
    const reals r = reals_like(e, rounded);
    real back = magnitude(&wide, LLVMBuildFPExt(e->builder, rounded, wide.type, ""));
    real size = magnitude(&wide, x);
    LLVMValueRef grew = compare(&wide, back, LLVMRealOGT, size);
    LLVMValueRef inexact = compare(&wide, back, LLVMRealONE, size);
    LLVMValueRef bits = bits_of(&r, rounded);

    bits = ek_sub(e, bits, LLVMBuildZExt(e->builder, grew, r.bits_type, ""));
    bits = LLVMBuildOr(e->builder, bits, LLVMBuildZExt(e->builder, inexact, r.bits_type, ""), "");
    return from_bits(&r, bits);
}

/* A 64-bit integer whose bits below an f64's reach are gathered into one. Of either sign. */
static LLVMValueRef with_sticky_bit(ek_emitter *e, LLVMValueRef x, bool is_signed)
{
    const int64_t exact = INT64_C(1) << 53, lost = 0x7ff;
    const reals r = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F64, ek_lanes_of(x))));
    LLVMValueRef carry = on_bits(&r, on_bits(&r, x, LLVMAnd, lost), LLVMAdd, lost);
    LLVMValueRef sticky = on_bits(&r, LLVMBuildOr(e->builder, x, carry, ""), LLVMAnd, ~lost);
    LLVMValueRef shifted = on_bits(&r, x, LLVMAdd, is_signed ? exact : 0);
    LLVMValueRef limit = ek_integers(r.bits_type, is_signed ? 2 * exact : exact);

    return choose(&r, LLVMBuildICmp(e->builder, LLVMIntULT, shifted, limit, ""), x, sticky);
}

/* In the type that `to` is computed in, and ready to be rounded to `to`. */
static real integer_to_float(ek_emitter *e, LLVMValueRef x, ek_dtype from, ek_dtype to)
{
    bool is_signed = ek_dtype_is(from, EK_CLASS_SIGNED);
    LLVMOpcode opcode = is_signed ? LLVMSIToFP : LLVMUIToFP;
    int lanes = ek_lanes_of(x);

    /* The other narrow floats overflow long before an f32 stops being exact. */
    if (to != EK_BF16 || ek_dtype_bytes(from) < 4)
        return LLVMBuildCast(e->builder, opcode, x, ek_held_type(e, to, lanes), "");
    if (ek_dtype_bytes(from) == 8)
        x = with_sticky_bit(e, x, is_signed);
    return narrow_to_odd(e,
                         LLVMBuildCast(e->builder, opcode, x, ek_held_type(e, EK_F64, lanes), ""));
}

static real float_to_float(ek_emitter *e, real x, ek_dtype from, ek_dtype to)
{
    if (from == EK_F64 && ek_dtype_computed(to) != to)
        return narrow_to_odd(e, x);
    return LLVMBuildFPCast(e->builder, x, ek_held_type(e, to, ek_lanes_of(x)), "");
}

/* Clamped first, since converting a float that is out of range gives poison. */
static LLVMValueRef float_to_integer(ek_emitter *e, real x, ek_dtype to)
{
    const reals r = reals_like(e, x);
    bool is_signed = ek_dtype_is(to, EK_CLASS_SIGNED);
    int width = 8 * ek_dtype_bytes(to), bits = width - is_signed;
    int unreachable_bits = EK_MAX(bits - r.mantissa_bits - 1, 0);
    double highest = ldexp(1, bits) - ldexp(1, unreachable_bits);
    LLVMTypeRef word = ek_bits_type(e, EK_MAX(width, 32), ek_lanes_of(x));
    real inside = choose(&r, is(&r, x, LLVMRealUNO, 0), number(&r, 0), x);

    inside = at_most(&r, at_least(&r, inside, is_signed ? -ldexp(1, bits) : 0), highest);

    LLVMValueRef whole = LLVMBuildCast(
        e->builder, is_signed || width < 32 ? LLVMFPToSI : LLVMFPToUI, inside, word, "");

    if (unreachable_bits)
        whole = choose(&r, is(&r, x, LLVMRealOGT, highest),
                       ek_integers(word, (int64_t)(UINT64_MAX >> (64 - bits))), whole);
    return LLVMBuildTrunc(e->builder, whole, ek_held_type(e, to, ek_lanes_of(x)), "");
}

/* All of a cast but the last rounding to a narrow float. */
static LLVMValueRef convert(ek_emitter *e, LLVMValueRef x, ek_dtype from, ek_dtype to)
{
    bool from_float = ek_dtype_is(from, EK_CLASS_FLOAT);

    if (to == EK_BOOL)
        return from_float
                   ? LLVMBuildFCmp(e->builder, LLVMRealUNE, x, LLVMConstNull(LLVMTypeOf(x)), "")
                   : LLVMBuildIsNotNull(e->builder, x, "");
    if (ek_dtype_is(to, EK_CLASS_FLOAT))
        return from_float ? float_to_float(e, x, from, to) : integer_to_float(e, x, from, to);
    if (from_float)
        return float_to_integer(e, x, to);
    return LLVMBuildIntCast2(e->builder, x, ek_held_type(e, to, ek_lanes_of(x)),
                             ek_dtype_is(from, EK_CLASS_SIGNED), "");
}

LLVMValueRef ek_emit_cast_stored(ek_emitter *e, LLVMValueRef held, ek_dtype from, ek_dtype to)
{
    return ek_emit_narrow(e, convert(e, held, from, to), to);
}

LLVMValueRef ek_emit_cast(ek_emitter *e, LLVMValueRef held, ek_dtype from, ek_dtype to)
{
    if (ek_dtype_computed(to) == to)
        return convert(e, held, from, to);
    return ek_emit_widen(e, ek_emit_cast_stored(e, held, from, to), to);
}
