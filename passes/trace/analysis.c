/* A trace's order, critical path and memory over time. All of it comes from the stored edges. */
#include <math.h>

#include "passes/api/work.h"
#include "passes/trace/trace.h"

/* Doubles count microseconds exactly up to here. */
static const double longest_us = 0x1p53;

typedef struct ek_analysis {
    ek_trace_analysis found;
    ek_task *order;      /* by step */
    int64_t *live_bytes; /* by step */
    double *start_us;    /* by position */
    bool *is_critical;   /* by position */
    ek_task *at_peak;    /* the numbers of the tensors */

    /* What the getters last gave. */
    ek_trace_step step;
    ek_live_tensor tensor;
} analysis;

static double end_of(const ek_trace *t, const double *start_us, ek_task node)
{
    return node == EK_NO_TASK ? 0 : start_us[node] + t->records.items[node].duration_us;
}

static ek_task find_latest_parent(const ek_trace *t, ek_edge_kinds kinds, const double *start_us,
                                  ek_task node)
{
    ek_task latest = EK_NO_TASK, parent;

    for (ek_parent_walk w = ek_parents_of(&t->edges, kinds, node); ek_parent_next(&w, &parent);)
        if (latest == EK_NO_TASK || end_of(t, start_us, parent) > end_of(t, start_us, latest))
            latest = parent;
    return latest;
}

/* Starts each node when its parents have ended and, if `in_lanes`, its lane is free. */
static ek_task find_starts(const ek_trace *t, ek_edge_kinds kinds, const ek_task *order,
                           bool in_lanes, double *start_us)
{
    double free_at[UINT8_MAX + 1] = {0};
    ek_task last = EK_NO_TASK;

    for (const ek_task *node = order; node < order + t->edges.count; node++) {
        double *lane = &free_at[t->records.items[*node].lane];

        start_us[*node] = fmax(end_of(t, start_us, find_latest_parent(t, kinds, start_us, *node)),
                               in_lanes ? *lane : 0);
        *lane = end_of(t, start_us, *node);
        if (*lane >= end_of(t, start_us, last))
            last = *node;
    }
    return last;
}

static void find_critical_path(const ek_trace *t, ek_edge_kinds kinds, analysis *a)
{
    ek_task node = find_starts(t, kinds, a->order, false, a->start_us);

    a->found.critical_path_us = a->found.all_edges_us = end_of(t, a->start_us, node);
    for (; node != EK_NO_TASK; node = find_latest_parent(t, kinds, a->start_us, node)) {
        a->is_critical[node] = true;
        a->found.critical_nodes++;
    }
}

static void add_control_edges(const ek_trace *t, analysis *a)
{
    ek_arena *working = ek_arena_child(&t->arena->cx->scratch);
    ek_task *order = EK_NEW(working, ek_task, t->edges.count);

    a->found.all_edges_us = -1;
    if (ek_tasks_sort(working, &t->edges, EK_ALL_EDGES, order))
        a->found.all_edges_us =
            end_of(t, a->start_us, find_starts(t, EK_ALL_EDGES, order, false, a->start_us));
    else
        ek_trace_report_cycle(t, EK_ALL_EDGES, EK_WARNING);
    ek_arena_release(working);
}

/* By position, the last step that reads the node's output, or else its own. */
static const ek_task *find_last_readers(const ek_trace *t, ek_arena *arena, const ek_task *order)
{
    ek_task *last = EK_NEW(arena, ek_task, t->edges.count), parent;

    for (ek_task step = 0; step < t->edges.count; step++) {
        last[order[step]] = step;
        for (ek_parent_walk w = ek_parents_of(&t->edges, EK_DATA_EDGES, order[step]);
             ek_parent_next(&w, &parent);)
            last[parent] = step;
    }
    return last;
}

/* Without `last_readers`, only its name and bytes are right. */
static ek_lifetime lifetime_of(const ek_trace *t, const analysis *a, const ek_task *last_readers,
                               size_t number)
{
    if (t->is_graph)
        return t->lifetimes.items[number];

    ek_task node = a->order[number];
    return (ek_lifetime){ek_trace_name_of(t, node), t->records.items[node].output_bytes, number,
                         last_readers ? last_readers[node] : number};
}

