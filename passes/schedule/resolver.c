/* Kahn's algorithm, with the ready tasks in a binary heap. */
#include "passes/schedule/resolver.h"

struct ek_resolver {
    size_t *waiting;           /* by task, how many of its edges are unfinished */
    size_t *first, *followers; /* the followers of task t are at first[t] up to first[t + 1] */
    size_t *ready, ready_count;
};

static void make_ready(ek_resolver *r, size_t task)
{
    size_t at = r->ready_count++;

    for (; at > 0 && r->ready[(at - 1) / 2] > task; at = (at - 1) / 2)
        r->ready[at] = r->ready[(at - 1) / 2];
    r->ready[at] = task;
}

ek_resolver *ek_resolver_new(ek_arena *arena, size_t task_count, const ek_edge *edges,
                             size_t edge_count)
{
    ek_resolver *r = EK_NEW(arena, ek_resolver, 1);

    r->waiting = EK_NEW(arena, size_t, task_count);
    r->first = EK_NEW(arena, size_t, task_count + 1);
    r->followers = EK_NEW(arena, size_t, edge_count);
    r->ready = EK_NEW(arena, size_t, task_count);
    for (size_t i = 0; i < edge_count; i++) {
        r->waiting[edges[i].to]++;
        r->first[edges[i].from]++;
    }
    for (size_t task = 0; task < task_count; task++) {
        r->first[task + 1] += r->first[task];
        if (r->waiting[task] == 0)
            make_ready(r, task);
    }
    for (size_t i = 0; i < edge_count; i++)
        r->followers[--r->first[edges[i].from]] = edges[i].to;
    return r;
}

bool ek_resolver_take(ek_resolver *r, size_t *task)
{
    if (r->ready_count == 0)
        return false;

    size_t last = r->ready[--r->ready_count], at = 0;
    *task = r->ready[0];
    for (size_t child = 1; child < r->ready_count; at = child, child = 2 * at + 1) {
        child += child + 1 < r->ready_count && r->ready[child + 1] < r->ready[child];
        if (last < r->ready[child])
            break;
        r->ready[at] = r->ready[child];
    }
    r->ready[at] = last;
    return true;
}

void ek_resolver_finish(ek_resolver *r, size_t task)
{
    for (size_t i = r->first[task]; i < r->first[task + 1]; i++)
        if (--r->waiting[r->followers[i]] == 0)
            make_ready(r, r->followers[i]);
}

bool ek_resolver_is_waiting(const ek_resolver *r, size_t task)
{
    return r->waiting[task] > 0;
}
