/* Kahn's algorithm. The ready tasks are a tree of bit sets, which gives the lowest in a few steps.
 */
#include "passes/schedule/resolver.h"

#include "ir/core/context.h"

enum { WORD_BITS = 64, MOST_LEVELS = 6 };

/* What `waiting` holds once a task has been handed out. */
#define TAKEN (UINT32_MAX - 1)
#define FINISHED UINT32_MAX

struct ek_resolver {
    ek_arena *arena;
    size_t count;
    uint32_t *waiting; /* by task, how many of its edges are unfinished */
    ek_task_lists followers;

    /* Level 0 has a bit for each task, and each other level a bit for each word below it. */
    uint64_t *ready[MOST_LEVELS];
    size_t words[MOST_LEVELS];
    int levels;
};

ek_task_lists ek_parents_gather(ek_arena *arena, size_t task_count, const ek_edge *edges,
                                size_t edge_count)
{
    uint32_t *first = EK_NEW(arena, uint32_t, task_count + 1), kept = 0;
    ek_task *parents = EK_NEW(arena, ek_task, edge_count);
    size_t *listed_for = EK_NEW(arena, size_t, task_count); /* one more than the latest child */

    for (size_t i = 0; i < edge_count; i++)
        first[edges[i].to]++;
    for (size_t task = 0; task < task_count; task++)
        first[task + 1] += first[task];
    for (size_t i = edge_count; i-- > 0;)
        parents[--first[edges[i].to]] = (ek_task)edges[i].from;

    for (size_t task = 0, at = 0; task < task_count; task++) {
        first[task] = kept;
        for (; at < first[task + 1]; at++)
            if (listed_for[parents[at]] != task + 1) {
                listed_for[parents[at]] = task + 1;
                parents[kept++] = parents[at];
            }
    }
    first[task_count] = kept;
    return (ek_task_lists){first, parents};
}

ek_task_lists ek_followers_gather(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds)
{
    uint32_t *first = EK_NEW(arena, uint32_t, d->count + 1);
    ek_task parent;

    for (size_t task = 0; task < d->count; task++)
        for (ek_parent_walk w = ek_parents_of(d, kinds, task); ek_parent_next(&w, &parent);)
            first[parent]++;
    for (size_t task = 0; task < d->count; task++)
        first[task + 1] += first[task];

    ek_task *followers = EK_NEW(arena, ek_task, first[d->count]);
    for (size_t task = d->count; task-- > 0;)
        for (ek_parent_walk w = ek_parents_of(d, kinds, task); ek_parent_next(&w, &parent);)
            followers[--first[parent]] = (ek_task)task;
    return (ek_task_lists){first, followers};
}

static uint64_t bit_of(size_t at)
{
    return UINT64_C(1) << at % WORD_BITS;
}

static void make_ready(ek_resolver *r, size_t at)
{
    for (int level = 0; level < r->levels; level++, at /= WORD_BITS)
        r->ready[level][at / WORD_BITS] |= bit_of(at);
}

ek_resolver *ek_resolver_over(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds)
{
    ek_resolver *r = EK_NEW(arena, ek_resolver, 1);
    size_t bits = d->count;

    *r = (ek_resolver){.arena = arena,
                       .count = d->count,
                       .waiting = EK_NEW(arena, uint32_t, d->count),
                       .followers = ek_followers_gather(arena, d, kinds)};
    do {
        bits = r->words[r->levels] = bits / WORD_BITS + 1;
        r->ready[r->levels++] = EK_NEW(arena, uint64_t, bits);
    } while (bits > 1);

    for (size_t i = 0; i < r->followers.first[d->count]; i++)
        r->waiting[r->followers.items[i]]++;
    for (size_t task = 0; task < d->count; task++)
        if (r->waiting[task] == 0)
            make_ready(r, task);
    return r;
}

ek_task ek_resolver_next_ready(const ek_resolver *r, size_t start)
{
    size_t at = start;

    for (int level = 0; level < r->levels && at / WORD_BITS < r->words[level]; level++) {
        uint64_t later = r->ready[level][at / WORD_BITS] & ~(bit_of(at) - 1);

        if (later) {
            at = at / WORD_BITS * WORD_BITS + (size_t)__builtin_ctzll(later);
            while (level-- > 0)
                at = at * WORD_BITS + (size_t)__builtin_ctzll(r->ready[level][at]);
            return (ek_task)at;
        }
        at = at / WORD_BITS + 1;
    }
    return EK_NO_TASK;
}

void ek_resolver_claim(ek_resolver *r, size_t ready_task)
{
    size_t at = ready_task;

    r->waiting[ready_task] = TAKEN;
    for (int level = 0; level < r->levels; level++, at /= WORD_BITS) {
        r->ready[level][at / WORD_BITS] &= ~bit_of(at);
        if (r->ready[level][at / WORD_BITS])
            break;
    }
}

bool ek_resolver_take(ek_resolver *resolver, size_t *position)
{
    ek_task task = resolver && position ? ek_resolver_next_ready(resolver, 0) : EK_NO_TASK;

    if (task == EK_NO_TASK)
        return false;
    ek_resolver_claim(resolver, task);
    *position = task;
    return true;
}

static ek_status refuse_finish(ek_context *cx, size_t position)
{
    EK_GUARDED(cx, ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                           "the node at position %zu is not one that is taken and unfinished",
                           position));
}

ek_status ek_resolver_finish(ek_resolver *resolver, size_t position)
{
    if (!resolver)
        return EK_MISUSE;
    if (position >= resolver->count || resolver->waiting[position] != TAKEN)
        return refuse_finish(resolver->arena->cx, position);

    ek_tasks followers = ek_task_list(&resolver->followers, position);
    resolver->waiting[position] = FINISHED;
    EK_EACH (follower, &followers)
        if (--resolver->waiting[*follower] == 0)
            make_ready(resolver, *follower);
    return EK_OK;
}

bool ek_tasks_sort(ek_arena *arena, const ek_dependencies *d, ek_edge_kinds kinds, ek_task *order)
{
    ek_arena *working = ek_arena_child(arena);
    ek_resolver *resolver = ek_resolver_over(working, d, kinds);
    size_t count = 0;

    for (size_t ready; ek_resolver_take(resolver, &ready); ek_resolver_finish(resolver, ready))
        order[count++] = (ek_task)ready;
    ek_arena_release(working);
    return count == d->count;
}

ek_arena *ek_resolver_arena(const ek_resolver *r)
{
    return r->arena;
}
