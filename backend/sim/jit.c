/* Compiles a translated kernel for the host, and links it into this process. */
#include <dlfcn.h>
#include <llvm-c/Target.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/sim/kernel.h"

static void register_host(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

LLVMTargetMachineRef ek_sim_host_create(void)
{
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    char *triple = LLVMGetDefaultTargetTriple();
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    LLVMTargetMachineRef host = NULL;
    LLVMTargetRef target;

    pthread_once(&registered, register_host);
    /* The time goes to the checks and the wave operations, so optimising would not repay itself. */
    if (!LLVMGetTargetFromTriple(triple, &target, NULL))
        host = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelNone,
                                       LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(triple);
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return host;
}

bool ek_sim_kernel_accept(ek_sim_kernel *kernel, LLVMErrorRef error)
{
    if (!error)
        return true;

    char *text = LLVMGetErrorMessage(error);

    if (!kernel->complaint.text[0])
        ek_sim_fail(&kernel->complaint, EK_SIM_BAD_IMAGE, "%.*s", (int)strcspn(text, "\n"), text);
    LLVMDisposeErrorMessage(text);
    return false;
}

static void keep_error(void *kernel, LLVMErrorRef error)
{
    ek_sim_kernel_accept(kernel, error);
}

/* libgcc has this only since GCC 13. A bfloat is returned in the low half of a float's register. */
static float round_to_bfloat(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    bits = isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/*
 * Finds the libm and libgcc functions that the code generator calls. ORC's own search would miss
 * them when the program has opened us with dlopen() and does not link them itself.
 */
static LLVMErrorRef define_symbols(LLVMOrcDefinitionGeneratorRef generator, void *user,
                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                   LLVMOrcJITDylibRef library, LLVMOrcJITDylibLookupFlags flags,
                                   LLVMOrcCLookupSet wanted, size_t count)
{
    LLVMErrorRef error = NULL;

    (void)generator, (void)user, (void)state, (void)kind, (void)flags;
    for (size_t i = 0; i < count && !error; i++) {
        const char *name = LLVMOrcSymbolStringPoolEntryStr(wanted[i].Name);
        uintptr_t address = strcmp(name, "__truncsfbf2") == 0
                                ? (uintptr_t)round_to_bfloat
                                : (uintptr_t)dlsym(RTLD_DEFAULT, name);
        LLVMOrcCSymbolMapPair symbol = {wanted[i].Name,
                                        {address, {LLVMJITSymbolGenericFlagsExported, 0}}};

        if (!address)
            continue;
        LLVMOrcRetainSymbolStringPoolEntry(symbol.Name);
        error = LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(&symbol, 1));
    }
    return error;
}

/* Takes the object. */
static bool link_object(ek_sim_kernel *kernel, LLVMMemoryBufferRef object)
{
    if (!ek_sim_kernel_accept(kernel, LLVMOrcCreateLLJIT(&kernel->jit, NULL))) {
        LLVMDisposeMemoryBuffer(object);
        return false;
    }

    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(kernel->jit);

    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(kernel->jit),
                                            keep_error, kernel);
    LLVMOrcJITDylibAddGenerator(
        library, LLVMOrcCreateCustomCAPIDefinitionGenerator(define_symbols, NULL, NULL));
    return ek_sim_kernel_accept(kernel, LLVMOrcLLJITAddObjectFile(kernel->jit, library, object));
}

static bool look_up(ek_sim_kernel *kernel, const char *symbol, uint64_t *address)
{
    return ek_sim_kernel_accept(kernel, LLVMOrcLLJITLookup(kernel->jit, address, symbol));
}

static bool compile(ek_sim_kernel *kernel, LLVMTargetMachineRef host)
{
    LLVMMemoryBufferRef object;
    char *problem = NULL, symbol[64];
    uint64_t code;

    if (LLVMTargetMachineEmitToMemoryBuffer(host, kernel->module, LLVMObjectFile, &problem,
                                            &object)) {
        ek_sim_kernel_accept(kernel, LLVMCreateStringError(problem));
        LLVMDisposeMessage(problem);
        return false;
    }
    if (!link_object(kernel, object) || !look_up(kernel, EK_SIM_CODE_SYMBOL, &code))
        return false;
    for (size_t i = 0; i < kernel->region_count; i++) {
        snprintf(symbol, sizeof symbol, EK_SIM_TABLE_SYMBOL, i);
        if (kernel->regions[i].is_table && !look_up(kernel, symbol, &kernel->regions[i].start))
            return false;
    }
    if (!kernel->complaint.text[0])
        kernel->code = (ek_sim_code *)(uintptr_t)code; /* NOLINT(performance-no-int-to-ptr) */
    return kernel->code != NULL;
}

static void release_module(ek_sim_kernel *kernel)
{
    if (kernel->llvm)
        LLVMContextDispose(kernel->llvm); /* and with it the module */
    kernel->llvm = NULL;
    kernel->module = NULL;
}

ek_sim_status ek_sim_kernel_compile(ek_sim_kernel *kernel, LLVMTargetMachineRef host,
                                    ek_sim_message *error)
{
    bool compiled = kernel->module ? compile(kernel, host) : kernel->code != NULL;

    release_module(kernel);
    if (!compiled)
        return ek_sim_fail(error, EK_SIM_BAD_IMAGE, "cannot compile kernel '%s' for the host: %s",
                           kernel->name, kernel->complaint.text);
    return EK_SIM_OK;
}

void ek_sim_kernel_release(ek_sim_kernel *kernel)
{
    release_module(kernel);
    if (kernel->jit)
        ek_sim_kernel_accept(kernel, LLVMOrcDisposeLLJIT(kernel->jit));
    free(kernel->parameters);
    free(kernel->arguments);
    free(kernel->regions);
    free(kernel->accesses);
    free(kernel->steps);
    free(kernel->stops);
}
