/* einkorn opt */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"

typedef struct observation {
    ek_cli *cli;
    json_t *times; /* milliseconds by pass, in the order that they first ran */
    json_t *peaks; /* the process's most megabytes, by when each last ended */
    char *before;  /* for --print-changed: the graph's fingerprint before this pass */
} observation;

static const char *get_format(const ek_cli *cli)
{
    const char *format = ek_cli_get(cli, EK_OPTION_FORMAT);
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);
    const char *extension = path ? strrchr(path, '.') : NULL;

    if (format)
        return format;
    return extension && strcasecmp(extension, ".einb") == 0 ? "bytecode" : "ein";
}

static bool wants_bytecode(const ek_cli *cli)
{
    return strcmp(get_format(cli), "bytecode") == 0;
}

/* NULL for standard output. */
static const char *get_path(const ek_cli *cli)
{
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);

    return path && strcmp(path, "-") != 0 ? path : NULL;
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
    static const ek_cli_option_id watchers[] = {EK_OPTION_PRINT_AFTER, EK_OPTION_CHANGED,
                                                EK_OPTION_TIME_PASSES};

    for (size_t i = 0; i < sizeof watchers / sizeof *watchers; i++)
        if (ek_cli_get(cli, watchers[i]) && !ek_cli_get(cli, EK_OPTION_PASSES))
            return ek_cli_fail(cli, EK_MISUSE, "--%s needs passes to run, as in -p default",
                               ek_cli_options[watchers[i]].name);
    if (wants_bytecode(cli) && !ek_cli_get(cli, EK_OPTION_OUTPUT) && isatty(STDOUT_FILENO))
        return ek_cli_fail(cli, EK_MISUSE, "bytecode is not for a terminal; name a file with -o");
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

/* The graph as text, less `@holds`, which even a pass that changes nothing may add to. */
static char *fingerprint(ek_graph *graph)
{
    char *text;
    size_t size;
    FILE *stream = ek_cli_allocated(open_memstream(&text, &size));

    ek_graph_write(graph, "ein", ek_cli_write_stream, stream);
    fclose(stream);

    char *holds = strstr(ek_cli_allocated(text), " @holds(");
    const char *end = holds ? strchr(holds, ')') : NULL;
    if (end)
        memmove(holds, end + 1, strlen(end + 1) + 1);
    return text;
}

static bool has_changed(observation *seen, ek_graph *graph)
{
    char *now = fingerprint(graph);
    bool changed = strcmp(seen->before, now) != 0;

    free(seen->before);
    seen->before = now;
    return changed;
}

static void print_ir(ek_cli *cli, ek_graph *graph, const char *when, const char *what)
{
    ek_cli_progress_hide(cli);
    fprintf(stderr, "# %s %s\n", when, what);
    ek_graph_write(graph, wants_bytecode(cli) ? "ein" : get_format(cli), ek_cli_write_stream,
                   stderr);
}

static double peak_megabytes(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void observe(const char *pass, ek_graph *graph, double milliseconds, void *user)
{
    observation *seen = user;

    ek_cli_put(seen->times, pass,
               json_real(milliseconds + json_real_value(json_object_get(seen->times, pass))));
    ek_cli_put(seen->peaks, pass, json_real(peak_megabytes()));

    bool compares = ek_cli_get(seen->cli, EK_OPTION_CHANGED);
    if ((compares && has_changed(seen, graph)) || prints_after(seen->cli, pass)) {
        print_ir(seen->cli, graph, "after", pass);
    } else if (compares) {
        ek_cli_progress_hide(seen->cli);
        fprintf(stderr, "# %s changed nothing\n", pass);
    }
}

static void print_times(json_t *times, const json_t *peaks)
{
    double total = 0;

    for (void *at = json_object_iter(times); at; at = json_object_iter_next(times, at)) {
        const char *pass = json_object_iter_key(at);
        double milliseconds = json_real_value(json_object_iter_value(at));

        fprintf(stderr, "%10.3f ms  %-12s%8.1f MB\n", milliseconds, pass,
                json_real_value(json_object_get(peaks, pass)));
        total += milliseconds;
    }
    fprintf(stderr, "%10.3f ms  in all\n", total);
}

static ek_status run_pipeline(observation *seen, ek_graph *graph)
{
    ek_cli *cli = seen->cli;

    if (ek_cli_get(cli, EK_OPTION_CHANGED)) {
        seen->before = fingerprint(graph);
        print_ir(cli, graph, "before", "the passes");
    }

    ek_status status = ek_graph_run_passes(graph, ek_cli_get(cli, EK_OPTION_PASSES), cli->options);
    free(seen->before);
    seen->before = NULL;
    return status;
}

/* One bad graph does not stop the rest. */
static ek_status run_passes(ek_cli *cli, ek_module *module)
{
    EK_CLI_TRY(ek_cli_need_graph(cli, module));

    observation seen = {.cli = cli, .times = json_object(), .peaks = json_object()};
    ek_status status = EK_OK;

    ek_options_set_pass_observer(cli->options, observe, &seen);
    for (size_t i = 0; ek_module_get_graph(module, i); i++) {
        ek_status own = run_pipeline(&seen, ek_module_get_graph(module, i));

        status = status == EK_OK ? own : status;
    }
    ek_options_set_pass_observer(cli->options, NULL, NULL);

    ek_cli_progress_hide(cli);
    if (ek_cli_get(cli, EK_OPTION_TIME_PASSES))
        print_times(seen.times, seen.peaks);
    json_decref(seen.peaks);
    json_decref(seen.times);
    return status;
}

static ek_status opt(ek_cli *cli, ek_module *module)
{
    const char *path = get_path(cli);

    if (ek_cli_get(cli, EK_OPTION_PASSES))
        EK_CLI_TRY(run_passes(cli, module));
    if (path)
        return ek_module_save(module, get_format(cli), path);
    return ek_module_write(module, get_format(cli), ek_cli_write_stream, stdout);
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
