/* LLVM's share of compiling: a short pass list, then its code generator. No arena is used here. */
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdio.h>

#include "backend/codegen/machine.h"
#include "backend/compile/ptx.h"
#include "backend/compile/unit.h"

/* Generators vectorise and unroll, so all that is left is to tidy up and to hoist. */
const char ek_llvm_passes[] = "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
                              "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

static void register_targets(void)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
}

void ek_llvm_initialize(void)
{
    static pthread_once_t registered = PTHREAD_ONCE_INIT;

    pthread_once(&registered, register_targets);
}

void ek_fault_set(char *fault, const char *message)
{
    if (!fault[0])
        (void)snprintf(fault, EK_FAULT_LENGTH, "%s", message[0] ? message : "no reason given");
}

static void take_fault(char *fault, char *message)
{
    ek_fault_set(fault, message);
    LLVMDisposeMessage(message);
}

LLVMTargetMachineRef ek_llvm_machine_create(const ek_target *target, char *fault)
{
    LLVMTargetRef backend;
    char *message;

    ek_llvm_initialize();
    if (LLVMGetTargetFromTriple(target->triple, &backend, &message)) {
        take_fault(fault, message);
        return NULL;
    }
    return LLVMCreateTargetMachine(backend, target->triple, target->processor, target->features,
                                   LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
}

static void handle_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *fault)
{
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        take_fault(fault, LLVMGetDiagInfoDescription(diagnostic));
}

LLVMContextRef ek_llvm_context_create(char *fault)
{
    LLVMContextRef llvm = LLVMContextCreate();

    LLVMContextSetDiagnosticHandler(llvm, handle_diagnostic, fault);
    LLVMContextSetDiscardValueNames(llvm, true);
    return llvm;
}

ek_bytes ek_llvm_bytes(LLVMMemoryBufferRef buffer)
{
    return (ek_bytes){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

void ek_llvm_context_release(void *llvm)
{
    LLVMContextDispose(llvm);
}

void ek_llvm_buffer_release(void *buffer)
{
    LLVMDisposeMemoryBuffer(buffer);
}

void ek_llvm_message_release(void *message)
{
    LLVMDisposeMessage(message);
}

static void run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, char *fault)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, ek_llvm_passes, machine, options);

    LLVMDisposePassBuilderOptions(options);
    if (error) {
        char *message = LLVMGetErrorMessage(error);

        ek_fault_set(fault, message);
        LLVMDisposeErrorMessage(message);
    }
}

LLVMModuleRef ek_function_optimise(const ek_function *function, LLVMContextRef llvm,
                                   LLVMTargetMachineRef machine, char *fault)
{
    LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
        function->bitcode.data, function->bitcode.size, "einkorn", false);
    LLVMModuleRef module;
    bool unreadable = LLVMParseBitcodeInContext2(llvm, bitcode, &module);

    LLVMDisposeMemoryBuffer(bitcode);
    if (unreadable) {
        ek_fault_set(fault, "its bitcode cannot be read back");
        return NULL;
    }
    if (*function->symbol)
        LLVMSetValueName(LLVMGetNamedFunction(module, EK_UNNAMED_FUNCTION), function->symbol);
    run_passes(module, machine, fault);
    return fault[0] ? NULL : module;
}

LLVMMemoryBufferRef ek_llvm_emit(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                 LLVMCodeGenFileType kind, char *fault)
{
    LLVMMemoryBufferRef output = NULL;
    char *message;

    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, kind, &message, &output))
        take_fault(fault, message);

    /* An error that went to the handler still counts as success above. */
    if (fault[0] && output)
        LLVMDisposeMemoryBuffer(output);
    return fault[0] ? NULL : output;
}

/* Adds SYMBOL.sim, which holds the module as it is now, for the simulator to run. */
static void embed_bitcode(LLVMModuleRef module, const char *symbol, unsigned address_space)
{
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
    LLVMValueRef bytes =
        LLVMConstStringInContext2(LLVMGetModuleContext(module), LLVMGetBufferStart(bitcode),
                                  LLVMGetBufferSize(bitcode), true);
    char name[EK_SYMBOL_LENGTH + sizeof ".sim"];

    LLVMDisposeMemoryBuffer(bitcode);
    (void)snprintf(name, sizeof name, "%s.sim", symbol);

    LLVMValueRef global =
        LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(bytes), name, address_space);

    LLVMSetInitializer(global, bytes);
    LLVMSetGlobalConstant(global, true);
    LLVMSetVisibility(global, LLVMProtectedVisibility);
    LLVMSetAlignment(global, sizeof(uint64_t));
}

void ek_unit_compile(ek_unit *unit, const ek_compilation *c, LLVMTargetMachineRef machine)
{
    LLVMContextRef llvm = ek_llvm_context_create(unit->fault);
    LLVMModuleRef module = ek_function_optimise(&unit->function, llvm, machine, unit->fault);
    bool is_text = c->target->machine == EK_MACHINE_NVPTX;

    if (module && unit->kernel && is_text)
        ek_ptx_prepare(module, unit->function.symbol, c->options->for_simulator);
    else if (module && unit->kernel && c->options->for_simulator && c->target->gpu)
        embed_bitcode(module, unit->function.symbol, ek_hooks_of(c->target)->constant_space);
    if (module)
        unit->compiled =
            ek_llvm_emit(machine, module, is_text ? LLVMAssemblyFile : LLVMObjectFile, unit->fault);
    LLVMContextDispose(llvm);
}
