/* einkorn tune, and the budget that every searching command keeps to. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "command.h"

static volatile sig_atomic_t interruption;

/* A second signal ends the process at once. */
static void note_signal(int number)
{
    interruption = number;
}

static bool is_interrupted(void *user)
{
    (void)user;
    return interruption;
}

int ek_cli_interruption(void)
{
    return interruption;
}

double ek_cli_seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ek_status ek_cli_start_budget(ek_cli *cli)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
    const char *given = ek_cli_get(cli, EK_OPTION_BUDGET);
    char *unit;
    double number = strtod(given ? given : "30s", &unit);

    for (size_t i = 0; number > 0 && i < sizeof units / sizeof units[0]; i++)
        if (strcmp(unit, units[i].name) == 0 && isfinite(number * units[i].seconds)) {
            cli->deadline = ek_cli_seconds_now() + number * units[i].seconds;
            return EK_OK;
        }
    return ek_cli_fail(cli, EK_MISUSE,
                       "option 'budget' takes a time such as 500ms, 30s, 5m or 1h, not '%s'",
                       given);
}

ek_status ek_cli_share_budget(ek_cli *cli, size_t files_left)
{
    char seconds[32];

    snprintf(seconds, sizeof seconds, "%g",
             fmax((cli->deadline - ek_cli_seconds_now()) / (double)files_left, 1e-9));
    return ek_options_set(cli->options, "budget", seconds);
}

static ek_status prepare(ek_cli *cli)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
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
