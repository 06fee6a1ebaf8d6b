/* einkorn reduce: tries smaller and smaller programs, and keeps each that fails in the same way. */
#include "reduce.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct reducer {
    ek_cli *cli;
    char *path; /* of the candidate: beside the file, where its imports and weights are */
    ek_cli_source best;
    ek_cli_failure failure;
    bool loads; /* the file does, so a candidate that does not is not worth a run */
    size_t runs;
} reducer;

static FILE *start_source(ek_cli_source *source)
{
    return ek_cli_allocated(open_memstream(&source->bytes, &source->size));
}

static void finish_source(FILE *stream)
{
    if (ferror(stream) || fclose(stream) != 0)
        ek_cli_allocated(NULL);
}

/*
 * Whether the source loads and has types. With a `way`, its last graph is then shrunk; with a
 * stream, it is then printed. Each call has a context of its own, which says nothing.
 */
static bool rework(const char *path, const ek_cli_source *source, const size_t *way,
                   ek_shrinking *outcome, FILE *printed)
{
    ek_context *cx = ek_cli_allocated(ek_context_create());
    const ek_signature *signature;
    ek_module *module = NULL;
    ek_graph *graph = NULL;
    ek_status status = EK_OK;

    for (size_t i = 0; status == EK_OK && source->plugins[i]; i++)
        status = ek_context_load_plugin(cx, source->plugins[i]);
    if (status == EK_OK)
        status = ek_module_parse(cx, path, source->bytes, source->size, NULL, &module);
    for (size_t i = 0; status == EK_OK && ek_module_get_graph(module, i); i++)
        status = ek_graph_get_signature(graph = ek_module_get_graph(module, i), &signature);
    if (status == EK_OK && way)
        status = ek_graph_shrink(graph, *way, outcome);
    if (status == EK_OK && printed && (!way || *outcome == EK_SHRUNK))
        status = ek_module_write(module, "ein", ek_cli_write_stream, printed);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return status == EK_OK && graph;
}

/* In a process of its own, since the failure may be a crash of the reader. */
static bool loads_safely(const char *path, const ek_cli_source *source)
{
    int status = 1;
    pid_t child = fork();

    if (child == 0) {
        close(STDERR_FILENO);
        _exit(!rework(path, source, NULL, NULL, NULL));
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool cut_graph(const ek_cli_source *source, size_t way, FILE *smaller)
{
    ek_shrinking outcome = EK_NO_MORE_WAYS;

    return rework("printed.ein", source, &way, &outcome, smaller) && outcome != EK_NO_MORE_WAYS;
}

/* Takes the candidate's bytes. */
static ek_status offer(reducer *r, ek_cli_source candidate, bool *kept)
{
    enum { PATIENCE = 10, LEAST_SECONDS = 5 };
    ek_cli *cli = r->cli;
    ek_cli_failure failure = {0};
    ek_status status = EK_OK;

    candidate.plugins = r->best.plugins;
    if (candidate.size && (!r->loads || rework(r->path, &candidate, NULL, NULL, NULL))) {
        r->runs++;
        status = ek_file_save(cli->cx, r->path, candidate.bytes, candidate.size);
        if (status == EK_OK)
            status = ek_cli_try_command(
                cli, r->path, LEAST_SECONDS + (unsigned)(PATIENCE * r->failure.seconds), &failure);
        (void)remove(r->path);
    }
    *kept = failure.status == r->failure.status && strcmp(failure.words, r->failure.words) == 0;
    free(*kept ? r->best.bytes : candidate.bytes);
    if (!*kept)
        return status;
    r->best = candidate;
    return ek_file_save(cli->cx, ek_cli_get(cli, EK_OPTION_OUTPUT), r->best.bytes, r->best.size);
}

static ek_status apply(reducer *r, ek_cli_edit *edit, bool *progress)
{
    for (size_t way = 0;;) {
        ek_cli_source candidate;
        FILE *stream = start_source(&candidate);
        bool exists = edit(&r->best, way, stream), kept;

        finish_source(stream);
        if (!exists || ek_cli_interruption()) {
            free(candidate.bytes);
            return EK_OK;
        }
        EK_CLI_TRY(offer(r, candidate, &kept));
        *progress |= kept;
        way += !kept;
    }
}

/* As printed IR, with its loops unrolled and its imports inlined, it can be cut as a graph. */
static ek_status shrink(reducer *r)
{
    static ek_cli_edit *const edits[] = {ek_cli_drop_lines, cut_graph, ek_cli_lower_numbers,
                                         ek_cli_drop_tokens};
    bool is_printed = false;

    r->loads = loads_safely(r->cli->file, &r->best);
    if (r->loads) {
        ek_cli_source printed;
        FILE *stream = start_source(&printed);

        rework(r->cli->file, &r->best, NULL, NULL, stream);
        finish_source(stream);
        EK_CLI_TRY(offer(r, printed, &is_printed));
    }
    if (!is_printed && memchr(r->best.bytes, 0, r->best.size))
        return ek_cli_fail(
            r->cli, EK_INVALID,
            "'%s' is binary, and printing it loses the failure; try 'einkorn import'",
            r->cli->file);
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < sizeof edits / sizeof edits[0]; i++)
            if (is_printed || edits[i] != cut_graph)
                EK_CLI_TRY(apply(r, edits[i], &progress));
    }
    return ek_file_save(r->cli->cx, ek_cli_get(r->cli, EK_OPTION_OUTPUT), r->best.bytes,
                        r->best.size);
}

