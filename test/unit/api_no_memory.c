// RUN: test-api_no_memory
// UNSUPPORTED: sanitized
/* Fails each allocation in turn: the calls return EK_NO_MEMORY, and the context stays usable. */
#include <einkorn/einkorn.h>

#include "check.h"

static long until_failure = -1;

/* Arenas get their memory from calloc(). The sanitizers replace it themselves. */
#ifndef __SANITIZE_ADDRESS__
void *calloc(size_t nmemb, size_t size)
{
    void *memory = until_failure-- == 0 ? NULL : reallocarray(NULL, nmemb, size);

    return memory ? memset(memory, 0, nmemb * size) : NULL;
}
#endif

static ek_status work(ek_context *cx)
{
    static const char source[] = "dim B in 1..=4;\n"
                                 "export graph g(x: f32[B, 8]) -> (y) {\n"
                                 "  weight w: f32[6, 8];\n"
                                 "  y = softmax(linear(x, w), axis=1);\n"
                                 "}\n";
    const char *const settings[][2] = {{"target", "ref"}, {"random", "true"}};
    ek_options *options = NULL;
    ek_module *module = NULL;
    ek_runner *runner = NULL;
    ek_status status = ek_options_create(cx, &options);

    for (size_t i = 0; status == EK_OK && i < 2; i++)
        status = ek_options_set(options, settings[i][0], settings[i][1]);
    if (status == EK_OK)
        status = ek_module_parse(cx, "g.ein", source, strlen(source), options, &module);
    if (status == EK_OK)
        status = ek_runner_create(ek_module_get_graph(module, 0), options, &runner);
    if (status == EK_OK)
        status = ek_runner_run(runner);
    if (status == EK_OK)
        status = ek_graph_run_passes(ek_module_get_graph(module, 0), "default", NULL);
    ek_runner_destroy(runner);
    ek_module_destroy(module);
    ek_options_destroy(options);
    return status;
}

int main(void)
{
    ek_context *cx = ek_context_create();
    long failures = 0;

    for (;; failures++) {
        until_failure = failures;

        ek_status status = work(cx);
        if (until_failure >= 0) {
            CHECK(status == EK_OK);
            break;
        }
        CHECK(status == EK_NO_MEMORY);
    }
    until_failure = -1;
    CHECK(failures > 10);
    ek_context_destroy(cx);
    return 0;
}
