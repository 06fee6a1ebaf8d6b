/*
 * The `deps` pass orders the kernels. A kernel waits for its data, for what `@after` names, and, if
 * it updates a tensor, for every reader of the old value. Nodes move; their edges never change.
 */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"
#include "passes/schedule/resolver.h"

typedef EK_LIST(ek_edge) edges;

static void add_edge(ek_arena *arena, edges *list, const ek_node *from, const ek_node *to)
{
    int64_t earlier = ek_kernel_of(from), later = ek_kernel_of(to);

    if (earlier >= 0 && later >= 0 && earlier != later)
        EK_PUSH(arena, list, (ek_edge){(size_t)earlier, (size_t)later});
}

static edges find_edges(ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    edges found = {0};

    EK_EACH_NODE (n, g) {
        for (int i = 0; i < n->in_count; i++)
            add_edge(scratch, &found, n->in[i], n);
        EK_EACH (earlier, &n->after)
            add_edge(scratch, &found, *earlier, n);
        if (ek_is_update(n))
            EK_EACH (reader, &usage[n->in[0]->id].readers)
                add_edge(scratch, &found, *reader, n);
    }
    return found;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_module *m = g->m;
    ek_groups groups;
    int64_t launched = 0;

    (void)options;
    EK_TRY(ek_groups_find(g, &groups));
    edges waits = find_edges(g);
    ek_resolver *resolver =
        ek_resolver_new(&m->cx->scratch, groups.count, waits.items, waits.count);

    /* Kernels go to the end one by one, which leaves inputs and constants at the start. */
    for (size_t ready; ek_resolver_take(resolver, &ready); ek_resolver_finish(resolver, ready)) {
        ek_attr number = ek_attr_of_int(m, launched);

        /* A joined node needs no launch, so it goes with the next. */
        launched += groups.items[ready].count > 0 &&
                    !ek_is_joined(groups.items[ready].items[groups.items[ready].count - 1]);
        EK_EACH (n, &groups.items[ready]) {
            ek_node_move(g, *n, NULL);
            ek_notes_set(m, &(*n)->notes, "kernel", &number, 1);
        }
    }
    for (size_t kernel = 0; kernel < groups.count; kernel++)
        if (ek_resolver_is_waiting(resolver, kernel)) {
            const ek_node *n = groups.items[kernel].items[0];
            return ek_error(m->cx, n->loc, "the kernel of '%s' waits on a cycle of kernels",
                            n->name);
        }
    return EK_OK;
}

const ek_pass ek_pass_deps = {
    .name = "deps",
    .summary = "resolve data and ordering edges into a launch order",
    .needs = EK_UP_TO(EK_HAS_KERNELS),
    .makes = EK_HAS_SCHEDULE,
    .run = run,
};
