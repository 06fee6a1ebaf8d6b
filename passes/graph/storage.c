/*
 * The `storage` pass. Afterwards every update can overwrite its input, every result has a buffer
 * to itself, and an `inout` result lies in its parameter's buffer. It copies only where it must.
 */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"

/* Nodes that all the hoisting may visit. Past that, updates copy, or it could be quadratic. */
enum { BASE_BUDGET = 1 << 20, BUDGET_PER_NODE = 16 };

/*
 * Moves the later readers of an update's old value ahead of it, unless one needs an update first.
 * Only nodes that update nothing move, so no other order is upset.
 */
static bool hoist_readers(ek_graph *g, const ek_usage *usage, ek_node *update, size_t *budget)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_nodes *readers = &usage[update->in[0]->id].readers;
    size_t last = readers->items[readers->count - 1]->id;
    ek_table held_back = {0};
    ek_nodes movable = {0};

    for (ek_node *n = update; n && n->id <= last; n = n->next) {
        bool stays = ek_is_update(n), reads_old = false;
        for (int i = 0; i < n->in_count; i++) {
            stays |= ek_pointers_find(&held_back, n->in[i]) != NULL;
            reads_old |= n->in[i] == update->in[0];
        }
        EK_EACH (earlier, &n->after)
            stays |= ek_pointers_find(&held_back, *earlier) != NULL;
        if ((stays && reads_old && n != update) || *budget == 0)
            return false;
        --*budget;
        if (stays)
            ek_pointers_put(scratch, &held_back, n, n);
        else
            EK_PUSH(scratch, &movable, n);
    }
    EK_EACH (n, &movable)
        ek_node_move(g, *n, update);
    return movable.count;
}

static ek_node *copy_of(ek_graph *g, ek_node *source, ek_node *before)
{
    ek_builder b;

    ek_builder_start(&b, g, source);
    b.before = before;
    return ek_build_copy(&b, "copy", source, source->type->dtype);
}

static void free_updates(ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    size_t budget = BASE_BUDGET + BUDGET_PER_NODE * ek_graph_number(g);
    bool moved = false;

    EK_EACH_NODE (n, g) {
        if (!ek_is_update(n) || ek_may_overwrite(usage, n))
            continue;

        ek_arena mark = ek_arena_mark(scratch);
        moved |= hoist_readers(g, usage, n, &budget);
        ek_arena_rewind(scratch, mark);
    }
    if (moved)
        usage = ek_usage_find(g);
    EK_EACH_NODE (n, g)
        if (ek_is_update(n) && !ek_may_overwrite(usage, n))
            n->in[0] = copy_of(g, n->in[0], n);
}

static ek_node *write_back(ek_graph *g, ek_node *old, ek_node *value)
{
    ek_attr zeros[EK_MAX_RANK];
    ek_builder b;

    for (int axis = 0; axis < old->type->rank; axis++)
        zeros[axis] = ek_attr_of_int(g->m, 0);
    ek_attr at = ek_attr_of_list(g->m, zeros, (size_t)old->type->rank);

    ek_builder_start(&b, g, value);
    b.before = NULL;
    return ek_build_op(&b, "store", ek_op_of_kind(EK_OP_STORE), (ek_node *[]){old, value}, 2, &at,
                       old->type);
}

static void place_results(ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    const ek_usage *usage = ek_usage_find(g);
    bool *returned = EK_NEW(scratch, bool, ek_graph_number(g));
    bool *is_home = EK_NEW(scratch, bool, g->results.count);
    ek_table parameters = {0};

    EK_EACH (port, &g->inputs)
        ek_names_put(scratch, &parameters, port->name, port->node);

    /* Every copy comes before any write-back, so two `inout` parameters can swap. */
    for (size_t i = 0; i < g->results.count; i++) {
        ek_port *port = &g->results.items[i];
        const ek_node *owner = usage[port->node->id].owner;
        bool needs_copy = ek_is_leaf(owner) || returned[owner->id];

        if (port->inout) {
            is_home[i] = owner == ek_names_find(&parameters, port->name);
            needs_copy = usage[owner->id].is_inout && !is_home[i];
        } else {
            returned[owner->id] = true;
        }
        if (needs_copy)
            port->node = copy_of(g, port->node, NULL);
    }
    for (size_t i = 0; i < g->results.count; i++) {
        ek_port *port = &g->results.items[i];
        if (!port->inout || is_home[i])
            continue;

        const ek_node *parameter = ek_names_find(&parameters, port->name);
        port->node = write_back(g, usage[parameter->id].latest, port->node);
    }
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    (void)options;
    free_updates(g);
    place_results(g);
    return EK_OK;
}

const ek_pass ek_pass_storage = {
    .name = "storage",
    .summary = "let updates work in place, and give each result a buffer of its own",
    .needs = EK_UP_TO(EK_IS_LOWERED),
    .makes = EK_HAS_STORAGE,
    .is_implied = true,
    .run = run,
};
