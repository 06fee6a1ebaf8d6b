/* Compiles a call's source into the module, once for all the calls that give the same. */
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

#define BLANKS " \t\r\n"

static bool has_feature(LLVMValueRef function, const char *feature)
{
    const char *key = "target-features";
    LLVMAttributeRef list = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key,
                                                          (unsigned)strlen(key));

    return list && strstr(LLVMGetStringAttributeValue(list, &(unsigned){0}), feature);
}

/* The best that the calling function is compiled for, whatever machine compiles it. */
static const char *usual_target(const ek_pass_run *run)
{
    LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(run->call));
    const char *triple = LLVMGetTarget(run->module);

    if (!*triple)
        return "cpu";
    if (strstr(triple, "aarch64") == triple || strstr(triple, "arm64") == triple)
        return "cpu:aarch64";
    if (!has_feature(caller, "+avx512bw") || !has_feature(caller, "+avx512cd") ||
        !has_feature(caller, "+avx512dq") || !has_feature(caller, "+avx512vl"))
        return "cpu:x86-64-v3";
    return has_feature(caller, "+avx512vnni") ? "cpu:x86-64-v4-vnni" : "cpu:x86-64-v4";
}

static char *trim(char *text)
{
    size_t length = strlen(text += strspn(text, BLANKS));

    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* From "name=value; switch; ...". */
static bool set_options(ek_pass_run *run, ek_options *options, const char *list)
{
    char *copy = strdup(list), *rest = copy;
    bool good = copy || ek_plugin_refuse(run, "out of memory");

    while (good && rest) {
        char *value = strsep(&rest, ";");
        const char *name = trim(strsep(&value, "="));

        if (*name || value)
            good = ek_options_set(options, name, value ? trim(value) : "true") == EK_OK;
    }
    free(copy);
    return good;
}

static bool add_function(ek_pass_run *run, ek_workload *w, ek_program *program, ek_graph *graph)
{
    const char *draft = "einkorn.new"; /* LLVM makes the real name unique, once it is internal */
    const ek_explanation *explanation;
    char name[128];

    if (ek_graph_get_signature(graph, &w->signature) ||
        ek_program_explain(program, graph, &explanation) ||
        ek_program_add_function(program, graph, run->module, draft))
        return false;
    w->on_gpu = explanation->on_gpu;
    w->function = LLVMGetNamedFunction(run->module, draft);
    LLVMSetLinkage(w->function, LLVMInternalLinkage);
    (void)snprintf(name, sizeof name, "einkorn.graph.%s", ek_graph_get_name(graph));
    LLVMSetValueName2(w->function, name, strlen(name));
    return true;
}

static bool compile(ek_pass_run *run, ek_workload *w)
{
    ek_options *options = NULL;
    ek_program *program = NULL;
    bool good =
        ek_options_create(run->cx, &options) == EK_OK && set_options(run, options, w->options) &&
        ek_module_parse(run->cx, ek_plugin_source_path(run), w->source, strlen(w->source), options,
                        &w->module) == EK_OK &&
        (!ek_module_get_graph(w->module, 1) ||
         ek_plugin_refuse(run, "the source exports several graphs; pick one with the option "
                               "'graph=NAME' of einkorn_call_with()")) &&
        ek_program_create(w->module, options, &program) == EK_OK &&
        add_function(run, w, program, ek_module_get_graph(w->module, 0));

    ek_program_destroy(program);
    ek_options_destroy(options);
    return good;
}

static const char *text_argument(ek_pass_run *run, unsigned position, const char *what,
                                 size_t *length)
{
    const char *text = position < LLVMGetNumArgOperands(run->call)
                           ? ek_plugin_find_string(LLVMGetOperand(run->call, position), length)
                           : NULL;

    if (!text)
        ek_plugin_refuse(run, "argument %u, the %s, must be a constant string", position + 1, what);
    return text;
}

static void free_workload(ek_workload *w)
{
    ek_module_destroy(w->module);
    free(w->source);
    free(w->options);
    free(w);
}

/* Later options win: the usual target, then the pass's, then the call's. */
static ek_workload *read_workload(ek_pass_run *run, bool has_options)
{
    size_t source_length, options_length = 0;
    const char *source = text_argument(run, 0, "source", &source_length);
    const char *options = has_options ? text_argument(run, 1, "options", &options_length) : "";

    if (!source || !options)
        return NULL;

    ek_workload *w = calloc(1, sizeof *w);

    if (w)
        w->source = strndup(source, source_length);
    if (w && w->source &&
        asprintf(&w->options, "target=%s;%s;%.*s", usual_target(run), run->defaults,
                 (int)options_length, options) >= 0)
        return w;
    free(w ? w->source : NULL);
    free(w);
    ek_plugin_refuse(run, "out of memory");
    return NULL;
}

const ek_workload *ek_plugin_find_workload(ek_pass_run *run, bool has_options)
{
    ek_workload *w = read_workload(run, has_options);

    if (!w)
        return NULL;
    for (const ek_workload *old = run->workloads; old; old = old->next)
        if (strcmp(old->source, w->source) == 0 && strcmp(old->options, w->options) == 0) {
            free_workload(w);
            return old;
        }
    if (!compile(run, w)) {
        free_workload(w);
        return NULL;
    }
    w->next = run->workloads;
    return run->workloads = w;
}

void ek_plugin_free_workloads(ek_pass_run *run)
{
    for (ek_workload *next; run->workloads; run->workloads = next) {
        next = run->workloads->next;
        free_workload(run->workloads);
    }
}
