/* exp and log, and what is made of them: tanh, erf and pow. */
#include "backend/codegen/math/math.h"
#include "backend/codegen/math/reals.h"

/* Each as the nearest number of the type, and the rest. */
static const double log_of_two[2][2] = {{0x1.62e43p-1, -0x1.05c61p-29},
                                        {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}};
static const double two_thirds[2][2] = {{0x1.555556p-1, -0x1.555556p-26},
                                        {0x1.5555555555555p-1, 0x1.5555555555555p-55}};

/* Past this in magnitude, exp is 0 or infinite. */
static const double exp_limit[2] = {104, 746};

/* Past these, tanh and erf round to 1. */
static const double tanh_limit = 20, erf_limit[2] = {4, 6};

/* x = power * log(2) + rest, exactly, for log(2) rounded to the type. */
typedef struct reduced {
    LLVMValueRef power; /* right in its low bits, which are all that reach an exponent field */
    real whole;         /* the same as a float */
    real rest;
} reduced;

static reduced reduce(const reals *r, real x)
{
    real shifted = fused(r, x, number(r, M_LOG2E), shifter(r));
    real whole = subtract(r, shifted, shifter(r));

    return (reduced){bits_of(r, shifted), whole,
                     fused(r, whole, number(r, -log_of_two[r->wide][0]), x)};
}

/* `addend` less the part of whole * log(2) that reduce() left in. */
static real finish_reducing(const reals *r, const reduced *x, real addend)
{
    return fused(r, x->whole, number(r, -log_of_two[r->wide][1]), addend);
}

static real power_of_two(const reals *r, LLVMValueRef power)
{
    return from_bits(r, on_bits(r, on_bits(r, power, LLVMAdd, r->bias), LLVMShl, r->mantissa_bits));
}

/* In two steps, so that results near the ends of the range, and subnormal ones, come out right. */
static real scale(const reals *r, real x, LLVMValueRef power)
{
    LLVMValueRef half = on_bits(r, power, LLVMLShr, 1);

    x = multiply(r, x, power_of_two(r, half));
    return multiply(r, x, power_of_two(r, ek_sub(r->e, power, half)));
}

/* exp(x) / 2^power - 1 */
static real exp_fraction(const reals *r, const reduced *x)
{
    real rest = finish_reducing(r, x, x->rest);
    real square = multiply(r, rest, rest);

    return fused(r, square, polynomial(r, ek_exp_tail, rest), rest);
}

static real clamp_exponent(const reals *r, real x)
{
    return at_most(r, at_least(r, x, -exp_limit[r->wide]), exp_limit[r->wide]);
}

LLVMValueRef ek_emit_exp(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    reduced parts = reduce(&r, clamp_exponent(&r, x));

    return scale(&r, add(&r, exp_fraction(&r, &parts), number(&r, 1)), parts.power);
}

/* What reduce() leaves in is 2^-28 of x, which is far less than the rounding of x itself. */
LLVMValueRef ek_emit_decay(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    reduced parts = reduce(&r, x);
    real sum = polynomial(&r, ek_exp_tail, parts.rest), one = number(&r, 1);

    sum = fused(&r, fused(&r, sum, parts.rest, one), parts.rest, one);
    return choose(&r, is(&r, x, LLVMRealOLT, log(2 * smallest_normal(&r))), number(&r, 0),
                  multiply(&r, sum, power_of_two(&r, parts.power)));
}

/* exp(x) - 1, for an x whose exp is a normal number. */
static real exp_less_one(const reals *r, real x)
{
    reduced parts = reduce(r, x);
    real fraction = exp_fraction(r, &parts);
    real power = power_of_two(r, parts.power);

    return fused(r, power, fraction, subtract(r, power, number(r, 1)));
}

LLVMValueRef ek_emit_tanh(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    real size = at_most(&r, magnitude(&r, x), tanh_limit);
    real growth = exp_less_one(&r, add(&r, size, size));

    return with_sign_of(&r, divide(&r, growth, add(&r, growth, number(&r, 2))), x);
}

LLVMValueRef ek_emit_erf(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    real size = at_most(&r, magnitude(&r, x), erf_limit[r.wide]);
    real near = fused(&r, size, polynomial(&r, ek_erf_near, multiply(&r, size, size)), size);
    real far = exp_less_one(&r, polynomial(&r, ek_erf_far, subtract(&r, size, number(&r, 1))));

    return with_sign_of(&r, choose(&r, is(&r, size, LLVMRealOGT, 1), far, near), x);
}

/* A positive, finite x as mantissa * 2^exponent, with the mantissa from sqrt(1/2) to sqrt(2). */
static real split_exponent(const reals *r, real x, real *exponent)
{
    LLVMValueRef subnormal = is(r, x, LLVMRealOLT, smallest_normal(r));
    real raised = multiply(r, x, number(r, ldexp(1, r->mantissa_bits)));
    LLVMValueRef bits = bits_of(r, choose(r, subnormal, raised, x));
    LLVMValueRef above = ek_sub(r->e, bits, bits_of(r, number(r, M_SQRT1_2)));
    LLVMValueRef power = on_bits(r, above, LLVMAShr, r->mantissa_bits);
    LLVMValueRef word =
        LLVMBuildTrunc(r->builder, power, ek_bits_type(r->e, 32, ek_lanes_of(x)), "");
    real raise = choose(r, subnormal, number(r, r->mantissa_bits), number(r, 0));

    *exponent = subtract(r, LLVMBuildSIToFP(r->builder, word, r->type, ""), raise);
    return from_bits(r, ek_sub(r->e, bits, on_bits(r, power, LLVMShl, r->mantissa_bits)));
}

