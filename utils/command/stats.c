/* einkorn stats */
#include <inttypes.h>
#include <string.h>

#include "command.h"

static void put_extents(json_t *tensors, const ek_value_info *const *values)
{
    EK_CLI_EACH (value, values)
        ek_cli_put(tensors, (*value)->name, ek_cli_extents((*value)->extents, (*value)->rank));
}

static void widen(int *width, const char *text)
{
    if (strlen(text) > (size_t)*width)
        *width = (int)strlen(text);
}

/* Arithmetic intensity: a multiply-add is two operations. */
static double intensity(int64_t macs, int64_t bytes)
{
    return bytes ? 2 * (double)macs / (double)bytes : 0;
}

static void print_nodes(ek_cli *cli, json_t *record, const ek_statistics *all)
{
    json_t *nodes = ek_cli_put(record, "nodes", json_array());
    int name = sizeof "total", op = sizeof "op", type = sizeof "type";

    EK_CLI_EACH (node, all->nodes) {
        widen(&name, (*node)->name);
        widen(&op, (*node)->op);
        widen(&type, (*node)->type);
    }
    ek_cli_say(cli, "  %-*s  %-*s  %-*s  %15s  %10s  %9s\n", name, "node", op, "op", type, "type",
               "multiply-adds", "bytes", "ops/byte");
    EK_CLI_EACH (node, all->nodes) {
        const ek_node_statistics *n = *node;
        json_t *entry = ek_cli_append(nodes, json_object());

        ek_cli_put(entry, "name", ek_cli_text(n->name));
        ek_cli_put(entry, "op", ek_cli_text(n->op));
        ek_cli_put(entry, "macs", json_integer(n->macs));
        ek_cli_put(entry, "bytes", json_integer(n->bytes));
        ek_cli_put(entry, "intensity", json_real(intensity(n->macs, n->bytes)));
        ek_cli_say(cli, "  %-*s  %-*s  %-*s  %15" PRId64 "  %10s  %9.2f\n", name, n->name, op,
                   n->op, type, n->type, n->macs, ek_cli_bytes(n->bytes).text,
                   intensity(n->macs, n->bytes));
    }
    ek_cli_say(cli, "  %-*s  %15" PRId64 "  %10s  %9.2f\n", name + op + type + 4, "total",
               all->macs, ek_cli_bytes(all->bytes).text, intensity(all->macs, all->bytes));
}

static ek_status print_statistics(ek_cli *cli, ek_graph *graph)
{
    const ek_signature *signature;
    const ek_statistics *all;

    EK_CLI_TRY(ek_graph_get_signature(graph, &signature));
    EK_CLI_TRY(ek_graph_get_statistics(graph, &all));

    json_t *record = ek_cli_add_record(cli, graph);
    ek_cli_put(record, "macs", json_integer(all->macs));
    ek_cli_put(record, "bytes", json_integer(all->bytes));
    ek_cli_put(record, "intensity", json_real(intensity(all->macs, all->bytes)));
    ek_cli_put(record, "input_bytes", json_integer(all->input_bytes));
    ek_cli_put(record, "weight_bytes", json_integer(all->weight_bytes));
    ek_cli_put(record, "result_bytes", json_integer(all->result_bytes));

    /* A weight goes first, so that an input or result of the same name takes its place. */
    json_t *tensors = ek_cli_put(record, "tensors", json_object());
    put_extents(tensors, signature->weights);
    put_extents(tensors, signature->inputs);
    put_extents(tensors, signature->results);

    ek_cli_say(cli, "%s%s: %s", json_array_size(cli->records) > 1 ? "\n" : "", cli->file,
               ek_graph_get_name(graph));
    json_t *dims = ek_cli_put(record, "dims", json_object());
    EK_CLI_EACH (dim, signature->dims) {
        ek_cli_put(dims, (*dim)->name, json_integer((*dim)->high));
        ek_cli_say(cli, ", %s%s = %" PRId64, dim == signature->dims ? "with " : "", (*dim)->name,
                   (*dim)->high);
    }
    ek_cli_say(cli, "\n");
    print_nodes(cli, record, all);
    ek_cli_say(cli, "  inputs %s, weights %s, results %s\n", ek_cli_bytes(all->input_bytes).text,
               ek_cli_bytes(all->weight_bytes).text, ek_cli_bytes(all->result_bytes).text);
    return EK_OK;
}

static ek_status stats(ek_cli *cli, ek_module *module)
{
    return ek_cli_each_graph(cli, module, print_statistics);
}

const ek_cli_command ek_cli_stats = {
    .name = "stats",
    .bit = EK_STATS,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Count multiply-adds and bytes, with each dim at its upper bound",
    .example = "einkorn stats model.ein -D B=1 --json",
    .run = stats,
    .run_trace = ek_cli_count_trace,
};
