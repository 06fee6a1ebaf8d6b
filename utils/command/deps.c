/* einkorn deps */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* How many of the longest nodes and the largest tensors are listed, unless --all is given. */
enum { SHOWN = 8, SHOWN_IN_JSON = 1000 };

typedef struct report {
    ek_cli *cli;
    ek_trace *trace;
    bool is_graph;
    const ek_trace_info *summary;
    const ek_trace_analysis *analysis;
    json_t *record;
} report;

typedef struct entry {
    double weight;
    size_t number;
} entry;

/* The heaviest of what it is offered. It holds twice as many, and sorts only when it is full. */
typedef struct ranking {
    entry *items;
    size_t count, wanted;
    double least;
} ranking;

static ranking start_ranking(const ek_cli *cli, size_t total)
{
    size_t wanted = ek_cli_get(cli, EK_OPTION_JSON) ? SHOWN_IN_JSON : SHOWN;

    wanted = ek_cli_get(cli, EK_OPTION_ALL) || total < wanted ? total : wanted;
    return (ranking){.items = ek_cli_allocated(calloc(2 * wanted + 1, sizeof(entry))),
                     .wanted = wanted,
                     .least = -1};
}

static int by_number(const void *left, const void *right)
{
    const entry *a = left, *b = right;

    return (a->number > b->number) - (a->number < b->number);
}

static int by_weight(const void *left, const void *right)
{
    const entry *a = left, *b = right;

    return a->weight == b->weight ? by_number(a, b) : a->weight < b->weight ? 1 : -1;
}

static void settle(ranking *r)
{
    qsort(r->items, r->count, sizeof(entry), by_weight);
    if (r->count > r->wanted) {
        r->count = r->wanted;
        r->least = r->items[r->count].weight;
    }
}

static void offer(ranking *r, size_t number, double weight)
{
    if (weight > r->least)
        r->items[r->count++] = (entry){weight, number};
    if (r->count > 2 * r->wanted)
        settle(r);
}

/* The analysis has run and the step is in range, so this cannot fail but for memory. */
static const ek_trace_node *get_step(const report *r, size_t number, const ek_trace_step **step)
{
    const ek_trace_node *node = NULL;

    if (ek_trace_get_step(r->trace, number, step) == EK_OK)
        ek_trace_get_node(r->trace, (*step)->position, &node);
    return ek_cli_allocated((void *)node);
}

/* A trace's times are whole numbers, and must not be rounded to six digits. */
static json_t *microseconds(const report *r, double us)
{
    return r->is_graph ? ek_cli_real(us) : json_integer((json_int_t)us);
}

static json_t *id_of(uint64_t id)
{
    return id <= INT64_MAX ? json_integer((json_int_t)id) : json_sprintf("%" PRIu64, id);
}

static json_t *describe(const report *r, const ek_trace_node *node)
{
    return json_pack("{so so so}", "id", id_of(node->id), "name", ek_cli_text(node->name),
                     "duration_us", microseconds(r, node->duration_us));
}

static void say_rest(const report *r, size_t rest)
{
    if (rest)
        ek_cli_say(r->cli, "    and %zu more; --all lists them\n", rest);
}

static void print_critical_path(const report *r)
{
    const ek_trace_analysis *a = r->analysis;
    ranking longest = start_ranking(r->cli, a->critical_nodes);
    int digits = r->is_graph ? 2 : 0;
    const ek_trace_step *step;

    ek_cli_put(r->record, "critical_path_us", microseconds(r, a->critical_path_us));
    ek_cli_put(r->record, "critical_path_with_ctrl_us",
               a->all_edges_us < 0 ? json_null() : microseconds(r, a->all_edges_us));
    ek_cli_put(r->record, "critical_path_nodes", json_integer((json_int_t)a->critical_nodes));
    ek_cli_say(r->cli, "  critical path: %.*f us of %.*f us in all%s, through %zu node%s\n", digits,
               a->critical_path_us, digits, r->summary->total_us, r->is_graph ? " (estimated)" : "",
               a->critical_nodes, ek_cli_plural(a->critical_nodes));

    for (size_t i = 0; i < r->summary->nodes; i++) {
        const ek_trace_node *node = get_step(r, i, &step);

        if (step->critical)
            offer(&longest, i, node->duration_us);
    }
    settle(&longest);
    qsort(longest.items, longest.count, sizeof(entry), by_number);

    json_t *path = ek_cli_put(r->record, "critical_path", json_array());
    for (size_t i = 0; i < longest.count; i++) {
        const ek_trace_node *node = get_step(r, longest.items[i].number, &step);

        ek_cli_append(path, describe(r, node));
        ek_cli_say(r->cli, "    %10.*f us  %" PRIu64 " %s\n", digits, node->duration_us, node->id,
                   node->name);
    }
    say_rest(r, a->critical_nodes - longest.count);
    if (!r->is_graph && r->summary->control_edges && a->all_edges_us >= 0)
        ek_cli_say(r->cli, "  with control edges: %.0f us\n", a->all_edges_us);
    free(longest.items);
}

