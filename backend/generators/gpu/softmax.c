/* The running peak and sums of an attention's row, and what is made of them at its end. */
#include "backend/generators/gpu/softmax.h"

#include <math.h>

#include "backend/generators/softmax.h"
#include "passes/solvers/gpu/attention.h"

static LLVMValueRef number(ek_emitter *e, double value)
{
    return ek_floats(ek_held_type(e, EK_F32, 1), value);
}

/* Any peak will do for a row with a NaN, and saying so saves an instruction for each score. */
static LLVMValueRef higher(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef highest = ek_emit_binary(e, "llvm.maxnum", a, b);

    LLVMSetFastMathFlags(highest, LLVMFastMathNoNaNs);
    return highest;
}

static LLVMValueRef plus(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return ek_emit_on_two(e, EK_PRIM_ADD, EK_F32, a, b);
}

ek_softmax ek_softmax_make(ek_emitter *e, int mix_count, int lanes)
{
    const ek_attention *a = e->kernel->attention;
    ek_softmax row = {.mixes = EK_NEW(e->arena, LLVMValueRef, mix_count), .mix_count = mix_count};

    row.peak = ek_variable(e, number(e, ek_softmax_lowest_peak(a)));
    row.total = ek_variable(e, number(e, 0));
    for (int i = 0; i < mix_count; i++)
        row.mixes[i] = ek_variable(e, LLVMConstNull(ek_held_type(e, EK_F32, lanes)));
    return row;
}

/* The difference comes first: scaling a score near -FLT_MAX, as masks have, would overflow. */
LLVMValueRef ek_softmax_lifted_powers(ek_emitter *e, const ek_softmax *row, LLVMValueRef scores,
                                      int lift)
{
    /* Additions are packed two to an instruction, and subtractions are not. */
    LLVMValueRef below = plus(e, scores, LLVMBuildFNeg(e->builder, ek_get(e, row->peak), ""));
    LLVMTypeRef type = LLVMTypeOf(below);
    LLVMValueRef slope = ek_floats(type, M_LOG2E * e->kernel->attention->slope);

    return ek_emit_exp2(e,
                        lift ? ek_emit_multiply_add(e, EK_F32, below, slope, ek_floats(type, lift))
                             : ek_emit_on_two(e, EK_PRIM_MUL, EK_F32, below, slope));
}

LLVMValueRef ek_softmax_powers(ek_emitter *e, const ek_softmax *row, LLVMValueRef scores)
{
    return ek_softmax_lifted_powers(e, row, scores, 0);
}

static void scale(ek_emitter *e, const ek_softmax *row, LLVMValueRef factor)
{
    ek_set(e, row->total, ek_emit_on_two(e, EK_PRIM_MUL, EK_F32, ek_get(e, row->total), factor));
    for (int i = 0; i < row->mix_count; i++)
        ek_set(e, row->mixes[i],
               ek_emit_on_two(e, EK_PRIM_MUL, EK_F32, ek_get(e, row->mixes[i]), factor));
}

void ek_softmax_lower(ek_emitter *e, const ek_softmax *row, int lift)
{
    scale(e, row, number(e, ldexp(1, -lift)));
}

void ek_softmax_raise(ek_emitter *e, const ek_softmax *row, LLVMValueRef candidate)
{
    LLVMValueRef before = ek_get(e, row->peak);

    ek_set(e, row->peak, LLVMBuildFreeze(e->builder, higher(e, before, candidate), ""));
    scale(e, row, ek_softmax_powers(e, row, before));
}

void ek_softmax_add(ek_emitter *e, LLVMValueRef variable, LLVMValueRef weight, LLVMValueRef value)
{
    ek_set(e, variable,
           plus(e, ek_get(e, variable), ek_emit_on_two(e, EK_PRIM_MUL, EK_F32, weight, value)));
}

typedef LLVMValueRef combiner(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);

static LLVMValueRef fold(ek_emitter *e, combiner *combine, const LLVMValueRef *vectors, int count,
                         int partners)
{
    LLVMValueRef value = vectors[0];

    for (int i = 1; i < count; i++)
        value = combine(e, value, vectors[i]);
    for (int half = ek_lanes_of(value) / 2; half > 0; half /= 2) {
        LLVMValueRef low = ek_vector_slice(e, value, 0, half);
        value = combine(e, low, ek_vector_slice(e, value, half, half));
    }
    for (; partners; partners &= partners - 1)
        value = combine(e, value, ek_emit_exchange(e, value, partners & -partners));
    return value;
}

LLVMValueRef ek_softmax_peak_of(ek_emitter *e, const LLVMValueRef *vectors, int count, int partners)
{
    return fold(e, higher, vectors, count, partners);
}

LLVMValueRef ek_softmax_total_of(ek_emitter *e, const LLVMValueRef *vectors, int count,
                                 int partners)
{
    return fold(e, plus, vectors, count, partners);
}

void ek_softmax_finish(ek_emitter *e, ek_point point, LLVMValueRef value, LLVMValueRef total,
                       LLVMValueRef mix)
{
    const ek_attention *a = e->kernel->attention;

    ek_point_place(e, &point, &a->value, value);
    point.lanes = ek_lanes_of(mix);
    point.along = point.lanes > 1 ? (int)ek_fastest_axis(&a->value)->value : -1;
    point.aligned = true;
    ek_softmax_store(e, point, total, mix);
}
