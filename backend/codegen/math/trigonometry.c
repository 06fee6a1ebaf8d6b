/* sin and cos, for arguments of any size. */
#include "backend/codegen/math/math.h"
#include "backend/codegen/math/reals.h"

/* pi / 2 in three parts, which are enough below `near_limit`. */
static const double quarter_turn[2][3] = {
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}};
static const double near_limit[2] = {0x1p17, 0x1p40};

/* How many of ek_turns_per_radian reach well below the last bit of the type's largest value. */
static const int piece_count[2] = {4, EK_TURN_PIECES};

/* x = quarters * pi / 2 + rest, up to whole turns. The shifter has been added to `quarters`. */
typedef struct angle {
    real quarters, rest;
} angle;

static angle reduce_near(const reals *r, real x)
{
    angle a = {fused(r, x, number(r, M_2_PI), shifter(r)), x};
    real whole = subtract(r, a.quarters, shifter(r));

    for (int i = 0; i < 3; i++)
        a.rest = fused(r, whole, number(r, -quarter_turn[r->wide][i]), a.rest);
    return a;
}

/* By selects, so that a kernel needs no table in memory. */
static real turn_piece(const reals *wide, LLVMValueRef position, int count)
{
    ek_emitter *e = wide->e;
    LLVMTypeRef scalar = ek_element_type(wide->type);
    real piece = ek_floats(scalar, ek_turns_per_radian[0]);

    for (int i = 1; i < count; i++)
        piece = choose(wide, ek_less(e, position, ek_int(e, i)), piece,
                       ek_floats(scalar, ek_turns_per_radian[i]));
    return piece;
}

static pair add_fraction(const reals *r, pair sum, real turns)
{
    pair more = exact_sum(r, sum.high, subtract(r, turns, nearest(r, turns)));

    return (pair){more.high, add(r, more.low, sum.low)};
}

/* x / (2 pi) less whole turns, in f64. Each product is exact, so dropping them loses nothing. */
static pair count_turns(const reals *wide, real x, int pieces)
{
    ek_emitter *e = wide->e;
    real scaled = multiply(wide, x, number(wide, ldexp(1, -EK_TURN_SCALE)));
    LLVMValueRef high = ek_variable(e, number(wide, 0)), low = ek_variable(e, number(wide, 0));
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, pieces), ek_int(e, 1));
    real piece = ek_emit_splat(e, turn_piece(wide, loop.counter, pieces), ek_lanes_of(x));
    pair turns = exact_product(wide, scaled, piece), sum;

    sum.high = ek_get(e, high);
    sum.low = ek_get(e, low);
    sum = add_fraction(wide, add_fraction(wide, sum, turns.high), turns.low);
    ek_set(e, high, sum.high);
    ek_set(e, low, sum.low);
    ek_loop_end(e, &loop);
    sum.high = ek_get(e, high);
    sum.low = ek_get(e, low);
    return sum;
}

static angle reduce_far(const reals *r, real x)
{
    x = LLVMBuildFPExt(r->builder, x, ek_held_type(r->e, EK_F64, ek_lanes_of(x)), "");

    const reals wide = reals_like(r->e, x);
    pair turns = count_turns(&wide, x, piece_count[r->wide]);
    real quarters = nearest(&wide, multiply(&wide, turns.high, number(&wide, 4)));
    real rest = fused(&wide, quarters, number(&wide, -0.25), turns.high);
    real low = multiply(&wide, turns.low, number(&wide, 4 * quarter_turn[1][0]));

    low = fused(&wide, rest, number(&wide, 4 * quarter_turn[1][1]), low);
    rest = fused(&wide, rest, number(&wide, 4 * quarter_turn[1][0]), low);
    quarters = add(r, LLVMBuildFPTrunc(r->builder, quarters, r->type, ""), shifter(r));
    return (angle){quarters, LLVMBuildFPTrunc(r->builder, rest, r->type, "")};
}

/* Of an x that is not negative. The branch is for huge arguments alone. */
static angle reduce(const reals *r, real x)
{
    ek_emitter *e = r->e;
    angle near = reduce_near(r, x);
    LLVMValueRef quarters = ek_variable(e, near.quarters), rest = ek_variable(e, near.rest);
    LLVMValueRef is_far = is(r, x, LLVMRealOGT, near_limit[r->wide]);
    ek_branch branch = ek_if(e, ek_emit_any(e, is_far));
    angle far = reduce_far(r, x), either;

    ek_set(e, quarters, choose(r, is_far, far.quarters, near.quarters));
    ek_set(e, rest, choose(r, is_far, far.rest, near.rest));
    ek_end_if(e, &branch);
    either.quarters = ek_get(e, quarters);
    either.rest = ek_get(e, rest);
    return either;
}

/* `x`, negated where the top bit of `bits` is set. */
static real flip(const reals *r, real x, LLVMValueRef bits)
{
    LLVMValueRef sign = LLVMBuildAnd(r->builder, bits, bits_of(r, number(r, -0.0)), "");

    return from_bits(r, LLVMBuildXor(r->builder, bits_of(r, x), sign, ""));
}

/* sin(|x| + phase * pi / 2) */
static real wave(const reals *r, real x, int phase)
{
    angle a = reduce(r, magnitude(r, x));
    LLVMValueRef quarters = on_bits(r, bits_of(r, a.quarters), LLVMAdd, phase);
    real square = multiply(r, a.rest, a.rest);
    real cube = multiply(r, square, a.rest);
    real sine = fused(r, cube, polynomial(r, ek_sin_tail, square), a.rest);
    real cosine = fused(r, square, polynomial(r, ek_cos_tail, square), number(r, 1));
    LLVMValueRef odd =
        LLVMBuildTrunc(r->builder, quarters, ek_bits_type(r->e, 1, ek_lanes_of(x)), "");
    real value = choose(r, odd, cosine, sine);

    /* Bit 1 counts half turns. */
    return flip(r, value, on_bits(r, quarters, LLVMShl, r->wide ? 62 : 30));
}

LLVMValueRef ek_emit_sin(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);
    real of_magnitude = wave(&r, x, 0);

    return flip(&r, of_magnitude, bits_of(&r, x));
}

LLVMValueRef ek_emit_cos(ek_emitter *e, LLVMValueRef x)
{
    const reals r = reals_like(e, x);

    return wave(&r, x, 1);
}
