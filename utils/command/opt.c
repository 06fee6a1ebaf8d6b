/* einkorn opt */
#include <string.h>

#include "command.h"

typedef struct observation {
    ek_cli *cli;
    json_t *times; /* milliseconds by pass, in the order that they first ran */
} observation;

static const char *get_format(const ek_cli *cli)
{
    const char *format = ek_cli_get(cli, EK_OPTION_FORMAT);

    return format ? format : "ein";
}

/* A failure stays in the stream, where main() finds it. */
static ek_status write_to_stream(const void *bytes, size_t size, void *stream)
{
    fwrite(bytes, 1, size, stream);
    return EK_OK;
}

/* The item after the first of a list with commas, or NULL. */
static const char *next_item(const char *list)
{
    const char *comma = strchr(list, ',');

    return comma ? comma + 1 : NULL;
}

static bool item_names(const char *item, const char *pass)
{
    size_t length = strcspn(item, ",");

    return (length == strlen(pass) && strncmp(item, pass, length) == 0) ||
           (length == strlen("all") && strncmp(item, "all", length) == 0);
}

static ek_status check_pass_name(ek_cli *cli, const char *item)
{
    for (size_t i = 0; ek_pass_get_name(cli->cx, i); i++)
        if (item_names(item, ek_pass_get_name(cli->cx, i)))
            return EK_OK;
    return ek_cli_fail(cli, EK_MISUSE, "there is no pass '%.*s' to print after",
                       (int)strcspn(item, ","), item);
}

static ek_status prepare(ek_cli *cli)
{
    EK_CLI_EACH (list, cli->values[EK_OPTION_PRINT_AFTER])
        for (const char *item = *list; item; item = next_item(item))
            EK_CLI_TRY(check_pass_name(cli, item));
    return EK_OK;
}

static bool prints_after(const ek_cli *cli, const char *pass)
{
    EK_CLI_EACH (list, cli->values[EK_OPTION_PRINT_AFTER])
        for (const char *item = *list; item; item = next_item(item))
            if (item_names(item, pass))
                return true;
    return false;
}

static void observe(const char *pass, ek_graph *graph, double milliseconds, void *user)
{
    observation *seen = user;

    ek_cli_put(seen->times, pass,
               json_real(milliseconds + json_real_value(json_object_get(seen->times, pass))));
    if (!prints_after(seen->cli, pass))
        return;
    ek_cli_progress_hide(seen->cli);
    fprintf(stderr, "# after %s\n", pass);
    ek_graph_write(graph, get_format(seen->cli), write_to_stream, stderr);
}

static void print_times(json_t *times)
{
    double total = 0;

    for (void *at = json_object_iter(times); at; at = json_object_iter_next(times, at)) {
        double milliseconds = json_real_value(json_object_iter_value(at));

        fprintf(stderr, "%10.3f ms  %s\n", milliseconds, json_object_iter_key(at));
        total += milliseconds;
    }
    fprintf(stderr, "%10.3f ms  in all\n", total);
}

static ek_status run_pipeline(ek_cli *cli, ek_graph *graph)
{
    return ek_graph_run_passes(graph, ek_cli_get(cli, EK_OPTION_PASSES), cli->options);
}

static ek_status run_passes(ek_cli *cli, ek_module *module)
{
    observation seen = {cli, json_object()};

    ek_options_set_observer(cli->options, observe, &seen);
    ek_status status = ek_cli_each_graph(cli, module, run_pipeline);
    ek_options_set_observer(cli->options, NULL, NULL);

    ek_cli_progress_hide(cli);
    if (ek_cli_get(cli, EK_OPTION_TIME_PASSES))
        print_times(seen.times);
    json_decref(seen.times);
    return status;
}

static ek_status opt(ek_cli *cli, ek_module *module)
{
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);

    if (ek_cli_get(cli, EK_OPTION_PASSES))
        EK_CLI_TRY(run_passes(cli, module));
    if (path && strcmp(path, "-") != 0)
        return ek_module_save(module, get_format(cli), path);
    return ek_module_write(module, get_format(cli), write_to_stream, stdout);
}

const ek_cli_command ek_cli_opt = {
    .name = "opt",
    .bit = EK_OPT,
    .operands = EK_ONE_FILE,
    .usage = "FILE [-p PASSES]",
    .summary = "Run passes, and print the IR",
    .example = "einkorn opt model.ein -p shapes,lower --format dot -o model.dot",
    .prepare = prepare,
    .run = opt,
};
