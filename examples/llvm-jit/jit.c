/*
 * Puts einkorn's kernels into an LLVM module of its own, builds a function that launches them as
 * the plan describes, and runs that with LLVM's JIT. `jit --print` also prints the module.
 *
 * ek_program_add_function() would build such a function, if the details do not matter to you.
 */
#include <einkorn/einkorn.h>

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "dim N in 1..=1024;\n"
                             "export graph centre(x: f32[N, 3]) -> (y) {\n"
                             "  gain[c < 3] = f32(c + 1);\n"
                             "  mean[c] = sum[n](x[n, c]) / f32(N);\n"
                             "  y[n, c] = (x[n, c] - mean[c]) * gain[c];\n"
                             "}\n";

/* The function that we build, for one value of N. */
enum { N = 2 };
enum { X, Y, WEIGHTS, WORKSPACE, PARAMETERS };
typedef void centre_function(const float *x, float *y, const void *weights, void *workspace);

static void report(const ek_diagnostic *diagnostic, void *user)
{
    (void)user;
    fprintf(stderr, "%s\n", diagnostic->message);
}

static void need(ek_status status)
{
    if (status != EK_OK)
        exit(EXIT_FAILURE);
}

static void need_llvm(LLVMErrorRef error)
{
    if (error) {
        fprintf(stderr, "%s\n", LLVMGetErrorMessage(error));
        exit(EXIT_FAILURE);
    }
}

static int64_t compute(ek_context *context, const ek_size *size)
{
    int64_t value;

    need(ek_size_compute(context, size, (const char *[]){"N"}, (int64_t[]){N}, 1, &value));
    return value;
}

static unsigned parameter_for(const ek_place_info *place)
{
    if (place->argument)
        return strcmp(place->argument, "x") == 0 ? X : Y;
    return strcmp(place->space, "weights") == 0 ? WEIGHTS : WORKSPACE;
}

/* A CPU's kernel takes its arguments in slots. One thread does all of the work here. */
static void build_step(ek_context *context, LLVMBuilderRef b, const ek_step_info *step)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(b));
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    LLVMTypeRef word = LLVMInt64TypeInContext(llvm);
    unsigned places = 0, dims = 0;

    while (step->places[places])
        places++;
    while (step->dims[dims])
        dims++;

    LLVMValueRef slots = LLVMBuildAlloca(b, LLVMArrayType2(word, places + dims), "slots");

    for (unsigned n = 0; n < places + dims; n++) {
        LLVMValueRef index = LLVMConstInt(word, n, false), value = LLVMConstInt(word, N, false);

        if (n < places) {
            LLVMValueRef base = LLVMGetParam(function, parameter_for(step->places[n]));
            LLVMValueRef offset =
                LLVMConstInt(word, (uint64_t)compute(context, step->places[n]->offset), false);

            value = LLVMBuildGEP2(b, LLVMInt8TypeInContext(llvm), base, &offset, 1, "");
        }
        LLVMBuildStore(b, value, LLVMBuildGEP2(b, word, slots, &index, 1, ""));
    }
    for (const ek_stage_info *const *stage = step->stages; *stage; stage++) {
        LLVMValueRef kernel = LLVMGetNamedFunction(module, (*stage)->symbol);
        LLVMValueRef arguments[] = {slots, LLVMConstInt(word, 0, false),
                                    LLVMConstInt(word, 1, false)};

        if (compute(context, (*stage)->grid[0]) > 0)
            LLVMBuildCall2(b, LLVMGlobalGetValueType(kernel), kernel, arguments, 3, "");
    }
}

static void build_function(ek_context *context, LLVMModuleRef module, const ek_plan_info *plan)
{
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(llvm, 0);
    LLVMTypeRef parameters[PARAMETERS] = {pointer, pointer, pointer, pointer};
    LLVMValueRef function = LLVMAddFunction(
        module, "centre",
        LLVMFunctionType(LLVMVoidTypeInContext(llvm), parameters, PARAMETERS, false));
    LLVMBuilderRef b = LLVMCreateBuilderInContext(llvm);

    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(llvm, function, "entry"));
    for (const ek_step_info *const *step = plan->steps; *step; step++)
        if (compute(context, (*step)->when))
            build_step(context, b, *step);
    LLVMBuildRetVoid(b);
    LLVMDisposeBuilder(b);
}

/* The JIT takes the module, and its context. */
static centre_function *compile(LLVMOrcLLJITRef jit, LLVMModuleRef module)
{
    LLVMOrcThreadSafeContextRef shared =
        LLVMOrcCreateNewThreadSafeContextFromLLVMContext(LLVMGetModuleContext(module));
    LLVMOrcExecutorAddress address;
    centre_function *function;

    need_llvm(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                          LLVMOrcCreateNewThreadSafeModule(module, shared)));
    LLVMOrcDisposeThreadSafeContext(shared);
    need_llvm(LLVMOrcLLJITLookup(jit, &address, "centre"));
    memcpy((void *)&function, &address, sizeof function);
    return function;
}

int main(int argc, char **argv)
{
    ek_context *context = ek_context_create();
    ek_module *workload;
    ek_program *program;
    const ek_plan_info *plan;
    const void *weights;
    size_t weights_size;
    LLVMOrcLLJITRef jit;

    ek_context_set_handler(context, report, NULL);
    need(ek_module_parse(context, "centre.ein", source, strlen(source), NULL, &workload));
    need(ek_program_create(workload, NULL, &program)); /* for this machine */

    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    need_llvm(LLVMOrcCreateLLJIT(&jit, NULL));

    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("mine", LLVMContextCreate());

    LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(jit));
    need(ek_program_add_kernels(program, ek_module_get_graph(workload, 0), module));
    need(ek_program_get_plan(program, ek_module_get_graph(workload, 0), &plan));
    need(ek_program_get_weights(program, &weights, &weights_size));
    build_function(context, module, plan);
    if (argc > 1 && strcmp(argv[1], "--print") == 0)
        LLVMDumpModule(module);

    const float x[N][3] = {{1, 2, 3}, {3, 8, 4}};
    float y[N][3];
    void *workspace = malloc((size_t)compute(context, plan->workspace_bytes));

    compile(jit, module)(x[0], y[0], weights, workspace);
    for (int n = 0; n < N; n++)
        printf("%g %g %g\n", y[n][0], y[n][1], y[n][2]);

    free(workspace);
    need_llvm(LLVMOrcDisposeLLJIT(jit));
    ek_program_destroy(program);
    ek_module_destroy(workload);
    ek_context_destroy(context);
    return 0;
}
