/* Turns a kernel's bitcode into a module for the host, with the lane's code as its one function. */
#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

#include "backend/sim/translator.h"

enum { CACHE_LINE = 64, WIDEST_CELL_SHIFT = 4 };

/* With no handler, LLVM would print an error and exit. */
static void keep_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *kernel)
{
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
        return;

    char *text = LLVMGetDiagInfoDescription(diagnostic);

    ek_sim_kernel_accept(kernel, LLVMCreateStringError(text));
    LLVMDisposeMessage(text);
}

static bool parse(ek_sim_translator *t, const char *bitcode, size_t size)
{
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode, size, "");
    bool failed = LLVMParseBitcodeInContext2(t->llvm, buffer, &t->kernel->module);

    LLVMDisposeMemoryBuffer(buffer);
    t->module = t->kernel->module;
    if (failed)
        return ek_sim_refuse(t, "its bitcode is damaged: %s", t->kernel->complaint.text);
    if (LLVMVerifyModule(t->module, LLVMReturnStatusAction, NULL))
        return ek_sim_refuse(t, "its module is not valid");
    LLVMStripModuleDebugInfo(t->module);
    /* The GPU's code generator does the same: a masked access is an access for each element. */
    return ek_sim_run_passes(t, "scalarize-masked-mem-intrin");
}

static bool is_nvidia(const ek_sim_translator *t)
{
    return t->kernel->architecture->family == EK_SIM_HOPPER;
}

static LLVMValueRef find_kernel(ek_sim_translator *t)
{
    unsigned convention = is_nvidia(t) ? LLVMPTXKernelCallConv : LLVMAMDGPUKERNELCallConv;

    for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f))
        if (LLVMGetFunctionCallConv(f) == convention && !LLVMIsDeclaration(f))
            return f;
    ek_sim_refuse(t, "its module has no kernel");
    return NULL;
}

/* The attribute is "MOST" or "LEAST,MOST". */
static uint32_t read_max_block(const ek_sim_translator *t, LLVMValueRef original)
{
    const char *key = is_nvidia(t) ? "nvvm.maxntid" : "amdgpu-flat-work-group-size";
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(original, LLVMAttributeFunctionIndex,
                                                               key, (unsigned)strlen(key));
    unsigned length = 0;
    const char *range = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
    const char *comma = memchr(range, ',', length);
    unsigned long most = length ? strtoul(comma ? comma + 1 : range, NULL, 10) : EK_SIM_MAX_BLOCK;

    return (uint32_t)EK_MIN(most, (unsigned long)EK_SIM_MAX_BLOCK);
}

/* The code holds addresses in these tables, so they get room for the worst case and never move. */
static bool allocate_tables(ek_sim_translator *t, LLVMValueRef original)
{
    ek_sim_kernel *kernel = t->kernel;
    size_t regions = LLVMCountParams(original) + 1, instructions = 1, calls = 1;

    for (LLVMValueRef g = LLVMGetFirstGlobal(t->module); g; g = LLVMGetNextGlobal(g))
        regions++;
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(original); b; b = LLVMGetNextBasicBlock(b)) {
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
            instructions++;
            calls += LLVMIsACallInst(i) != NULL;
            regions += LLVMIsAAllocaInst(i) != NULL;
        }
    }
    kernel->parameters = calloc(regions, sizeof *kernel->parameters);
    kernel->arguments = calloc(regions, sizeof *kernel->arguments);
    kernel->regions = calloc(regions, sizeof *kernel->regions);
    kernel->accesses = calloc(instructions + calls, sizeof *kernel->accesses);
    kernel->steps = calloc(calls, sizeof *kernel->steps);
    kernel->stops = calloc(calls, sizeof *kernel->stops);
    t->roots = (LLVMValueRef *)calloc(regions, sizeof(LLVMValueRef));
    t->cuts = (LLVMBasicBlockRef *)calloc(calls, sizeof(LLVMBasicBlockRef));
    t->slots = calloc(calls * EK_COUNT(kernel->steps->operands) + instructions, sizeof *t->slots);
    return (kernel->parameters && kernel->arguments && kernel->regions && kernel->accesses &&
            kernel->steps && kernel->stops && t->roots && t->cuts && t->slots) ||
           ek_sim_refuse(t, "out of memory");
}

static bool is_read_only(LLVMValueRef parameter, unsigned index)
{
    static const char name[] = "readonly";
    unsigned kind = LLVMGetEnumAttributeKindForName(name, sizeof name - 1);

    return LLVMGetEnumAttributeAtIndex(LLVMGetParamParent(parameter), index + 1, kind) != NULL;
}

