/* einkorn tune */
#include "command.h"

static bool is_interrupted(void *user)
{
    (void)user;
    return ek_cli_interruption();
}

static ek_status prepare(ek_cli *cli)
{
    ek_cli_catch_interruptions();
    return ek_options_set_stop(cli->options, is_interrupted, NULL);
}

static json_t *kernels_of(ek_cli *cli, const ek_graph *graph)
{
    return ek_cli_put(ek_cli_add_record(cli, graph), "kernels", json_array());
}

typedef struct listener {
    ek_cli *cli;
    json_t *graphs; /* each one's list of kernels, by its name */
} listener;

static void print_kernel(const ek_tuned_kernel *kernel, void *user)
{
    const listener *l = user;
    ek_cli *cli = l->cli;
    json_t *entry = ek_cli_append(json_object_get(l->graphs, kernel->graph), json_object());

    ek_cli_put(entry, "name", ek_cli_text(kernel->name));
    ek_cli_put(entry, "problem", ek_cli_text(kernel->problem));
    ek_cli_put(entry, "summary", ek_cli_text(kernel->summary));
    ek_cli_put(entry, "outcome", ek_cli_text(kernel->outcome));
    ek_cli_say(cli, "%s/%s (%s): %s\n", kernel->graph, kernel->name, kernel->summary,
               kernel->outcome);
    if (kernel->pin) {
        ek_cli_put(entry, "pin", ek_cli_text(kernel->pin));
        ek_cli_put(entry, "tried", json_integer((json_int_t)kernel->tried));
        ek_cli_put(entry, "wrong", json_integer((json_int_t)kernel->wrong));
        ek_cli_put(entry, "model_us", ek_cli_real(kernel->model_us));
        ek_cli_put(entry, "best_us", ek_cli_real(kernel->best_us));
        ek_cli_say(cli, "  %.1f us, the best of %zu", kernel->best_us, kernel->tried);
        if (kernel->model_us)
            ek_cli_say(cli, "; the model's choice takes %.1f us", kernel->model_us);
        ek_cli_say(cli, "\n  %s\n", kernel->pin);
    }
    fflush(stdout);
}

static ek_status tune(ek_cli *cli, ek_module *module)
{
    listener l = {cli, json_object()};
    const ek_graph *graph;
    for (size_t i = 0; (graph = ek_module_get_graph(module, i)); i++)
        json_object_set_nocheck(l.graphs, ek_graph_get_name(graph), kernels_of(cli, graph));

    ek_status status = ek_module_tune(module, cli->options, print_kernel, &l);
    json_decref(l.graphs);
    return status;
}

const ek_cli_command ek_cli_tune = {
    .name = "tune",
    .bit = EK_TUNE,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Measure candidates on the device, and store the winners",
    .example = "einkorn tune model.ein -D B=8 --budget 2m --db model.db",
    .prepare = prepare,
    .run = tune,
};
