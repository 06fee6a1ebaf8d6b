// RUN: test-borrowed
/* A runner works on its caller's memory at changing sizes, and refuses memory that it cannot use.
 */
#include <einkorn/einkorn.h>

#include "check.h"

static const char source[] = "dim N in 0..=300, K in 1..=9;"
                             "export graph f(x: i32[N], inout total: i32[]) -> (y) {"
                             "  y[i < 2 * N] = x[i // 2] * i32(K);"
                             "  total = total + reduce_sum(cumsum(y, axis=0), axes=[0]);"
                             "}";

/* Each tensor has a block to itself, so that a sanitizer sees any access outside it. */
static void call_at(ek_runner *runner, int64_t n)
{
    int32_t *x = n ? malloc((size_t)n * sizeof *x) : NULL, *y = n ? malloc((size_t)n * 8) : NULL;
    int32_t total = 5, wanted = 5, running = 0;
    const int64_t *extents;

    CHECK(!n || (x && y));
    for (int32_t i = 0; i < n; i++)
        x[i] = i % 7;
    CHECK(ek_runner_prepare(runner, (int64_t[]){n, -1, 3}, 3, &extents) == EK_OK);
    CHECK(extents[0] == 2 * n);
    CHECK(ek_runner_call(runner, (void *[]){x, &total, y}, 3) == EK_OK);
    for (int32_t i = 0; i < 2 * n; i++) {
        CHECK(y[i] == i / 2 % 7 * 3);
        wanted += running += y[i];
    }
    CHECK(total == wanted);
    free(x);
    free(y);
}

static void misuse(ek_runner *runner)
{
    int32_t memory[8] = {0};
    const int64_t *extents;

    CHECK(ek_runner_prepare(runner, (int64_t[]){2, -1, 1}, 3, &extents) == EK_OK);
    CHECK(ek_runner_call(runner, (void *[]){memory, memory + 2, memory + 3}, 3) == EK_OK);
    CHECK(ek_runner_call(runner, (void *[]){memory, memory + 2, memory + 3}, 2) == EK_MISUSE);
    CHECK(ek_runner_call(runner, (void *[]){memory, memory + 6, memory + 3}, 3) == EK_MISUSE);
    CHECK(ek_runner_call(runner, (void *[]){NULL, memory + 2, memory + 3}, 3) == EK_MISUSE);
    CHECK(ek_runner_call(runner, (void *[]){memory, memory + 2, (char *)memory + 13}, 3) ==
          EK_MISUSE);

    CHECK(ek_runner_prepare(runner, (int64_t[]){2, -1}, 2, &extents) == EK_MISUSE);
    CHECK(ek_runner_prepare(runner, (int64_t[]){-2, -1, 1}, 3, &extents) == EK_INVALID);
    CHECK(ek_runner_prepare(runner, (int64_t[]){2, 3, 1}, 3, &extents) == EK_INVALID);
    CHECK(ek_runner_prepare(runner, (int64_t[]){2, -1, -1}, 3, &extents) == EK_INVALID);
    CHECK(ek_runner_call(runner, (void *[]){memory, memory + 2, memory + 3}, 3) == EK_MISUSE);
}

static void call_on_ranks(ek_context *cx)
{
    static const char shared[] = "const RANKS = 3;"
                                 "export graph g(a: i32[3], b: i32[3]) -> (y) {"
                                 "  y = reduce_scatter(a + b, axis=0);"
                                 "}";
    int32_t a[] = {1, 2, 3}, b[] = {10, 20, 30}, y;
    const int64_t *extents;
    ek_module *module;
    ek_runner *runner;

    CHECK(ek_module_parse(cx, "g.ein", shared, strlen(shared), NULL, &module) == EK_OK);
    CHECK(ek_runner_create(ek_module_get_graph(module, 0), NULL, &runner) == EK_OK);
    CHECK(ek_runner_prepare(runner, (int64_t[]){3, 3}, 2, &extents) == EK_OK);
    for (size_t rank = 0; rank < 3; rank++) {
        CHECK(ek_runner_select_rank(runner, rank) == EK_OK);
        CHECK(ek_runner_call(runner, (void *[]){a, b, &y}, 3) == EK_OK);
        CHECK(y == 3 * (a[rank] + b[rank]));
    }
    ek_runner_destroy(runner);
    ek_module_destroy(module);
}

int main(void)
{
    static const char *const targets[] = {"cpu", "ref", "gfx942"};
    static const int64_t sizes[] = {3, 0, 67, 300, 1};
    ek_context *cx = ek_context_create();
    ek_module *module;
    ek_options *options;

    CHECK(ek_module_parse(cx, "f.ein", source, strlen(source), NULL, &module) == EK_OK);
    CHECK(ek_options_create(cx, &options) == EK_OK);
    for (size_t t = 0; t < sizeof targets / sizeof *targets; t++) {
        ek_runner *runner;

        CHECK(ek_options_set(options, "target", targets[t]) == EK_OK);
        CHECK(ek_runner_create(ek_module_get_graph(module, 0), options, &runner) == EK_OK);
        misuse(runner);
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            call_at(runner, sizes[i]);
        ek_runner_destroy(runner);
    }
    call_on_ranks(cx);
    ek_options_destroy(options);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