static void print_peak(const report *r)
{
    const ek_trace_analysis *a = r->analysis;
    json_t *live = json_array();
    const ek_live_tensor *tensor;
    const ek_trace_step *step;

    ek_cli_put(r->record, "peak_live_bytes", json_integer(a->peak_live_bytes));
    ek_cli_put(r->record, "live_at_peak", live);
    if (!a->peak_tensors)
        return;

    const ek_trace_node *node = get_step(r, a->peak_step, &step);
    ek_cli_put(r->record, "peak_node", describe(r, node));
    ek_cli_say(r->cli, "  peak memory: %s in %zu tensor%s, during %" PRIu64 " %s\n",
               ek_cli_bytes(a->peak_live_bytes).text, a->peak_tensors,
               ek_cli_plural(a->peak_tensors), node->id, node->name);

    ranking largest = start_ranking(r->cli, a->peak_tensors);
    for (size_t i = 0;
         i < a->peak_tensors && ek_trace_get_peak_tensor(r->trace, i, &tensor) == EK_OK; i++)
        offer(&largest, i, (double)tensor->bytes);
    settle(&largest);
    for (size_t i = 0;
         i < largest.count &&
         ek_trace_get_peak_tensor(r->trace, largest.items[i].number, &tensor) == EK_OK;
         i++) {
        ek_cli_append(live, json_pack("{so sI}", "name", ek_cli_text(tensor->name), "bytes",
                                      (json_int_t)tensor->bytes));
        ek_cli_say(r->cli, "    %13s  %s\n", ek_cli_bytes(tensor->bytes).text, tensor->name);
    }
    say_rest(r, a->peak_tensors - largest.count);
    free(largest.items);
}

static json_t *list_parents(const report *r, const char *heading, const uint64_t *ids, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++) {
        ek_cli_append(list, id_of(ids[i]));
        ek_cli_say(r->cli, "%s %" PRIu64, i ? "," : heading, ids[i]);
    }
    return list;
}

static void print_steps(const report *r)
{
    json_t *steps = ek_cli_put(r->record, "steps", json_array());
    int digits = r->is_graph ? 2 : 0;

    ek_cli_say(r->cli, "  %12s %12s %11s  node\n", "start, us", "time, us", "live");
    for (size_t i = 0; i < r->summary->nodes; i++) {
        const ek_trace_step *step;
        const ek_trace_node *node = get_step(r, i, &step);
        json_t *line = ek_cli_append(steps, describe(r, node));

        ek_cli_say(r->cli, "  %12.*f %12.*f %11s  %" PRIu64 " %s", digits, step->start_us, digits,
                   node->duration_us, ek_cli_bytes(step->live_bytes).text, node->id, node->name);
        ek_cli_put(line, "start_us", microseconds(r, step->start_us));
        ek_cli_put(line, "lane", json_integer(step->lane));
        ek_cli_put(line, "live_bytes", json_integer(step->live_bytes));
        ek_cli_put(line, "data_deps",
                   list_parents(r, "; data from", node->data_parents, node->data_count));
        ek_cli_put(line, "ctrl_deps",
                   list_parents(r, "; after", node->control_parents, node->control_count));
        ek_cli_say(r->cli, "\n");
    }
}

