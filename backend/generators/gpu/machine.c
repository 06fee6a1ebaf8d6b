/* The machine hooks: what all GPUs share, and the way to each maker's instructions. */
#include "backend/generators/gpu/machine.h"

#include <assert.h>

#include "backend/generators/gpu/instructions.h"

enum { LDS_ADDRESS_SPACE = 3, MOST_LANES = 32 };

static const ek_instructions *instructions(const ek_emitter *e)
{
    return e->target->machine == EK_MACHINE_NVPTX ? &ek_nvidia_instructions : &ek_amd_instructions;
}

LLVMValueRef ek_emit_group_number(ek_emitter *e, const ek_size *groups, ek_branch *spare)
{
    const ek_stage *stage = &e->solution->stages[e->stage];
    LLVMValueRef number = ek_int(e, 0);

    for (int axis = 2; axis >= 0; axis--)
        if (stage->grid[axis])
            number = ek_add(e, ek_mul(e, number, ek_emit_size(e, NULL, stage->grid[axis])),
                            ek_emit_group_id(e, axis));
    *spare = ek_if(e, stage->grid[1] ? ek_less(e, number, ek_emit_size(e, NULL, groups)) : NULL);
    return number;
}

ek_own_rows ek_own_rows_begin(ek_emitter *e, int width)
{
    int64_t block = e->solution->stages[e->stage].block;
    const ek_size *groups = ek_size_ceil_div(e->cx, e->kernel->rows.points, block * width);
    ek_own_rows rows;
    LLVMValueRef thread = ek_mul(e, ek_emit_group_number(e, groups, &rows.spare), ek_int(e, block));

    rows.first = ek_mul(e, ek_add(e, thread, ek_emit_thread_id(e)), ek_int(e, width));
    rows.inside = ek_if(e, ek_less(e, rows.first, ek_emit_points(e, &e->kernel->rows)));
    return rows;
}

void ek_own_rows_end(ek_emitter *e, ek_own_rows *rows)
{
    ek_end_if(e, &rows->inside);
    ek_end_if(e, &rows->spare);
}

LLVMValueRef ek_emit_points(ek_emitter *e, const ek_axes *axes)
{
    return ek_emit_size(e, NULL, axes->points);
}

LLVMValueRef ek_take_digit(ek_emitter *e, LLVMValueRef *number, LLVMValueRef radix)
{
    LLVMValueRef digit = ek_rem(e, *number, radix);

    *number = ek_div(e, *number, radix);
    return digit;
}

LLVMValueRef ek_emit_chiplet_order(ek_emitter *e, LLVMValueRef group, LLVMValueRef groups)
{
    int chiplets = e->target->gpu->chiplets;
    LLVMValueRef chiplet = ek_rem(e, group, ek_int(e, chiplets));
    LLVMValueRef turn = ek_div(e, group, ek_int(e, chiplets));

    return ek_add(e, ek_emit_part_start(e, groups, chiplet, ek_int(e, chiplets)), turn);
}

LLVMValueRef ek_emit_bit_map(ek_emitter *e, const ek_bit_map *map, LLVMValueRef number, int limit)
{
    LLVMValueRef image = ek_int(e, 0);

    /* Bits that move by the same distance move together. */
    for (int shift = 1 - EK_MAP_BITS; shift < 24; shift++) {
        int mask = 0;
        for (int bit = EK_MAX(-shift, 0); bit < EK_MAP_BITS && 1 << bit < limit && bit + shift < 24;
             bit++)
            mask |= (map->images[bit] >> (bit + shift) & 1) << bit;
        if (!mask)
            continue;

        LLVMValueRef bits = LLVMBuildAnd(e->builder, number, ek_int(e, mask), "");
        bits = shift < 0 ? LLVMBuildLShr(e->builder, bits, ek_int(e, -shift), "")
                         : LLVMBuildShl(e->builder, bits, ek_int(e, shift), "");
        image = LLVMBuildXor(e->builder, image, bits, "");
    }
    return image;
}

LLVMValueRef ek_emit_lds(ek_emitter *e, int bytes)
{
    LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(e->llvm), (uint64_t)bytes);
    LLVMValueRef lds = LLVMAddGlobalInAddressSpace(e->module, type, "lds", LDS_ADDRESS_SPACE);

    LLVMSetLinkage(lds, LLVMInternalLinkage);
    LLVMSetInitializer(lds, LLVMGetPoison(type));
    LLVMSetAlignment(lds, EK_WIDEST_ACCESS);
    return lds;
}

LLVMValueRef ek_emit_load(ek_emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int alignment)
{
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, pointer, "");

    LLVMSetAlignment(load, (unsigned)EK_MIN(alignment, EK_WIDEST_ACCESS));
    return load;
}

