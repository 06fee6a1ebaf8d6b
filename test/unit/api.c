// RUN: test-api %t
/* The public API, as an embedder uses and misuses it. */
#include "embedder.h"

static const char source[] = "dim N in 1..=8;\n"
                             "dim STEP in 1..=4;\n"
                             "export graph advance(x: i32[N], inout count: i64[]) -> (y) {\n"
                             "  y[i] = x[i] * 2;\n"
                             "  count[] = count[] + N * STEP;\n"
                             "}\n";

static void test_description(ek_graph *graph)
{
    const ek_signature *signature;

    CHECK(ek_graph_get_signature(graph, &signature) == EK_OK);
    CHECK(signature->size == sizeof *signature);
    CHECK_TEXT(signature->text, "advance(x: i32[N], inout count: i64[]) -> (y: i32[N])");
    CHECK(signature->inputs[0]->extents[0] == 8 && signature->inputs[1]->inout);
    CHECK(!signature->inputs[2] && !signature->weights[0]);
    CHECK_TEXT(signature->dims[1]->name, "STEP");
}

static void test_running(ek_context *cx, ek_graph *graph, const char *path)
{
    ek_tensor *x, *count, *y, *loaded;
    ek_runner *runner;
    int64_t value;

    CHECK(ek_tensor_create(cx, EK_I32, 1, (int64_t[]){3}, (int32_t[]){1, -2, 3}, &x) == EK_OK);
    CHECK(ek_tensor_create(cx, EK_I64, 0, NULL, NULL, &count) == EK_OK);
    CHECK(ek_runner_create(graph, NULL, &runner) == EK_OK);
    CHECK(ek_runner_copy_result(runner, "y", &y) == EK_MISUSE && was_said("has not run"));
    CHECK(ek_runner_set_input(runner, "x", x) == EK_OK);
    CHECK(ek_runner_set_dim(runner, "STEP", 5) == EK_INVALID && was_said("outside its range"));
    CHECK(ek_runner_set_dim(runner, "STEP", 4) == EK_OK);

    /* A result is fed back, and the tensor that was given for an `inout` is not written. */
    for (int64_t round = 0; round < 2; round++) {
        ek_tensor *before = count;

        CHECK(ek_runner_set_input(runner, "count", before) == EK_OK);
        CHECK(ek_runner_run(runner) == EK_OK);
        CHECK(ek_runner_copy_result(runner, "count", &count) == EK_OK);
        CHECK(ek_tensor_read(before, 0, 1, EK_I64, &value) == EK_OK && value == 12 * round);
        ek_tensor_destroy(before);
    }
    CHECK(ek_tensor_read(count, 0, 1, EK_I64, &value) == EK_OK && value == 24);
    CHECK(ek_runner_get_dim(runner, "N", &value) == EK_OK && value == 3);

    CHECK(ek_runner_copy_result(runner, "y", &y) == EK_OK);
    CHECK(ek_tensor_save(y, path) == EK_OK);
    CHECK(ek_tensor_load(cx, path, EK_NO_DTYPE, &loaded) == EK_OK);
    CHECK_TEXT(ek_tensor_get_info(loaded)->type, "i32[3]");
    CHECK(((const int32_t *)ek_tensor_get_info(loaded)->elements)[1] == -4);
    CHECK(ek_runner_compare(runner, "y", loaded, NULL) == EK_OK);
    CHECK(ek_runner_compare(runner, "y", x, NULL) == EK_INVALID && was_said("it is 2, not 1"));

    ek_runner_destroy(runner);
    ek_tensor_destroy(loaded);
    ek_tensor_destroy(y);
    ek_tensor_destroy(count);
    ek_tensor_destroy(x);
}

static void test_misuse(ek_context *cx, ek_module *module)
{
    ek_context *other = ek_context_create();
    ek_module *foreign = parse(other, source);
    ek_graph *graph = ek_module_get_graph(module, 0);
    const ek_explanation *explanation;
    ek_options *options;
    ek_program *program;
    ek_runner *runner;
    ek_tensor *tensor;

    CHECK(ek_graph_run_passes(NULL, "shapes", NULL) == EK_MISUSE);
    CHECK(ek_runner_run(NULL) == EK_MISUSE && !ek_module_get_graph(NULL, 0));
    CHECK(ek_graph_get_signature(graph, NULL) == EK_MISUSE && was_said("must not be null"));
    CHECK(ek_module_write(module, "ein", NULL, NULL) == EK_MISUSE && was_said("'writer'"));
    CHECK(ek_tensor_create(cx, EK_F32, 1, (int64_t[]){-1}, NULL, &tensor) == EK_MISUSE);
    CHECK(ek_tensor_create(cx, EK_NO_DTYPE, 0, NULL, NULL, &tensor) == EK_MISUSE);

    CHECK(ek_options_create(other, &options) == EK_OK);
    CHECK(ek_options_set(options, "colour", "red") == EK_MISUSE);
    CHECK(ek_runner_create(graph, options, &runner) == EK_MISUSE && was_said("another context"));

    CHECK(ek_tensor_create(other, EK_I32, 1, (int64_t[]){3}, NULL, &tensor) == EK_OK);
    CHECK(ek_tensor_read(tensor, 2, 2, EK_I32, (int32_t[2]){0}) == EK_MISUSE);
    CHECK(ek_runner_create(graph, NULL, &runner) == EK_OK);
    CHECK(ek_runner_set_input(runner, "x", tensor) == EK_MISUSE && was_said("another context"));

    CHECK(ek_program_create(module, NULL, &program) == EK_OK);
    CHECK(ek_program_explain(program, ek_module_get_graph(foreign, 0), &explanation) == EK_MISUSE);
    CHECK(ek_program_explain(program, graph, &explanation) == EK_OK && explanation->kernels[0]);

    ek_program_destroy(program);
    ek_runner_destroy(runner);
    ek_tensor_destroy(tensor);
    ek_options_destroy(options);
    ek_module_destroy(foreign);
    ek_context_destroy(other);
}

static void test_failed_pass_changes_nothing(ek_context *cx)
{
    ek_module *module = parse(cx, "export graph g(a: f32[2], b: f32[3]) -> (y) {\n y = a + b; }");
    const ek_statistics *statistics;

    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK(ek_graph_get_statistics(ek_module_get_graph(module, 0), &statistics) == EK_INVALID);
        CHECK(was_said("2:"));
    }
    ek_module_destroy(module);
}

int main(int argc, char **argv)
{
    ek_context *cx = ek_context_create();

    CHECK(argc == 2);
    ek_context_set_handler(cx, collect, NULL);

    ek_module *module = parse(cx, source);
    test_description(ek_module_get_graph(module, 0));
    test_running(cx, ek_module_get_graph(module, 0), argv[1]);
    test_misuse(cx, module);
    test_failed_pass_changes_nothing(cx);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
