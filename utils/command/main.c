/* The table of commands, and the loop that gives each its files. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2, EXIT_NO_DEVICE = 3 };

const ek_cli_command *const ek_cli_commands[] = {
    &ek_cli_check, &ek_cli_build,  &ek_cli_run,    &ek_cli_verify, &ek_cli_explain,
    &ek_cli_tune,  &ek_cli_db,     &ek_cli_opt,    &ek_cli_import, &ek_cli_stats,
    &ek_cli_deps,  &ek_cli_export, &ek_cli_reduce, NULL,
};

static ek_status first_failure(ek_status earlier, ek_status later)
{
    return earlier != EK_OK ? earlier : later;
}

ek_status ek_cli_need_graph(ek_cli *cli, const ek_module *module)
{
    if (ek_module_get_graph(module, 0))
        return EK_OK;
    return ek_cli_fail(cli, EK_INVALID, "'%s' exports no graph", cli->file);
}

ek_status ek_cli_each_graph(ek_cli *cli, ek_module *module,
                            ek_status (*visit)(ek_cli *cli, ek_graph *graph))
{
    ek_status status = EK_OK;

    EK_CLI_TRY(ek_cli_need_graph(cli, module));
    for (size_t i = 0; ek_module_get_graph(module, i) && status != EK_NO_DEVICE; i++)
        status = first_failure(status, visit(cli, ek_module_get_graph(module, i)));
    return status;
}

bool ek_cli_read_stream(FILE *stream, char **bytes, size_t *size)
{
    char block[BUFSIZ];
    FILE *copy = ek_cli_allocated(open_memstream(bytes, size));
    bool whole = true;

    for (size_t count = sizeof block; whole && count == sizeof block;) {
        count = fread(block, 1, sizeof block, stream);
        whole = !ferror(stream) && fwrite(block, 1, count, copy) == count;
    }
    return fclose(copy) == 0 && whole;
}

static ek_status load_standard_input(ek_cli *cli, ek_module **module)
{
    char *bytes = NULL;
    size_t size = 0;
    ek_status status =
        ek_cli_read_stream(stdin, &bytes, &size)
            ? ek_module_parse(cli->cx, "<stdin>", bytes, size, cli->options, module)
            : ek_cli_fail(cli, EK_IO, "cannot read standard input: %s", strerror(errno));
    free(bytes);
    return status;
}

static ek_status run_trace(ek_cli *cli, const char *path)
{
    ek_trace *trace;

    EK_CLI_TRY(ek_trace_load(cli->cx, path, cli->options, &trace));
    ek_status status = cli->command->run_trace(cli, trace);
    ek_trace_destroy(trace);
    return status;
}

static ek_status run_file(ek_cli *cli, const char *path, size_t files_left)
{
    ek_module *module = NULL;

    cli->file = path;
    if (cli->command->operands == EK_NO_WORKLOAD || cli->command->operands == EK_FILE_AND_COMMAND)
        return cli->command->run(cli, NULL);
    if (cli->command->run_trace && ek_file_is_trace(path))
        return run_trace(cli, path);
    EK_CLI_TRY(ek_cli_share_budget(cli, files_left));
    EK_CLI_TRY(strcmp(path, "-") == 0 ? load_standard_input(cli, &module)
                                      : ek_module_load(cli->cx, path, cli->options, &module));

    ek_status status = cli->command->run(cli, module);
    ek_module_destroy(module);
    return status;
}

static ek_status run_files(ek_cli *cli)
{
    ek_status status = EK_OK;
    size_t count = 1;

    while (cli->command->operands == EK_MANY_FILES && cli->operands[count])
        count++;
    ek_cli_progress_start(cli);
    for (size_t i = 0; i < count && status != EK_NO_DEVICE && !ek_cli_interruption(); i++)
        status = first_failure(status, run_file(cli, cli->operands[i], count - i));
    ek_cli_progress_stop(cli);

    if (ek_cli_get(cli, EK_OPTION_JSON)) {
        json_dumpf(cli->records, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    return status;
}

/* The XDG specification has a relative path in its variable ignored. */
static ek_status choose_cache(ek_cli *cli)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_base = base && *base == '/';

    if (ek_cli_get(cli, EK_OPTION_NO_CACHE) || (!has_base && !(home && *home)))
        return EK_OK;

    char *folder = ek_cli_format("%s%s/einkorn", has_base ? base : home, has_base ? "" : "/.cache");
    ek_status status = ek_options_set(cli->options, "cache", folder);
    free(folder);
    return status;
}