void ek_emit_store(ek_emitter *e, LLVMValueRef value, LLVMValueRef pointer, int alignment)
{
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, pointer),
                     (unsigned)EK_MIN(alignment, EK_WIDEST_ACCESS));
}

void ek_emit_barrier(ek_emitter *e)
{
    instructions(e)->barrier(e);
}

void ek_emit_schedule_fence(ek_emitter *e)
{
    if (instructions(e)->schedule_fence)
        instructions(e)->schedule_fence(e);
}

LLVMValueRef ek_emit_uniform(ek_emitter *e, LLVMValueRef index)
{
    LLVMTypeRef type = LLVMInt32TypeInContext(e->llvm);
    LLVMValueRef value = LLVMBuildIntCast2(e->builder, index, type, false, "");

    if (instructions(e)->uniform)
        value = instructions(e)->uniform(e, value);
    return LLVMBuildIntCast2(e->builder, value, e->index_type, false, "");
}

static unsigned scalar_bits(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMFloatTypeKind:
        return 32;
    case LLVMDoubleTypeKind:
        return 64;
    default:
        return LLVMGetIntTypeWidth(type);
    }
}

/* The instruction moves 32 bits, so a narrower scalar is widened, and a wider one halved. */
static LLVMValueRef exchange_scalar(ek_emitter *e, LLVMValueRef scalar, int distance)
{
    LLVMBuilderRef b = e->builder;
    unsigned bits = scalar_bits(LLVMTypeOf(scalar)), words = (bits + 31) / 32;
    LLVMTypeRef integer = LLVMIntTypeInContext(e->llvm, bits);
    LLVMTypeRef padded = LLVMIntTypeInContext(e->llvm, 32 * words);
    LLVMValueRef value = LLVMBuildBitCast(b, scalar, integer, ""), moved[2];

    value = LLVMBuildBitCast(b, LLVMBuildIntCast2(b, value, padded, false, ""),
                             ek_stored_type(e, EK_I32, (int)words), "");
    for (int i = 0; i < (int)words; i++)
        moved[i] = instructions(e)->exchange(e, ek_vector_slice(e, value, i, 1), distance);
    value = LLVMBuildBitCast(b, ek_vector_join(e, moved, (int)words), padded, "");
    return LLVMBuildBitCast(b, LLVMBuildIntCast2(b, value, integer, false, ""), LLVMTypeOf(scalar),
                            "");
}

LLVMValueRef ek_emit_exchange(ek_emitter *e, LLVMValueRef value, int distance)
{
    LLVMValueRef moved[MOST_LANES];
    int lanes = ek_lanes_of(value);

    for (int i = 0; i < lanes; i++)
        moved[i] = exchange_scalar(e, ek_vector_slice(e, value, i, 1), distance);
    return ek_vector_join(e, moved, lanes);
}

LLVMValueRef ek_emit_exp2(ek_emitter *e, LLVMValueRef value)
{
    LLVMValueRef powers[MOST_LANES];
    int lanes = ek_lanes_of(value);

    for (int i = 0; i < lanes; i++)
        powers[i] = instructions(e)->exp2(e, ek_vector_slice(e, value, i, 1));
    return ek_vector_join(e, powers, lanes);
}

LLVMValueRef ek_emit_matrix_op(ek_emitter *e, const ek_matrix_op *op, LLVMValueRef a,
                               LLVMValueRef b, LLVMValueRef c)
{
    if (op->call == EK_CALL_PLAIN)
        return ek_emit_multiply_add(e, op->accumulator, a, b, c);
    return instructions(e)->matrix_op(e, op, a, b, c);
}

LLVMValueRef ek_vector_pick(ek_emitter *e, LLVMValueRef vector, const int *lanes, int count)
{
    LLVMValueRef mask[MOST_LANES];

    assert(count <= MOST_LANES);
    if (ek_lanes_of(vector) == 1)
        return ek_emit_splat(e, vector, count);
    if (count == 1)
        return LLVMBuildExtractElement(e->builder, vector, ek_word(e, lanes[0]), "");
    for (int i = 0; i < count; i++)
        mask[i] = ek_word(e, lanes[i]);
    return LLVMBuildShuffleVector(e->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

LLVMValueRef ek_vector_slice(ek_emitter *e, LLVMValueRef vector, int first, int count)
{
    int lanes[MOST_LANES] = {0};

    if (count == ek_lanes_of(vector))
        return vector;
    for (int i = 0; i < count; i++)
        lanes[i] = first + i;
    return ek_vector_pick(e, vector, lanes, count);
}

LLVMValueRef ek_vector_join(ek_emitter *e, const LLVMValueRef *scalars, int count)
{
    assert(count > 0);
    if (count == 1)
        return scalars[0];

    LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalars[0]), (unsigned)count));
    for (int i = 0; i < count; i++)
        vector = LLVMBuildInsertElement(e->builder, vector, scalars[i], ek_word(e, i), "");
    return vector;
}
