/* `//` and `%` on floats, from an exact remainder. */
#include "backend/codegen/math/math.h"
#include "backend/codegen/math/reals.h"

/* The divisor times a power of two, such that a float can hold `rest` over it as an integer. */
static real next_divisor(const reals *r, real rest, real divisor)
{
    int64_t mantissa_mask = (INT64_C(1) << r->mantissa_bits) - 1;
    real raised = multiply(r, divisor, number(r, ldexp(1, r->mantissa_bits)));
    real normal = choose(r, is(r, divisor, LLVMRealOLT, smallest_normal(r)), raised, divisor);
    LLVMValueRef mantissa = on_bits(r, bits_of(r, normal), LLVMAnd, mantissa_mask);
    LLVMValueRef exponent = on_bits(r, bits_of(r, rest), LLVMAnd, ~mantissa_mask);
    real level = from_bits(r, LLVMBuildOr(r->builder, mantissa, exponent, ""));
    real lowered = multiply(r, level, number(r, ldexp(2, -r->mantissa_bits)));

    return choose(r, compare(r, rest, LLVMRealOGT, raised), lowered, divisor);
}

/* Of a finite `a` by a positive `b`. One round is enough unless the quotient is huge. */
static real remainder_of_magnitudes(const reals *r, real a, real b)
{
    ek_emitter *e = r->e;
    LLVMValueRef variable = ek_variable(e, a);
    ek_loop loop = ek_while_begin(e);
    real rest = ek_get(e, variable);
    LLVMValueRef unfinished = compare(r, rest, LLVMRealOGE, b);

    ek_while_test(e, &loop, ek_emit_any(e, unfinished));

    /* The rounded quotient is at most one too large, and the product is subtracted exactly. */
    real divisor = next_divisor(r, rest, b);
    real quotient = ek_emit_unary(e, "llvm.floor", divide(r, rest, divisor));
    real less = fused(r, negate(r, quotient), divisor, rest);
    real restored = add(r, less, divisor);

    less = choose(r, is(r, less, LLVMRealOLT, 0), restored, less);
    ek_set(e, variable, choose(r, unfinished, less, rest));
    ek_while_end(e, &loop);
    return ek_get(e, variable);
}

/* C's fmod(). `overshoots` tells where its sign is not the divisor's. */
static real truncated_remainder(const reals *r, real a, real b, LLVMValueRef *overshoots)
{
    real size = magnitude(r, a);
    LLVMValueRef defined = is(r, size, LLVMRealOLT, INFINITY);

    defined = ek_both(r->e, defined, is(r, b, LLVMRealONE, 0));
    size = choose(r, defined, size, number(r, NAN));

    real rest = with_sign_of(r, remainder_of_magnitudes(r, size, magnitude(r, b)), a);

    *overshoots = is(r, multiply(r, rest, with_sign_of(r, number(r, 1), b)), LLVMRealOLT, 0);
    return rest;
}

LLVMValueRef ek_emit_floor_mod(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    const reals r = reals_like(e, a);
    LLVMValueRef overshoots;
    real rest = truncated_remainder(&r, a, b, &overshoots);

    return with_sign_of(&r, choose(&r, overshoots, add(&r, rest, b), rest), b);
}

LLVMValueRef ek_emit_floor_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    const reals r = reals_like(e, a);
    LLVMValueRef overshoots;
    real rest = truncated_remainder(&r, a, b, &overshoots);
    real by_zero = multiply(&r, a, with_sign_of(&r, number(&r, INFINITY), b));
    real whole = nearest(&r, divide(&r, subtract(&r, a, rest), b));

    whole = subtract(&r, whole, choose(&r, overshoots, number(&r, 1), number(&r, 0)));
    return choose(&r, is(&r, b, LLVMRealOEQ, 0), by_zero, whole);
}
