/* Loads and stores, as wide and as well aligned as their offsets are known to allow. */
#include <string.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"
#include "passes/target/cpu.h"

static const ek_buffer *buffer_of(const ek_emitter *e, const ek_access *access)
{
    return &e->kernel->buffers.items[access->buffer];
}

/* The offset of a load that depends on data is an i64, but it fits the index type if it is used. */
static LLVMValueRef offset_value(ek_point_values *v, const ek_expr *offset)
{
    const ek_size *size = ek_expr_as_size(v->e->cx, offset);
    LLVMValueRef value = size ? ek_value_of_size(v, size) : ek_value_held(v, offset);

    return LLVMBuildTrunc(v->e->builder, value, ek_lanes_type(v->e->index_type, ek_lanes_of(value)),
                          "");
}

static int64_t divisor_of_term(ek_point_values *v, const ek_expr *term)
{
    for (int i = 0; ek_is_prim(term, EK_PRIM_MUL) && i < 2; i++) {
        const ek_size *factor = ek_expr_as_size(v->e->cx, term->args[i]);

        if (factor)
            return ek_size_divisor(factor);
    }
    return 1;
}

/* Adds a term to a scalar offset, unless its lanes are spaced unevenly. */
static bool add_term(ek_point_values *v, const ek_expr *term, ek_access *access)
{
    const ek_size *size = ek_expr_as_size(v->e->cx, term);
    int64_t step = 0;

    if (ek_is_prim(term, EK_PRIM_ADD))
        return add_term(v, term->args[0], access) && add_term(v, term->args[1], access);
    if (size && !ek_lanes_step(v, size, &step))
        return false;

    LLVMValueRef first = size ? ek_value_in_first_lane(v, size) : offset_value(v, term);
    int64_t divisor = size ? ek_lanes_divisor(v, size) : divisor_of_term(v, term);

    access->offset = access->offset ? ek_add(v->e, access->offset, first) : first;
    access->divisor = ek_gcd(access->divisor, divisor);
    return ek_lanes_of(first) == 1 && !__builtin_add_overflow(access->step, step, &access->step);
}

ek_access ek_access_of(ek_point_values *v, int buffer, const ek_expr *offset,
                       const ek_expr *condition)
{
    ek_access access = {.buffer = buffer};

    if (!add_term(v, offset, &access))
        access = (ek_access){.buffer = buffer, .offset = offset_value(v, offset), .divisor = 1};
    if (condition && !ek_expr_is_true(condition))
        access.condition = ek_value_held(v, condition);
    access.condition = ek_both(v->e, v->point->active, access.condition);
    return access;
}

static bool is_masked(const ek_access *access)
{
    return access->condition && ek_lanes_of(access->condition) > 1;
}

static bool has_step(const ek_access *access, int64_t step)
{
    return ek_lanes_of(access->offset) == 1 && access->step == step;
}

static ek_access one_lane(ek_emitter *e, const ek_access *access, int lane)
{
    ek_access one = {.buffer = access->buffer, .divisor = 1};
    LLVMValueRef distance = ek_mul(e, ek_int(e, lane), ek_int(e, access->step));

    one.offset = ek_add(e, ek_emit_lane(e, access->offset, lane), distance);
    one.condition = ek_emit_lane(e, access->condition, lane);
    return one;
}

static unsigned alignment_of(const ek_emitter *e, const ek_access *access)
{
    const ek_buffer *buffer = buffer_of(e, access);
    int bytes = ek_dtype_bytes(buffer->dtype);

    return (unsigned)(bytes * ek_gcd(EK_MAX(buffer->alignment / bytes, 1), access->divisor));
}

/* A GPU adds an unsigned 32-bit count of bytes to a uniform base at no cost. */
static LLVMValueRef address_of(ek_emitter *e, const ek_access *access)
{
    ek_dtype dtype = buffer_of(e, access)->dtype;
    LLVMValueRef base = e->buffers[access->buffer];

    if (LLVMGetIntTypeWidth(e->index_type) == 64)
        return ek_emit_address(e, base, dtype, access->offset);

    LLVMValueRef bytes = ek_mul(e, access->offset, ek_int(e, ek_dtype_bytes(dtype)));

    return ek_emit_address(e, base, EK_U8,
                           LLVMBuildZExt(e->builder, bytes, ek_bits_type(e, 64, 1), ""));
}

