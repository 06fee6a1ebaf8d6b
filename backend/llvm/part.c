/* Gathers kernels into a part, and links a part into the caller's module. */
#include "backend/llvm/part.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

#include "backend/compile/ptx.h"
#include "backend/compile/unit.h"

static ek_status report_fault(const ek_part *part)
{
    const ek_graph *g = part->code->plan->graph;

    return ek_fail(part->arena->cx, EK_INTERNAL, g->loc, "LLVM cannot embed '%s': %s", g->name,
                   part->fault);
}

ek_status ek_part_open(ek_part *part, const char *text)
{
    char *message;

    part->fault = EK_NEW(part->arena, char, EK_FAULT_LENGTH);
    part->llvm = ek_llvm_context_create(part->fault);
    ek_arena_defer(part->arena, ek_llvm_context_release, part->llvm);
    LLVMContextSetDiscardValueNames(part->llvm, false); /* or text cannot be read */

    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "einkorn", true);

    if (LLVMParseIRInContext2(part->llvm, buffer, &part->module, &message)) {
        ek_fault_set(part->fault, message);
        LLVMDisposeMessage(message);
    }
    LLVMDisposeMemoryBuffer(buffer);
    return part->fault[0] ? report_fault(part) : EK_OK;
}

static LLVMTargetRef architecture_of(const char *triple)
{
    LLVMTargetRef found;

    return LLVMGetTargetFromTriple(triple, &found, NULL) ? NULL : found;
}

bool ek_part_suits(const ek_part *part, const ek_target *target)
{
    const char *triple = LLVMGetTarget(part->destination);

    return !*triple || architecture_of(triple) == architecture_of(target->triple);
}

/* The caller's code generator may be set for any processor of the family. */
static void mark_kernel(const ek_target *target, LLVMValueRef kernel)
{
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(kernel));
    unsigned noinline = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));

    LLVMAddTargetDependentFunctionAttr(kernel, "target-cpu", target->processor);
    LLVMAddTargetDependentFunctionAttr(kernel, "target-features", target->features);
    LLVMAddAttributeAtIndex(kernel, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(llvm, noinline, 0));
}

ek_status ek_part_add_kernels(ek_part *part)
{
    const ek_target *target = part->code->plan->target;
    const char *triple = LLVMGetTarget(part->destination);

    if (!ek_part_suits(part, target))
        return ek_fail(part->arena->cx, EK_MISUSE, EK_NOWHERE,
                       "the LLVM module is for %s, but target '%s' needs one for %s", triple,
                       target->name, target->triple);

    LLVMTargetMachineRef machine = ek_llvm_machine_create(target, part->fault);

    if (!machine)
        return report_fault(part);
    EK_EACH (function, &part->code->functions) {
        LLVMModuleRef one = ek_function_optimise(function, part->llvm, machine, part->fault);

        if (!one)
            break;
        mark_kernel(target, LLVMGetNamedFunction(one, function->symbol));
        if (target->machine == EK_MACHINE_NVPTX)
            ek_ptx_prepare(one, function->symbol, false);
        if (LLVMLinkModules2(part->module, one))
            ek_fault_set(part->fault, "");
    }
    LLVMDisposeTargetMachine(machine);
    return part->fault[0] ? report_fault(part) : EK_OK;
}

/* A declaration is no clash: the caller may have built its calls first. */
static ek_status check_names(const ek_part *part)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(part->module); f; f = LLVMGetNextFunction(f)) {
        const char *name = LLVMGetValueName2(f, &(size_t){0});
        LLVMValueRef theirs = LLVMGetNamedFunction(part->destination, name);

        if (LLVMIsDeclaration(f) || LLVMGetLinkage(f) != LLVMExternalLinkage)
            continue;
        if ((theirs && !LLVMIsDeclaration(theirs)) || LLVMGetNamedGlobal(part->destination, name) ||
            LLVMGetNamedGlobalAlias(part->destination, name, strlen(name)) ||
            LLVMGetNamedGlobalIFunc(part->destination, name, strlen(name)))
            return ek_fail(part->arena->cx, EK_MISUSE, EK_NOWHERE,
                           "the LLVM module defines '%s' already", name);
    }
    return EK_OK;
}

/* Our module flags are numbers that are only defaults, but the linker would call them a conflict.
 */
static void adopt_flags(const ek_part *part)
{
    enum { BEHAVIOUR, KEY, VALUE, FIELDS };
    const char *list = "llvm.module.flags";
    unsigned count = LLVMGetNamedMetadataNumOperands(part->module, list), length;
    LLVMValueRef *flags = EK_NEW(part->arena, LLVMValueRef, count), fields[FIELDS];

    LLVMGetNamedMetadataOperands(part->module, list, flags);
    for (unsigned n = 0; n < count; n++) {
        LLVMGetMDNodeOperands(flags[n], fields);

        const char *key = LLVMGetMDString(fields[KEY], &length);
        LLVMMetadataRef theirs = LLVMGetModuleFlag(part->destination, key, length);
        LLVMValueRef wrapped, value;

        if (!theirs)
            continue;
        wrapped = LLVMMetadataAsValue(LLVMGetModuleContext(part->destination), theirs);
        LLVMGetMDNodeOperands(wrapped, &value);
        value = LLVMConstInt(LLVMTypeOf(fields[VALUE]), LLVMConstIntGetZExtValue(value), false);
        LLVMReplaceMDNodeOperandWith(flags[n], VALUE, LLVMValueAsMetadata(value));
    }
}

/* The linker warns of any difference, even in the vendor. */
static void adopt_target(const ek_part *part)
{
    const char *triple = LLVMGetTarget(part->destination);
    const char *layout = LLVMGetDataLayoutStr(part->destination);

    if (*triple)
        LLVMSetTarget(part->module, triple);
    if (*layout)
        LLVMSetDataLayout(part->module, layout);
}

static void take_error(LLVMDiagnosticInfoRef diagnostic, void *fault)
{
    char *message = LLVMGetDiagInfoDescription(diagnostic);

    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        ek_fault_set(fault, message);
    LLVMDisposeMessage(message);
}

/* The linker should have nothing to say by now, but with no handler an error ends the process. */
static void link_quietly(const ek_part *part, LLVMMemoryBufferRef bitcode)
{
    LLVMContextRef llvm = LLVMGetModuleContext(part->destination);
    LLVMDiagnosticHandler handler = LLVMContextGetDiagnosticHandler(llvm);
    void *user = LLVMContextGetDiagnosticContext(llvm);
    LLVMModuleRef copy;

    LLVMContextSetDiagnosticHandler(llvm, take_error, part->fault);
    if (LLVMParseBitcodeInContext2(llvm, bitcode, &copy) ||
        LLVMLinkModules2(part->destination, copy))
        ek_fault_set(part->fault, "");
    LLVMContextSetDiagnosticHandler(llvm, handler, user);
}

ek_status ek_part_deliver(ek_part *part)
{
    char *report;

    EK_TRY(check_names(part));
    adopt_flags(part);
    adopt_target(part);
    if (LLVMVerifyModule(part->module, LLVMReturnStatusAction, &report))
        ek_fault_set(part->fault, report);
    LLVMDisposeMessage(report);

    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(part->module);

    if (!part->fault[0])
        link_quietly(part, bitcode);
    LLVMDisposeMemoryBuffer(bitcode);
    return part->fault[0] ? report_fault(part) : EK_OK;
}

ek_status ek_llvm_add_kernels(ek_part *part)
{
    EK_TRY(ek_part_open(part, ""));
    EK_TRY(ek_part_add_kernels(part));
    return ek_part_deliver(part);
}
