// RUN: test-streams

/*
 * Random graphs go through the passes, for one to four streams. What their plans promise is checked
 * against a plain closure of stream order and events.
 */
#include <einkorn/einkorn.h>

#include "passes/manager/pass.h"
#include "passes/plan/plan.h"
#include "passes/schedule/edges.h"
#include "passes/schedule/order.h"
#include "test/unit/check.h"

enum { TRIALS = 200, STATEMENTS = 18, MOST_STEPS = 62, FORK = 62, JOIN = 63 };

#define BIT(n) (UINT64_C(1) << (n))

static struct {
    int lighter, forked, reused, joined;
} seen;

static int below(uint64_t *state, int limit)
{
    *state = ek_hash_mix(*state, 1);
    return (int)((*state >> 16) % (uint64_t)limit);
}

/* Products keep the kernels apart. There are updates, ordering edges, joins and collectives. */
static const char *write_program(ek_arena *arena, uint64_t *state)
{
    ek_text text = {.arena = arena};
    int widths[STATEMENTS + 1] = {8};

    ek_text_put(&text, "const RANKS = 2;\ndim N in 1..=9;\n"
                       "export graph g(v0: f32[N, 8], inout c: f32[N, 8]) -> (y, z) {\n");
    for (int v = 1; v <= STATEMENTS; v++) {
        int a = below(state, v), b = below(state, v), kind = below(state, 8);

        widths[v] = widths[a];
        if (kind == 0 && widths[b] <= widths[a]) {
            ek_text_format(&text, "v%d = store(v%d, v%d, at=[0, 0])", v, a, b);
        } else if (kind == 1 && a != b) {
            widths[v] += widths[b];
            ek_text_format(&text, "v%d = concat(v%d, v%d, axis=1)", v, a, b);
        } else if (kind == 2) {
            ek_text_format(&text, "v%d = all_reduce(v%d)", v, a);
        } else {
            widths[v] = 8 << below(state, 6);
            ek_text_format(&text, "v%d[n, j < %d] = sum[k](v%d[n, k] * %s[n, (j + k + %d) %% 8])",
                           v, widths[v], a, kind == 3 ? "c" : ek_arena_format(arena, "v%d", b), v);
        }
        ek_text_format(&text, below(state, 6) ? ";\n" : " @after(v%d);\n", below(state, v));
        if (!below(state, 9))
            ek_text_format(&text, "c = store(c, slice(v%d, axis=1, start=0, stop=4), at=[0, 2]);\n",
                           v);
    }
    ek_text_format(&text, "y = v%d;\nz[n] = v%d[n, 0] + v%d[n, 1] + v%d[n, 2];\n}\n", STATEMENTS,
                   STATEMENTS - 1, STATEMENTS - 2, STATEMENTS - 3);
    return ek_text_get(&text);
}

static const ek_turn *turn_of(const ek_plan *plan, size_t point)
{
    const ek_concurrency *c = &plan->concurrency;

    return point == FORK ? &c->fork : point == JOIN ? &c->join : &c->turns[point];
}

/* Sets, for each point, those that are sure to be done before it. `ignored` is a wait, or NULL. */
static void close_order(const ek_plan *plan, const int *ignored, uint64_t *before)
{
    uint64_t streams[EK_MAX_STREAMS] = {0}, events[JOIN] = {0};

    for (size_t at = 0; at < plan->steps.count + 2; at++) {
        size_t point = at == 0 ? FORK : at > plan->steps.count ? JOIN : at - 1;
        const ek_turn *turn = turn_of(plan, point);

        for (const int *wait = turn->waits;
             turn->wait_count && wait < turn->waits + turn->wait_count; wait++) {
            CHECK(events[*wait]);
            streams[turn->stream] |= wait == ignored ? 0 : events[*wait];
        }
        before[point] = streams[turn->stream];
        streams[turn->stream] |= BIT(point);
        if (turn->event != EK_NO_EVENT) {
            CHECK(!events[turn->event]);
            events[turn->event] = streams[turn->stream];
        }
    }
}

