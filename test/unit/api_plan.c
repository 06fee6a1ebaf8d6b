// RUN: test-api_plan
/* Launch plans as data, and questions for solvers. */
#include "embedder.h"

static int64_t at_batch(ek_context *cx, const ek_size *size, int64_t batch)
{
    int64_t value = -1;

    CHECK(ek_size_compute(cx, size, (const char *[]){"B"}, &batch, 1, &value) == EK_OK);
    return value;
}

static void test_asking(const ek_step_info *step)
{
    const ek_solver_param *param = step->answer->params[0];
    const ek_context *cx = ek_job_get_info(step->job)->context;
    const char *name = param->name;
    const ek_answer *answer;
    size_t refusals = 0, count = 0;

    for (; ek_solver_get_name(cx, count); count++) {
        CHECK(!ek_job_ask(step->job, ek_solver_get_name(cx, count), NULL, NULL, 0, &answer));
        CHECK(answer->refusal ? !answer->pin : answer->estimated_us > 0);
        CHECK_TEXT(answer->solver, ek_solver_get_name(cx, count));
        refusals += answer->refusal != NULL;
    }
    CHECK(refusals > 0 && refusals + 2 <= count);

    CHECK(ek_job_ask(step->job, step->answer->solver, &name, &param->value, 1, &answer) == EK_OK);
    CHECK_TEXT(answer->pin, step->answer->pin);
    CHECK(!ek_job_ask(step->job, step->answer->solver, &name, (int64_t[]){-7}, 1, &answer));
    CHECK(answer->refusal);
    CHECK(ek_job_ask(step->job, "generic", &name, &param->value, 1, &answer) == EK_MISUSE);
    CHECK(was_said("has no parameter"));
}

static void test_first_step(ek_context *cx, const ek_step_info *step)
{
    const ek_job_info *job = ek_job_get_info(step->job);
    bool reads_x = false, reads_weights = false, writes_workspace = false;

    CHECK(job->on_gpu && job->lanes == 64 && job->accumulator == EK_F32);
    CHECK(at_batch(cx, job->m, 3) == 3 && job->n == number(cx, 512) && job->k == number(cx, 256));
    CHECK_TEXT(ek_node_get_op(job->nodes[0]), "index");
    CHECK_TEXT(step->source, "model");
    CHECK_TEXT(step->dims[0], "B");
    for (const ek_place_info *const *p = step->places; *p; p++) {
        reads_x |= (*p)->argument && strcmp((*p)->argument, "x") == 0 && !(*p)->written;
        reads_weights |= strcmp((*p)->space, "weights") == 0 && !(*p)->written;
        writes_workspace |= strcmp((*p)->space, "workspace") == 0 && (*p)->written;
    }
    CHECK(reads_x && reads_weights && writes_workspace);
    CHECK(step->stages[0]->block % 64 == 0 && at_batch(cx, step->stages[0]->grid[0], 3) > 0);
}

/* The first kernel has plans for several ranges of sizes, and at each size just one runs. */
static void test_conditions(ek_context *cx, const ek_plan_info *plan)
{
    const char *name = ek_job_get_info(plan->steps[0]->job)->name;
    size_t count = 0;

    while (strcmp(ek_job_get_info(plan->steps[count]->job)->name, name) == 0)
        count++;
    CHECK(count > 1);
    for (int64_t batch = 1; batch <= 4096; batch++) {
        int64_t running = 0;

        for (size_t i = 0; i < count; i++)
            running += at_batch(cx, plan->steps[i]->when, batch);
        CHECK(running == 1);
    }
}

static void test_collective(ek_context *cx, const ek_options *options)
{
    ek_module *module =
        parse(cx, "const RANKS = 2; export graph g(x: f32[8]) -> (y) { y = all_reduce(x); }");
    const ek_plan_info *plan;

    CHECK(ek_graph_get_plan(ek_module_get_graph(module, 0), options, &plan) == EK_OK);
    CHECK(plan->steps[0]->collective == EK_ALL_REDUCE && !plan->steps[0]->stages[0]);
    ek_module_destroy(module);
}

int main(void)
{
    ek_context *cx = make_context();
    ek_module *module = parse(cx, "dim B in 1..=4096;\n"
                                  "export graph g(x: f16[B, 256]) -> (y) {\n"
                                  "  weight w: f16[512, 256];\n"
                                  "  y = softmax(linear(x, w), axis=1);\n"
                                  "}\n");
    ek_graph *graph = ek_module_get_graph(module, 0);
    ek_options *options = OPTIONS(cx, "target", "gfx942");
    const ek_plan_info *plan, *compiled;
    ek_program *program;

    CHECK(ek_graph_get_plan(graph, options, &plan) == EK_OK);
    CHECK(!strstr(text_of(graph), "@kernel") && !plan->steps[0]->stages[0]->symbol);
    CHECK(plan->weight_bytes == (int64_t)512 * 256 * 2);
    CHECK(at_batch(cx, plan->workspace_bytes, 4096) >= (int64_t)4096 * 512 * 2);
    test_first_step(cx, plan->steps[0]);
    test_conditions(cx, plan);
    test_asking(plan->steps[0]);
    CHECK(plan->steps[0]->collective == EK_NO_COLLECTIVE);
    test_collective(cx, options);

    CHECK(ek_program_create(module, options, &program) == EK_OK);
    CHECK(ek_program_get_plan(program, graph, &compiled) == EK_OK);
    ek_program_destroy(program);
    CHECK_TEXT(compiled->steps[0]->answer->pin, plan->steps[0]->answer->pin);
    CHECK(strncmp(compiled->steps[0]->stages[0]->symbol, "ek_g_", strlen("ek_g_")) == 0);

    CHECK(ek_options_set(options, "passes", "lower") == EK_OK);
    CHECK(ek_graph_get_plan(graph, options, &plan) == EK_MISUSE && was_said("stops before"));
    ek_options_destroy(options);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
