/* A kernel's expressions, and what one point of a sweep does with them. */
#include <assert.h>

#include "backend/codegen/internal.h"

static bool is_narrow_float(ek_dtype dtype)
{
    return ek_dtype_computed(dtype) != dtype;
}

static bool is_float_product(const ek_expr *expr)
{
    return ek_is_prim(expr, EK_PRIM_MUL) && ek_dtype_is(expr->dtype, EK_CLASS_FLOAT);
}

static LLVMValueRef emit_constant(ek_emitter *e, ek_dtype dtype, ek_scalar value, int lanes)
{
    LLVMTypeRef type = ek_held_type(e, dtype, lanes);

    return ek_dtype_is(dtype, EK_CLASS_FLOAT) ? ek_floats(type, value.f)
                                              : ek_integers(type, value.i);
}

static LLVMValueRef index_as_i64(ek_emitter *e, LLVMValueRef index)
{
    return LLVMBuildSExt(e->builder, index, ek_held_type(e, EK_I64, ek_lanes_of(index)), "");
}

static LLVMValueRef multiply_add(ek_point_values *v, const ek_expr *product, LLVMValueRef addend)
{
    LLVMValueRef args[3] = {[2] = addend};

    for (int i = 0; i < 2; i++)
        args[i] = ek_value_held(v, product->args[i]);
    ek_match_lanes(v->e, args, 3);
    return ek_emit_intrinsic(v->e, "llvm.fmuladd", (LLVMTypeRef[]){LLVMTypeOf(args[0])}, 1, args,
                             3);
}

/* Whether an ordering of two sizes has one answer for all lanes, though the sizes may differ. */
static bool lanes_agree(ek_point_values *v, const ek_expr *comparison)
{
    ek_context *cx = v->e->cx;
    ek_prim prim = comparison->prim;
    bool swapped = prim == EK_PRIM_GT || prim == EK_PRIM_LE;

    if (!(comparison->indices & v->varying) ||
        !(swapped || prim == EK_PRIM_LT || prim == EK_PRIM_GE))
        return false;

    const ek_size *a = ek_expr_as_size(cx, comparison->args[swapped]);
    const ek_size *b = ek_expr_as_size(cx, comparison->args[!swapped]);

    return a && b && ek_lanes_share_sign(v, ek_size_sub(cx, a, b));
}

/* Whether the held value is certainly a value of its type, and so needs no rounding. */
static bool is_exact(const ek_expr *expr)
{
    return expr->kind == EK_EXPR_CONSTANT || expr->kind == EK_EXPR_LOAD ||
           expr->kind == EK_EXPR_CAST;
}

static LLVMValueRef emit_operand(ek_point_values *v, const ek_expr *expr, int position,
                                 bool uniform)
{
    const ek_expr *operand = expr->args[position];

    if (uniform && operand->kind == EK_EXPR_SIZE)
        return index_as_i64(v->e, ek_value_in_first_lane(v, operand->size));

    LLVMValueRef value = ek_value_held(v, operand);

    if (ek_prim_get(expr->prim)->gives_bool && !is_exact(operand))
        return ek_emit_round(v->e, value, operand->dtype);
    return value;
}

/*
 * Only a product plus something else is fused. A difference is not, since `x * s - m` must be 0
 * where m is the rounded product, as in a softmax; nor are two products, which must commute.
 */
static LLVMValueRef emit_operation(ek_point_values *v, const ek_expr *expr)
{
    const ek_prim_info *info = ek_prim_get(expr->prim);
    const ek_expr *const *operands = expr->args;
    bool is_select = expr->prim == EK_PRIM_SELECT;
    LLVMValueRef args[EK_MAX_ARITY];

    if (info->define)
        return ek_value_held(v, info->define(v->e->m, operands));
    if (expr->prim == EK_PRIM_ADD &&
        is_float_product(operands[0]) != is_float_product(operands[1])) {
        bool second = is_float_product(operands[1]);

        return multiply_add(v, operands[second], ek_value_held(v, operands[!second]));
    }

    bool uniform = lanes_agree(v, expr);

    for (int i = 0; i < expr->count; i++)
        args[i] = emit_operand(v, expr, i, uniform);
    ek_match_lanes(v->e, args, expr->count);
    return ek_emit_prim(v->e, expr->prim, ek_dtype_computed(operands[is_select]->dtype), args);
}

