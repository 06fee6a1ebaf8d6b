// RUN: test-traces %t.et

/* Traces through the public API: resolving leaves every edge, in memory and in what is written. */
#include <einkorn/einkorn.h>

#include "test/unit/check.h"

enum { COUNT = 4 };

#define NODE(id_, ...) &(ek_trace_node){.size = sizeof(ek_trace_node), .id = (id_), __VA_ARGS__}
#define DATA(count, ...)                                \
    .data_count = (count), .data_parents = (uint64_t[]) \
    {                                                   \
        __VA_ARGS__                                     \
    }
#define CONTROL(count, ...)                                   \
    .control_count = (count), .control_parents = (uint64_t[]) \
    {                                                         \
        __VA_ARGS__                                           \
    }

static void check_edges(ek_trace *trace, const ek_trace_node *const *nodes)
{
    for (size_t position = 0; position < COUNT; position++) {
        const ek_trace_node *given = nodes[position], *held;

        CHECK(ek_trace_get_node(trace, position, &held) == EK_OK);
        CHECK(held->id == given->id && held->duration_us == given->duration_us);
        CHECK(held->output_bytes == given->output_bytes);
        CHECK(held->data_count == given->data_count && held->control_count == given->control_count);
        for (size_t i = 0; i < held->data_count; i++)
            CHECK(held->data_parents[i] == given->data_parents[i]);
        for (size_t i = 0; i < held->control_count; i++)
            CHECK(held->control_parents[i] == given->control_parents[i]);
    }
}

static void check_order(ek_trace *trace, const ek_trace_node *const *nodes, ek_edge_kinds kinds,
                        const char *wanted)
{
    char order[COUNT + 1] = {0};
    ek_resolver *resolver;
    size_t position;

    CHECK(ek_trace_create_resolver(trace, kinds, &resolver) == EK_OK);
    for (size_t taken = 0; ek_resolver_take(resolver, &position); taken++) {
        CHECK(taken < COUNT);
        order[taken] = *nodes[position]->name;
        check_edges(trace, nodes);
        CHECK(ek_resolver_finish(resolver, position) == EK_OK);
    }
    CHECK_TEXT(order, wanted);
    CHECK(ek_resolver_finish(resolver, COUNT) == EK_MISUSE);
    ek_resolver_destroy(resolver);
}

static void check_cycle(ek_context *cx)
{
    const ek_trace_node *nodes[] = {NODE(1, DATA(1, 2)), NODE(2, CONTROL(1, 1)), NULL};
    ek_resolver *resolver = NULL;
    ek_trace *trace;

    CHECK(ek_trace_create(cx, "cycle", nodes, &trace) == EK_OK);
    CHECK(ek_trace_create_resolver(trace, EK_ALL_EDGES, &resolver) == EK_INVALID && !resolver);
    CHECK(ek_trace_create_resolver(trace, EK_DATA_EDGES, &resolver) == EK_OK);
    ek_trace_destroy(trace); /* and its resolver */
}

int main(int argc, char **argv)
{
    const ek_trace_node *nodes[] = {NODE(40, .name = "a", .duration_us = 1, DATA(2, 7, 7)),
                                    NODE(0, .name = "b", .duration_us = 2, CONTROL(3, 9, 0, 1000)),
                                    NODE(7, .name = "c", .duration_us = 4, .output_bytes = 64),
                                    NODE(9, .name = "d", .duration_us = 8, DATA(1, 40)), NULL};
    ek_context *cx = ek_context_create();
    const ek_trace_analysis *analysis;
    ek_trace *trace, *again;

    CHECK(argc == 2 && ek_trace_create(cx, "four", nodes, &trace) == EK_OK);
    for (int round = 0; round < 2; round++) {
        check_order(trace, nodes, EK_DATA_EDGES, "bcad");
        check_order(trace, nodes, EK_CONTROL_EDGES, "acdb");
        check_order(trace, nodes, EK_ALL_EDGES, "cadb");
    }
    CHECK(ek_trace_get_analysis(trace, &analysis) == EK_OK);
    CHECK(analysis->critical_path_us == 13 && analysis->all_edges_us == 15);

    CHECK(ek_trace_save(trace, "chakra", (const char *[]){argv[1], NULL}) == EK_OK);
    CHECK(ek_trace_load(cx, argv[1], NULL, &again) == EK_OK);
    check_order(again, nodes, EK_ALL_EDGES, "cadb");
    ek_trace_destroy(again);
    ek_trace_destroy(trace);

    check_cycle(cx);
    ek_context_destroy(cx);
    return 0;
}