/* `usual` for a positive, finite x. */
static real with_log_of_specials(const reals *r, real x, real usual)
{
    real rest = choose(r, is(r, x, LLVMRealOEQ, 0), number(r, -INFINITY), number(r, NAN));

    usual = choose(r, is(r, x, LLVMRealOEQ, INFINITY), x, usual);
    return choose(r, is(r, x, LLVMRealOGT, 0), usual, rest);
}

/* log(1 + f) = 2 atanh(s), where s = f / (2 + f). As 2 s = f - s f, its largest term is exact. */
LLVMValueRef ek_emit_log(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    real exponent, f = subtract(&r, split_exponent(&r, x, &exponent), number(&r, 1));
    real s = divide(&r, f, add(&r, f, number(&r, 2)));
    real square = multiply(&r, s, s);
    real tail = fused(&r, square, polynomial(&r, ek_log_tail, square), number(&r, 2.0 / 3));
    real sum = fused(&r, s, fused(&r, square, tail, negate(&r, f)), f);

    sum = fused(&r, exponent, number(&r, log_of_two[r.wide][1]), sum);
    sum = fused(&r, exponent, number(&r, log_of_two[r.wide][0]), sum);
    return with_log_of_specials(&r, x, sum);
}

static pair pair_of(const reals *r, const double by_width[2][2])
{
    return (pair){number(r, by_width[r->wide][0]), number(r, by_width[r->wide][1])};
}

static pair add_pairs(const reals *r, pair a, pair b)
{
    pair sum = exact_sum(r, a.high, b.high);

    sum.low = add(r, sum.low, add(r, a.low, b.low));
    return sum;
}

static pair scale_pair(const reals *r, pair a, real factor)
{
    pair product = exact_product(r, a.high, factor);

    product.low = fused(r, a.low, factor, product.low);
    return product;
}

static pair multiply_pairs(const reals *r, pair a, pair b)
{
    pair product = scale_pair(r, a, b.high);

    product.low = fused(r, a.high, b.low, product.low);
    return product;
}

/* An error in log(x) is multiplied by up to `exp_limit` in pow, so this keeps ten more bits. */
static pair precise_log(const reals *r, real x)
{
    real exponent, f = subtract(r, split_exponent(r, x, &exponent), number(r, 1));
    pair divisor = exact_sum(r, f, number(r, 2));
    pair s = {.high = divide(r, f, divisor.high)};
    real minus_s = negate(r, s.high);
    real rest = fused(r, minus_s, divisor.low, fused(r, minus_s, divisor.high, f));

    s.low = divide(r, rest, divisor.high);

    pair square = multiply_pairs(r, s, s);
    pair tail = {multiply(r, square.high, polynomial(r, ek_log_tail, square.high)), number(r, 0)};

    tail = multiply_pairs(r, square, add_pairs(r, pair_of(r, two_thirds), tail));
    tail = multiply_pairs(r, s, add_pairs(r, tail, (pair){number(r, 2), number(r, 0)}));

    pair sum = add_pairs(r, scale_pair(r, pair_of(r, log_of_two), exponent), tail);

    sum.high = with_log_of_specials(r, x, sum.high);
    return sum;
}

/* Rounded only at the end, so that a power which is exactly a float, such as 10^2, is found. */
static real precise_exp(const reals *r, pair x)
{
    LLVMValueRef in_range = is(r, magnitude(r, x.high), LLVMRealOLT, exp_limit[r->wide]);
    reduced parts = reduce(r, clamp_exponent(r, x.high));
    real low = finish_reducing(r, &parts, choose(r, in_range, x.low, number(r, 0)));
    pair rest = exact_sum(r, parts.rest, low);
    pair sum = exact_sum(r, rest.high, number(r, 1));
    real square = multiply(r, rest.high, rest.high);

    low = fused(r, rest.low, sum.high, sum.low);
    low = fused(r, square, polynomial(r, ek_exp_tail, rest.high), low);
    return scale(r, add(r, sum.high, low), parts.power);
}

static LLVMValueRef has_fraction(const reals *r, real x)
{
    return compare(r, nearest(r, x), LLVMRealUNE, x);
}

/* With C's special cases. An infinite exponent counts as an even integer. */
LLVMValueRef ek_emit_pow(ek_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    const reals r = reals_like(e, x);
    real size = magnitude(&r, x), one = number(&r, 1);
    real power = precise_exp(&r, scale_pair(&r, precise_log(&r, size), y));

    power = choose(&r, is(&r, size, LLVMRealOEQ, 1), one, power);
    power = choose(&r, is(&r, y, LLVMRealOEQ, 0), one, power);

    LLVMValueRef negative = is(&r, x, LLVMRealOLT, 0);
    LLVMValueRef no_root = ek_both(e, negative, is(&r, x, LLVMRealOGT, -INFINITY));
    LLVMValueRef not_even = has_fraction(&r, multiply(&r, y, number(&r, 0.5)));
    real of_integer = with_sign_of(&r, power, choose(&r, not_even, x, one));
    real of_fraction = choose(&r, no_root, number(&r, NAN), power);

    return choose(&r, has_fraction(&r, y), of_fraction, of_integer);
}
