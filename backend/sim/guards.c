/* Puts a check before each instruction that could go wrong: loads, stores and divisions. */
#include <stdio.h>

#include "backend/sim/translator.h"

enum { MAX_PRIVATE_BYTES = 1 << 20 };

/* Added to offsets in LDS and the frame, so that no variable is at null. The check drops it. */
#define OFFSET_BIAS (UINT64_C(1) << 32)

/* By address space. The others are flat, region and buffer pointers. NVPTX has allocas in 0. */
static bool find_space(ek_sim_translator *t, LLVMValueRef pointer, ek_sim_space *space)
{
    static const struct {
        unsigned number;
        ek_sim_space space;
    } spaces[] = {{1, EK_SIM_GLOBAL}, {3, EK_SIM_LDS}, {4, EK_SIM_GLOBAL}, {5, EK_SIM_PRIVATE}};
    unsigned number = LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));

    *space = EK_SIM_PRIVATE;
    if (number == 0 && t->kernel->architecture->family == EK_SIM_HOPPER)
        return true;
    for (size_t i = 0; i < EK_COUNT(spaces); i++) {
        *space = spaces[i].space;
        if (spaces[i].number == number)
            return true;
    }
    return ek_sim_refuse(t, "it uses address space %u", number);
}

static ek_sim_region *add_region(ek_sim_translator *t, LLVMValueRef root, ek_sim_region region)
{
    t->roots[t->kernel->region_count] = root;
    t->kernel->regions[t->kernel->region_count] = region;
    return &t->kernel->regions[t->kernel->region_count++];
}

static bool place_in_lds(ek_sim_translator *t, ek_sim_region *region, size_t alignment)
{
    ek_sim_kernel *kernel = t->kernel;

    region->start = (kernel->lds_size + alignment - 1) / alignment * alignment;
    kernel->lds_size = region->start + region->size;
    kernel->lds_alignment = EK_MAX(kernel->lds_alignment, alignment);
    return kernel->lds_size <= kernel->architecture->lds_bytes ||
           ek_sim_refuse(t, "it needs %zu bytes of LDS, and there are %u", kernel->lds_size,
                         kernel->architecture->lds_bytes);
}

static bool add_global(ek_sim_translator *t, LLVMValueRef global)
{
    size_t length, index = t->kernel->region_count;
    const char *name = LLVMGetValueName2(global, &length);
    ek_sim_region *region = add_region(t, global, (ek_sim_region){0});
    char symbol[64];

    if (!find_space(t, global, &region->space))
        return false;
    if (LLVMIsDeclaration(global))
        return ek_sim_refuse(t, "its variable '%s' is external", name);
    region->size = LLVMABISizeOfType(t->layout, LLVMGlobalGetValueType(global));
    region->is_read_only = region->is_table = region->space != EK_SIM_LDS;
    snprintf(region->name, sizeof region->name, "%s '%.64s'",
             region->is_table ? "table" : "LDS variable", name);
    if (!region->is_table)
        return place_in_lds(t, region,
                            LLVMGetAlignment(global)
                                ? LLVMGetAlignment(global)
                                : LLVMPreferredAlignmentOfGlobal(t->layout, global));
    /* A table stays in the module, under a name by which its address can be asked for. */
    LLVMSetValueName2(global, symbol,
                      (size_t)snprintf(symbol, sizeof symbol, EK_SIM_TABLE_SYMBOL, index));
    LLVMSetLinkage(global, LLVMExternalLinkage);
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    return true;
}

static bool add_globals(ek_sim_translator *t)
{
    for (LLVMValueRef next = LLVMGetFirstGlobal(t->module); next;) {
        LLVMValueRef global = next;

        next = LLVMGetNextGlobal(global);
        if (!LLVMGetFirstUse(global))
            LLVMDeleteGlobal(global);
        else if (!add_global(t, global))
            return false;
    }
    return true;
}