static ek_status start(reducer *r)
{
    ek_cli *cli = r->cli;
    const char *match = ek_cli_get(cli, EK_OPTION_MATCH);
    FILE *file = fopen(cli->file, "rb");
    bool whole = file && ek_cli_read_stream(file, &r->best.bytes, &r->best.size);
    int cause = errno;

    if (file)
        (void)fclose(file);
    if (!whole)
        return ek_cli_fail(cli, EK_IO, "cannot read '%s': %s", cli->file, strerror(cause));
    r->path = ek_cli_format("%s.%d.ein", cli->file, (int)getpid());
    EK_CLI_TRY(ek_cli_try_command(cli, cli->file, 0, &r->failure));
    if (r->failure.status == 0)
        return ek_cli_fail(cli, EK_INVALID, "'%s' does not fail on '%s'%s", cli->operands[1],
                           cli->file, match ? " with the text of --match" : "");
    return EK_OK;
}

static ek_status reduce(ek_cli *cli, ek_module *module)
{
    reducer r = {.cli = cli, .best.plugins = cli->values[EK_OPTION_LOAD_PLUGIN]};
    ek_status status = start(&r);
    size_t before = r.best.size;

    (void)module;
    ek_cli_catch_interruptions(); /* so that no candidate is left behind */
    if (status == EK_OK)
        status = shrink(&r);
    if (status == EK_OK)
        ek_cli_say(cli, "%s: %zu bytes, from %zu, after %zu runs\n",
                   ek_cli_get(cli, EK_OPTION_OUTPUT), r.best.size, before, r.runs);
    free(r.best.bytes);
    free(r.path);
    return status;
}

static ek_status prepare(ek_cli *cli)
{
    if (!cli->operands[1])
        return ek_cli_fail(cli, EK_MISUSE, "'reduce' needs the command that fails, after '--'");
    if (!ek_cli_get(cli, EK_OPTION_OUTPUT))
        return ek_cli_fail(cli, EK_MISUSE, "'reduce' needs -o, the file to write");
    return EK_OK;
}

const ek_cli_command ek_cli_reduce = {
    .name = "reduce",
    .bit = EK_REDUCE,
    .operands = EK_FILE_AND_COMMAND,
    .usage = "FILE -o SMALL.ein -- COMMAND...",
    .summary = "Shrink a program while a command still fails on it",
    .example = "einkorn reduce big.ein -o small.ein -- einkorn verify {} --target gfx942",
    .prepare = prepare,
    .run = reduce,
};
