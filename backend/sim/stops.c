/*
 * Cuts a kernel at its stops, and makes it resumable there.
 *
 * A wave operation touches no memory, so it is put off until its result is needed. All that were
 * put off then share one stop: a tile's worth of matrix instructions costs one switch of lanes.
 */
#include "backend/sim/translator.h"

enum { SLOT_ALIGNMENT = 16 };

static const ek_sim_slot *find_slot(const ek_sim_translator *t, LLVMValueRef value)
{
    for (size_t i = 0; i < t->slot_count; i++)
        if (t->slots[i].value == value)
            return &t->slots[i];
    return NULL;
}

static uint32_t add_slot(ek_sim_translator *t, LLVMValueRef value, bool is_result)
{
    uint64_t size = LLVMStoreSizeOfType(t->layout, LLVMTypeOf(value));
    uint32_t offset = ek_sim_reserve(t, size, size < SLOT_ALIGNMENT ? 4 : SLOT_ALIGNMENT);

    t->slots[t->slot_count++] = (ek_sim_slot){value, offset, is_result};
    return offset;
}

static uint32_t pass_operand(ek_sim_translator *t, LLVMValueRef value)
{
    const ek_sim_slot *slot = find_slot(t, value);

    if (slot)
        return slot->offset;

    uint32_t offset = add_slot(t, value, false);

    LLVMSetAlignment(LLVMBuildStore(t->builder, value, ek_sim_build_field(t, t->frame, offset)), 4);
    return offset;
}

static bool is_set(LLVMValueRef call, unsigned position)
{
    return !LLVMIsNull(LLVMGetOperand(call, position));
}

/* Finds A, B and C among the operands, and reads the constants round them. */
static bool read_product(ek_sim_translator *t, LLVMValueRef call, ek_sim_product *product,
                         unsigned positions[3])
{
    const char *name = ek_sim_callee_name(call);

    if (!ek_sim_product_init(product, t->kernel->architecture, name))
        return ek_sim_refuse(t, "it calls %s", name);
    if (LLVMTypeOf(LLVMGetOperand(call, 0)) == LLVMInt1TypeInContext(t->llvm)) {
        /* A is signed, A, B is signed, B, C, saturate */
        product->formats[0] = is_set(call, 0) ? EK_SIM_I8 : EK_SIM_U8;
        product->formats[1] = is_set(call, 2) ? EK_SIM_I8 : EK_SIM_U8;
        product->saturates = is_set(call, 5);
        positions[0] = 1, positions[1] = 3, positions[2] = 4;
        return true;
    }
    for (unsigned i = 3; i < LLVMGetNumArgOperands(call); i++)
        if (is_set(call, i))
            return ek_sim_refuse(t, "it calls %s with a broadcast modifier", name);
    return true;
}

static bool put_off(ek_sim_translator *t, LLVMValueRef call, const ek_sim_intrinsic *intrinsic)
{
    ek_sim_step *step = &t->kernel->steps[t->kernel->step_count++];
    unsigned positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

    step->run = intrinsic->operation;
    step->product.formats[0] = intrinsic->format;
    if (step->run == ek_sim_multiply && !read_product(t, call, &step->product, positions))
        return false;
    for (unsigned i = 0; i < (step->product.matrix ? 3 : LLVMGetNumArgOperands(call)); i++)
        step->operands[i] = pass_operand(t, LLVMGetOperand(call, positions[i]));
    step->result = add_slot(t, call, true);
    step->result_size = (uint32_t)LLVMStoreSizeOfType(t->layout, LLVMTypeOf(call));
    return true;
}

/* Moves what comes before an instruction into a new block, which takes over the predecessors. */
static LLVMBasicBlockRef cut_before(ek_sim_translator *t, LLVMValueRef instruction)
{
    LLVMBasicBlockRef after = LLVMGetInstructionParent(instruction);
    LLVMBasicBlockRef before = LLVMInsertBasicBlockInContext(t->llvm, after, "");
    LLVMValueRef last = LLVMGetBasicBlockTerminator(after), first;

    /* With its terminator on, replacing a block would also change the phis of its successors. */
    LLVMInstructionRemoveFromParent(last);
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(after), LLVMBasicBlockAsValue(before));
    LLVMPositionBuilderAtEnd(t->builder, after);
    LLVMInsertIntoBuilder(t->builder, last);

    LLVMPositionBuilderAtEnd(t->builder, before);
    while ((first = LLVMGetFirstInstruction(after)) != instruction) {
        LLVMInstructionRemoveFromParent(first);
        LLVMInsertIntoBuilder(t->builder, first);
    }
    LLVMBuildBr(t->builder, after);
    return before;
}

/* The stop that is being filled. */
static ek_sim_stop *next_stop(const ek_sim_translator *t)
{
    return &t->kernel->stops[t->kernel->stop_count];
}