/* `args[at]` is the address. */
static LLVMValueRef call_masked(ek_emitter *e, const char *intrinsic, const ek_access *access,
                                LLVMTypeRef type, LLVMValueRef *args, unsigned at)
{
    LLVMTypeRef overloads[] = {type, LLVMTypeOf(args[at])};
    LLVMValueRef call = ek_emit_intrinsic(e, intrinsic, overloads, 2, args, 3);

    LLVMSetInstrParamAlignment(call, at + 1, alignment_of(e, access));
    return call;
}

static LLVMValueRef load_always(ek_emitter *e, const ek_access *access, LLVMTypeRef type)
{
    static const char invariant[] = "invariant.load";
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, address_of(e, access), "");

    LLVMSetAlignment(load, alignment_of(e, access));
    if (!buffer_of(e, access)->written)
        LLVMSetMetadata(load, LLVMGetMDKindIDInContext(e->llvm, invariant, strlen(invariant)),
                        LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, NULL, 0)));
    return load;
}

/* Whether idle lanes can read the buffer's start, which costs less than a branch round them. */
static bool has_safe_start(const ek_emitter *e, const ek_access *access, int elements)
{
    return !buffer_of(e, access)->written && buffer_of(e, access)->elements->range.low >= elements;
}

/* A CPU chooses between addresses without a branch, which it cannot do between vectors. */
static LLVMValueRef load_or_zeros(ek_emitter *e, const ek_access *access, LLVMTypeRef type)
{
    LLVMValueRef zeros = LLVMGetLastGlobal(e->module);

    while (zeros && LLVMGetInitializer(zeros) != LLVMConstNull(type))
        zeros = LLVMGetPreviousGlobal(zeros);
    if (!zeros) {
        zeros = LLVMAddGlobal(e->module, type, "zeros");
        LLVMSetInitializer(zeros, LLVMConstNull(type));
        LLVMSetGlobalConstant(zeros, true);
        LLVMSetLinkage(zeros, LLVMPrivateLinkage);
    }

    LLVMValueRef address =
        LLVMBuildSelect(e->builder, access->condition, address_of(e, access), zeros, "");
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, address, "");

    LLVMSetAlignment(load, (unsigned)ek_dtype_bytes(buffer_of(e, access)->dtype));
    return load;
}

/* Consecutive elements, under a scalar condition. */
static LLVMValueRef load_run(ek_emitter *e, ek_access access, int elements)
{
    LLVMTypeRef type = ek_stored_type(e, buffer_of(e, &access)->dtype, elements);

    if (!access.condition)
        return load_always(e, &access, type);
    if (e->target->cpu && elements > 1)
        return load_or_zeros(e, &access, type);
    if (has_safe_start(e, &access, elements)) {
        access.offset = ek_or_zero(e, access.condition, access.offset);
        return ek_or_zero(e, access.condition, load_always(e, &access, type));
    }

    LLVMValueRef result = ek_variable(e, LLVMConstNull(type));
    ek_branch branch = ek_if(e, access.condition);

    ek_set(e, result, load_always(e, &access, type));
    ek_end_if(e, &branch);
    return ek_get(e, result);
}

/* One element for all lanes. It stays a scalar unless the lanes differ in taking part. */
static LLVMValueRef load_shared(ek_emitter *e, ek_access access, int lanes)
{
    LLVMValueRef mask = is_masked(&access) ? access.condition : NULL;

    access.condition = ek_emit_any(e, access.condition);

    LLVMValueRef value = load_run(e, access, 1);

    return mask ? ek_or_zero(e, mask, ek_emit_splat(e, value, lanes)) : value;
}

