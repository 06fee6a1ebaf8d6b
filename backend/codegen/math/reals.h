/* A short notation for arithmetic on floats of one type, so that formulas read as formulas. */
#ifndef EK_BACKEND_REALS_H
#define EK_BACKEND_REALS_H

#include <math.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/math/coefficients.h"

typedef LLVMValueRef real;

typedef struct reals {
    ek_emitter *e;
    LLVMBuilderRef builder;
    LLVMTypeRef type, bits_type;
    bool wide; /* f64 rather than f32; indexes the tables that have a row for each */
    int mantissa_bits, bias;
} reals;

static inline reals reals_like(ek_emitter *e, real x)
{
    bool wide = LLVMGetTypeKind(ek_element_type(LLVMTypeOf(x))) == LLVMDoubleTypeKind;
    const ek_dtype_info *format = ek_dtype_get(wide ? EK_F64 : EK_F32);

    return (reals){.e = e,
                   .builder = e->builder,
                   .type = LLVMTypeOf(x),
                   .bits_type = ek_bits_type(e, 8 * format->bytes, ek_lanes_of(x)),
                   .wide = wide,
                   .mantissa_bits = format->mantissa_bits,
                   .bias = format->exponent_bias};
}

static inline real number(const reals *r, double value)
{
    return ek_floats(r->type, value);
}

static inline real add(const reals *r, real a, real b)
{
    return LLVMBuildFAdd(r->builder, a, b, "");
}

static inline real subtract(const reals *r, real a, real b)
{
    return LLVMBuildFSub(r->builder, a, b, "");
}

static inline real multiply(const reals *r, real a, real b)
{
    return LLVMBuildFMul(r->builder, a, b, "");
}

static inline real divide(const reals *r, real a, real b)
{
    return LLVMBuildFDiv(r->builder, a, b, "");
}

static inline real negate(const reals *r, real a)
{
    return LLVMBuildFNeg(r->builder, a, "");
}

/* `a * b + c`, rounded once. */
static inline real fused(const reals *r, real a, real b, real c)
{
    return ek_emit_intrinsic(r->e, "llvm.fma", (LLVMTypeRef[]){r->type}, 1, (real[]){a, b, c}, 3);
}

static inline real magnitude(const reals *r, real a)
{
    return ek_emit_unary(r->e, "llvm.fabs", a);
}

static inline real nearest(const reals *r, real a)
{
    return ek_emit_unary(r->e, "llvm.roundeven", a);
}

static inline real with_sign_of(const reals *r, real a, real sign)
{
    return ek_emit_binary(r->e, "llvm.copysign", a, sign);
}

static inline LLVMValueRef compare(const reals *r, real a, LLVMRealPredicate relation, real b)
{
    return LLVMBuildFCmp(r->builder, relation, a, b, "");
}

static inline LLVMValueRef is(const reals *r, real a, LLVMRealPredicate relation, double b)
{
    return compare(r, a, relation, number(r, b));
}

static inline LLVMValueRef choose(const reals *r, LLVMValueRef condition, LLVMValueRef a,
                                  LLVMValueRef b)
{
    return LLVMBuildSelect(r->builder, condition, a, b, "");
}

/* These keep a NaN. */
static inline real at_most(const reals *r, real a, double limit)
{
    return choose(r, is(r, a, LLVMRealOGT, limit), number(r, limit), a);
}

static inline real at_least(const reals *r, real a, double limit)
{
    return choose(r, is(r, a, LLVMRealOLT, limit), number(r, limit), a);
}

static inline LLVMValueRef bits_of(const reals *r, real a)
{
    return LLVMBuildBitCast(r->builder, a, r->bits_type, "");
}

static inline real from_bits(const reals *r, LLVMValueRef bits)
{
    return LLVMBuildBitCast(r->builder, bits, r->type, "");
}

/* Integer arithmetic with a constant. */
static inline LLVMValueRef on_bits(const reals *r, LLVMValueRef bits, LLVMOpcode opcode, int64_t b)
{
    return LLVMBuildBinOp(r->builder, opcode, bits, ek_integers(LLVMTypeOf(bits), b), "");
}

static inline real polynomial(const reals *r, const ek_polynomial *by_width, real x)
{
    const ek_polynomial *p = &by_width[r->wide];
    real sum = number(r, p->terms[p->count - 1]);

    for (int i = p->count - 1; i-- > 0;)
        sum = fused(r, sum, x, number(r, p->terms[i]));
    return sum;
}

/* Adding this to a small number rounds it to an integer, which the sum's low bits then hold. */
static inline real shifter(const reals *r)
{
    return number(r, ldexp(1.5, r->mantissa_bits));
}

static inline double smallest_normal(const reals *r)
{
    return ldexp(1, 1 - r->bias);
}

/* An unevaluated sum, with twice the precision. */
typedef struct pair {
    real high, low;
} pair;

static inline pair exact_sum(const reals *r, real a, real b)
{
    real sum = add(r, a, b);
    real from_b = subtract(r, sum, a);
    real lost_of_a = subtract(r, a, subtract(r, sum, from_b));

    return (pair){sum, add(r, lost_of_a, subtract(r, b, from_b))};
}

static inline pair exact_product(const reals *r, real a, real b)
{
    real product = multiply(r, a, b);

    return (pair){product, fused(r, a, b, negate(r, product))};
}

#endif
