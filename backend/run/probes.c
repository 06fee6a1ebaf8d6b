/* Writes the probes as LLVM IR, for any CPU target. */
#include "backend/run/probes.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>

#include "backend/compile/unit.h"
#include "passes/target/cpu.h"

static void begin_loop(ek_text *out, const char *name)
{
    ek_text_format(out,
                   "define void @%s(ptr %%arguments, i64 %%share, i64 %%shares) nounwind {\n"
                   "entry:\n"
                   "  %%sink = alloca [64 x float], align 64\n"
                   "  %%turns = load i64, ptr %%arguments\n"
                   "  %%second = getelementptr ptr, ptr %%arguments, i64 1\n"
                   "  %%memory = load ptr, ptr %%second\n"
                   "  br label %%loop\n"
                   "loop:\n"
                   "  %%turn = phi i64 [0, %%entry], [%%next, %%loop]\n",
                   name);
}

static void end_loop(ek_text *out)
{
    ek_text_put(out, "  %next = add i64 %turn, 1\n"
                     "  %more = icmp slt i64 %next, %turns\n"
                     "  br i1 %more, label %loop, label %done\n"
                     "done:\n");
}

/* Independent chains of x = x * x + x, which stay at 0. */
static void print_multiply(ek_text *out, const char *vector, int chains)
{
    begin_loop(out, "ek_probe_multiply");
    for (int n = 0; n < chains; n++)
        ek_text_format(out, "  %%x%d = phi %s [zeroinitializer, %%entry], [%%y%d, %%loop]\n", n,
                       vector, n);
    for (int n = 0; n < chains; n++)
        ek_text_format(out, "  %%y%d = call %s @llvm.fma(%s %%x%d, %s %%x%d, %s %%x%d)\n", n,
                       vector, vector, n, vector, n, vector, n);
    end_loop(out);
    for (int n = 0; n < chains; n++)
        ek_text_format(out, "  store volatile %s %%y%d, ptr %%sink\n", vector, n);
    ek_text_put(out, "  ret void\n}\n");
}

static void print_read(ek_text *out, int line_bytes)
{
    begin_loop(out, "ek_probe_read");
    ek_text_format(out, "  %%first = mul i64 %%share, %d\n", EK_PROBE_STREAMS);
    for (int n = 0; n < EK_PROBE_STREAMS; n++)
        ek_text_format(out,
                       "  %%stream%d = add i64 %%first, %d\n"
                       "  %%start%d = mul i64 %%stream%d, %%turns\n"
                       "  %%line%d = add i64 %%start%d, %%turn\n"
                       "  %%at%d = getelementptr [%d x i8], ptr %%memory, i64 %%line%d\n"
                       "  load volatile i64, ptr %%at%d\n",
                       n, n, n, n, n, n, n, line_bytes, n, n);
    end_loop(out);
    ek_text_put(out, "  ret void\n}\n");
}

static LLVMMemoryBufferRef compile(const ek_target *target, const char *text, size_t length,
                                   char *fault)
{
    LLVMTargetMachineRef machine = ek_llvm_machine_create(target, fault);
    LLVMContextRef llvm = ek_llvm_context_create(fault);
    LLVMMemoryBufferRef source =
        LLVMCreateMemoryBufferWithMemoryRange(text, length, "probes", true);
    LLVMMemoryBufferRef object = NULL;
    LLVMModuleRef module;
    char *message;

    LLVMContextSetDiscardValueNames(llvm, false);
    if (LLVMParseIRInContext2(llvm, source, &module, &message)) {
        ek_fault_set(fault, message);
        LLVMDisposeMessage(message);
    } else if (machine) {
        object = ek_llvm_emit(machine, module, LLVMObjectFile, fault);
    }
    LLVMDisposeMemoryBuffer(source);
    LLVMContextDispose(llvm);
    LLVMDisposeTargetMachine(machine);
    return object;
}

ek_status ek_probes_compile(ek_arena *arena, const ek_target *target, ek_probes *probes)
{
    const ek_cpu *cpu = target->cpu;
    int lanes = cpu->vector_bytes / (int)sizeof(float), chains = cpu->vector_registers * 3 / 4;
    char fault[EK_FAULT_LENGTH] = "";
    ek_text text = {.arena = arena};

    print_multiply(&text, ek_arena_format(arena, "<%d x float>", lanes), chains);
    print_read(&text, cpu->line_bytes);

    LLVMMemoryBufferRef object = compile(target, ek_text_get(&text), text.length, fault);
    if (!object)
        return ek_fail(arena->cx, EK_INTERNAL, EK_NOWHERE, "LLVM cannot compile the probes: %s",
                       fault);
    ek_arena_defer(arena, ek_llvm_buffer_release, object);
    *probes =
        (ek_probes){ek_llvm_bytes(object), 2 * lanes * chains, EK_PROBE_STREAMS * cpu->line_bytes};
    return EK_OK;
}
