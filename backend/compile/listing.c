/* LLVM IR and assembly as text. The functions go into one module, so that each file is valid. */
#include <llvm-c/Linker.h>
#include <string.h>

#include "backend/codegen/machine.h"
#include "backend/compile/unit.h"

static ek_bytes keep_text(const ek_compilation *c, ek_bytes text)
{
    return (ek_bytes){ek_arena_string(&c->graph->m->arena, text.data, text.size), text.size};
}

ek_status ek_units_list(ek_compilation *c, const ek_units *units, ek_code *code)
{
    char *fault = EK_NEW(c->arena, char, EK_FAULT_LENGTH);
    LLVMContextRef llvm = ek_llvm_context_create(fault);

    ek_arena_defer(c->arena, ek_llvm_context_release, llvm);

    LLVMModuleRef whole = ek_llvm_module_create(llvm, c->target, c->layout);

    EK_EACH (unit, units) {
        LLVMModuleRef part = ek_function_optimise(&(*unit)->function, llvm, c->machine, fault);

        if (!part || LLVMLinkModules2(whole, part))
            ek_fault_set(fault, "");
    }
    if (c->options->keep_llvm && !fault[0]) {
        char *text = LLVMPrintModuleToString(whole);

        ek_arena_defer(c->arena, ek_llvm_message_release, text);
        code->llvm = keep_text(c, (ek_bytes){text, strlen(text)});
    }
    if (c->options->keep_assembly && c->target->machine == EK_MACHINE_NVPTX) {
        code->assembly = code->object;
    } else if (c->options->keep_assembly && !fault[0]) {
        LLVMMemoryBufferRef text = ek_llvm_emit(c->machine, whole, LLVMAssemblyFile, fault);

        if (text) {
            ek_arena_defer(c->arena, ek_llvm_buffer_release, text);
            code->assembly = keep_text(c, ek_llvm_bytes(text));
        }
    }
    if (fault[0])
        return ek_fail(c->cx, EK_INTERNAL, c->graph->loc,
                       "LLVM cannot list the kernels of '%s': %s", c->graph->name, fault);
    return EK_OK;
}
