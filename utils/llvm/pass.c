/* Replaces each call of a marker with a call of the function that its source compiles to. */
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "plugin.h"

/* By prefix, so that a language with no variadic calls can declare one for each signature. */
bool ek_plugin_is_marker(LLVMValueRef function, bool *takes_options)
{
    if (!LLVMIsAFunction(function) || !LLVMIsDeclaration(function))
        return false;

    const char *name = LLVMGetValueName2(function, &(size_t){0});

    *takes_options = strstr(name, "einkorn_call_with") == name;
    return strstr(name, "einkorn_call") == name;
}

/* What a graph takes, in the order of a call's arguments. */
typedef struct parameters {
    const ek_signature *signature;
    unsigned dims, inputs, tensors;
} parameters;

static parameters parameters_of(const ek_signature *signature)
{
    parameters p = {.signature = signature};

    while (signature->dims[p.dims])
        p.dims++;
    while (signature->inputs[p.inputs])
        p.inputs++;
    p.tensors = p.inputs;
    for (const ek_value_info *const *result = signature->results; *result; result++)
        p.tensors += !(*result)->inout;
    return p;
}

static const char *parameter_name(const parameters *p, unsigned position)
{
    if (position < p->dims)
        return p->signature->dims[position]->name;
    position -= p->dims;
    if (position < p->inputs)
        return p->signature->inputs[position]->name;
    position -= p->inputs;
    for (const ek_value_info *const *result = p->signature->results; *result; result++)
        if (!(*result)->inout && position-- == 0)
            return (*result)->name;
    return "stream";
}

static bool suits(LLVMValueRef argument, bool is_dim)
{
    LLVMTypeRef type = LLVMTypeOf(argument);

    return is_dim ? LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64
                  : type == LLVMPointerTypeInContext(LLVMGetTypeContext(type), 0);
}

static bool check_call(ek_pass_run *run, const ek_workload *w, const parameters *p, unsigned first)
{
    unsigned given = LLVMGetNumArgOperands(run->call) - first, wanted = p->dims + p->tensors;
    LLVMTypeKind result = LLVMGetTypeKind(LLVMTypeOf(run->call));

    if (result != LLVMIntegerTypeKind && result != LLVMVoidTypeKind)
        return ek_plugin_refuse(run, "a marker must return an integer, or nothing");
    if (given < wanted || given > wanted + w->on_gpu) {
        ek_plugin_refuse(run, "%s takes %u argument%s (", w->signature->text, wanted,
                         wanted == 1 ? "" : "s");
        for (unsigned n = 0; run->pending && n < wanted; n++)
            fprintf(run->pending, "%s%s", n ? ", " : "", parameter_name(p, n));
        if (run->pending)
            fprintf(run->pending, ")%s, but this call gives %u",
                    w->on_gpu ? " and perhaps a stream" : "", given);
        return false;
    }
    for (unsigned n = 0; n < given; n++)
        if (!suits(LLVMGetOperand(run->call, first + n), n < p->dims))
            return ek_plugin_refuse(run, "argument %u is '%s' of %s, so it must be %s",
                                    first + n + 1, parameter_name(p, n), w->signature->text,
                                    n < p->dims ? "an integer" : "a pointer");
    return true;
}

/* In the entry block, so that a call in a loop does not grow the stack. */
static LLVMValueRef reserve_words(const ek_pass_run *run, LLVMTypeRef word, unsigned count)
{
    LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(run->call));

    LLVMPositionBuilderBefore(run->builder,
                              LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(caller)));
    LLVMSetCurrentDebugLocation2(run->builder, NULL);
    return LLVMBuildAlloca(run->builder, LLVMArrayType2(word, count), "einkorn.arguments");
}

static LLVMValueRef word_at(const ek_pass_run *run, LLVMValueRef words, unsigned position)
{
    LLVMTypeRef word = LLVMGetElementType(LLVMGetAllocatedType(words));
    LLVMValueRef index = LLVMConstInt(word, position, false);

    return LLVMBuildGEP2(run->builder, word, words, &index, 1, "");
}

/* IR has no unsigned types, but a front end marks the narrow ones. */
static bool is_signed(LLVMValueRef call, unsigned argument)
{
    unsigned zeroext = LLVMGetEnumAttributeKindForName("zeroext", strlen("zeroext"));

    return !LLVMGetCallSiteEnumAttribute(call, argument + 1, zeroext) &&
           !LLVMGetEnumAttributeAtIndex(LLVMGetCalledValue(call), argument + 1, zeroext);
}

