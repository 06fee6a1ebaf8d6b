// RUN: test-resolver

/* The resolver and the search for cycles, against plain methods, on random graphs. */
#include "passes/schedule/resolver.h"
#include "ir/core/context.h"
#include "test/unit/check.h"

enum { COUNT = 24, TRIALS = 400, FAR = 1000, RING = 300000 };

static size_t below(uint64_t *state, size_t limit)
{
    *state = ek_hash_mix(*state, 1);
    return (*state >> 16) % limit;
}

static ek_task_lists random_parents(ek_arena *arena, uint64_t *state)
{
    ek_edge edges[COUNT];
    size_t count = below(state, COUNT);

    for (size_t i = 0; i < count; i++) {
        size_t to = below(state, COUNT);
        edges[i] = (ek_edge){(to + 1 + below(state, COUNT - 1)) % COUNT, to};
    }
    return ek_parents_gather(arena, COUNT, edges, count);
}

/* Floyd and Warshall's method. A task's distance to itself is its shortest cycle. */
static void find_distances(const ek_dependencies *d, ek_edge_kinds kinds, size_t up[COUNT][COUNT])
{
    ek_task parent;

    for (size_t task = 0; task < COUNT; task++) {
        for (size_t other = 0; other < COUNT; other++)
            up[task][other] = FAR;
        for (ek_parent_walk w = ek_parents_of(d, kinds, task); ek_parent_next(&w, &parent);)
            up[task][parent] = 1;
    }
    for (size_t via = 0; via < COUNT; via++)
        for (size_t a = 0; a < COUNT; a++)
            for (size_t b = 0; b < COUNT; b++)
                up[a][b] = EK_MIN(up[a][b], up[a][via] + up[via][b]);
}

/* Tasks are finished in a random order, with several out at once. Returns how many ran. */
static size_t run_all(ek_resolver *r, uint64_t *state, size_t up[COUNT][COUNT])
{
    bool finished[COUNT] = {0};
    size_t out[COUNT], out_count = 0, ran = 0;

    for (;; ran++) {
        for (size_t task; ek_resolver_take(r, &task); out[out_count++] = task)
            for (size_t other = 0; other < COUNT; other++)
                CHECK(finished[other] || up[task][other] == FAR);
        if (!out_count)
            return ran;

        size_t *chosen = &out[below(state, out_count)];
        CHECK(ek_resolver_finish(r, *chosen) == EK_OK);
        CHECK(ek_resolver_finish(r, *chosen) == EK_MISUSE);
        finished[*chosen] = true;
        *chosen = out[--out_count];
    }
}

static bool check_random_graph(ek_arena *arena, uint64_t *state)
{
    ek_dependencies d = {COUNT, random_parents(arena, state), random_parents(arena, state)};
    ek_edge_kinds kinds = (ek_edge_kinds)(1 + below(state, EK_ALL_EDGES));
    size_t up[COUNT][COUNT], shortest = FAR;

    find_distances(&d, kinds, up);
    for (size_t task = 0; task < COUNT; task++)
        shortest = EK_MIN(shortest, up[task][task]);
    CHECK((run_all(ek_resolver_over(arena, &d, kinds), state, up) == COUNT) == (shortest == FAR));

    ek_cycle cycle = ek_cycle_find(arena, &d, kinds);
    CHECK(cycle.is_shortest && cycle.tasks.count == shortest % FAR);
    for (size_t i = 0; i < cycle.tasks.count; i++)
        CHECK(up[cycle.tasks.items[i]][cycle.tasks.items[(i + 1) % cycle.tasks.count]] == 1);
    return shortest < FAR;
}

/* A search from every task of a ring would be quadratic, and run out of budget. */
static void check_long_ring(ek_arena *arena)
{
    ek_edge *edges = EK_NEW(arena, ek_edge, RING);

    for (size_t task = 0; task < RING; task++)
        edges[task] = (ek_edge){(task + 1) % RING, task};

    ek_dependencies d = {.count = RING, .data = ek_parents_gather(arena, RING, edges, RING)};
    ek_cycle cycle = ek_cycle_find(arena, &d, EK_DATA_EDGES);
    CHECK(cycle.is_shortest && cycle.tasks.count == RING && cycle.tasks.items[0] == 0);
}

static void check_choosing(ek_arena *arena)
{
    ek_dependencies d = {.count = RING, .data = ek_parents_gather(arena, RING, NULL, 0)};
    ek_resolver *r = ek_resolver_over(arena, &d, EK_DATA_EDGES);
    size_t task;

    for (size_t claimed = 1; claimed < RING - 1; claimed++)
        ek_resolver_claim(r, claimed);
    CHECK(ek_resolver_next_ready(r, 1) == RING - 1);
    CHECK(ek_resolver_next_ready(r, RING) == EK_NO_TASK);
    CHECK(!ek_resolver_take(NULL, &task) && !ek_resolver_take(r, NULL));
    CHECK(ek_resolver_take(r, &task) && task == 0);
    CHECK(ek_resolver_take(r, &task) && task == RING - 1 && !ek_resolver_take(r, &task));
}

int main(void)
{
    ek_context *cx = ek_context_create();
    uint64_t state = 1;
    int cyclic = 0;

    for (int trial = 0; trial < TRIALS; trial++)
        cyclic += check_random_graph(&cx->arena, &state);
    CHECK(cyclic > TRIALS / 10 && cyclic < TRIALS * 9 / 10);
    check_long_ring(&cx->arena);
    check_choosing(&cx->arena);
    ek_context_destroy(cx);
    return 0;
}
