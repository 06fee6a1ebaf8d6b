/* Types, constants, lanes, intrinsics and index arithmetic. */
#include <assert.h>
#include <string.h>

#include "backend/codegen/internal.h"

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

int ek_lanes_of(LLVMValueRef value)
{
    return is_vector(LLVMTypeOf(value)) ? (int)LLVMGetVectorSize(LLVMTypeOf(value)) : 1;
}

LLVMTypeRef ek_lanes_type(LLVMTypeRef element, int lanes)
{
    return lanes == 1 ? element : LLVMVectorType(element, (unsigned)lanes);
}

LLVMTypeRef ek_element_type(LLVMTypeRef type)
{
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

LLVMTypeRef ek_bits_type(ek_emitter *e, int bits, int lanes)
{
    return ek_lanes_type(LLVMIntTypeInContext(e->llvm, (unsigned)bits), lanes);
}

LLVMTypeRef ek_stored_type(ek_emitter *e, ek_dtype dtype, int lanes)
{
    switch (dtype) {
    case EK_F16:
        return ek_lanes_type(LLVMHalfTypeInContext(e->llvm), lanes);
    case EK_F32:
        return ek_lanes_type(LLVMFloatTypeInContext(e->llvm), lanes);
    case EK_F64:
        return ek_lanes_type(LLVMDoubleTypeInContext(e->llvm), lanes);
    default:
        return ek_bits_type(e, 8 * ek_dtype_bytes(dtype), lanes);
    }
}

LLVMTypeRef ek_held_type(ek_emitter *e, ek_dtype dtype, int lanes)
{
    if (dtype == EK_BOOL)
        return ek_bits_type(e, 1, lanes);
    return ek_stored_type(e, ek_dtype_computed(dtype), lanes);
}

static LLVMValueRef in_every_lane(LLVMTypeRef type, LLVMValueRef constant)
{
    if (!is_vector(type))
        return constant;

    LLVMTypeRef lane = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    LLVMValueRef none = LLVMGetPoison(type);

    return LLVMConstShuffleVector(LLVMConstInsertElement(none, constant, LLVMConstNull(lane)), none,
                                  LLVMConstNull(LLVMVectorType(lane, LLVMGetVectorSize(type))));
}

LLVMValueRef ek_integers(LLVMTypeRef type, int64_t value)
{
    LLVMTypeRef element = ek_element_type(type);
    uint64_t mask = UINT64_MAX >> (64 - LLVMGetIntTypeWidth(element));

    return in_every_lane(type, LLVMConstInt(element, (uint64_t)value & mask, false));
}

LLVMValueRef ek_floats(LLVMTypeRef type, double value)
{
    return in_every_lane(type, LLVMConstReal(ek_element_type(type), value));
}

LLVMValueRef ek_constant_of(LLVMValueRef value)
{
    if (!LLVMIsConstant(value))
        return NULL;

    LLVMValueRef first = ek_lanes_of(value) > 1 ? LLVMGetAggregateElement(value, 0) : value;

    if (!LLVMIsAConstantInt(first) && !LLVMIsAConstantFP(first))
        return NULL;
    return in_every_lane(LLVMTypeOf(value), first) == value ? first : NULL;
}

LLVMValueRef ek_emit_splat(ek_emitter *e, LLVMValueRef value, int lanes)
{
    if (ek_lanes_of(value) == lanes)
        return value;
    assert(ek_lanes_of(value) == 1);

    LLVMValueRef none = LLVMGetPoison(ek_lanes_type(LLVMTypeOf(value), lanes));
    LLVMValueRef first = LLVMBuildInsertElement(e->builder, none, value, ek_int(e, 0), "");

    return LLVMBuildShuffleVector(e->builder, first, none,
                                  LLVMConstNull(ek_bits_type(e, 32, lanes)), "");
}

void ek_match_lanes(ek_emitter *e, LLVMValueRef *values, int count)
{
    int lanes = 1;

    for (int i = 0; i < count; i++)
        lanes = EK_MAX(lanes, ek_lanes_of(values[i]));
    for (int i = 0; i < count; i++)
        values[i] = ek_emit_splat(e, values[i], lanes);
}

LLVMValueRef ek_emit_lane(ek_emitter *e, LLVMValueRef value, int lane)
{
    if (!value || ek_lanes_of(value) == 1)
        return value;
    return LLVMBuildExtractElement(e->builder, value, ek_int(e, lane), "");
}

LLVMValueRef ek_emit_any(ek_emitter *e, LLVMValueRef condition)
{
    if (!condition || ek_lanes_of(condition) == 1)
        return condition;
    return ek_emit_unary(e, "llvm.vector.reduce.or", condition);
}

LLVMValueRef ek_emit_picks(ek_emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks,
                           int count)
{
    LLVMValueRef *mask = EK_NEW(e->arena, LLVMValueRef, count);

    for (int i = 0; i < count; i++)
        mask[i] = ek_integers(ek_bits_type(e, 32, 1), picks[i]);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMConstNull(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

LLVMValueRef ek_emit_intrinsic(ek_emitter *e, const char *name, LLVMTypeRef *overloads,
                               size_t overload_count, LLVMValueRef *args, size_t arg_count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));

    assert(id != 0);

    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(e->module, id, overloads, overload_count);

    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, args,
                          (unsigned)arg_count, "");
}

LLVMValueRef ek_emit_unary(ek_emitter *e, const char *intrinsic, LLVMValueRef a)
{
    return ek_emit_intrinsic(e, intrinsic, (LLVMTypeRef[]){LLVMTypeOf(a)}, 1, &a, 1);
}

LLVMValueRef ek_emit_binary(ek_emitter *e, const char *intrinsic, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);
    return ek_emit_intrinsic(e, intrinsic, (LLVMTypeRef[]){LLVMTypeOf(args[0])}, 1, args, 2);
}

LLVMValueRef ek_int(ek_emitter *e, int64_t value)
{
    return ek_integers(e->index_type, value);
}

/* With no overflow flags: a tile's idle lanes may compute anything, but never poison. */
static LLVMValueRef arithmetic(ek_emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);
    return LLVMBuildBinOp(e->builder, opcode, args[0], args[1], "");
}

LLVMValueRef ek_add(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return arithmetic(e, LLVMAdd, a, b);
}

LLVMValueRef ek_sub(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return arithmetic(e, LLVMSub, a, b);
}

LLVMValueRef ek_mul(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return arithmetic(e, LLVMMul, a, b);
}

LLVMValueRef ek_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return arithmetic(e, LLVMUDiv, a, b);
}

LLVMValueRef ek_rem(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return arithmetic(e, LLVMURem, a, b);
}

LLVMValueRef ek_min(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return ek_emit_binary(e, "llvm.smin", a, b);
}

LLVMValueRef ek_less(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef args[] = {a, b};

    ek_match_lanes(e, args, 2);
    return LLVMBuildICmp(e->builder, LLVMIntSLT, args[0], args[1], "");
}

LLVMValueRef ek_both(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    if (!a || !b)
        return a ? a : b;
    return arithmetic(e, LLVMAnd, a, b);
}

LLVMValueRef ek_or_zero(ek_emitter *e, LLVMValueRef condition, LLVMValueRef value)
{
    if (!condition)
        return value;
    return LLVMBuildSelect(e->builder, condition, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

LLVMValueRef ek_emit_address(ek_emitter *e, LLVMValueRef base, ek_dtype dtype, LLVMValueRef offset)
{
    return LLVMBuildGEP2(e->builder, ek_stored_type(e, dtype, 1), base, &offset, 1, "");
}