static ek_status save_timeline(const report *r, const char *path)
{
    static const char *const units[] = {"compute", "communication", "memory"};
    bool is_named[UINT8_MAX + 1] = {0};
    ek_cli_trace timeline;
    double now_us = 0;

    ek_cli_trace_start(&timeline);
    ek_cli_trace_name_process(&timeline, 1, r->summary->name);
    for (size_t i = 0; i < r->summary->nodes; i++) {
        const ek_trace_step *step;
        const ek_trace_node *node = get_step(r, i, &step);
        json_t *details = json_pack("{so sb}", "id", id_of(node->id), "critical", step->critical);
        char stream[32];

        snprintf(stream, sizeof stream, "stream %d", step->lane);
        if (!is_named[step->lane])
            ek_cli_trace_name_lane(&timeline, 1, step->lane + 1,
                                   r->is_graph ? stream : units[step->lane]);
        is_named[step->lane] = true;
        ek_cli_trace_span(&timeline, 1, step->lane + 1, node->name, step->start_us,
                          node->duration_us, details);
        json_decref(details);

        /* Memory follows the order of the steps, which lanes may run ahead of. */
        now_us = step->start_us > now_us ? step->start_us : now_us;
        if (r->analysis->peak_live_bytes)
            ek_cli_trace_count(&timeline, 1, "live bytes", now_us, step->live_bytes);
    }
    return ek_cli_trace_finish(r->cli, &timeline, path);
}

static ek_status report_on(ek_cli *cli, ek_trace *trace, bool is_graph)
{
    const char *dot[] = {ek_cli_get(cli, EK_OPTION_DOT), NULL},
               *timeline = ek_cli_get(cli, EK_OPTION_TRACE);
    report r = {.cli = cli, .trace = trace, .is_graph = is_graph};
    ek_status analysed = ek_trace_get_analysis(trace, &r.analysis);

    /* A drawing helps most where the edges are wrong. */
    if (dot[0])
        EK_CLI_TRY(ek_trace_save(trace, "dot", dot));
    EK_CLI_TRY(analysed);
    r.summary = ek_trace_get_info(trace);
    r.record = ek_cli_add_trace_record(cli, r.summary, is_graph);
    print_critical_path(&r);
    print_peak(&r);
    if (ek_cli_get(cli, EK_OPTION_ALL))
        print_steps(&r);
    return timeline ? save_timeline(&r, timeline) : EK_OK;
}

static ek_status report_on_trace(ek_cli *cli, ek_trace *trace)
{
    return report_on(cli, trace, false);
}

static ek_status report_on_graph(ek_cli *cli, ek_graph *graph)
{
    ek_trace *trace;

    EK_CLI_TRY(ek_graph_create_trace(graph, cli->options, &trace));
    ek_status status = report_on(cli, trace, true);
    ek_trace_destroy(trace);
    return status;
}

static bool draws(const ek_cli *cli)
{
    return ek_cli_get(cli, EK_OPTION_DOT) || ek_cli_get(cli, EK_OPTION_TRACE);
}

static ek_status prepare(ek_cli *cli)
{
    if (draws(cli) && cli->operands[1])
        return ek_cli_fail(cli, EK_MISUSE, "--dot and --trace take one file, but '%s' is a second",
                           cli->operands[1]);
    return EK_OK;
}

static ek_status deps(ek_cli *cli, ek_module *module)
{
    if (draws(cli) && ek_module_get_graph(module, 1))
        return ek_cli_fail(cli, EK_MISUSE,
                           "--dot and --trace take one graph; choose it, as in --graph %s",
                           ek_graph_get_name(ek_module_get_graph(module, 0)));
    return ek_cli_each_graph(cli, module, report_on_graph);
}

const ek_cli_command ek_cli_deps = {
    .name = "deps",
    .bit = EK_DEPS,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Find the edges, critical path and peak memory of a workload or a trace",
    .example = "einkorn deps model.ein --target gfx942 --dot model.dot --trace model.json",
    .prepare = prepare,
    .run = deps,
    .run_trace = report_on_trace,
};
