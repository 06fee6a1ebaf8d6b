/* The elementwise operations on held values. ek_prim_apply() says what each means. */
#include <assert.h>
#include <math.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/math/math.h"

/* The operations that are one instruction, as an LLVMOpcode; 0 for the rest. */
static const struct {
    unsigned for_floats, for_integers;
} opcodes[EK_PRIM_COUNT] = {
    [EK_PRIM_OR] = {0, LLVMOr},          [EK_PRIM_BIT_OR] = {0, LLVMOr},
    [EK_PRIM_AND] = {0, LLVMAnd},        [EK_PRIM_BIT_AND] = {0, LLVMAnd},
    [EK_PRIM_BIT_XOR] = {0, LLVMXor},    [EK_PRIM_ADD] = {LLVMFAdd, LLVMAdd},
    [EK_PRIM_SUB] = {LLVMFSub, LLVMSub}, [EK_PRIM_MUL] = {LLVMFMul, LLVMMul},
    [EK_PRIM_DIV] = {LLVMFDiv, 0},
};

/* The comparisons, as an LLVMRealPredicate and two LLVMIntPredicates. */
static const struct {
    unsigned for_floats, for_signed, for_unsigned;
} predicates[EK_PRIM_COUNT] = {
    [EK_PRIM_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
    [EK_PRIM_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
    [EK_PRIM_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
    [EK_PRIM_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
    [EK_PRIM_GT] = {LLVMRealOGT, LLVMIntSGT, LLVMIntUGT},
    [EK_PRIM_GE] = {LLVMRealOGE, LLVMIntSGE, LLVMIntUGE},
};

static const struct {
    const char *intrinsic;
    LLVMValueRef (*generate)(ek_emitter *e, LLVMValueRef x);
} float_functions[EK_PRIM_COUNT] = {
    [EK_PRIM_ABS] = {.intrinsic = "llvm.fabs"},  [EK_PRIM_FLOOR] = {.intrinsic = "llvm.floor"},
    [EK_PRIM_CEIL] = {.intrinsic = "llvm.ceil"}, [EK_PRIM_ROUND] = {.intrinsic = "llvm.roundeven"},
    [EK_PRIM_SQRT] = {.intrinsic = "llvm.sqrt"}, [EK_PRIM_EXP] = {.generate = ek_emit_exp},
    [EK_PRIM_LOG] = {.generate = ek_emit_log},   [EK_PRIM_SIN] = {.generate = ek_emit_sin},
    [EK_PRIM_COS] = {.generate = ek_emit_cos},   [EK_PRIM_TANH] = {.generate = ek_emit_tanh},
    [EK_PRIM_ERF] = {.generate = ek_emit_erf},
};

/* Constant powers up to this one are plain products. */
enum { LARGEST_PLAIN_POWER = 4 };

/* The value of a constant that is the same in all lanes, or NaN. */
static double known_value(LLVMValueRef value)
{
    LLVMValueRef constant = ek_constant_of(value);
    LLVMBool inexact;

    if (!constant)
        return NAN;
    return LLVMIsAConstantFP(constant) ? LLVMConstRealGetDouble(constant, &inexact)
                                       : (double)LLVMConstIntGetSExtValue(constant);
}

static LLVMValueRef choose(ek_emitter *e, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildSelect(e->builder, condition, a, b, "");
}

static LLVMValueRef like(LLVMValueRef model, int64_t value)
{
    return ek_integers(LLVMTypeOf(model), value);
}

static LLVMValueRef is(ek_emitter *e, LLVMValueRef a, LLVMIntPredicate relation, int64_t b)
{
    return LLVMBuildICmp(e->builder, relation, a, like(a, b), "");
}

static int width_of(LLVMValueRef value)
{
    return (int)LLVMGetIntTypeWidth(ek_element_type(LLVMTypeOf(value)));
}

/* `a` if it wins or is NaN, else `b`. Against a constant, one comparison decides both. */
static LLVMValueRef float_extreme(ek_emitter *e, bool largest, LLVMValueRef a, LLVMValueRef b)
{
    if (!isnan(known_value(b)))
        return choose(e, LLVMBuildFCmp(e->builder, largest ? LLVMRealUGT : LLVMRealULT, a, b, ""),
                      a, b);

    LLVMValueRef wins = LLVMBuildFCmp(e->builder, largest ? LLVMRealOGT : LLVMRealOLT, a, b, "");
    LLVMValueRef winner = choose(e, wins, a, b);

    return choose(e, LLVMBuildFCmp(e->builder, LLVMRealUNO, a, a, ""), a, winner);
}

static LLVMValueRef emit_on_floats(ek_emitter *e, ek_prim prim, LLVMValueRef a, LLVMValueRef b)
{
    if (opcodes[prim].for_floats)
        return LLVMBuildBinOp(e->builder, opcodes[prim].for_floats, a, b, "");
    if (float_functions[prim].intrinsic)
        return ek_emit_unary(e, float_functions[prim].intrinsic, a);
    if (float_functions[prim].generate)
        return float_functions[prim].generate(e, a);
    switch (prim) {
    case EK_PRIM_NEG:
        return LLVMBuildFNeg(e->builder, a, "");
    case EK_PRIM_FLOOR_DIV:
        return ek_emit_floor_div(e, a, b);
    case EK_PRIM_MOD:
        return ek_emit_floor_mod(e, a, b);
    case EK_PRIM_POW:
        return ek_emit_pow(e, a, b);
    default:
        assert(prim == EK_PRIM_MAXIMUM || prim == EK_PRIM_MINIMUM);
        return float_extreme(e, prim == EK_PRIM_MAXIMUM, a, b);
    }
}

/* A count outside the width, as a negative one is, shifts all bits out. */
static LLVMValueRef shift(ek_emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef count)
{
    int width = width_of(a);
    LLVMValueRef inside = is(e, count, LLVMIntULT, width);
    LLVMValueRef shifted =
        LLVMBuildBinOp(e->builder, opcode, a, choose(e, inside, count, like(a, width - 1)), "");

    return opcode == LLVMAShr ? shifted : choose(e, inside, shifted, like(a, 0));
}

/* All ones where `a` is negative. */
static LLVMValueRef sign_mask(ek_emitter *e, LLVMValueRef a)
{
    return LLVMBuildAShr(e->builder, a, like(a, width_of(a) - 1), "");
}

/*
 * By a divisor that is not 0. For a positive b, floor(a / b) is ~(~a / b) where a is negative.
 * Going through unsigned division also makes the lowest integer over -1 wrap rather than trap.
 */
static LLVMValueRef floor_quotient(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef flipped = is(e, b, LLVMIntSLT, 0);
    LLVMValueRef divisor = choose(e, flipped, LLVMBuildNeg(e->builder, b, ""), b);
    LLVMValueRef dividend = choose(e, flipped, LLVMBuildNeg(e->builder, a, ""), a);
    LLVMValueRef positive = LLVMBuildSExt(e->builder, is(e, a, LLVMIntSGT, 0), LLVMTypeOf(a), "");
    LLVMValueRef below_zero = choose(e, flipped, positive, sign_mask(e, a));

    dividend = LLVMBuildXor(e->builder, dividend, below_zero, "");
    return LLVMBuildXor(e->builder, ek_div(e, dividend, divisor), below_zero, "");
}

static LLVMValueRef divide_integers(ek_emitter *e, ek_prim prim, bool is_signed, LLVMValueRef a,
                                    LLVMValueRef b)
{
    LLVMValueRef by_zero = is(e, b, LLVMIntEQ, 0);
    LLVMValueRef divisor = choose(e, by_zero, like(b, 1), b);
    LLVMValueRef quotient = is_signed ? floor_quotient(e, a, divisor) : ek_div(e, a, divisor);

    if (prim == EK_PRIM_MOD)
        return ek_sub(e, a, ek_mul(e, quotient, divisor));
    return choose(e, by_zero, like(a, 0), quotient);
}

/* By squaring. A negative power is the exact one, towards zero. */
static LLVMValueRef integer_power(ek_emitter *e, bool is_signed, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef power = ek_variable(e, like(a, 1));
    LLVMValueRef square = ek_variable(e, a), exponent = ek_variable(e, b);
    ek_loop loop = ek_while_begin(e);
    LLVMValueRef bits = ek_get(e, exponent);

    ek_while_test(e, &loop, ek_emit_any(e, is(e, bits, LLVMIntNE, 0)));

    LLVMValueRef base = ek_get(e, square);
    LLVMValueRef odd = LLVMBuildTrunc(e->builder, bits, ek_bits_type(e, 1, ek_lanes_of(b)), "");
    LLVMValueRef factor = choose(e, odd, base, like(a, 1));

    ek_set(e, power, ek_mul(e, ek_get(e, power), factor));
    ek_set(e, square, ek_mul(e, base, base));
    ek_set(e, exponent, LLVMBuildLShr(e->builder, bits, like(b, 1), ""));
    ek_while_end(e, &loop);
    if (!is_signed)
        return ek_get(e, power);

    LLVMValueRef vanishes = is(e, b, LLVMIntSLT, 0);

    vanishes = ek_both(e, vanishes, is(e, a, LLVMIntNE, 1));
    vanishes = ek_both(e, vanishes, is(e, a, LLVMIntNE, -1));
    return choose(e, vanishes, like(a, 0), ek_get(e, power));
}

static LLVMValueRef emit_on_integers(ek_emitter *e, ek_prim prim, bool is_signed, LLVMValueRef a,
                                     LLVMValueRef b)
{
    if (opcodes[prim].for_integers)
        return LLVMBuildBinOp(e->builder, opcodes[prim].for_integers, a, b, "");
    switch (prim) {
    case EK_PRIM_NOT:
    case EK_PRIM_BIT_NOT:
        return LLVMBuildNot(e->builder, a, "");
    case EK_PRIM_NEG:
        return LLVMBuildNeg(e->builder, a, "");
    case EK_PRIM_ABS:
        return is_signed ? ek_emit_binary(e, "llvm.smax", a, LLVMBuildNeg(e->builder, a, "")) : a;
    case EK_PRIM_SHL:
        return shift(e, LLVMShl, a, b);
    case EK_PRIM_SHR:
        return shift(e, is_signed ? LLVMAShr : LLVMLShr, a, b);
    case EK_PRIM_FLOOR_DIV:
    case EK_PRIM_MOD:
        return divide_integers(e, prim, is_signed, a, b);
    case EK_PRIM_POW:
        return integer_power(e, is_signed, a, b);
    case EK_PRIM_MINIMUM:
        return ek_emit_binary(e, is_signed ? "llvm.smin" : "llvm.umin", a, b);
    case EK_PRIM_MAXIMUM:
        return ek_emit_binary(e, is_signed ? "llvm.smax" : "llvm.umax", a, b);
    default:
        assert(prim == EK_PRIM_FLOOR || prim == EK_PRIM_CEIL || prim == EK_PRIM_ROUND);
        return a;
    }
}

static LLVMValueRef compare(ek_emitter *e, ek_prim prim, ek_dtype dtype, LLVMValueRef a,
                            LLVMValueRef b)
{
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT)) {
        a = ek_emit_round(e, a, dtype);
        b = ek_emit_round(e, b, dtype);
        return LLVMBuildFCmp(e->builder, predicates[prim].for_floats, a, b, "");
    }
    return LLVMBuildICmp(e->builder,
                         ek_dtype_is(dtype, EK_CLASS_SIGNED) ? predicates[prim].for_signed
                                                             : predicates[prim].for_unsigned,
                         a, b, "");
}

/* NULL unless the exponent is a small constant. */
static LLVMValueRef plain_power(ek_emitter *e, ek_dtype dtype, LLVMValueRef base, double exponent)
{
    LLVMValueRef power = base;

    if (exponent < 1 || exponent > LARGEST_PLAIN_POWER || exponent != floor(exponent))
        return NULL;
    for (int i = 1; i < (int)exponent; i++)
        power = ek_emit_prim(e, EK_PRIM_MUL, dtype, (LLVMValueRef[]){power, base});
    return power;
}

LLVMValueRef ek_emit_prim(ek_emitter *e, ek_prim prim, ek_dtype dtype, const LLVMValueRef *args)
{
    const ek_prim_info *info = ek_prim_get(prim);
    LLVMValueRef a = args[0], b = args[info->arity > 1];
    LLVMValueRef power = prim == EK_PRIM_POW ? plain_power(e, dtype, a, known_value(b)) : NULL;

    if (power)
        return power;
    if (prim == EK_PRIM_SELECT)
        return choose(e, a, b, args[2]);
    if (info->gives_bool)
        return compare(e, prim, dtype, a, b);
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return emit_on_floats(e, prim, a, b);
    return emit_on_integers(e, prim, ek_dtype_is(dtype, EK_CLASS_SIGNED), a, b);
}

LLVMValueRef ek_emit_on_two(ek_emitter *e, ek_prim prim, ek_dtype dtype, LLVMValueRef a,
                            LLVMValueRef b)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);
    return ek_emit_prim(e, prim, dtype, args);
}

LLVMValueRef ek_emit_multiply_add(ek_emitter *e, ek_dtype dtype, LLVMValueRef a, LLVMValueRef b,
                                  LLVMValueRef c)
{
    LLVMValueRef args[] = {a, b, c};

    ek_match_lanes(e, args, 3);
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return ek_emit_intrinsic(e, "llvm.fma", (LLVMTypeRef[]){LLVMTypeOf(args[0])}, 1, args, 3);
    return ek_add(e, ek_mul(e, args[0], args[1]), args[2]);
}