static LLVMValueRef emit_held(ek_point_values *v, const ek_expr *expr)
{
    switch (expr->kind) {
    case EK_EXPR_CONSTANT:
        return emit_constant(v->e, expr->dtype, expr->value, 1);
    case EK_EXPR_SIZE:
        return index_as_i64(v->e, ek_value_of_size(v, expr->size));
    case EK_EXPR_PRIM:
        return emit_operation(v, expr);
    case EK_EXPR_CAST:
        return ek_emit_cast(v->e, ek_value_held(v, expr->args[0]), expr->args[0]->dtype,
                            expr->dtype);
    case EK_EXPR_LOAD:
        return ek_emit_widen(v->e, ek_value_stored(v, expr), expr->dtype);
    default:
        assert(expr->kind == EK_EXPR_REDUCED && v->point->reduced[expr->slot]);
        return v->point->reduced[expr->slot];
    }
}

/* How many neighbouring lanes certainly load the same element, as with `w[k // 2]`. */
static int lanes_sharing(const ek_point_values *v, const ek_exprs *sizes)
{
    ek_point point = *v->point;
    ek_point_values fewer = {.e = v->e, .point = &point, .varying = v->varying};

    for (point.lanes = 2; v->point->lanes % point.lanes == 0; point.lanes *= 2) {
        int64_t step;

        EK_EACH (size, sizes)
            if (!ek_lanes_step(&fewer, (*size)->size, &step) || step != 0)
                return point.lanes / 2;
    }
    return point.lanes / 2;
}

static const ek_size *find_index(const ek_size *size, int number)
{
    const ek_size *found = size->kind == EK_SIZE_INDEX && size->value == number ? size : NULL;

    for (size_t i = 0; i < size->count && !found; i++)
        found = find_index(size->parts[i].size, number);
    return found;
}

/* Loads each element once, which may take one wide load, and deals it to its lanes; or NULL. */
static LLVMValueRef load_repeating(ek_point_values *v, const ek_expr *load)
{
    ek_emitter *e = v->e;
    const ek_point *point = v->point;
    int along = point->along;
    ek_exprs sizes = {0};

    if (!point->aligned || along < 0 || (load->indices & v->varying) != EK_INDEX_BIT(along) ||
        v->varying != EK_INDEX_BIT(along) || ek_lanes_of(point->indices[along]) > 1 ||
        (point->active && ek_lanes_of(point->active) > 1) || ek_expr_has(load, EK_EXPR_REDUCED))
        return NULL;
    ek_expr_collect(e->arena, load, EK_EXPR_SIZE, &sizes);

    int sharing = lanes_sharing(v, &sizes);
    if (sharing == 1 || sharing == point->lanes)
        return NULL;

    const ek_size *by[EK_MAX_INDICES] = {0};
    EK_EACH (size, &sizes)
        if ((*size)->indices & v->varying)
            by[along] = ek_size_affine(e->cx, find_index((*size)->size, along), sharing, 0);

    ek_point coarse = *point;
    coarse.lanes /= sharing;
    coarse.indices[along] = ek_div(e, point->indices[along], ek_int(e, sharing));

    int *picks = EK_NEW(e->arena, int, point->lanes);
    for (int lane = 0; lane < point->lanes; lane++)
        picks[lane] = lane / sharing;
    return ek_emit_picks(e, ek_emit_stored(e, &coarse, ek_expr_substitute(e->m, load, by)), NULL,
                         picks, point->lanes);
}

static LLVMValueRef emit_load(ek_point_values *v, const ek_expr *load)
{
    LLVMValueRef repeated = load_repeating(v, load);

    if (repeated)
        return repeated;

    ek_access access = ek_access_of(v, load->slot, load->args[0], load->args[1]);
    return ek_access_load(v->e, &access, v->point->lanes);
}

