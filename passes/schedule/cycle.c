/*
 * Finds the shortest cycle. Tasks with no parent or no child lie on none, and are peeled away. Each
 * that remains is searched from, breadth first and only as deep as could beat the best so far, and
 * is then removed, which lets more be peeled.
 */
#include "passes/schedule/resolver.h"

/* Edges that the searches may follow: about a second's worth, and so many more for each edge. */
enum { BASE_BUDGET = 1 << 26, BUDGET_PER_EDGE = 4 };

typedef struct search {
    const ek_dependencies *d;
    ek_edge_kinds kinds;
    ek_task_lists followers;
    uint32_t *parents_left, *children_left;
    bool *removed;
    ek_task *queue;
    ek_task *reached_from; /* the child that a search came by; EK_NO_TASK between searches */
    ek_task *best;
    size_t best_length;
    int64_t budget;
} search;

static void enqueue_removal(search *s, size_t *queued, ek_task task)
{
    if (!s->removed[task])
        s->queue[(*queued)++] = task;
    s->removed[task] = true;
}

static void remove_task(search *s, ek_task first)
{
    size_t queued = 0;

    enqueue_removal(s, &queued, first);
    while (queued) {
        ek_task task = s->queue[--queued], parent;
        ek_tasks children = ek_task_list(&s->followers, task);

        EK_EACH (child, &children)
            if (--s->parents_left[*child] == 0)
                enqueue_removal(s, &queued, *child);
        for (ek_parent_walk w = ek_parents_of(s->d, s->kinds, task); ek_parent_next(&w, &parent);)
            if (--s->children_left[parent] == 0)
                enqueue_removal(s, &queued, parent);
    }
}

static void keep_cycle(search *s, ek_task last, size_t length)
{
    s->best_length = length;
    for (ek_task task = last; length-- > 0; task = s->reached_from[task])
        s->best[length] = task;
}

static void search_from(search *s, ek_task start)
{
    size_t queued = 1, level_end = 1, length = 1;

    s->queue[0] = start;
    for (size_t at = 0; at < queued && length < s->best_length; at++) {
        ek_task task = s->queue[at], parent;

        for (ek_parent_walk w = ek_parents_of(s->d, s->kinds, task); ek_parent_next(&w, &parent);) {
            s->budget--;
            if (parent == start) {
                keep_cycle(s, task, length);
                break;
            }
            if (!s->removed[parent] && s->reached_from[parent] == EK_NO_TASK) {
                s->reached_from[parent] = task;
                s->queue[queued++] = parent;
            }
        }
        if (at + 1 == level_end) {
            level_end = queued;
            length++;
        }
    }
    while (queued)
        s->reached_from[s->queue[--queued]] = EK_NO_TASK;
}

/* Every task that remains has a parent that does, so a walk up from one must come round. */
static ek_task find_task_on_cycle(const search *s, ek_arena *arena, ek_task task)
{
    bool *visited = EK_NEW(arena, bool, s->d->count);

    while (!visited[task]) {
        ek_parent_walk w = ek_parents_of(s->d, s->kinds, task);

        visited[task] = true;
        while (ek_parent_next(&w, &task) && s->removed[task])
            continue;
    }
    return task;
}

static search start_search(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds)
{
    search s = {.d = d,
                .kinds = kinds,
                .followers = ek_followers_gather(arena, d, kinds),
                .parents_left = EK_NEW(arena, uint32_t, d->count),
                .children_left = EK_NEW(arena, uint32_t, d->count),
                .removed = EK_NEW(arena, bool, d->count),
                .queue = EK_NEW(arena, ek_task, d->count),
                .reached_from = EK_NEW(arena, ek_task, d->count),
                .best = EK_NEW(arena, ek_task, d->count),
                .best_length = SIZE_MAX};

    s.budget = BASE_BUDGET + BUDGET_PER_EDGE * (int64_t)s.followers.first[d->count];
    for (ek_task task = 0; task < d->count; task++) {
        ek_tasks children = ek_task_list(&s.followers, task);

        s.reached_from[task] = EK_NO_TASK;
        s.children_left[task] = (uint32_t)children.count;
        EK_EACH (child, &children)
            s.parents_left[*child]++;
    }
    for (ek_task task = 0; task < d->count; task++)
        if (!s.parents_left[task] || !s.children_left[task])
            remove_task(&s, task);
    return s;
}

static ek_tasks rotate_to_lowest(ek_arena *arena, const ek_task *tasks, size_t count)
{
    ek_task *rotated = EK_NEW(arena, ek_task, count);
    size_t lowest = 0;

    for (size_t i = 0; i < count; i++)
        if (tasks[i] < tasks[lowest])
            lowest = i;
    for (size_t i = 0; i < count; i++)
        rotated[i] = tasks[(lowest + i) % count];
    return (ek_tasks){rotated, count};
}

ek_cycle ek_cycle_find(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds)
{
    ek_arena *working = ek_arena_child(arena);
    search s = start_search(working, d, kinds);
    ek_cycle cycle = {.is_shortest = true};

    for (ek_task task = 0; task < d->count && cycle.is_shortest; task++) {
        if (s.removed[task])
            continue;
        if (s.best_length == SIZE_MAX)
            search_from(&s, find_task_on_cycle(&s, working, task));
        cycle.is_shortest = s.budget > 0;
        search_from(&s, task);
        remove_task(&s, task);
    }
    if (s.best_length != SIZE_MAX)
        cycle.tasks = rotate_to_lowest(arena, s.best, s.best_length);
    ek_arena_release(working);
    return cycle;
}
