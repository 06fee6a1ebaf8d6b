/* Sizes as values of the index type, and points from positions. */
#include <assert.h>

#include "backend/codegen/internal.h"

typedef LLVMValueRef size_emitter(ek_point_values *v, const ek_size *size);

ek_point_values ek_point_values_at(ek_emitter *e, const ek_point *point)
{
    static const ek_point nowhere = {.lanes = 1, .along = -1};
    ek_point_values v = {.e = e, .point = point ? point : &nowhere};

    for (int n = 0; n < EK_MAX_INDICES && v.point->lanes > 1; n++)
        if (n == v.point->along || (v.point->indices[n] && ek_lanes_of(v.point->indices[n]) > 1))
            v.varying |= EK_INDEX_BIT(n);
    return v;
}

static LLVMValueRef dim_value(ek_emitter *e, const ek_size *dim)
{
    size_t i = 0;

    while (i < e->kernel->dims.count && e->kernel->dims.items[i] != dim)
        i++;
    assert(i < e->kernel->dims.count);
    return e->dims[i];
}

/* Of values that are not negative. Every machine divides 32 bits much faster than 64. */
static LLVMValueRef divide(ek_emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b,
                           bool fits_32_bits)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);

    LLVMTypeRef type = LLVMTypeOf(args[0]);

    for (int i = 0; i < 2 && fits_32_bits; i++)
        args[i] =
            LLVMBuildTrunc(e->builder, args[i], ek_bits_type(e, 32, ek_lanes_of(args[i])), "");
    return LLVMBuildZExt(e->builder, LLVMBuildBinOp(e->builder, opcode, args[0], args[1], ""), type,
                         "");
}

static LLVMValueRef emit_division(ek_point_values *v, const ek_size *size, size_emitter *part)
{
    ek_emitter *e = v->e;
    const ek_size *dividend = size->parts[0].size, *divisor = size->parts[1].size;
    bool quotient = size->kind == EK_SIZE_DIV;
    LLVMValueRef args[2];

    args[0] = part(v, dividend);
    args[1] = part(v, divisor);

    /* An idle lane's index is outside its range, so a divisor that has one can still be 0. */
    if (dividend->range.low >= 0 && divisor->range.low > 0 && !divisor->indices)
        return divide(e, quotient ? LLVMUDiv : LLVMURem, args[0], args[1],
                      EK_MAX(dividend->range.high, divisor->range.high) <= INT32_MAX);
    ek_match_lanes(e, args, 2);
    return ek_emit_prim(e, quotient ? EK_PRIM_FLOOR_DIV : EK_PRIM_MOD,
                        LLVMGetIntTypeWidth(e->index_type) == 32 ? EK_I32 : EK_I64, args);
}

/* Terms of dims come first, then those of ever later indices, then those that differ by lane. */
static int term_rank(const ek_point_values *v, const ek_size *term)
{
    if (term->indices & v->varying)
        return EK_MAX_INDICES + 1;
    return term->indices ? EK_MAX_INDICES - __builtin_clzll(term->indices) : 0;
}

/*
 * Outer terms are summed first, so that LLVM can hoist and share their sum. The constant is last,
 * where it can become part of an instruction's address.
 */
static LLVMValueRef emit_sum(ek_point_values *v, const ek_size *size, size_emitter *part)
{
    ek_emitter *e = v->e;
    LLVMValueRef sum = NULL;

    for (int rank = 0; rank <= EK_MAX_INDICES + 1; rank++)
        for (const ek_term *term = size->parts; term < size->parts + size->count; term++) {
            if (term_rank(v, term->size) != rank)
                continue;

            LLVMValueRef value = part(v, term->size);

            if (term->factor != 1)
                value = ek_mul(e, value, ek_int(e, term->factor));
            sum = sum ? ek_add(e, sum, value) : value;
        }
    return size->value ? ek_add(e, sum, ek_int(e, size->value)) : sum;
}

static LLVMValueRef emit_parts(ek_point_values *v, const ek_size *size, size_emitter *part)
{
    if (size->kind == EK_SIZE_SUM)
        return emit_sum(v, size, part);
    if (size->kind == EK_SIZE_DIV || size->kind == EK_SIZE_MOD)
        return emit_division(v, size, part);
    assert(size->count > 0);

    const char *extreme = size->kind == EK_SIZE_MIN ? "llvm.smin" : "llvm.smax";
    LLVMValueRef value = part(v, size->parts[0].size);

    for (size_t i = 1; i < size->count; i++) {
        LLVMValueRef next = part(v, size->parts[i].size);

        value = size->kind == EK_SIZE_PRODUCT ? ek_mul(v->e, value, next)
                                              : ek_emit_binary(v->e, extreme, value, next);
    }
    return value;
}

LLVMValueRef ek_value_in_first_lane(ek_point_values *v, const ek_size *size)
{
    if (size->kind == EK_SIZE_CONSTANT)
        return ek_int(v->e, size->value);
    if (size->kind == EK_SIZE_DIM)
        return dim_value(v->e, size);
    if (size->kind == EK_SIZE_INDEX) {
        assert(v->point->indices[size->value]);
        return ek_emit_lane(v->e, v->point->indices[size->value], 0);
    }

    LLVMValueRef value = ek_pointers_find(&v->first_sizes, size);

    if (!value) {
        value = emit_parts(v, size, ek_value_in_first_lane);
        ek_pointers_put(v->e->arena, &v->first_sizes, size, value);
    }
    return value;
}

static LLVMValueRef emit_lanes(ek_point_values *v, const ek_size *size)
{
    ek_emitter *e = v->e;
    int lanes = v->point->lanes;
    int64_t step;

    if (!ek_lanes_step(v, size, &step))
        return size->kind == EK_SIZE_INDEX ? v->point->indices[size->value]
                                           : emit_parts(v, size, ek_value_of_size);

    LLVMValueRef first = ek_value_in_first_lane(v, size);

    if (step == 0)
        return first;

    LLVMValueRef *steps = EK_NEW(e->arena, LLVMValueRef, lanes);

    for (int lane = 0; lane < lanes; lane++)
        steps[lane] = ek_mul(e, ek_int(e, lane), ek_int(e, step));
    return ek_add(e, first, LLVMConstVector(steps, (unsigned)lanes));
}

LLVMValueRef ek_value_of_size(ek_point_values *v, const ek_size *size)
{
    if (!(size->indices & v->varying))
        return ek_value_in_first_lane(v, size);

    LLVMValueRef value = ek_pointers_find(&v->sizes, size);

    if (!value) {
        value = emit_lanes(v, size);
        ek_pointers_put(v->e->arena, &v->sizes, size, value);
    }
    return value;
}

LLVMValueRef ek_emit_size(ek_emitter *e, const ek_point *point, const ek_size *size)
{
    ek_point_values v = ek_point_values_at(e, point);

    return ek_value_of_size(&v, size);
}

void ek_point_place(ek_emitter *e, ek_point *point, const ek_axes *axes, LLVMValueRef position)
{
    bool fits_32_bits = axes->points->range.high < INT32_MAX / 2;

    for (size_t i = axes->count; i-- > 1;) {
        const ek_size *axis = axes->items[i];
        LLVMValueRef extent = ek_emit_size(e, NULL, axis->extent);

        if (axis->extent->range.low < 1)
            extent = ek_emit_binary(e, "llvm.smax", extent, ek_int(e, 1));
        point->indices[axis->value] = divide(e, LLVMURem, position, extent, fits_32_bits);
        position = divide(e, LLVMUDiv, position, extent, fits_32_bits);
    }
    if (axes->count > 0)
        point->indices[axes->items[0]->value] = position;
}