static void stop_before(ek_sim_translator *t, LLVMValueRef instruction)
{
    ek_sim_kernel *kernel = t->kernel;
    ek_sim_stop *stop = next_stop(t), *previous = stop - 1;

    stop->first_step = previous->first_step + previous->step_count;
    stop->step_count = kernel->step_count - stop->first_step;
    t->cuts[kernel->stop_count++] = cut_before(t, instruction);
    LLVMPositionBuilderBefore(t->builder, instruction);
    for (const ek_sim_slot *slot = t->slots; slot < t->slots + t->slot_count; slot++) {
        if (!slot->is_result)
            continue;

        LLVMValueRef result = LLVMBuildLoad2(t->builder, LLVMTypeOf(slot->value),
                                             ek_sim_build_field(t, t->frame, slot->offset), "");

        LLVMSetAlignment(result, 4);
        ek_sim_replace(slot->value, result);
    }
    t->slot_count = 0;
}

static bool needs_results(const ek_sim_translator *t, LLVMValueRef instruction)
{
    if (t->slot_count == 0)
        return false;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        const ek_sim_slot *slot = find_slot(t, LLVMGetOperand(instruction, (unsigned)i));

        if (slot && slot->is_result)
            return true;
    }
    return LLVMIsATerminatorInst(instruction) != NULL;
}

/* NVIDIA's results are structs of words. A word of one that is put off is put off with it. */
static bool put_off_word(ek_sim_translator *t, LLVMValueRef instruction)
{
    const ek_sim_slot *whole =
        LLVMIsAExtractValueInst(instruction) ? find_slot(t, LLVMGetOperand(instruction, 0)) : NULL;

    if (whole)
        t->slots[t->slot_count++] =
            (ek_sim_slot){instruction, whole->offset + 4 * LLVMGetIndices(instruction)[0], true};
    return whole != NULL;
}

static bool place_stop(ek_sim_translator *t, LLVMValueRef instruction)
{
    const ek_sim_intrinsic *intrinsic = ek_sim_intrinsic_of(instruction);

    if (intrinsic && intrinsic->operation) {
        const ek_sim_step *step = &t->kernel->steps[t->kernel->step_count];

        if (!put_off(t, instruction, intrinsic))
            return false;
        if (!next_stop(t)->intrinsic)
            next_stop(t)->intrinsic =
                step->product.matrix ? step->product.matrix->intrinsic : intrinsic->name;
    } else if (intrinsic && intrinsic->order != EK_SIM_ORDERS_NOTHING) {
        *next_stop(t) = (ek_sim_stop){.intrinsic = intrinsic->name, .order = intrinsic->order};
        stop_before(t, instruction);
        ek_sim_replace(instruction, NULL);
    } else if (!put_off_word(t, instruction) && needs_results(t, instruction)) {
        stop_before(t, instruction);
    }
    return true;
}

bool ek_sim_place_stops(ek_sim_translator *t)
{
    return ek_sim_visit(t, place_stop);
}

/* The address is built anew at each use, where it folds into the load or store. */
static void move_to_frame(ek_sim_translator *t, LLVMValueRef variable)
{
    uint32_t offset =
        ek_sim_reserve(t, LLVMABISizeOfType(t->layout, LLVMGetAllocatedType(variable)),
                       LLVMGetAlignment(variable));
    LLVMUseRef use;

    while ((use = LLVMGetFirstUse(variable))) {
        LLVMValueRef user = LLVMGetUser(use);

        LLVMPositionBuilderBefore(t->builder, user);
        LLVMSetOperand(user, LLVMIsAStoreInst(user) ? 1 : 0,
                       ek_sim_build_field(t, t->frame, offset));
    }
    LLVMInstructionEraseFromParent(variable);
}

/* Each stop returns its number, and a new entry block goes on from the stop that it is given. */
static void add_dispatch(ek_sim_translator *t)
{
    LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(t->function);
    unsigned count = (unsigned)t->kernel->stop_count;

    LLVMPositionBuilderAtEnd(t->builder, LLVMInsertBasicBlockInContext(t->llvm, start, ""));

    LLVMValueRef dispatch = LLVMBuildSwitch(t->builder, LLVMGetParam(t->function, 2), start, count);

    for (unsigned stop = 1; stop < count; stop++) {
        LLVMValueRef number = LLVMConstInt(t->i32, stop, false);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(t->cuts[stop]);

        LLVMAddCase(dispatch, number, LLVMGetSuccessor(branch, 0));
        LLVMInstructionEraseFromParent(branch);
        LLVMPositionBuilderAtEnd(t->builder, t->cuts[stop]);
        LLVMBuildRet(t->builder, number);
    }
}

bool ek_sim_make_resumable(ek_sim_translator *t)
{
    if (t->kernel->stop_count == 1)
        return true;
    /* Once no value outlives its block but in a variable, any block can be entered afresh. */
    if (!ek_sim_run_passes(t, "reg2mem"))
        return false;

    LLVMValueRef first;

    while (LLVMIsAAllocaInst(first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(t->function))))
        move_to_frame(t, first);
    add_dispatch(t);
    return true;
}
