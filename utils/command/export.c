/* einkorn export */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* Once prepare() has put the file first, as every command has it. */
enum { FILE_OPERAND, FORMAT_OPERAND };

static bool is_timeloop(const ek_cli *cli)
{
    return strcmp(cli->operands[FORMAT_OPERAND], "timeloop") == 0;
}

static ek_status prepare(ek_cli *cli)
{
    const char *format = cli->operands[0];

    if (strcmp(format, "timeloop") != 0 && strcmp(format, "chakra") != 0)
        return ek_cli_fail(cli, EK_MISUSE,
                           "there is no format '%s' to export; there are timeloop and chakra",
                           format);
    if (!cli->operands[1] || cli->operands[2])
        return ek_cli_fail(cli, EK_MISUSE, "'export %s' takes one file", format);
    if (!ek_cli_get(cli, EK_OPTION_OUTPUT))
        return ek_cli_fail(cli, EK_MISUSE, "'export' needs -o PATH");
    cli->operands[FILE_OPERAND] = cli->operands[1];
    cli->operands[FORMAT_OPERAND] = format;
    if (is_timeloop(cli) && ek_cli_get(cli, EK_OPTION_GZIP))
        return ek_cli_fail(cli, EK_MISUSE, "--gzip is for 'export chakra'");

    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT), *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!is_timeloop(cli) && !name[strspn(name, ".")])
        return ek_cli_fail(cli, EK_MISUSE,
                           "traces are named PATH.RANK.et, so -o needs more than a folder, as in "
                           "'%s%smodel'",
                           path, *name ? "/" : "");
    return EK_OK;
}

/* A line for each reason, with its count and its first node. */
static void say_unwritten(ek_cli *cli, const ek_exported_problem *const *all,
                          const ek_exported_problem *const *end)
{
    json_t *counts = json_object();

    for (const ek_exported_problem *const *p = all; p < end; p++)
        if (!(*p)->path)
            ek_cli_put(
                counts, (*p)->omits[0],
                json_integer(json_integer_value(json_object_get(counts, (*p)->omits[0])) + 1));
    for (; all < end; all++) {
        const char *reason = (*all)->path ? "" : (*all)->omits[0];
        size_t count = (size_t)json_integer_value(json_object_get(counts, reason));

        if (count)
            ek_cli_say(cli, "  %s: %zu node%s, %s%s\n", reason, count, ek_cli_plural(count),
                       count > 1 ? "such as " : "", (*all)->node);
        json_object_del(counts, reason);
    }
    json_decref(counts);
}

/* Lists those at the start of `all` that are the graph's, and returns the rest. */
static const ek_exported_problem *const *
list_problems(ek_cli *cli, json_t *record, const char *graph, const ek_exported_problem *const *all)
{
    const ek_exported_problem *const *end = all;
    json_t *written = ek_cli_put(record, "problems", json_array());
    json_t *unwritten = ek_cli_put(record, "not_exported", json_array());

    for (; *end && strcmp((*end)->graph, graph) == 0; end++) {
        const ek_exported_problem *p = *end;
        json_t *entry = ek_cli_append(p->path ? written : unwritten, json_object());
        ek_cli_put(entry, "node", ek_cli_text(p->node));
        ek_cli_put(entry, "omits", ek_cli_texts(p->omits));
        if (!p->path)
            continue;
        ek_cli_put(entry, "path", ek_cli_text(p->path));
        ek_cli_put(entry, "macs", json_integer(p->macs));
        ek_cli_say(cli, "%s: %" PRId64 " multiply-adds\n", p->path, p->macs);
        EK_CLI_EACH (omission, p->omits)
            ek_cli_say(cli, "  leaves out %s\n", *omission);
    }

    size_t count = json_array_size(written), skipped = json_array_size(unwritten);
    ek_cli_say(cli, "%s: %zu problem%s%s\n", graph, count, ek_cli_plural(count),
               skipped ? ". Timeloop cannot express:" : "");
    say_unwritten(cli, all, end);
    return end;
}

