// RUN: test-llvm_module
/* Kernels go into a caller's module for each kind of target, and a refusal leaves it as it was. */
#include <einkorn/einkorn.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>

#include "check.h"

static const char source[] =
    "dim N in 1..=64;"
    "export graph g(x: f16[N, 64], w: f16[64, 64]) -> (y) { y = softmax(matmul(x, w), axis=-1); }";

typedef struct fixture {
    ek_context *cx;
    char message[512];
    ek_module *workload;
    ek_graph *graph;
    ek_program *program;
    LLVMContextRef llvm;
    LLVMModuleRef module;
} fixture;

static void keep_message(const ek_diagnostic *diagnostic, void *user)
{
    fixture *f = user;

    (void)snprintf(f->message, sizeof f->message, "%s", diagnostic->message);
}

static void expect_silence(LLVMDiagnosticInfoRef diagnostic, void *user)
{
    (void)user;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSRemark)
        CHECK_TEXT(LLVMGetDiagInfoDescription(diagnostic), "");
}

static void start(fixture *f, const char *target, const char *ir)
{
    LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRange(ir, strlen(ir), "", true);
    ek_options *options;

    f->cx = ek_context_create();
    ek_context_set_handler(f->cx, keep_message, f);
    CHECK(!ek_options_create(f->cx, &options) && !ek_options_set(options, "target", target));
    CHECK(!ek_module_parse(f->cx, "g.ein", source, strlen(source), NULL, &f->workload));
    CHECK(!ek_program_create(f->workload, options, &f->program));
    ek_options_destroy(options);
    f->graph = ek_module_get_graph(f->workload, 0);
    f->llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(f->llvm, expect_silence, f);
    CHECK(!LLVMParseIRInContext2(f->llvm, text, &f->module, NULL));
    LLVMDisposeMemoryBuffer(text);
}

/* The module outlives all of einkorn's objects, and the caller's own machine can compile it. */
static void finish(fixture *f, const char *processor, const char *instruction)
{
    const char *triple = LLVMGetTarget(f->module);
    LLVMTargetRef target;
    LLVMMemoryBufferRef assembly;

    ek_program_destroy(f->program);
    ek_module_destroy(f->workload);
    ek_context_destroy(f->cx);
    CHECK(LLVMContextGetDiagnosticHandler(f->llvm) == expect_silence);
    CHECK(!LLVMVerifyModule(f->module, LLVMPrintMessageAction, NULL));
    CHECK(!LLVMGetTargetFromTriple(triple, &target, NULL));

    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, triple, processor, "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);

    CHECK(!LLVMTargetMachineEmitToMemoryBuffer(machine, f->module, LLVMAssemblyFile, NULL,
                                               &assembly));
    CHECK(memmem(LLVMGetBufferStart(assembly), LLVMGetBufferSize(assembly), instruction,
                 strlen(instruction)));
    LLVMDisposeMemoryBuffer(assembly);
    LLVMDisposeTargetMachine(machine);
    LLVMContextDispose(f->llvm);
}

/* With a name, of adding a function; otherwise of adding the kernels. */
static void check_refusal(fixture *f, const char *name, const char *words)
{
    char *before = LLVMPrintModuleToString(f->module);

    CHECK((name ? ek_program_add_function(f->program, f->graph, f->module, name)
                : ek_program_add_kernels(f->program, f->graph, f->module)) == EK_MISUSE);
    CHECK(strstr(f->message, words));

    char *after = LLVMPrintModuleToString(f->module);

    CHECK_TEXT(after, before);
    LLVMDisposeMessage(before);
    LLVMDisposeMessage(after);
}

/* Returns the most shared memory that a launch asks for. */
static int add_kernels(fixture *f, bool on_gpu)
{
    const ek_plan_info *plan;
    int shared_bytes = 0;

    CHECK(!ek_program_add_kernels(f->program, f->graph, f->module));
    CHECK(!ek_program_get_plan(f->program, f->graph, &plan) && plan->steps[0]);
    for (const ek_step_info *const *step = plan->steps; *step; step++) {
        unsigned arguments = (*step)->dims[0] != NULL;

        for (const ek_place_info *const *place = (*step)->places; *place; place++)
            arguments++;
        for (const ek_stage_info *const *stage = (*step)->stages; *stage; stage++) {
            LLVMValueRef kernel = LLVMGetNamedFunction(f->module, (*stage)->symbol);

            CHECK(kernel && !LLVMIsDeclaration(kernel));
            CHECK(LLVMCountParams(kernel) == (on_gpu ? arguments : 3));
            if ((*stage)->shared_bytes > shared_bytes)
                shared_bytes = (*stage)->shared_bytes;
        }
    }
    check_refusal(f, NULL, "already");
    return shared_bytes;
}

int main(void)
{
    fixture f;

    start(&f, "cpu:x86-64-v4",
          "target triple = \"x86_64-pc-linux-gnu\"\n"
          "@taken = global i8 0\n"
          "declare i32 @wanted(ptr, ptr, ptr)\n"
          "define i32 @mine() { %s = call i32 @wanted(ptr null, ptr null, ptr null) ret i32 %s }");
    check_refusal(&f, "mine", "defines 'mine' already");
    check_refusal(&f, "taken", "defines 'taken' already");
    check_refusal(&f, "free", "uses itself");
    check_refusal(&f, "", "empty");
    CHECK(!ek_program_add_function(f.program, f.graph, f.module, "wanted"));
    CHECK(!LLVMIsDeclaration(LLVMGetNamedFunction(f.module, "wanted")));
    CHECK(add_kernels(&f, false) == 0);
    finish(&f, "x86-64", "zmm");

    /* A HIP toolchain has its own version of code objects. */
    start(&f, "gfx942",
          "target triple = \"amdgcn-amd-amdhsa\"\n"
          "!llvm.module.flags = !{!0}\n"
          "!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}");
    check_refusal(&f, "host", "no host");
    CHECK(add_kernels(&f, true) == 0);
    finish(&f, "gfx942", "v_mfma");

    start(&f, "sm_90", "");
    CHECK(add_kernels(&f, true) > 0);
    finish(&f, "sm_90", ".entry");

    start(&f, "gfx1100", "target triple = \"aarch64-unknown-linux-gnu\"");
    check_refusal(&f, NULL, "needs one for amdgcn");
    CHECK(!ek_program_add_function(f.program, f.graph, f.module, "host"));
    finish(&f, "generic", "hipModuleLaunchKernel");
    return 0;
}
