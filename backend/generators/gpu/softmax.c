/* The running peak and sums of an attention's row, and what is made of them at its end. */
#include "backend/generators/gpu/softmax.h"

#include <float.h>
#include <math.h>

#include "passes/solvers/gpu/attention.h"

static LLVMValueRef number(ek_emitter *e, double value)
{
    return ek_floats(ek_held_type(e, EK_F32, 1), value);
}

static LLVMValueRef apply(ek_emitter *e, ek_prim prim, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);
    return ek_emit_prim(e, prim, EK_F32, args);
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
    return apply(e, EK_PRIM_ADD, a, b);
}

ek_softmax ek_softmax_make(ek_emitter *e, int mix_count, int lanes)
{
    const ek_attention *a = e->kernel->attention;
    ek_softmax row = {.mixes = EK_NEW(e->arena, LLVMValueRef, mix_count), .mix_count = mix_count};

    row.peak = ek_variable(e, number(e, fmax(a->floor / a->slope, -FLT_MAX)));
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
    LLVMValueRef args[] = {below, slope, ek_floats(type, lift)};

    return ek_emit_exp2(e, lift ? ek_emit_intrinsic(e, "llvm.fma", &type, 1, args, EK_COUNT(args))
                                : apply(e, EK_PRIM_MUL, below, slope));
}

LLVMValueRef ek_softmax_powers(ek_emitter *e, const ek_softmax *row, LLVMValueRef scores)
{
    return ek_softmax_lifted_powers(e, row, scores, 0);
}

static void scale(ek_emitter *e, const ek_softmax *row, LLVMValueRef factor)
{
    ek_set(e, row->total, apply(e, EK_PRIM_MUL, ek_get(e, row->total), factor));
    for (int i = 0; i < row->mix_count; i++)
        ek_set(e, row->mixes[i], apply(e, EK_PRIM_MUL, ek_get(e, row->mixes[i]), factor));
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
    ek_set(e, variable, plus(e, ek_get(e, variable), apply(e, EK_PRIM_MUL, weight, value)));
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

static LLVMValueRef is_zero(ek_emitter *e, LLVMValueRef value)
{
    return LLVMBuildFCmp(e->builder, LLVMRealOEQ, value, number(e, 0), "");
}

/* Whether `e` is maximum(total, 1), whose reciprocal can neither overflow nor be subnormal. */
static bool is_clamped_total(const ek_expr *e)
{
    return e->kind == EK_EXPR_PRIM && e->prim == EK_PRIM_MAXIMUM &&
           e->args[0]->kind == EK_EXPR_REDUCED && e->args[0]->slot == EK_ATTENTION_TOTAL &&
           e->args[1]->kind == EK_EXPR_CONSTANT && e->args[1]->value.f == 1;
}

/* One division then serves the whole row. */
static const ek_expr *use_reciprocal(const ek_expr *e, const ek_expr *const *args, void *module)
{
    if (e->kind != EK_EXPR_PRIM || e->prim != EK_PRIM_DIV || !is_clamped_total(args[1]))
        return NULL;

    const ek_expr *one = args[1]->args[1];
    return ek_expr_binary(module, EK_PRIM_MUL, args[0],
                          ek_expr_binary(module, EK_PRIM_DIV, one, args[1]));
}

void ek_softmax_finish(ek_emitter *e, ek_point point, LLVMValueRef value, LLVMValueRef total,
                       LLVMValueRef mix)
{
    const ek_attention *a = e->kernel->attention;
    ek_sweep last = e->kernel->sweeps.items[EK_ATTENTION_ROLES];
    LLVMValueRef has_keys = ek_less(e, ek_int(e, 0), ek_emit_size(e, NULL, a->key.points));
    LLVMValueRef factor = number(e, 1);

    /* With no floor, the powers of a row that is all -inf were NaN, and not 0. */
    if (isinf(a->floor)) {
        LLVMValueRef is_masked = ek_both(e, has_keys, is_zero(e, total));
        factor = LLVMBuildSelect(e->builder, is_masked, number(e, NAN), factor, "");
        total = apply(e, EK_PRIM_MUL, total, factor);
    }
    if (a->normalised)
        factor = LLVMBuildSelect(e->builder, has_keys, apply(e, EK_PRIM_DIV, number(e, 1), total),
                                 number(e, 1), "");

    ek_point_place(e, &point, &a->value, value);
    point.lanes = ek_lanes_of(mix);
    point.along = point.lanes > 1 ? (int)ek_fastest_axis(&a->value)->value : -1;
    point.aligned = true;
    point.reduced[EK_ATTENTION_TOTAL] = total;
    point.reduced[EK_ATTENTION_MIX] = apply(e, EK_PRIM_MUL, mix, factor);

    last.stores.items = EK_COPY(e->arena, last.stores.items, last.stores.count);
    EK_EACH (store, &last.stores)
        store->value = ek_expr_rewrite(e->m, store->value, use_reciprocal, e->m);
    ek_emit_stores(e, &point, &last);
}