static ek_status export_timeloop(ek_cli *cli, ek_module *module)
{
    const ek_exported_problem *const *all;
    const ek_graph *graph;

    EK_CLI_TRY(ek_module_export_timeloop(module, ek_cli_get(cli, EK_OPTION_OUTPUT), &all));
    for (size_t i = 0; (graph = ek_module_get_graph(module, i)); i++)
        all = list_problems(cli, ek_cli_add_record(cli, graph), ek_graph_get_name(graph), all);
    return EK_OK;
}

static ek_status save_ranks(ek_cli *cli, ek_trace *trace, const char *infix, int64_t first,
                            bool is_graph)
{
    bool packs = ek_cli_get(cli, EK_OPTION_GZIP);
    const ek_trace_info *summary = ek_trace_get_info(trace);

    size_t ranks = (size_t)summary->ranks;
    char **paths = (char **)ek_cli_allocated(calloc(ranks + 1, sizeof *paths));
    for (size_t i = 0; i < ranks; i++)
        paths[i] = ek_cli_format("%s%s.%" PRId64 ".et%s", ek_cli_get(cli, EK_OPTION_OUTPUT), infix,
                                 first + (int64_t)i, packs ? ".gz" : "");

    ek_status status =
        ek_trace_save(trace, packs ? "chakra.gz" : "chakra", (const char *const *)paths);
    if (status == EK_OK) {
        ek_cli_put(ek_cli_add_trace_record(cli, summary, is_graph), "paths",
                   ek_cli_texts((const char *const *)paths));
        ek_cli_say(cli, "  wrote %s%s%s\n", paths[0], ranks > 1 ? " to " : "",
                   ranks > 1 ? paths[ranks - 1] : "");
    }
    for (size_t i = 0; i < ranks; i++)
        free(paths[i]);
    free((void *)paths);
    return status;
}

/* Several graphs are told apart by name, or by position where the name is unsafe in a path. */
static ek_status export_graph(ek_cli *cli, ek_module *module, size_t position)
{
    static const char safe[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    ek_graph *graph = ek_module_get_graph(module, position);
    const char *name = ek_graph_get_name(graph);
    char infix[128] = "";
    ek_trace *trace;

    if (ek_module_get_graph(module, 1) &&
        (name[strspn(name, safe)] ||
         snprintf(infix, sizeof infix, ".%s", name) >= (int)sizeof infix))
        snprintf(infix, sizeof infix, ".graph-%zu", position);
    EK_CLI_TRY(ek_graph_create_trace(graph, cli->options, &trace));

    ek_status status = save_ranks(cli, trace, infix, 0, true);
    ek_trace_destroy(trace);
    return status;
}

static ek_status export_module(ek_cli *cli, ek_module *module)
{
    EK_CLI_TRY(ek_cli_need_graph(cli, module));
    if (is_timeloop(cli))
        return export_timeloop(cli, module);
    for (size_t i = 0; ek_module_get_graph(module, i); i++)
        EK_CLI_TRY(export_graph(cli, module, i));
    return EK_OK;
}

/* A trace called NAME.RANK.et keeps its rank. */
static ek_status export_trace(ek_cli *cli, ek_trace *trace)
{
    const ek_trace_info *summary = ek_trace_get_info(trace);
    char *end = "";

    if (is_timeloop(cli))
        return ek_cli_fail(cli, EK_INVALID, "'%s' is a Chakra trace, which holds no contractions",
                           cli->file);

    const char *dot = strrchr(summary->name, '.');
    int64_t rank = dot ? strtoll(dot + 1, &end, 10) : 0;
    return save_ranks(cli, trace, "", *end || rank < 0 ? 0 : rank, false);
}

const ek_cli_command ek_cli_export = {
    .name = "export",
    .bit = EK_EXPORT,
    .operands = EK_FILE_AND_INPUTS,
    .usage = "timeloop|chakra FILE -o PATH",
    .summary = "Write a folder of Timeloop problems, or Chakra traces PATH.RANK.et",
    .example = "einkorn export chakra model.ein -D RANKS=8 --target gfx942 -o traces/model",
    .prepare = prepare,
    .run = export_module,
    .run_trace = export_trace,
};
