/* A trace for Graphviz. Control edges are dashed, and the critical path is red. */
#include <inttypes.h>

#include "ir/print/layout.h"
#include "passes/trace/trace.h"

static void print_edges(ek_text *out, const ek_trace *t, const ek_task_lists *lists, size_t child,
                        const char *style)
{
    ek_tasks parents = ek_task_list(lists, child);

    EK_EACH (parent, &parents)
        ek_text_format(out, "  n%" PRIu64 " -> n%" PRIu64 "%s;\n", ek_trace_id_of(t, *parent),
                       ek_trace_id_of(t, child), style);
}

void ek_trace_print_dot(ek_text *out, const ek_trace *t)
{
    ek_text_put(out, "digraph \"");
    ek_dot_escape(out, t->summary.name);
    ek_text_put(out, "\" {\n  node [shape=box];\n");
    for (size_t position = 0; position < t->records.count; position++) {
        const ek_trace_record *node = &t->records.items[position];

        ek_text_format(out, "  n%" PRIu64 " [label=\"%" PRIu64 " ", node->id, node->id);
        ek_dot_escape(out, ek_trace_name_of(t, position));
        ek_text_format(out, "\\n%.*f us\"%s];\n", t->is_graph ? 2 : 0, node->duration_us,
                       ek_trace_is_critical(t, position) ? ", color=red" : "");
        print_edges(out, t, &t->edges.data, position, "");
        print_edges(out, t, &t->edges.control, position, " [style=dashed]");
    }
    ek_text_put(out, "}\n");
}
