/*
 * The `deps` pass orders the kernels for a low peak of memory, and deals them to streams. Nodes
 * move; their edges never change.
 */
#include "passes/manager/pass.h"
#include "passes/schedule/edges.h"
#include "passes/schedule/order.h"

/* The lowest-numbered kernel that is ready goes first, which keeps to the order of the source. */
static ek_status resolve(ek_context *cx, const ek_groups *groups, const ek_dependencies *edges,
                         ek_task *order)
{
    if (ek_tasks_sort(&cx->scratch, edges, EK_ALL_EDGES, order))
        return EK_OK;

    const ek_node *n =
        groups->items[ek_cycle_find(&cx->scratch, edges, EK_ALL_EDGES).tasks.items[0]].items[0];
    return ek_error(cx, n->loc, "the kernel of '%s' waits on a cycle of kernels", n->name);
}

/* Intermediates that outlast their kernel, with each dim at its bound, as in the arena. */
static ek_demand find_demand(ek_graph *g, const ek_dependencies *edges)
{
    ek_context *cx = g->m->cx;
    ek_task_lists users = ek_buffer_users(g, edges->count);
    ek_demand demand = {.edges = *edges};

    EK_EACH_NODE (n, g) {
        ek_need need = {.users = ek_task_list(&users, n->id)};

        if (need.users.count < 2)
            continue;
        need.bytes = (double)ek_type_bytes(cx, n->type)->range.high;
        EK_PUSH(&cx->scratch, &demand.tensors, need);
    }
    return demand;
}

/* Collectives stay on the caller's stream, so every rank's communicator sees them in one order. */
static void assign_streams(ek_graph *g, int most)
{
    size_t count = ek_kernel_count(g);
    ek_arena *scratch = &g->m->cx->scratch;
    ek_dependencies edges = ek_kernel_dependencies(g, count);
    bool *must_stay = EK_NEW(scratch, bool, count);

    EK_EACH_NODE (n, g)
        if (ek_is_collective(n))
            must_stay[ek_kernel_of(n)] = true;

    const int *streams = ek_streams_assign(scratch, &edges, must_stay, most);
    EK_EACH_NODE (n, g) {
        int64_t kernel = ek_kernel_of(n);

        if (kernel < 0 || !streams[kernel] || (n->next && ek_kernel_of(n->next) == kernel))
            continue;

        ek_attr stream = ek_attr_of_int(g->m, streams[kernel]);
        ek_notes_set(g->m, &n->notes, "stream", &stream, 1);
    }
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_module *m = g->m;
    ek_groups groups;
    int64_t launched = 0;

    EK_TRY(ek_groups_find(g, &groups));

    ek_dependencies edges = ek_kernel_dependencies(g, groups.count);
    ek_task *given = EK_NEW(&m->cx->scratch, ek_task, groups.count);
    EK_TRY(resolve(m->cx, &groups, &edges, given));

    ek_demand demand = find_demand(g, &edges);
    const ek_task *order = ek_order_lighten(&m->cx->scratch, &demand, given);

    /* Kernels go to the end one by one, which leaves inputs and constants at the start. */
    for (size_t at = 0; at < groups.count; at++) {
        const ek_nodes *nodes = &groups.items[order[at]];
        ek_attr number = ek_attr_of_int(m, launched);

        /* A joined node needs no launch, so it goes with the next. */
        launched += nodes->count > 0 && !ek_is_joined(nodes->items[nodes->count - 1]);
        EK_EACH (n, nodes) {
            ek_node_move(g, *n, NULL);
            ek_notes_set(m, &(*n)->notes, "kernel", &number, 1);
        }
    }
    if (options->streams > 1 && options->target && options->target->gpu)
        assign_streams(g, options->streams);
    return EK_OK;
}

const ek_pass ek_pass_deps = {
    .name = "deps",
    .summary = "order the kernels for a low peak of memory, and deal them to streams",
    .needs = EK_UP_TO(EK_HAS_KERNELS),
    .makes = EK_HAS_SCHEDULE,
    .run = run,
};