static bool add_private(ek_sim_translator *t, LLVMValueRef alloca)
{
    if (!LLVMIsAAllocaInst(alloca))
        return true;

    LLVMValueRef count = LLVMGetOperand(alloca, 0);
    uint64_t size = LLVMABISizeOfType(t->layout, LLVMGetAllocatedType(alloca));

    if (!LLVMIsAConstantInt(count) ||
        __builtin_mul_overflow(size, LLVMConstIntGetZExtValue(count), &size) ||
        size > MAX_PRIVATE_BYTES || t->kernel->frame_size > MAX_PRIVATE_BYTES)
        return ek_sim_refuse(t, "its private variables may exceed %d bytes", MAX_PRIVATE_BYTES);
    add_region(t, alloca,
               (ek_sim_region){.name = "a private variable",
                               .space = EK_SIM_PRIVATE,
                               .start = ek_sim_reserve(t, size, LLVMGetAlignment(alloca)),
                               .size = size});
    return true;
}

static LLVMValueRef root_of(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer) || LLVMIsAExtractElementInst(pointer) ||
           (LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr))
        pointer = LLVMGetOperand(pointer, 0);
    return pointer;
}

static const ek_sim_region *trace(const ek_sim_translator *t, LLVMValueRef pointer)
{
    LLVMValueRef root = root_of(pointer);

    for (size_t i = 0; i < t->kernel->region_count; i++)
        if (t->roots[i] == root)
            return &t->kernel->regions[i];
    return NULL;
}

/* NULL after a refusal. All stores to LDS share one place in the frame, which moves to grow. */
static ek_sim_access *add_access(ek_sim_translator *t, LLVMValueRef pointer, uint32_t size,
                                 uint32_t alignment, bool writes)
{
    ek_sim_kernel *kernel = t->kernel;
    ek_sim_access *access = &kernel->accesses[kernel->access_count++];

    *access = (ek_sim_access){
        .region = trace(t, pointer), .size = size, .alignment = alignment, .writes = writes};
    if (!find_space(t, pointer, &access->space))
        return NULL;
    if (access->space != EK_SIM_LDS)
        return access;
    kernel->lds_cell_shift =
        EK_MIN(kernel->lds_cell_shift, (unsigned)__builtin_ctz(size | alignment));
    if (writes && size > t->staged_size) {
        t->staged = ek_sim_reserve(t, size, 16);
        t->staged_size = size;
    }
    access->staged = t->staged;
    return access;
}

/* Makes a load or a store use the address that the check returns. `stored` is NULL for a load. */
static bool guard_access(ek_sim_translator *t, LLVMValueRef instruction, LLVMValueRef stored)
{
    static const char streaming[] = "nontemporal";
    unsigned position = stored ? 1 : 0;
    LLVMValueRef pointer = LLVMGetOperand(instruction, position);
    uint64_t size = LLVMStoreSizeOfType(t->layout, LLVMTypeOf(stored ? stored : instruction));
    const ek_sim_access *access =
        add_access(t, pointer, (uint32_t)size, LLVMGetAlignment(instruction), stored != NULL);

    if (!access)
        return false;
    if (stored && access->space == EK_SIM_LDS)
        LLVMSetAlignment(
            LLVMBuildStore(t->builder, stored, ek_sim_build_field(t, t->frame, access->staged)),
            16);

    LLVMValueRef arguments[] = {t->worker, ek_sim_build_address(t, access),
                                LLVMBuildPtrToInt(t->builder, pointer, t->i64, "")};

    LLVMSetOperand(instruction, position,
                   ek_sim_build_call(t, (ek_sim_host_function)ek_sim_reach, t->pointer, arguments,
                                     EK_COUNT(arguments)));
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(t->llvm, streaming, sizeof streaming - 1),
                    NULL);
    return true;
}

/* cp.async(to, from), perhaps with how many of the bytes to read. */
static bool guard_copy(ek_sim_translator *t, LLVMValueRef call)
{
    LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1);
    const ek_sim_access *accesses = add_access(t, to, EK_SIM_COPY_BYTES, EK_SIM_COPY_BYTES, true);

    if (!accesses || !add_access(t, from, EK_SIM_COPY_BYTES, EK_SIM_COPY_BYTES, false))
        return false;

    LLVMValueRef arguments[] = {
        t->worker, ek_sim_build_address(t, accesses), LLVMBuildPtrToInt(t->builder, to, t->i64, ""),
        LLVMBuildPtrToInt(t->builder, from, t->i64, ""),
        LLVMGetNumArgOperands(call) > 2 ? LLVMGetOperand(call, 2)
                                        : LLVMConstInt(t->i32, EK_SIM_COPY_BYTES, false)};

    t->kernel->copies = true;
    ek_sim_build_call(t, (ek_sim_host_function)ek_sim_copy_start, LLVMTypeOf(call), arguments,
                      EK_COUNT(arguments));
    ek_sim_replace(call, NULL);
    return true;
}