/* The status, or NULL after an error. */
static LLVMValueRef emit_call(ek_pass_run *run, const ek_workload *w, unsigned first)
{
    parameters p = parameters_of(w->signature);
    unsigned count = p.dims + p.tensors;

    if (!check_call(run, w, &p, first))
        return NULL;

    LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetModuleContext(run->module));
    LLVMValueRef words = reserve_words(run, word, count);

    LLVMPositionBuilderBefore(run->builder, run->call);
    LLVMSetCurrentDebugLocation2(run->builder, LLVMInstructionGetDebugLoc(run->call));
    for (unsigned n = 0; n < count; n++) {
        LLVMValueRef value = LLVMGetOperand(run->call, first + n);

        if (n < p.dims)
            value =
                LLVMBuildIntCast2(run->builder, value, word, is_signed(run->call, first + n), "");
        LLVMBuildStore(run->builder, value, word_at(run, words, n));
    }

    bool has_stream = LLVMGetNumArgOperands(run->call) > first + count;
    LLVMValueRef arguments[] = {words, word_at(run, words, p.dims),
                                has_stream ? LLVMGetOperand(run->call, first + count)
                                           : LLVMConstNull(LLVMTypeOf(words))};

    return LLVMBuildCall2(run->builder, LLVMGlobalGetValueType(w->function), w->function, arguments,
                          3, "");
}

/* A call that fails goes too, so that the host does not go on to report it as well. */
static void replace_call(ek_pass_run *run, bool has_options)
{
    const ek_workload *w = ek_plugin_find_workload(run, has_options);
    LLVMValueRef status = w ? emit_call(run, w, 1 + has_options) : NULL;
    LLVMTypeRef type = LLVMTypeOf(run->call);

    ek_plugin_flush(run);
    if (LLVMGetFirstUse(run->call))
        LLVMReplaceAllUsesWith(run->call,
                               status ? LLVMBuildIntCast2(run->builder, status, type, false, "")
                                      : LLVMGetPoison(type));
    LLVMInstructionEraseFromParent(run->call);
}

static bool calls_marker(LLVMValueRef instruction, bool *takes_options)
{
    return (LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction)) &&
           ek_plugin_is_marker(LLVMGetCalledValue(instruction), takes_options);
}

static void replace_calls(ek_pass_run *run, LLVMValueRef function)
{
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef at = LLVMGetFirstInstruction(b), next; at; at = next) {
            bool has_options;

            next = LLVMGetNextInstruction(at);
            if (calls_marker(at, &has_options)) {
                run->call = ek_host_make_call(at);
                replace_call(run, has_options);
            }
        }
}

/* What is left are uses of its address. The linker reports those that are in no function. */
static void refuse_other_uses(ek_pass_run *run, LLVMValueRef marker)
{
    for (LLVMUseRef use = LLVMGetFirstUse(marker); use; use = LLVMGetNextUse(use)) {
        run->call = LLVMIsAInstruction(LLVMGetUser(use));
        if (run->call)
            ek_plugin_refuse(run, "'%s' has no address; it can only be called directly",
                             LLVMGetValueName2(marker, &(size_t){0}));
        ek_plugin_flush(run);
    }
}

static bool declares_marker(LLVMModuleRef module)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (ek_plugin_is_marker(f, &(bool){0}))
            return true;
    return false;
}

bool ek_plugin_run(LLVMModuleRef module, const char *defaults, bool in_front_end)
{
    ek_pass_run run = {.module = module, .defaults = defaults, .in_front_end = in_front_end};

    if (!declares_marker(module))
        return false;
    run.cx = ek_context_create();
    if (!run.cx)
        return false; /* the markers stay, so the program cannot link */
    ek_context_set_handler(run.cx, ek_plugin_take_diagnostic, &run);
    run.builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        replace_calls(&run, f);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (ek_plugin_is_marker(f, &(bool){0}))
            refuse_other_uses(&run, f);
    LLVMDisposeBuilder(run.builder);
    ek_plugin_free_workloads(&run);
    ek_context_destroy(run.cx);
    return true;
}
