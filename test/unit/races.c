// RUN: test-races
/* An arena that was placed for one stream is not safe on two, and the simulator says so. */
#include <einkorn/einkorn.h>

#include "check.h"
#include "passes/manager/pass.h"

/* The second branch reuses the first's block. */
static const char source[] = "export graph g(x: f32[8, 8], w: f32[8, 8]) -> (y, z) {"
                             "  a = matmul(x, x); y = matmul(a, a);"
                             "  b = matmul(w, w); z = matmul(b, b); }";

static ek_status move_branch(ek_graph *g, const ek_pass_options *options)
{
    ek_attr stream = ek_attr_of_int(g->m, 1);

    (void)options;
    EK_EACH_NODE (n, g)
        if (strchr("bz", *n->name))
            ek_notes_set(g->m, &n->notes, "stream", &stream, 1);
    return EK_OK;
}

static const ek_pass planted = {
    .name = "move", .needs = EK_UP_TO(EK_HAS_MEMORY), .run = move_branch};

static void look_for_race(const ek_diagnostic *diagnostic, void *is_found)
{
    *(bool *)is_found |= strstr(diagnostic->message, "missing stream wait: kernel") != NULL;
}

int main(void)
{
    ek_context *cx = ek_context_create();
    bool is_found = false;
    ek_options *options;
    ek_module *module;
    ek_runner *runner;

    ek_context_set_handler(cx, look_for_race, &is_found);
    EK_PUSH(&cx->arena, &cx->passes, &planted);
    CHECK(ek_options_create(cx, &options) == EK_OK);
    CHECK(ek_options_set(options, "target", "gfx942") == EK_OK);
    CHECK(ek_options_set(options, "device", "sim") == EK_OK);
    CHECK(ek_options_set(options, "random", "true") == EK_OK);
    CHECK(ek_options_set(options, "passes", "default,move") == EK_OK);
    CHECK(ek_module_parse(cx, "g.ein", source, strlen(source), options, &module) == EK_OK);
    CHECK(ek_runner_create(ek_module_get_graph(module, 0), options, &runner) == EK_OK);
    CHECK(ek_runner_verify(runner, NULL) != EK_OK && is_found);

    ek_runner_destroy(runner);
    ek_module_destroy(module);
    ek_options_destroy(options);
    ek_context_destroy(cx);
    return 0;
}
