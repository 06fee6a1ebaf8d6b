// RUN: test-blame
/* When a pass changes what a graph means, verifying names that pass and no kernel. */
#include <einkorn/einkorn.h>

#include "check.h"
#include "passes/manager/pass.h"

static ek_status negate_result(ek_graph *g, const ek_pass_options *options)
{
    ek_node *n = g->results.items[0].node;

    (void)options;
    n->body = ek_expr_unary(g->m, EK_PRIM_NEG, n->body);
    return EK_OK;
}

static const ek_pass planted = {.name = "negate", .needs = EK_HAS_SHAPES, .run = negate_result};

static void keep_last(const ek_diagnostic *diagnostic, void *last)
{
    snprintf(last, BUFSIZ, "%s", diagnostic->message);
}

int main(void)
{
    static const char source[] = "export graph g(x: f32[4]) -> (y) { y = x * 3; }";
    ek_context *cx = ek_context_create();
    char last[BUFSIZ] = "";
    ek_options *options;
    ek_module *module;
    ek_runner *runner;

    ek_context_set_handler(cx, keep_last, last);
    EK_PUSH(&cx->arena, &cx->passes, &planted);
    CHECK(ek_options_create(cx, &options) == EK_OK);
    CHECK(ek_options_set(options, "random", "true") == EK_OK);
    CHECK(ek_options_set(options, "passes", "simplify,negate,default") == EK_OK);
    CHECK(ek_module_parse(cx, "g.ein", source, strlen(source), options, &module) == EK_OK);
    CHECK(ek_runner_create(ek_module_get_graph(module, 0), options, &runner) == EK_OK);

    CHECK(ek_runner_verify(runner, NULL) == EK_INVALID);
    CHECK(strstr(last, "after pass 'negate'"));

    ek_runner_destroy(runner);
    ek_module_destroy(module);
    ek_options_destroy(options);
    ek_context_destroy(cx);
    return 0;
}