static bool load_argument(ek_sim_translator *t, LLVMValueRef parameter)
{
    ek_sim_kernel *kernel = t->kernel;
    size_t index = kernel->parameter_count++;
    LLVMTypeRef type = LLVMTypeOf(parameter);
    uint64_t size = LLVMABISizeOfType(t->layout, type);
    bool is_pointer = LLVMGetTypeKind(type) == LLVMPointerTypeKind;

    if (size == 0 || size > sizeof *kernel->arguments)
        return ek_sim_refuse(t, "parameter %zu is neither a pointer nor a scalar", index);
    kernel->parameters[index] = (ek_sim_parameter){.size = size, .is_pointer = is_pointer};
    kernel->regions[index].is_read_only = is_read_only(parameter, (unsigned)index);
    t->roots[kernel->region_count++] =
        LLVMBuildLoad2(t->builder, type, ek_sim_build_address(t, &kernel->arguments[index]), "");
    LLVMReplaceAllUsesWith(parameter, t->roots[index]);
    return true;
}

/* Moves the kernel's blocks into a function of type ek_sim_code, with none of its attributes. */
static bool adopt_body(ek_sim_translator *t, LLVMValueRef original)
{
    LLVMTypeRef parameters[] = {t->pointer, t->pointer, t->i32};
    LLVMBasicBlockRef block;

    t->function = LLVMAddFunction(t->module, EK_SIM_CODE_SYMBOL,
                                  LLVMFunctionType(t->i32, parameters, 3, false));
    t->worker = LLVMGetParam(t->function, 0);
    t->frame = LLVMGetParam(t->function, 1);
    LLVMPositionBuilderAtEnd(t->builder, LLVMAppendBasicBlockInContext(t->llvm, t->function, ""));
    for (LLVMValueRef p = LLVMGetFirstParam(original); p; p = LLVMGetNextParam(p))
        if (!load_argument(t, p))
            return false;
    LLVMBuildBr(t->builder, LLVMGetEntryBasicBlock(original));
    while ((block = LLVMGetFirstBasicBlock(original))) {
        LLVMRemoveBasicBlockFromParent(block);
        LLVMAppendExistingBasicBlock(t->function, block);
    }
    return true;
}

static void retarget(ek_sim_translator *t, LLVMTargetMachineRef host)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(host);
    char *triple = LLVMGetTargetMachineTriple(host);

    LLVMSetTarget(t->module, triple);
    LLVMSetModuleDataLayout(t->module, layout);
    LLVMSetModuleInlineAsm2(t->module, "", 0);
    t->layout = LLVMGetModuleDataLayout(t->module);
    LLVMDisposeMessage(triple);
    LLVMDisposeTargetData(layout);
}

/* The kernel calls only intrinsics, so any other function is GPU code that nothing runs. */
static void drop_other_functions(ek_sim_translator *t)
{
    for (LLVMValueRef next = LLVMGetFirstFunction(t->module); next;) {
        LLVMValueRef function = next;

        next = LLVMGetNextFunction(function);
        if (function != t->function && !LLVMGetIntrinsicID(function)) {
            LLVMReplaceAllUsesWith(function, LLVMGetPoison(LLVMTypeOf(function)));
            LLVMDeleteFunction(function);
        }
    }
}

static bool translate(ek_sim_translator *t, LLVMTargetMachineRef host)
{
    LLVMValueRef original = find_kernel(t);

    if (!original || !allocate_tables(t, original))
        return false;
    t->kernel->max_block = read_max_block(t, original);
    retarget(t, host);
    if (!adopt_body(t, original) || !ek_sim_lower_intrinsics(t) || !ek_sim_guard_instructions(t))
        return false;
    drop_other_functions(t);
    return ek_sim_place_stops(t) && ek_sim_make_resumable(t);
}

ek_sim_status ek_sim_kernel_translate(ek_sim_kernel *kernel, const char *bitcode, size_t size,
                                      LLVMTargetMachineRef host, ek_sim_message *error)
{
    LLVMContextRef llvm = LLVMContextCreate();
    ek_sim_translator t = {
        .kernel = kernel,
        .error = error,
        .llvm = llvm,
        .builder = LLVMCreateBuilderInContext(llvm),
        .i32 = LLVMInt32TypeInContext(llvm),
        .i64 = LLVMInt64TypeInContext(llvm),
        .pointer = LLVMPointerTypeInContext(llvm, 0),
    };

    kernel->llvm = llvm;
    kernel->stop_count = 1;
    kernel->frame_size = sizeof(ek_sim_lane);
    kernel->frame_alignment = kernel->lds_alignment = CACHE_LINE;
    kernel->lds_cell_shift = WIDEST_CELL_SHIFT;
    LLVMContextSetDiagnosticHandler(llvm, keep_diagnostic, kernel);
    LLVMContextSetDiscardValueNames(llvm, true);

    bool translated = parse(&t, bitcode, size) && translate(&t, host);

    LLVMDisposeBuilder(t.builder);
    free((void *)t.roots);
    free((void *)t.cuts);
    free(t.slots);
    return translated ? EK_SIM_OK : EK_SIM_BAD_IMAGE;
}
