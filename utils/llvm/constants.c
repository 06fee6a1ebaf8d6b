/* Finds a constant string behind the variables that unoptimised code keeps it in. */
#include <string.h>

#include "plugin.h"

enum { MOST_VARIABLES = 16 }; /* on the way from a call to its string */

static bool calls_intrinsic(LLVMValueRef user, const char *name)
{
    return LLVMIsAIntrinsicInst(user) && LLVMGetIntrinsicID(LLVMGetCalledValue(user)) ==
                                             LLVMLookupIntrinsicID(name, strlen(name));
}

/* An array's first element has its address. */
static bool is_first_element(LLVMValueRef pointer)
{
    if (!LLVMIsAGetElementPtrInst(pointer))
        return false;
    for (int n = 1; n < LLVMGetNumOperands(pointer); n++)
        if (!LLVMIsNull(LLVMGetOperand(pointer, n)))
            return false;
    return true;
}

/* Whether `user` takes the variable as a marker's source or options, and not as a tensor. */
static bool passes_as_text(LLVMValueRef user, LLVMValueRef variable)
{
    bool takes_options;

    if (!(LLVMIsACallInst(user) || LLVMIsAInvokeInst(user)) ||
        !ek_plugin_is_marker(LLVMGetCalledValue(user), &takes_options))
        return false;
    for (unsigned n = 1 + takes_options; n < LLVMGetNumArgOperands(user); n++)
        if (LLVMGetOperand(user, n) == variable)
            return false;
    return true;
}

/* False if anything but one store or copy, which goes to `writer`, might change the variable. */
static bool find_writer(LLVMValueRef variable, LLVMValueRef *writer)
{
    for (LLVMUseRef use = LLVMGetFirstUse(variable); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        bool writes = (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != variable) ||
                      (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) == variable);

        if (writes && !*writer)
            *writer = user;
        else if (is_first_element(user)
                     ? !find_writer(user, writer)
                     : !LLVMIsALoadInst(user) && !passes_as_text(user, variable) &&
                           !calls_intrinsic(user, "llvm.lifetime.start") &&
                           !calls_intrinsic(user, "llvm.lifetime.end"))
            return false;
    }
    return true;
}

/* All that a variable is ever given, or NULL. */
static LLVMValueRef only_value(LLVMValueRef variable)
{
    LLVMValueRef writer = NULL;

    if (LLVMIsAGlobalVariable(variable)) {
        LLVMLinkage linkage = LLVMGetLinkage(variable);
        bool is_local = linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;

        return LLVMIsGlobalConstant(variable) ||
                       (is_local && find_writer(variable, &writer) && !writer)
                   ? LLVMGetInitializer(variable)
                   : NULL;
    }
    return LLVMIsAAllocaInst(variable) && find_writer(variable, &writer) && LLVMIsAStoreInst(writer)
               ? LLVMGetOperand(writer, 0)
               : NULL;
}

/* The constant that fills a local array, or NULL. */
static LLVMValueRef only_contents(LLVMValueRef array)
{
    LLVMValueRef writer = NULL;

    if (!find_writer(array, &writer) || !LLVMIsAMemCpyInst(writer))
        return NULL;

    LLVMValueRef from = LLVMGetOperand(writer, 1), bytes = LLVMGetOperand(writer, 2);
    size_t length;

    return ek_host_string(from, &length) && LLVMIsAConstantInt(bytes) &&
                   LLVMConstIntGetZExtValue(bytes) > length
               ? from
               : NULL;
}

const char *ek_plugin_find_string(LLVMValueRef pointer, size_t *length)
{
    for (int step = 0; pointer && step < MOST_VARIABLES; step++) {
        if (LLVMGetTypeKind(LLVMTypeOf(pointer)) != LLVMPointerTypeKind)
            return NULL;
        if (LLVMIsALoadInst(pointer))
            pointer = only_value(LLVMGetOperand(pointer, 0));
        else if (LLVMIsAAllocaInst(pointer))
            pointer = only_contents(pointer);
        else if (is_first_element(pointer))
            pointer = LLVMGetOperand(pointer, 0);
        else
            return ek_host_string(pointer, length);
    }
    return NULL;
}