/* These divisions are undefined in LLVM IR, and kill an x86 process. */
static void guard_division(ek_sim_translator *t, LLVMValueRef division, bool is_signed)
{
    LLVMBuilderRef b = t->builder;
    LLVMValueRef dividend = LLVMGetOperand(division, 0), divisor = LLVMGetOperand(division, 1);
    LLVMValueRef by_zero = LLVMBuildIsNull(b, divisor, "");
    LLVMValueRef by_minus_one =
        LLVMBuildICmp(b, LLVMIntEQ, divisor, LLVMConstAllOnes(LLVMTypeOf(divisor)), "");

    if (!LLVMIsNull(by_zero))
        ek_sim_build_forbid(t, by_zero, "divides by zero");
    if (!is_signed || LLVMIsNull(by_minus_one))
        return;

    /* Only 0 and the least integer are their own negations. */
    LLVMValueRef least =
        LLVMBuildAnd(b, LLVMBuildICmp(b, LLVMIntEQ, dividend, LLVMBuildNeg(b, dividend, ""), ""),
                     LLVMBuildIsNotNull(b, dividend, ""), "");

    ek_sim_build_forbid(t, LLVMBuildAnd(b, least, by_minus_one, ""),
                        "divides the least integer by -1");
}

/* Whether a load is one of those that stand in for intrinsics. */
static bool reads_own_state(const ek_sim_translator *t, LLVMValueRef load)
{
    LLVMValueRef root = root_of(LLVMGetOperand(load, 0));

    return root == t->worker || root == t->frame;
}

static bool guard(ek_sim_translator *t, LLVMValueRef instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    const ek_sim_intrinsic *intrinsic = ek_sim_intrinsic_of(instruction);

    switch (opcode) {
    case LLVMCall:
        return !intrinsic || !intrinsic->copies || guard_copy(t, instruction);
    case LLVMLoad:
        return reads_own_state(t, instruction) || guard_access(t, instruction, NULL);
    case LLVMStore:
        return guard_access(t, instruction, LLVMGetOperand(instruction, 0));
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        return ek_sim_refuse(t, "it has an atomic operation");
    case LLVMAddrSpaceCast:
        return ek_sim_refuse(t, "it casts between address spaces");
    case LLVMUDiv:
    case LLVMURem:
    case LLVMSDiv:
    case LLVMSRem:
        guard_division(t, instruction, opcode == LLVMSDiv || opcode == LLVMSRem);
        return true;
    case LLVMFence: /* a workgroup runs on one thread */
        ek_sim_replace(instruction, NULL);
        return true;
    case LLVMUnreachable:
        ek_sim_build_forbid(t, LLVMConstAllOnes(LLVMInt1TypeInContext(t->llvm)),
                            "reaches unreachable code");
        return true;
    case LLVMRet:
        LLVMBuildRet(t->builder, LLVMConstNull(t->i32));
        ek_sim_replace(instruction, NULL);
        return true;
    default:
        return true;
    }
}

/* Variables in LDS and in the frame become their offsets. */
static void dissolve_variables(ek_sim_translator *t)
{
    for (size_t i = 0; i < t->kernel->region_count; i++) {
        const ek_sim_region *region = &t->kernel->regions[i];
        LLVMValueRef root = t->roots[i];

        if (region->space == EK_SIM_GLOBAL)
            continue;

        LLVMValueRef offset = LLVMConstInt(t->i64, OFFSET_BIAS + region->start, false);

        LLVMReplaceAllUsesWith(root, LLVMConstIntToPtr(offset, LLVMTypeOf(root)));
        if (region->space == EK_SIM_LDS)
            LLVMDeleteGlobal(root);
        else
            LLVMInstructionEraseFromParent(root);
    }
}

bool ek_sim_guard_instructions(ek_sim_translator *t)
{
    if (!add_globals(t) || !ek_sim_visit(t, add_private) || !ek_sim_visit(t, guard))
        return false;
    dissolve_variables(t);
    return true;
}