/* Narrow floats that are only moved or chosen between keep their bits, and are never widened. */
static LLVMValueRef emit_stored(ek_point_values *v, const ek_expr *expr)
{
    ek_emitter *e = v->e;

    if (expr->kind == EK_EXPR_LOAD)
        return emit_load(v, expr);
    if (expr->kind == EK_EXPR_CAST)
        return ek_emit_cast_stored(e, ek_value_held(v, expr->args[0]), expr->args[0]->dtype,
                                   expr->dtype);
    if (ek_is_prim(expr, EK_PRIM_SELECT) && is_narrow_float(expr->dtype)) {
        LLVMValueRef args[3];

        for (int i = 0; i < 3; i++)
            args[i] = (i == 0 ? ek_value_held : ek_value_stored)(v, expr->args[i]);
        ek_match_lanes(e, args, 3);
        return LLVMBuildSelect(e->builder, args[0], args[1], args[2], "");
    }
    return ek_emit_narrow(e, ek_value_held(v, expr), expr->dtype);
}

static LLVMValueRef emit_once(ek_point_values *v, ek_table *emitted, const ek_expr *expr,
                              LLVMValueRef (*emit)(ek_point_values *, const ek_expr *))
{
    LLVMValueRef value = ek_pointers_find(emitted, expr);

    if (!value) {
        value = emit(v, expr);
        ek_pointers_put(v->e->arena, emitted, expr, value);
    }
    return value;
}

LLVMValueRef ek_value_held(ek_point_values *v, const ek_expr *expr)
{
    return emit_once(v, &v->held, expr, emit_held);
}

LLVMValueRef ek_value_stored(ek_point_values *v, const ek_expr *expr)
{
    return emit_once(v, &v->stored, expr, emit_stored);
}

LLVMValueRef ek_emit_expr(ek_emitter *e, const ek_point *point, const ek_expr *expr)
{
    ek_point_values v = ek_point_values_at(e, point);

    return ek_emit_splat(e, ek_value_held(&v, expr), v.point->lanes);
}

LLVMValueRef ek_emit_stored(ek_emitter *e, const ek_point *point, const ek_expr *expr)
{
    ek_point_values v = ek_point_values_at(e, point);

    return ek_emit_splat(e, ek_value_stored(&v, expr), v.point->lanes);
}

/* Every load comes before the first store, which may be an update in place. */
void ek_emit_stores(ek_emitter *e, const ek_point *point, const ek_sweep *sweep)
{
    ek_point_values v = ek_point_values_at(e, point);
    size_t count = sweep->stores.count;
    ek_access *accesses = EK_NEW(e->arena, ek_access, count);
    LLVMValueRef *values = EK_NEW(e->arena, LLVMValueRef, count);

    for (size_t i = 0; i < count; i++) {
        const ek_store *store = &sweep->stores.items[i];
        ek_dtype dtype = e->kernel->buffers.items[store->buffer].dtype;

        values[i] = ek_value_stored(&v, ek_expr_convert(e->m, dtype, store->value));
        accesses[i] = ek_access_of(&v, store->buffer, store->offset, store->condition);
    }
    for (size_t i = 0; i < count; i++)
        ek_access_store(e, &accesses[i], values[i], point->lanes);
}

LLVMValueRef ek_emit_identity(ek_emitter *e, const ek_reduction *reduction, int lanes)
{
    ek_dtype dtype = ek_dtype_computed(reduction->value->dtype);

    return emit_constant(e, dtype, ek_reducer_identity(reduction->reducer, dtype), lanes);
}

static LLVMValueRef combine(ek_point_values *v, const ek_reduction *reduction, LLVMValueRef total)
{
    if (reduction->reducer == EK_PRIM_ADD && is_float_product(reduction->value))
        return multiply_add(v, reduction->value, total);

    return ek_emit_on_two(v->e, reduction->reducer, ek_dtype_computed(reduction->value->dtype),
                          total, ek_value_held(v, reduction->value));
}

void ek_emit_accumulate(ek_emitter *e, const ek_point *point, const ek_sweep *sweep,
                        const LLVMValueRef *totals)
{
    ek_point_values v = ek_point_values_at(e, point);

    EK_EACH (reduction, &sweep->reductions) {
        LLVMValueRef before = ek_get(e, totals[reduction->number]);
        LLVMValueRef after = combine(&v, reduction, before);

        if (point->active)
            after = LLVMBuildSelect(e->builder, point->active, after, before, "");
        ek_set(e, totals[reduction->number], after);
    }
}