static ek_status find_command(ek_cli *cli, const char *name)
{
    EK_CLI_EACH (command, ek_cli_commands)
        if (strcmp((*command)->name, name) == 0) {
            cli->command = *command;
            return EK_OK;
        }
    ek_cli_fail(cli, EK_MISUSE, "there is no command '%s'", name);
    ek_cli_note(cli, "the command comes first, and 'einkorn --help' lists them");
    return EK_MISUSE;
}

static ek_status dispatch(ek_cli *cli, int argc, char **argv)
{
    if (argc < 2) {
        ek_cli_print_help(cli, NULL, stderr);
        return EK_MISUSE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("einkorn %s\n", ek_version_get());
        return EK_OK;
    }
    if (strcmp(argv[1], "--manual") == 0) {
        ek_cli_print_manual(cli);
        return EK_OK;
    }
    if (strcmp(argv[1], "--complete") == 0) {
        ek_cli_complete(cli, argc - 2, argv + 2);
        return EK_OK;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        if (argc > 2)
            EK_CLI_TRY(find_command(cli, argv[2]));
        ek_cli_print_help(cli, cli->command, stdout);
        return EK_OK;
    }

    EK_CLI_TRY(find_command(cli, argv[1]));
    EK_CLI_TRY(ek_options_create(cli->cx, &cli->options));
    EK_CLI_TRY(ek_cli_parse(cli, argc - 1, argv + 1));
    if (ek_cli_get(cli, EK_OPTION_HELP)) {
        ek_cli_print_help(cli, cli->command, stdout);
        return EK_OK;
    }
    if (!(cli->command->bit & (EK_BUILD | EK_RUN | EK_TUNE)))
        EK_CLI_TRY(ek_options_set(cli->options, "assume-bounds", "true"));
    if (cli->command->prepare)
        EK_CLI_TRY(cli->command->prepare(cli));
    EK_CLI_TRY(choose_cache(cli));
    EK_CLI_TRY(ek_cli_choose_databases(cli));
    EK_CLI_TRY(ek_cli_start_budget(cli));
    return run_files(cli);
}

static void *allocate_or_exit(size_t size)
{
    return ek_cli_allocated(malloc(size));
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return isatty(STDERR_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

int main(int argc, char **argv)
{
    /* LLVM frees megabytes after each kernel. Keeping them saves faulting them in for the next. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    /* Otherwise Jansson would drop what it has no room for, and the output would look whole. */
    json_set_alloc_funcs(allocate_or_exit, free);

    ek_cli cli = {.cx = ek_cli_allocated(ek_context_create()),
                  .records = json_array(),
                  .colour = wants_colour()};
    ek_context_set_handler(cli.cx, ek_cli_print_diagnostic, &cli);

    ek_status status = dispatch(&cli, argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        status =
            first_failure(status, ek_cli_fail(&cli, EK_IO, "cannot write to standard output: %s",
                                              strerror(errno)));

    free((void *)cli.operands);
    json_decref(cli.records);
    ek_options_destroy(cli.options);
    ek_context_destroy(cli.cx);

    /* The handler is gone by now, so the shell sees why we ended. */
    if (ek_cli_interruption())
        (void)raise(ek_cli_interruption());
    return status == EK_OK          ? EXIT_SUCCESS
           : status == EK_MISUSE    ? EXIT_BAD_USAGE
           : status == EK_NO_DEVICE ? EXIT_NO_DEVICE
                                    : EXIT_BAD_INPUT;
}
