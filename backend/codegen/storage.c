/* Between stored and held values. bf16 and the 8-bit floats take integer arithmetic. */
#include "backend/codegen/math/reals.h"

enum { SIGN_OF_BYTE = 0x80, BF16_SHIFT = 16, BF16_NAN = 0x7fc0 };

static LLVMValueRef equals(const reals *r, LLVMValueRef bits, int64_t value)
{
    return LLVMBuildICmp(r->builder, LLVMIntEQ, bits, ek_integers(r->bits_type, value), "");
}

/* Drops `count` low bits, to nearest even. */
static LLVMValueRef round_off(const reals *r, LLVMValueRef bits, int count)
{
    LLVMValueRef odd = on_bits(r, on_bits(r, bits, LLVMLShr, count), LLVMAnd, 1);

    bits = ek_add(r->e, on_bits(r, bits, LLVMAdd, (INT64_C(1) << (count - 1)) - 1), odd);
    return on_bits(r, bits, LLVMLShr, count);
}

/* What turns an 8-bit float's exponent field into f32's, while both sit above its mantissa. */
static int64_t rebias(const reals *r, const ek_dtype_info *format)
{
    return (int64_t)(r->bias - format->exponent_bias) << format->mantissa_bits;
}

static double smallest_subnormal(const ek_dtype_info *format)
{
    return ldexp(1, 1 - format->exponent_bias - format->mantissa_bits);
}

static int infinity_code(const ek_dtype_info *format)
{
    return SIGN_OF_BYTE - (1 << format->mantissa_bits);
}

static int nan_code(const ek_dtype_info *format)
{
    if (format->specials == EK_SPECIALS_IEEE)
        return infinity_code(format) | 1 << (format->mantissa_bits - 1);
    return format->specials == EK_SPECIALS_FINITE ? SIGN_OF_BYTE - 1 : SIGN_OF_BYTE;
}

static real decode_byte(const reals *r, LLVMValueRef byte, const ek_dtype_info *format)
{
    LLVMValueRef code = on_bits(r, byte, LLVMAnd, SIGN_OF_BYTE - 1);
    LLVMValueRef rebiased = on_bits(r, code, LLVMAdd, rebias(r, format));
    real normal =
        from_bits(r, on_bits(r, rebiased, LLVMShl, r->mantissa_bits - format->mantissa_bits));
    real subnormal = multiply(r, LLVMBuildSIToFP(r->builder, code, r->type, ""),
                              number(r, smallest_subnormal(format)));
    real size =
        choose(r, ek_less(r->e, code, ek_integers(r->bits_type, 1 << format->mantissa_bits)),
               subnormal, normal);

    if (format->specials == EK_SPECIALS_UNSIGNED_ZERO)
        size = choose(r, equals(r, byte, nan_code(format)), number(r, NAN), size);
    else
        size = choose(r, is(r, size, LLVMRealOGT, format->largest), number(r, NAN), size);
    if (format->specials == EK_SPECIALS_IEEE)
        size = choose(r, equals(r, code, infinity_code(format)), number(r, INFINITY), size);
    return with_sign_of(r, size, from_bits(r, on_bits(r, byte, LLVMShl, 24)));
}

static LLVMValueRef encode_byte(const reals *r, real x, const ek_dtype_info *format)
{
    real size = at_most(r, magnitude(r, x), format->largest);
    LLVMValueRef rounded = round_off(r, bits_of(r, size), r->mantissa_bits - format->mantissa_bits);
    LLVMValueRef normal = on_bits(r, rounded, LLVMSub, rebias(r, format));

    /* The sum's last bit is the smallest subnormal, so the addition does the rounding. */
    real base = number(r, ldexp(smallest_subnormal(format), r->mantissa_bits));
    LLVMValueRef subnormal = ek_sub(r->e, bits_of(r, add(r, size, base)), bits_of(r, base));
    LLVMValueRef code =
        choose(r, is(r, size, LLVMRealOLT, ldexp(1, 1 - format->exponent_bias)), subnormal, normal);
    LLVMValueRef sign = on_bits(r, on_bits(r, bits_of(r, x), LLVMLShr, 24), LLVMAnd, SIGN_OF_BYTE);
    LLVMValueRef byte = LLVMBuildOr(r->builder, code, sign, "");

    if (format->specials == EK_SPECIALS_UNSIGNED_ZERO)
        byte = choose(r, equals(r, code, 0), code, byte);
    return choose(r, is(r, x, LLVMRealUNO, 0), ek_integers(r->bits_type, nan_code(format)), byte);
}

static LLVMValueRef encode_bf16(const reals *r, real x)
{
    LLVMValueRef rounded = round_off(r, bits_of(r, x), BF16_SHIFT);

    return choose(r, is(r, x, LLVMRealUNO, 0), ek_integers(r->bits_type, BF16_NAN), rounded);
}

LLVMValueRef ek_emit_widen(ek_emitter *e, LLVMValueRef stored, ek_dtype dtype)
{
    LLVMTypeRef held = ek_held_type(e, dtype, ek_lanes_of(stored));

    if (dtype == EK_BOOL)
        return LLVMBuildIsNotNull(e->builder, stored, "");
    if (ek_dtype_computed(dtype) == dtype)
        return stored;
    if (dtype == EK_F16)
        return LLVMBuildFPExt(e->builder, stored, held, "");

    const reals r = reals_like(e, LLVMConstNull(held));
    LLVMValueRef bits = LLVMBuildZExt(e->builder, stored, r.bits_type, "");

    return dtype == EK_BF16 ? from_bits(&r, on_bits(&r, bits, LLVMShl, BF16_SHIFT))
                            : decode_byte(&r, bits, ek_dtype_get(dtype));
}

LLVMValueRef ek_emit_narrow(ek_emitter *e, LLVMValueRef held, ek_dtype dtype)
{
    LLVMTypeRef stored = ek_stored_type(e, dtype, ek_lanes_of(held));

    if (dtype == EK_BOOL)
        return LLVMBuildZExt(e->builder, held, stored, "");
    if (ek_dtype_computed(dtype) == dtype)
        return held;
    if (dtype == EK_F16)
        return LLVMBuildFPTrunc(e->builder, held, stored, "");

    const reals r = reals_like(e, held);
    LLVMValueRef bits =
        dtype == EK_BF16 ? encode_bf16(&r, held) : encode_byte(&r, held, ek_dtype_get(dtype));

    return LLVMBuildTrunc(e->builder, bits, stored, "");
}

LLVMValueRef ek_emit_round(ek_emitter *e, LLVMValueRef held, ek_dtype dtype)
{
    if (ek_dtype_computed(dtype) == dtype)
        return held;

    const reals r = reals_like(e, held);
    real rounded = ek_emit_widen(e, ek_emit_narrow(e, held, dtype), dtype);

    if (ek_dtype_bytes(dtype) > 1)
        return rounded;
    return choose(&r, is(&r, magnitude(&r, held), LLVMRealOEQ, INFINITY), held, rounded);
}
