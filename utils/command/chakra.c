/* What the commands say of any trace. */
#include <inttypes.h>

#include "command.h"

json_t *ek_cli_add_trace_record(ek_cli *cli, const ek_trace_info *summary, bool is_graph)
{
    static const char *const kinds[] = {"INVALID_NODE",   "METADATA_NODE", "MEM_LOAD_NODE",
                                        "MEM_STORE_NODE", "COMP_NODE",     "COMM_SEND_NODE",
                                        "COMM_RECV_NODE", "COMM_COLL_NODE"};
    json_t *record = ek_cli_append(cli->records, json_object()), *counts = json_object();

    ek_cli_put(record, "file", ek_cli_text(cli->file));
    ek_cli_put(record, "graph", ek_cli_text(summary->name));
    if (!is_graph)
        ek_cli_put(record, "version", ek_cli_text(summary->version));
    ek_cli_put(record, "nodes", json_integer((json_int_t)summary->nodes));
    ek_cli_put(record, "data_edges", json_integer((json_int_t)summary->data_edges));
    ek_cli_put(record, "ctrl_edges", json_integer((json_int_t)summary->control_edges));
    ek_cli_put(record, "total_us",
               is_graph || summary->total_us >= 0x1p63
                   ? ek_cli_real(summary->total_us)
                   : json_integer((json_int_t)summary->total_us));
    ek_cli_put(record, "node_types", counts);
    for (int kind = 0; kind <= EK_TRACE_COLLECTIVE; kind++)
        if (summary->nodes_by_kind[kind])
            ek_cli_put(counts, kinds[kind], json_integer((json_int_t)summary->nodes_by_kind[kind]));

    ek_cli_say(cli, "%s%s%s: %zu %s%s, %zu data edge%s, %zu control edge%s\n", cli->file,
               is_graph ? ": " : "", is_graph ? summary->name : "", summary->nodes,
               is_graph ? "kernel" : "node", ek_cli_plural(summary->nodes), summary->data_edges,
               ek_cli_plural(summary->data_edges), summary->control_edges,
               ek_cli_plural(summary->control_edges));
    return record;
}

ek_status ek_cli_check_trace(ek_cli *cli, ek_trace *trace)
{
    const ek_trace_analysis *analysis;
    const ek_trace_info *summary = ek_trace_get_info(trace);

    EK_CLI_TRY(ek_trace_get_analysis(trace, &analysis));
    ek_cli_add_trace_record(cli, summary, false);
    return EK_OK;
}

ek_status ek_cli_count_trace(ek_cli *cli, ek_trace *trace)
{
    const ek_trace_info *all = ek_trace_get_info(trace);

    if (all->operations == INT64_MAX || all->tensor_bytes == INT64_MAX ||
        all->communicated_bytes == INT64_MAX)
        return ek_cli_fail(cli, EK_INVALID, "the counts in '%s' pass the limit of 2^63", cli->file);

    json_t *record = ek_cli_add_trace_record(cli, all, false);
    ek_cli_put(record, "operations", json_integer(all->operations));
    ek_cli_put(record, "macs", json_integer(all->operations / 2));
    ek_cli_put(record, "bytes", json_integer(all->tensor_bytes));
    ek_cli_put(record, "communicated_bytes", json_integer(all->communicated_bytes));
    ek_cli_put(record, "tensors", json_object());
    ek_cli_say(cli, "  %" PRId64 " operations on %s in %.0f us; %s communicated\n", all->operations,
               ek_cli_bytes(all->tensor_bytes).text, all->total_us,
               ek_cli_bytes(all->communicated_bytes).text);
    return EK_OK;
}
