/* Prepares, measures and joins PTX. What PTX cannot say about a kernel is put in comments. */
#include "backend/compile/ptx.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/compile/unit.h"

enum { SHARED_SPACE = 3, SHARED_ALIGNMENT = 128, BYTES_PER_LINE = 48 };

static const char shared_note[] = "// Dynamic shared memory, in bytes: ";

static void add_line(LLVMModuleRef module, const char *line)
{
    LLVMAppendModuleInlineAsm(module, line, strlen(line));
}

/* "// SYMBOL.sim", and then the module as it is now, in lines of hexadecimal. */
static void embed_bitcode(LLVMModuleRef module, const char *symbol)
{
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    ek_bytes bitcode = ek_llvm_bytes(buffer);
    char line[2 * EK_SYMBOL_LENGTH];

    (void)snprintf(line, sizeof line, "// %s.sim %zu", symbol, bitcode.size);
    add_line(module, line);
    for (size_t first = 0; first < bitcode.size; first += BYTES_PER_LINE) {
        char *end = stpcpy(line, "// ");

        for (size_t i = first; i < EK_MIN(first + BYTES_PER_LINE, bitcode.size); i++)
            end += snprintf(end, sizeof "ff", "%02x", ((const unsigned char *)bitcode.data)[i]);
        add_line(module, line);
    }
    LLVMDisposeMemoryBuffer(buffer);
}

/* Declared shared memory stops at 48 KiB, so the variables move to what a launch asks for. */
static void make_shared_memory_dynamic(LLVMModuleRef module, const char *symbol)
{
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    LLVMTypeRef byte = LLVMInt8TypeInContext(llvm);
    char text[2 * EK_SYMBOL_LENGTH];
    unsigned long long size = 0;

    (void)snprintf(text, sizeof text, "%s_shared", symbol);

    LLVMValueRef block =
        LLVMAddGlobalInAddressSpace(module, LLVMArrayType2(byte, 0), text, SHARED_SPACE);

    LLVMSetAlignment(block, SHARED_ALIGNMENT);
    for (LLVMValueRef next = LLVMGetFirstGlobal(module); next != block;) {
        LLVMValueRef variable = next;

        next = LLVMGetNextGlobal(variable);
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) != SHARED_SPACE)
            continue;
        size = (size + SHARED_ALIGNMENT - 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;

        LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(llvm), size, false);

        size +=
            LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGlobalGetValueType(variable));
        LLVMReplaceAllUsesWith(variable, LLVMConstGEP2(byte, block, &offset, 1));
        LLVMDeleteGlobal(variable);
    }
    if (size == 0)
        LLVMDeleteGlobal(block);
    (void)snprintf(text, sizeof text, "%s%llu", shared_note, size);
    add_line(module, text);
}

static void name_after_kernel(LLVMValueRef global, const char *symbol, int *count)
{
    char name[2 * EK_SYMBOL_LENGTH];

    if (LLVMGetLinkage(global) == LLVMInternalLinkage)
        LLVMSetValueName2(global, name,
                          (size_t)snprintf(name, sizeof name, "%s_%d", symbol, ++*count));
}

/* The texts are only put end to end, so even what is internal needs a name of its own. */
static void name_internals(LLVMModuleRef module, const char *symbol)
{
    int count = 0;

    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        name_after_kernel(f, symbol, &count);
    for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v))
        name_after_kernel(v, symbol, &count);
}

void ek_ptx_prepare(LLVMModuleRef module, const char *symbol, bool for_simulator)
{
    if (for_simulator)
        embed_bitcode(module, symbol);
    make_shared_memory_dynamic(module, symbol);
    name_internals(module, symbol);
}

/* What follows the first `mark`, or NULL. A line always ends after it. */
static const char *after(ek_bytes text, const char *mark)
{
    const char *found = memmem(text.data, text.size, mark, strlen(mark));

    return found ? found + strlen(mark) : NULL;
}

static int number_after(ek_bytes text, const char *mark)
{
    const char *digits = after(text, mark);

    return digits ? (int)strtol(digits, NULL, 10) : 0;
}

void ek_ptx_measure(ek_bytes text, ek_function *function)
{
    function->lds_bytes = number_after(text, shared_note);
    function->scratch_bytes = number_after(text, "__local_depot0[");
}

/* All the texts start with the same directives, and name everything else after their function. */
ek_bytes ek_ptx_link(ek_arena *arena, const ek_bytes *texts, size_t count)
{
    ek_text whole = {.arena = arena};

    for (size_t i = 0; i < count; i++) {
        const char *start = i ? after(texts[i], ".address_size 64\n") : texts[i].data;
        const char *end = (const char *)texts[i].data + texts[i].size;

        ek_text_append(&whole, start, (size_t)(end - start));
    }
    return (ek_bytes){ek_text_get(&whole), whole.length};
}
