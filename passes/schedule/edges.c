/* The edges among kernels, and who uses each intermediate. */
#include "passes/schedule/edges.h"

typedef EK_LIST(ek_edge) edges;

static void add_edge(ek_arena *arena, edges *list, const ek_node *from, const ek_node *to)
{
    int64_t earlier = ek_kernel_of(from), later = ek_kernel_of(to);

    if (earlier >= 0 && later >= 0 && earlier != later)
        EK_PUSH(arena, list, (ek_edge){(size_t)earlier, (size_t)later});
}

ek_dependencies ek_kernel_dependencies(ek_graph *g, size_t kernel_count)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    edges data = {0}, control = {0};

    EK_EACH_NODE (n, g) {
        for (int i = 0; i < n->in_count; i++)
            add_edge(scratch, &data, n->in[i], n);
        EK_EACH (earlier, &n->after)
            add_edge(scratch, &control, *earlier, n);
        if (ek_is_update(n))
            EK_EACH (reader, &usage[n->in[0]->id].readers)
                add_edge(scratch, &control, *reader, n);
    }
    return (ek_dependencies){
        kernel_count, ek_parents_gather(scratch, kernel_count, data.items, data.count),
        ek_parents_gather(scratch, kernel_count, control.items, control.count)};
}

ek_status ek_concurrency_read(ek_arena *arena, ek_graph *g, const ek_target *target,
                              ek_concurrency *concurrency)
{
    size_t count = ek_kernel_count(g);
    int *streams = EK_NEW(&g->m->cx->scratch, int, count);

    EK_EACH_NODE (n, g) {
        const ek_annotation *note = ek_notes_find(n->notes, "stream");
        int64_t stream, limit = ek_is_collective(n) ? 1 : EK_MAX_STREAMS;

        if (!note || !target->gpu || ek_kernel_of(n) < 0)
            continue;
        if (!ek_attr_as_int(ek_notes_first(n->notes, "stream"), &stream) || stream < 0 ||
            stream >= limit)
            return ek_error(g->m->cx, note->loc, "the stream of '%s' must be a number from 0 to %d",
                            n->name, (int)limit - 1);
        streams[ek_kernel_of(n)] = (int)stream;
    }

    ek_dependencies needs = ek_kernel_dependencies(g, count);
    *concurrency = ek_streams_order(arena, &needs, streams);
    return EK_OK;
}

ek_task_lists ek_buffer_users(ek_graph *g, size_t kernel_count)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    size_t count = ek_graph_number(g);
    bool *is_callers = EK_NEW(scratch, bool, count);
    edges *by_kernel = EK_NEW(scratch, edges, kernel_count), uses = {0};

    EK_EACH_NODE (n, g) {
        int64_t kernel = ek_kernel_of(n);

        is_callers[usage[n->id].owner->id] |= kernel < 0 || usage[n->id].is_result;
        for (int i = 0; kernel >= 0 && i <= n->in_count; i++) {
            const ek_node *touched = i < n->in_count ? n->in[i] : n;
            EK_PUSH(scratch, &by_kernel[kernel],
                    (ek_edge){(size_t)kernel, usage[touched->id].owner->id});
        }
    }
    for (size_t kernel = 0; kernel < kernel_count; kernel++)
        EK_EACH (use, &by_kernel[kernel])
            if (!is_callers[use->to])
                EK_PUSH(scratch, &uses, *use);
    return ek_parents_gather(scratch, count, uses.items, uses.count);
}
