/* What an attention stores, from its running sums. */
#include "backend/generators/softmax.h"

#include <float.h>

#include "backend/codegen/math/reals.h"

double ek_softmax_lowest_peak(const ek_attention *a)
{
    return fmax(a->floor / a->slope, -FLT_MAX);
}

/* Whether `e` is maximum(total, 1), whose reciprocal can neither overflow nor be subnormal. */
static bool is_clamped_total(const ek_expr *e)
{
    return ek_is_prim(e, EK_PRIM_MAXIMUM) && e->args[0]->kind == EK_EXPR_REDUCED &&
           e->args[0]->slot == EK_ATTENTION_TOTAL && e->args[1]->kind == EK_EXPR_CONSTANT &&
           e->args[1]->value.f == 1;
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

void ek_softmax_store(ek_emitter *e, ek_point point, LLVMValueRef total, LLVMValueRef mix)
{
    const ek_attention *a = e->kernel->attention;
    const reals r = reals_like(e, total);
    ek_sweep last = e->kernel->sweeps.items[EK_ATTENTION_ROLES];
    LLVMValueRef has_keys = ek_less(e, ek_int(e, 0), ek_emit_size(e, NULL, a->key.points));
    real one = number(&r, 1), factor = one;

    /* With no floor, the powers of a row that is all -inf were NaN, and not 0. */
    if (isinf(a->floor)) {
        factor =
            choose(&r, ek_both(e, has_keys, is(&r, total, LLVMRealOEQ, 0)), number(&r, NAN), one);
        total = multiply(&r, total, factor);
    }
    if (a->normalised)
        factor = choose(&r, has_keys, divide(&r, one, total), one);
    mix = multiply(&r, mix, ek_emit_splat(e, factor, ek_lanes_of(mix)));
    if (a->drops_nans)
        mix = choose(&r, is(&r, total, LLVMRealOGT, 0), mix, LLVMConstNull(LLVMTypeOf(mix)));
    point.reduced[EK_ATTENTION_TOTAL] = total;
    point.reduced[EK_ATTENTION_MIX] = mix;

    last.stores.items = EK_COPY(e->arena, last.stores.items, last.stores.count);
    EK_EACH (store, &last.stores)
        store->value = ek_expr_rewrite(e->m, store->value, use_reciprocal, e->m);
    ek_emit_stores(e, &point, &last);
}