static ek_status find_memory(const ek_trace *t, analysis *a)
{
    ek_arena *working = ek_arena_child(&t->arena->cx->scratch);
    const ek_task *last_readers = t->is_graph ? NULL : find_last_readers(t, working, a->order);
    size_t count = t->is_graph ? t->lifetimes.count : t->edges.count;
    int64_t *live = a->live_bytes = EK_NEW(t->arena, int64_t, t->edges.count + 1), all = 0;

    for (size_t i = 0; i < count; i++) {
        ek_lifetime tensor = lifetime_of(t, a, last_readers, i);

        all = ek_saturated_sum(all, tensor.bytes);
        if (all == INT64_MAX)
            return ek_error(t->arena->cx, t->loc,
                            "at node %s, the tensors pass the limit of 2^63 bytes",
                            ek_trace_describe(t, a->order[tensor.first]));
        live[tensor.first] += tensor.bytes;
        live[tensor.last + 1] -= tensor.bytes;
    }
    for (size_t step = 0; step < t->edges.count; step++) {
        live[step] += step ? live[step - 1] : 0;
        if (live[step] > live[a->found.peak_step])
            a->found.peak_step = step;
    }
    a->found.peak_live_bytes = live[a->found.peak_step];

    a->at_peak = EK_NEW(t->arena, ek_task, count);
    for (size_t i = 0; i < count; i++) {
        ek_lifetime tensor = lifetime_of(t, a, last_readers, i);

        if (tensor.bytes && tensor.first <= a->found.peak_step && a->found.peak_step <= tensor.last)
            a->at_peak[a->found.peak_tensors++] = (ek_task)i;
    }
    ek_arena_release(working);
    return EK_OK;
}

static ek_status analyse(ek_trace *t)
{
    ek_edge_kinds kinds = t->is_graph ? EK_ALL_EDGES : EK_DATA_EDGES;
    size_t count = t->edges.count;

    if (t->analysis)
        return EK_OK;
    EK_TRY(ek_trace_check_parents(t, EK_ALL_EDGES));
    if (t->summary.total_us >= longest_us)
        return ek_error(t->arena->cx, t->loc,
                        "the durations add up to 2^53 microseconds, the limit");

    analysis *a = EK_NEW(t->arena, analysis, 1);
    a->found.size = sizeof a->found;
    a->order = EK_NEW(t->arena, ek_task, count);
    if (!ek_tasks_sort(&t->arena->cx->scratch, &t->edges, kinds, a->order))
        return ek_trace_report_cycle(t, kinds, EK_ERROR);

    a->start_us = EK_NEW(t->arena, double, count);
    a->is_critical = EK_NEW(t->arena, bool, count);
    find_critical_path(t, kinds, a);
    if (kinds != EK_ALL_EDGES && t->summary.control_edges)
        add_control_edges(t, a);
    find_starts(t, kinds, a->order, true, a->start_us);
    EK_TRY(find_memory(t, a));
    t->analysis = a;
    return EK_OK;
}

bool ek_trace_is_critical(const ek_trace *t, size_t position)
{
    return t->analysis && t->analysis->is_critical[position];
}

static ek_status get_analysis(ek_trace *t, const ek_trace_analysis **found)
{
    EK_NEED(t->arena->cx, found);
    EK_TRY(analyse(t));
    *found = &t->analysis->found;
    return EK_OK;
}

ek_status ek_trace_get_analysis(ek_trace *trace, const ek_trace_analysis **found)
{
    EK_ENTRY(trace, trace->arena->cx, get_analysis(trace, found));
}

static ek_status get_step(ek_trace *t, size_t step, const ek_trace_step **found)
{
    EK_NEED(t->arena->cx, found);
    EK_TRY(analyse(t));
    if (step >= t->edges.count)
        return EK_REFUSE(t->arena->cx, "there is no step %zu among %zu", step, t->edges.count);

    analysis *a = t->analysis;
    ek_task node = a->order[step];
    a->step = (ek_trace_step){.size = sizeof a->step,
                              .position = node,
                              .lane = t->records.items[node].lane,
                              .start_us = a->start_us[node],
                              .live_bytes = a->live_bytes[step],
                              .critical = a->is_critical[node]};
    *found = &a->step;
    return EK_OK;
}

ek_status ek_trace_get_step(ek_trace *trace, size_t step, const ek_trace_step **found)
{
    EK_ENTRY(trace, trace->arena->cx, get_step(trace, step, found));
}

static ek_status get_peak_tensor(ek_trace *t, size_t number, const ek_live_tensor **tensor)
{
    EK_NEED(t->arena->cx, tensor);
    EK_TRY(analyse(t));

    analysis *a = t->analysis;
    if (number >= a->found.peak_tensors)
        return EK_REFUSE(t->arena->cx, "there is no tensor %zu among the %zu at the peak", number,
                         a->found.peak_tensors);

    ek_lifetime found = lifetime_of(t, a, NULL, a->at_peak[number]);
    a->tensor =
        (ek_live_tensor){.size = sizeof a->tensor, .name = found.name, .bytes = found.bytes};
    *tensor = &a->tensor;
    return EK_OK;
}

ek_status ek_trace_get_peak_tensor(ek_trace *trace, size_t number, const ek_live_tensor **tensor)
{
    EK_ENTRY(trace, trace->arena->cx, get_peak_tensor(trace, number, tensor));
}