static LLVMValueRef load_gathered(ek_emitter *e, const ek_access *access, int lanes)
{
    LLVMValueRef result = LLVMConstNull(ek_stored_type(e, buffer_of(e, access)->dtype, lanes));
    bool zero_together = access->condition && has_safe_start(e, access, 1);

    for (int lane = 0; lane < lanes; lane++) {
        ek_access one = one_lane(e, access, lane);

        if (zero_together) {
            one.offset = ek_or_zero(e, one.condition, one.offset);
            one.condition = NULL;
        }
        result =
            LLVMBuildInsertElement(e->builder, result, load_run(e, one, 1), ek_int(e, lane), "");
    }
    return zero_together ? ek_or_zero(e, access->condition, result) : result;
}

/* Every other element, from two runs that overlap by one, so that neither passes the last. */
static LLVMValueRef load_alternate(ek_emitter *e, const ek_access *access, int lanes)
{
    int *picks = EK_NEW(e->arena, int, lanes);
    LLVMValueRef runs[2];

    for (int half = 0; half < 2; half++) {
        int start = half * (lanes - 1);
        ek_access run = {.buffer = access->buffer,
                         .offset = ek_add(e, access->offset, ek_int(e, start)),
                         .step = 1,
                         .divisor = ek_gcd(access->divisor, start),
                         .condition = access->condition};

        for (int i = 0; i < lanes; i++)
            picks[i] = (start + i) % 2 ? lanes : (start + i) / 2;
        if (is_masked(access))
            run.condition = ek_emit_picks(e, access->condition, NULL, picks, lanes);
        runs[half] = ek_access_load(e, &run, lanes);
    }
    for (int i = 0; i < lanes; i++)
        picks[i] = 2 * i + (2 * i >= lanes);
    return ek_emit_picks(e, runs[0], runs[1], picks, lanes);
}

/* When LLVM 22 splits a load with a shuffled mask for AVX2, it can drop a half's mask, or abort. */
static bool can_alternate(const ek_emitter *e, const ek_access *access, int lanes)
{
    return !is_masked(access) ||
           lanes * ek_dtype_bytes(buffer_of(e, access)->dtype) <= e->target->cpu->vector_bytes;
}

LLVMValueRef ek_access_load(ek_emitter *e, const ek_access *access, int lanes)
{
    bool has_masks = ek_hooks_of(e->target)->has_masked_access;

    if (lanes == 1 || has_step(access, 0))
        return load_shared(e, *access, lanes);
    if (has_step(access, 1) && !is_masked(access))
        return load_run(e, *access, lanes);
    if (has_step(access, 1) && has_masks) {
        LLVMTypeRef type = ek_stored_type(e, buffer_of(e, access)->dtype, lanes);
        LLVMValueRef args[] = {address_of(e, access), access->condition, LLVMConstNull(type)};

        return call_masked(e, "llvm.masked.load", access, type, args, 0);
    }
    if (has_step(access, 2) && has_masks && can_alternate(e, access, lanes))
        return load_alternate(e, access, lanes);
    return load_gathered(e, access, lanes);
}

/* Consecutive elements, under a scalar condition. */
static void store_run(ek_emitter *e, const ek_access *access, LLVMValueRef stored)
{
    ek_branch branch = {0};

    if (access->condition)
        branch = ek_if(e, access->condition);
    LLVMSetAlignment(LLVMBuildStore(e->builder, stored, address_of(e, access)),
                     alignment_of(e, access));
    if (access->condition)
        ek_end_if(e, &branch);
}

void ek_access_store(ek_emitter *e, const ek_access *access, LLVMValueRef stored, int lanes)
{
    stored = ek_emit_splat(e, stored, lanes);
    if (lanes == 1 || (has_step(access, 1) && !is_masked(access))) {
        store_run(e, access, stored);
    } else if (has_step(access, 1) && ek_hooks_of(e->target)->has_masked_access) {
        LLVMValueRef args[] = {stored, address_of(e, access), access->condition};

        call_masked(e, "llvm.masked.store", access, LLVMTypeOf(stored), args, 1);
    } else {
        for (int lane = 0; lane < lanes; lane++) {
            ek_access one = one_lane(e, access, lane);

            store_run(e, &one, ek_emit_lane(e, stored, lane));
        }
    }
}