static bool respects(const uint64_t *before, const ek_node *earlier, const ek_node *later)
{
    int64_t from = ek_kernel_of(earlier), to = ek_kernel_of(later);

    return from < 0 || from == to || before[to] & BIT(from);
}

static bool respects_all(const ek_plan *plan, const uint64_t *before)
{
    bool holds = true;

    for (size_t step = 0; step < plan->steps.count; step++)
        holds &= before[step] & BIT(FORK) && before[JOIN] & BIT(step);
    EK_EACH_NODE (n, plan->graph) {
        EK_EACH (earlier, &n->after)
            holds &= respects(before, *earlier, n);
        for (int i = 0; i < n->in_count; i++) {
            holds &= respects(before, n->in[i], n);
            EK_EACH_NODE (update, plan->graph)
                if (ek_is_update(update) && update->in[0] == n->in[i])
                    holds &= respects(before, n, update);
        }
    }
    return holds;
}

static void check_events(const ek_plan *plan, int most)
{
    uint64_t before[JOIN + 1], awaited = 0;
    int recorders[JOIN] = {0};

    CHECK(plan->concurrency.stream_count <= most);
    seen.forked += plan->concurrency.stream_count > 1;
    for (size_t step = 0; step < plan->steps.count; step++) {
        const ek_turn *turn = turn_of(plan, step);

        CHECK(!turn->stream || !ek_is_collective(plan->steps.items[step].kernel->anchor));
        if (turn->event != EK_NO_EVENT)
            recorders[turn->event] = turn->stream;
    }
    for (size_t at = 0; at <= plan->steps.count; at++) {
        const ek_turn *turn = turn_of(plan, at < plan->steps.count ? at : JOIN);

        for (int i = 0; i < turn->wait_count; i++) {
            awaited |= BIT(turn->waits[i]);
            CHECK(!turn->stream || !recorders[turn->waits[i]]);
            close_order(plan, &turn->waits[i], before);
            CHECK(!respects_all(plan, before));
        }
    }
    CHECK(awaited == BIT(plan->concurrency.event_count) - 1);
}

typedef struct tensor {
    const void *owner;
    int64_t start, stop;
    uint64_t users;
} tensor;

static bool is_dead_before(const uint64_t *before, const tensor *a, const tensor *b)
{
    for (int step = 0; step < MOST_STEPS; step++)
        if (b->users & BIT(step) && a->users & ~before[step])
            return false;
    return true;
}

static void check_memory(const ek_plan *plan, const uint64_t *before, int64_t n)
{
    ek_context *cx = plan->graph->m->cx;
    ek_binding at = {plan->dims.items, &n, plan->dims.count, NULL};
    tensor tensors[4 * MOST_STEPS];
    size_t count = 0;

    EK_EACH (step, &plan->steps)
        for (size_t i = 0; i < step->place_count; i++) {
            const ek_buffer *buffer =
                i < step->kernel->buffers.count ? &step->kernel->buffers.items[i] : NULL;
            tensor t = {buffer ? (const void *)buffer->owner : step,
                        ek_size_evaluate(step->places[i].offset, &at), 0, 0};
            size_t known = 0;

            if (step->places[i].space != EK_IN_ARENA)
                continue;
            t.start -= buffer ? ek_size_evaluate(ek_buffer_skipped_bytes(cx, buffer), &at) : 0;
            t.stop = t.start + ek_size_evaluate(buffer ? ek_type_bytes(cx, buffer->owner->type)
                                                       : step->solution.workspace,
                                                &at);
            seen.joined += buffer && ek_is_joined(buffer->owner);
            while (known < count && tensors[known].owner != t.owner)
                known++;
            if (known == count)
                tensors[count++] = t;
            tensors[known].users |= BIT(step - plan->steps.items);
        }
    for (const tensor *a = tensors; a < tensors + count; a++) {
        CHECK(a->start >= 0 && a->stop <= ek_size_evaluate(plan->arena_bytes, &at));
        for (const tensor *b = tensors; b < a; b++)
            if (EK_MAX(a->start, b->start) < EK_MIN(a->stop, b->stop)) {
                CHECK(is_dead_before(before, a, b) || is_dead_before(before, b, a));
                seen.reused += plan->concurrency.stream_count > 1;
            }
    }
}

