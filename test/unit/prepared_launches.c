// RUN: test-prepared_launches

/* A runner keeps its launches while the sizes stay, and still reads each run's own inputs. */
#include <einkorn/einkorn.h>

#include "backend/run/runner.h"
#include "test/unit/check.h"

/* The sum of `count` values from number `first` on. */
static float run(ek_runner *runner, int first, int64_t count)
{
    static const float values[] = {1, 2, 4, 8, 16};
    ek_tensor *x, *y;
    float sum;

    CHECK(ek_tensor_create(runner->cx, EK_F32, 1, &count, values + first, &x) == EK_OK);
    CHECK(ek_runner_set_input(runner, "x", x) == EK_OK && ek_runner_run(runner) == EK_OK);
    CHECK(ek_runner_copy_result(runner, "y", &y) == EK_OK);
    CHECK(ek_tensor_read(y, 0, 1, EK_F32, &sum) == EK_OK);
    ek_tensor_destroy(x);
    ek_tensor_destroy(y);
    return sum;
}

int main(void)
{
    const char *source =
        "dim N in 1..=8; export graph g(x: f32[N]) -> (y) { y = reduce_sum(x, axes=[0]); }";
    ek_context *cx = ek_context_create();
    ek_module *module;
    ek_runner *runner;

    CHECK(ek_module_parse(cx, "g.ein", source, strlen(source), NULL, &module) == EK_OK);
    CHECK(ek_runner_create(ek_module_get_graph(module, 0), NULL, &runner) == EK_OK);
    CHECK(run(runner, 0, 2) == 3);

    /* A launch that was made anew would not have this mark. A CPU ignores it. */
    runner->prepared->launches.items[0].block = 7;
    CHECK(run(runner, 2, 2) == 12 && runner->last->execution->launches.items[0].block == 7);
    CHECK(run(runner, 1, 4) == 30 && runner->last->execution->launches.items[0].block == 1);

    ek_runner_destroy(runner);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
