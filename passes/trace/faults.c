/* Names what is wrong with a trace's edges. */
#include <inttypes.h>

#include "passes/trace/trace.h"

enum { MOST_NAMED_NODES = 16 };

typedef struct tally {
    size_t count, child, parent; /* the last two are of the first such edge */
} tally;

static tally count_edges(const ek_trace *t, const ek_task_lists *lists, bool to_self)
{
    tally found = {0};

    for (size_t child = 0; child < t->edges.count; child++) {
        ek_tasks parents = ek_task_list(lists, child);

        EK_EACH (parent, &parents)
            if ((to_self ? *parent == child : *parent >= t->edges.count) && !found.count++)
                found = (tally){1, child, *parent};
    }
    return found;
}

static const char *others(const ek_trace *t, const tally *found)
{
    return found->count == 1 ? ""
                             : ek_arena_format(&t->arena->cx->scratch,
                                               " (the first of %zu such edges)", found->count);
}

ek_status ek_trace_check_parents(ek_trace *t, ek_edge_kinds kinds)
{
    ek_context *cx = t->arena->cx;

    if (kinds & EK_CONTROL_EDGES && !t->has_warned) {
        tally absent = count_edges(t, &t->edges.control, false);
        tally self = count_edges(t, &t->edges.control, true);

        if (absent.count)
            ek_warning(cx, t->loc,
                       "node %s has a control edge from node %" PRIu64
                       ", which is missing; it is ignored%s",
                       ek_trace_describe(t, absent.child), ek_trace_id_of(t, absent.parent),
                       others(t, &absent));
        if (self.count)
            ek_warning(cx, t->loc, "node %s has a control edge from itself; it is ignored%s",
                       ek_trace_describe(t, self.child), others(t, &self));
        t->has_warned = true;
    }

    tally absent = kinds & EK_DATA_EDGES ? count_edges(t, &t->edges.data, false) : (tally){0};
    if (!absent.count)
        return EK_OK;
    return ek_error(cx, t->loc, "node %s has a data edge from node %" PRIu64 ", which is missing%s",
                    ek_trace_describe(t, absent.child), ek_trace_id_of(t, absent.parent),
                    others(t, &absent));
}

ek_status ek_trace_report_cycle(const ek_trace *t, ek_edge_kinds kinds, ek_severity severity)
{
    static const char *const names[] = {[EK_DATA_EDGES] = "data",
                                        [EK_CONTROL_EDGES] = "control",
                                        [EK_ALL_EDGES] = "data and control"};
    ek_context *cx = t->arena->cx;
    ek_cycle cycle = ek_cycle_find(&cx->scratch, &t->edges, kinds);
    ek_text text = {.arena = &cx->scratch};
    size_t length = cycle.tasks.count;

    if (!length)
        return EK_OK;
    ek_text_format(
        &text,
        "the %s edges form a cycle. The shortest%s has %zu node%s, each waiting for the next: ",
        names[kinds], cycle.is_shortest ? "" : " that was found", length, length == 1 ? "" : "s");
    for (size_t i = 0; i < EK_MIN(length, MOST_NAMED_NODES); i++)
        ek_text_format(&text, "%s -> ", ek_trace_describe(t, cycle.tasks.items[i]));
    ek_text_format(&text, "%s%" PRIu64, length > MOST_NAMED_NODES ? "... -> " : "",
                   ek_trace_id_of(t, cycle.tasks.items[0]));
    if (severity == EK_ERROR)
        return ek_error(cx, t->loc, "%s", text.bytes);
    ek_warning(cx, t->loc, "%s", text.bytes);
    return EK_OK;
}
