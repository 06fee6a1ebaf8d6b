/*
 * Resolves dependencies among numbered tasks, be they a graph's kernels or a trace's nodes: hands
 * out those that are ready, and takes back those that are finished. Its working state is its own,
 * so the edges that it was given stay as they are. Time and memory are linear in tasks and edges.
 */
#ifndef EK_PASSES_RESOLVER_H
#define EK_PASSES_RESOLVER_H

#include <einkorn/resolver.h>

#include "ir/core/arena.h"

/* Tasks, and the edges of one kind, are counted in 32 bits, since traces have millions. */
typedef uint32_t ek_task;
#define EK_NO_TASK UINT32_MAX

typedef struct ek_edge {
    size_t from, to; /* `to` waits for `from` */
} ek_edge;

/* Task t's list is items[first[t]] up to items[first[t + 1]]. Zeroed, every list is empty. */
typedef struct ek_task_lists {
    const uint32_t *first;
    const ek_task *items;
} ek_task_lists;

typedef struct ek_tasks {
    const ek_task *items;
    size_t count;
} ek_tasks;

static inline ek_tasks ek_task_list(const ek_task_lists *lists, size_t task)
{
    if (!lists->first)
        return (ek_tasks){0};
    return (ek_tasks){lists->items + lists->first[task],
                      lists->first[task + 1] - lists->first[task]};
}

/* Each task's parents, in the order of the edges, without repeats. */
ek_task_lists ek_parents_gather(ek_arena *arena, size_t task_count, const ek_edge *edges,
                                size_t edge_count);

/*
 * The parents of each task. Two sorts of edge bind nobody: one from a number that is no task, which
 * stands for a missing parent, and a control edge from a task to itself.
 */
typedef struct ek_dependencies {
    size_t count;
    ek_task_lists data, control;
} ek_dependencies;

/* Visits a task's binding parents: `for (ek_parent_walk w = ...; ek_parent_next(&w, &parent);)`. */
typedef struct ek_parent_walk {
    ek_tasks data, control;
    size_t task, task_count, at;
} ek_parent_walk;

static inline ek_parent_walk ek_parents_of(const ek_dependencies *d, ek_edge_kinds kinds,
                                           size_t task)
{
    return (ek_parent_walk){
        .data = kinds & EK_DATA_EDGES ? ek_task_list(&d->data, task) : (ek_tasks){0},
        .control = kinds & EK_CONTROL_EDGES ? ek_task_list(&d->control, task) : (ek_tasks){0},
        .task = task,
        .task_count = d->count};
}

static inline bool ek_parent_next(ek_parent_walk *w, ek_task *parent)
{
    while (w->at < w->data.count + w->control.count) {
        bool is_data = w->at < w->data.count;

        *parent = is_data ? w->data.items[w->at] : w->control.items[w->at - w->data.count];
        w->at++;
        if (*parent < w->task_count && (is_data || *parent != w->task))
            return true;
    }
    return false;
}

/* Each task's children over binding edges, lowest first, once for each edge. */
ek_task_lists ek_followers_gather(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds);

/* ek_resolver_take() and ek_resolver_finish() are the public calls. */
ek_resolver *ek_resolver_over(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds);

/* Lists the tasks, the lowest that is ready first. False if a cycle leaves some out. */
bool ek_tasks_sort(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds, ek_task *order);

/* For a scheduler that makes its own choice: the lowest ready task from `start` on, or none. */
ek_task ek_resolver_next_ready(const ek_resolver *r, size_t start);
void ek_resolver_claim(ek_resolver *r, size_t ready_task);

ek_arena *ek_resolver_arena(const ek_resolver *r);

/* Each task waits for the next, and the last for the first, which is the lowest. */
typedef struct ek_cycle {
    ek_tasks tasks;   /* empty if there is no cycle */
    bool is_shortest; /* proving so can take quadratic time, so a tangle may leave it open */
} ek_cycle;

ek_cycle ek_cycle_find(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds);

#endif
