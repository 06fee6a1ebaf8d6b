/* One life of a context that uses much of the API, with examples/plugin's extensions registered. */
#include <einkorn/einkorn.h>

#include "check.h"
#include "example.h"

#define TRY(call)            \
    do {                     \
        if (status == EK_OK) \
            status = (call); \
    } while (0)

typedef struct life {
    const char *target;
    bool compiles, runs; /* else it only plans, with no LLVM */
    size_t errors;
    uint64_t hash; /* of all that it wrote */
} life;

static void count_error(const ek_diagnostic *diagnostic, void *user)
{
    ((life *)user)->errors += diagnostic->severity == EK_ERROR;
}

static ek_status add_to_hash(const void *bytes, size_t size, void *user)
{
    life *l = user;

    for (size_t i = 0; i < size; i++)
        l->hash = l->hash * 31 + ((const unsigned char *)bytes)[i];
    return EK_OK;
}

static ek_status add_negation(ek_graph *graph)
{
    ek_editor *e = NULL;
    ek_status status = ek_editor_create(graph, &e);
    const ek_expr *y = ek_editor_whole(e, ek_graph_get_result(ek_editor_get_graph(e), 0));

    ek_editor_add_result(e, "z",
                         ek_editor_add_map(e, "z", ek_editor_apply(e, "neg", y, NULL, NULL)));
    TRY(ek_editor_commit(e));
    ek_editor_destroy(e);
    return status;
}

static ek_status use_module(life *l, ek_module *module, const ek_options *options)
{
    ek_graph *graph = ek_module_get_graph(module, 0);
    ek_status status = add_negation(graph);
    ek_program *program = NULL;
    ek_runner *runner = NULL;
    const ek_plan_info *plan;

    TRY(ek_module_write(module, "yaml", add_to_hash, l));
    TRY(ek_graph_get_plan(graph, options, &plan));
    if (l->compiles) {
        TRY(ek_program_create(module, options, &program));
        TRY(ek_program_get_plan(program, graph, &plan));
        TRY(add_to_hash(plan->steps[0]->stages[0]->symbol,
                        strlen(plan->steps[0]->stages[0]->symbol), l));
    }
    if (l->runs) {
        TRY(ek_runner_create(graph, options, &runner));
        TRY(ek_runner_verify(runner, NULL));
    }
    ek_runner_destroy(runner);
    ek_program_destroy(program);
    return status;
}

static ek_status live(life *l, const char *threads)
{
    static const char source[] = "export graph g(a: f32[3, 4], b: f32[8, 4]) -> (y) {\n"
                                 "  d = distances(a, b);\n"
                                 "  y = matmul(d * sigmoid(d), b) @solver(\"strips\");\n"
                                 "}\n";
    const char *const settings[][2] = {{"target", l->target},
                                       {"threads", threads},
                                       {"random", "true"},
                                       {"device", l->target[0] == 'g' ? "sim" : "auto"},
                                       {"passes", "shapes,find-silu,default"}};
    ek_context *cx = ek_context_create();
    ek_options *options = NULL;
    ek_module *module = NULL;
    ek_status status = cx ? EK_OK : EK_NO_MEMORY;

    l->errors = !cx;
    ek_context_set_handler(cx, count_error, l);
    TRY(ek_context_register_op(cx, &example_op));
    TRY(ek_context_register_pass(cx, &example_pass));
    TRY(ek_context_register_solver(cx, &example_solver));
    TRY(ek_context_register_formatter(cx, example_formatter, NULL));
    TRY(ek_options_create(cx, &options));
    for (size_t i = 0; i < sizeof settings / sizeof settings[0]; i++)
        TRY(ek_options_set(options, settings[i][0], settings[i][1]));
    TRY(ek_module_parse(cx, "g.ein", source, strlen(source), options, &module));
    TRY(use_module(l, module, options));
    ek_module_destroy(module);
    ek_options_destroy(options);
    ek_context_destroy(cx);
    return status;
}