/* Of the graph as it lies, from its edges alone. */
static double find_peak(ek_graph *g)
{
    ek_context *cx = g->m->cx;
    size_t count = 0;

    EK_EACH_NODE (n, g)
        count = EK_MAX(count, (size_t)(ek_kernel_of(n) + 1));

    ek_task_lists users = ek_buffer_users(g, count);
    ek_task *order = EK_NEW(&cx->scratch, ek_task, count);
    ek_demand demand = {.edges.count = count};
    for (size_t i = 0; i < count; i++)
        order[i] = (ek_task)i;
    EK_EACH_NODE (n, g)
        if (ek_task_list(&users, n->id).count > 1)
            EK_PUSH(&cx->scratch, &demand.tensors,
                    (ek_need){(double)ek_type_bytes(cx, n->type)->range.high,
                              ek_task_list(&users, n->id)});
    return ek_order_peak(&cx->scratch, &demand, order);
}

/* It does not depend on the order of the nodes. */
static uint64_t hash_edges(const ek_graph *g)
{
    uint64_t sum = 0;

    EK_EACH_NODE (n, g) {
        uint64_t hash = (uintptr_t)n;

        for (int i = 0; i < n->in_count; i++)
            hash = ek_hash_mix(hash, (uintptr_t)n->in[i]);
        EK_EACH (earlier, &n->after)
            hash = ek_hash_mix(hash, ~(uintptr_t)*earlier);
        sum += ek_hash_mix(hash, 0);
    }
    return sum;
}

static void check_program(ek_context *cx, const char *text, int streams)
{
    ek_pass_options options = {.target = ek_target_find("gfx942"),
                               .precision = EK_F32,
                               .streams = streams,
                               .verify_each = true};
    uint64_t before[JOIN + 1];
    ek_module *m;
    ek_plan *plan;

    CHECK(ek_module_parse(cx, "random.ein", text, strlen(text), NULL, &m) == EK_OK);

    ek_graph *g = m->graphs.items[0];
    CHECK(ek_passes_run(g, "shapes,lower,views,storage,joins,fuse", &options) == EK_OK);

    uint64_t edges = hash_edges(g);
    double peak = find_peak(g);
    CHECK(ek_passes_run(g, "deps,solvers,pack,memory", &options) == EK_OK);
    CHECK(ek_plan_build(g, options.target, EK_NEW(&m->arena, ek_constant_pool, 1), &plan) == EK_OK);
    CHECK(hash_edges(g) == edges && plan->steps.count <= MOST_STEPS);
    seen.lighter += find_peak(g) < peak;

    close_order(plan, NULL, before);
    CHECK(respects_all(plan, before));
    check_events(plan, streams);
    check_memory(plan, before, 1);
    check_memory(plan, before, 9);
    ek_module_destroy(m);
}

int main(void)
{
    ek_context *cx = ek_context_create();
    ek_arena arena = {.cx = cx};
    uint64_t state = 1;

    for (int trial = 0; trial < TRIALS; trial++)
        check_program(cx, write_program(&arena, &state), 1 + trial % 4);
    printf("%d lighter, %d forked, %d reused, %d joined\n", seen.lighter, seen.forked, seen.reused,
           seen.joined);
    CHECK(seen.lighter > TRIALS / 10 && seen.forked > TRIALS / 2 && seen.reused > TRIALS &&
          seen.joined > 0);
    ek_arena_release(&arena);
    ek_context_destroy(cx);
    return 0;
}
