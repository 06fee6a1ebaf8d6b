// RUN: test-schedule

/* On random inputs: the resolver respects every edge, and the allocator never overlaps live blocks.
 */
#include "passes/schedule/allocator.h"
#include "passes/schedule/resolver.h"
#include "test/unit/check.h"

enum { COUNT = 40, EDGES = 80, TRIALS = 100, ALIGNMENT = 256 };

static size_t below(uint64_t *state, size_t limit)
{
    *state = ek_hash_mix(*state, 1);
    return (*state >> 16) % limit;
}

static ek_resolver *resolver_of(ek_arena *arena, size_t tasks, const ek_edge *edges, size_t count)
{
    ek_dependencies d = {.count = tasks, .data = ek_parents_gather(arena, tasks, edges, count)};

    return ek_resolver_over(arena, &d, EK_DATA_EDGES);
}

static void check_resolver(ek_context *cx, uint64_t *state)
{
    ek_edge edges[EDGES], before[EDGES];
    size_t position[COUNT], taken = 0, task;

    /* Edges follow a scrambled order, so they form no cycle. */
    for (size_t i = 0; i < EDGES; i++) {
        size_t to = 1 + below(state, COUNT - 1);
        edges[i] = before[i] = (ek_edge){below(state, to) * 7 % COUNT, to * 7 % COUNT};
    }
    ek_resolver *r = resolver_of(&cx->scratch, COUNT, edges, EDGES);
    for (; ek_resolver_take(r, &task); ek_resolver_finish(r, task))
        position[task] = taken++;
    CHECK(taken == COUNT && memcmp(edges, before, sizeof edges) == 0);
    for (size_t i = 0; i < EDGES; i++)
        CHECK(position[edges[i].from] < position[edges[i].to]);
}

static void check_cycle(ek_context *cx)
{
    ek_resolver *r = resolver_of(&cx->scratch, 3, (ek_edge[]){{1, 2}, {2, 1}}, 2);
    size_t task;

    CHECK(ek_resolver_take(r, &task) && task == 0);
    ek_resolver_finish(r, task);
    CHECK(!ek_resolver_take(r, &task));
}

/* A small bound gives fixed offsets, and a large one gives slots that follow the dim. */
static void check_allocator(ek_context *cx, uint64_t *state, int64_t bound)
{
    const ek_size *dim = ek_size_dim(cx, "N", 0, bound);
    int64_t n = (int64_t)below(state, 9), start[COUNT], stop[COUNT];
    ek_binding binding = {&dim, &n, 1, NULL};
    ek_block blocks[COUNT];

    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = (ek_block){
            ek_size_affine(cx, dim, (int64_t)below(state, 300), (int64_t)below(state, 2000)), i / 2,
            i / 2 + below(state, 6), NULL};
    int64_t total = ek_size_evaluate(ek_blocks_place(cx, blocks, COUNT, ALIGNMENT), &binding);
    CHECK(total < 1 << 27);
    for (size_t i = 0; i < COUNT; i++) {
        start[i] = ek_size_evaluate(blocks[i].offset, &binding);
        stop[i] = start[i] + ek_size_evaluate(blocks[i].bytes, &binding);
        CHECK(start[i] >= 0 && start[i] % ALIGNMENT == 0 && stop[i] <= total);
        for (size_t j = 0; j < i; j++)
            CHECK(blocks[j].last < blocks[i].first ||
                  EK_MIN(stop[i], stop[j]) <= EK_MAX(start[i], start[j]));
    }
}

int main(void)
{
    ek_context *cx = ek_context_create();
    uint64_t state = 1;

    check_cycle(cx);
    for (int trial = 0; trial < TRIALS; trial++) {
        check_resolver(cx, &state);
        check_allocator(cx, &state, trial % 2 ? 8 : 1 << 24);
    }
    ek_context_destroy(cx);
    return 0;
}
