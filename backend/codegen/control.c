/* Variables, loops and branches. */
#include "backend/codegen/internal.h"

LLVMValueRef ek_variable(ek_emitter *e, LLVMValueRef initial)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);

    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));

    LLVMValueRef variable = LLVMBuildAlloca(e->builder, LLVMTypeOf(initial), "");

    LLVMPositionBuilderAtEnd(e->builder, here);
    ek_set(e, variable, initial);
    return variable;
}

LLVMValueRef ek_get(ek_emitter *e, LLVMValueRef variable)
{
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(variable), variable, "");
}

void ek_set(ek_emitter *e, LLVMValueRef variable, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMGetAllocatedType(variable);

    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        value = ek_emit_splat(e, value, (int)LLVMGetVectorSize(type));
    LLVMBuildStore(e->builder, value, variable);
}

static LLVMBasicBlockRef new_block(ek_emitter *e)
{
    return LLVMAppendBasicBlockInContext(e->llvm, e->function, "");
}

/* Keeps the blocks in the order that they are emitted in. */
static void continue_in(ek_emitter *e, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    LLVMPositionBuilderAtEnd(e->builder, block);
}

ek_loop ek_while_begin(ek_emitter *e)
{
    ek_loop loop = {.head = new_block(e)};

    loop.done = new_block(e);
    LLVMBuildBr(e->builder, loop.head);
    continue_in(e, loop.head);
    return loop;
}

void ek_while_test(ek_emitter *e, const ek_loop *loop, LLVMValueRef condition)
{
    LLVMBasicBlockRef body = new_block(e);

    LLVMBuildCondBr(e->builder, condition, body, loop->done);
    continue_in(e, body);
}

void ek_while_end(ek_emitter *e, const ek_loop *loop)
{
    LLVMBuildBr(e->builder, loop->head);
    continue_in(e, loop->done);
}

ek_loop ek_loop_begin(ek_emitter *e, LLVMValueRef start, LLVMValueRef stop, LLVMValueRef step)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    ek_loop loop = ek_while_begin(e);

    loop.step = step;
    loop.counter = LLVMBuildPhi(e->builder, LLVMTypeOf(start), "");
    LLVMAddIncoming(loop.counter, &start, &before, 1);
    ek_while_test(e, &loop, ek_less(e, loop.counter, stop));
    return loop;
}

void ek_loop_end(ek_emitter *e, ek_loop *loop)
{
    LLVMValueRef next = LLVMBuildNSWAdd(e->builder, loop->counter, loop->step, "");
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(e->builder);

    LLVMAddIncoming(loop->counter, &next, &latch, 1);
    ek_while_end(e, loop);
}

ek_branch ek_if(ek_emitter *e, LLVMValueRef condition)
{
    LLVMBasicBlockRef then = new_block(e);
    ek_branch branch = {.otherwise = new_block(e)};

    /* Until there is an `else`, a false condition goes straight to the end. */
    branch.done = branch.otherwise;
    if (!condition)
        condition = ek_integers(ek_bits_type(e, 1, 1), true);
    LLVMBuildCondBr(e->builder, condition, then, branch.otherwise);
    continue_in(e, then);
    return branch;
}

void ek_else(ek_emitter *e, ek_branch *branch)
{
    branch->done = new_block(e);
    LLVMBuildBr(e->builder, branch->done);
    continue_in(e, branch->otherwise);
}

void ek_end_if(ek_emitter *e, ek_branch *branch)
{
    LLVMBuildBr(e->builder, branch->done);
    continue_in(e, branch->done);
}
