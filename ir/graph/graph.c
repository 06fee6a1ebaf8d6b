/* Making modules, graphs and nodes, and keeping their edges straight. */
#include "ir/graph/graph.h"

#include <string.h>

#include "ir/ops/op.h"

ek_module *ek_module_new(ek_context *cx, const char *path)
{
    /* One allocation, so that running out of memory leaves nothing behind. */
    ek_arena arena = {.cx = cx};
    size_t length = strlen(path);
    ek_module *m = ek_arena_alloc(&arena, 1, sizeof *m + length + 1);

    m->cx = cx;
    m->arena = arena;
    m->ranks = 1;
    m->path = memcpy(m + 1, path, length + 1);
    return m;
}

const char *ek_module_stem(ek_module *m)
{
    const char *slash = strrchr(m->path, '/'), *name = slash ? slash + 1 : m->path;
    const char *dot = strrchr(name, '.');
    char *stem =
        ek_arena_string(&m->arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
    uint32_t code;

    for (char *at = stem; *at; at += ek_utf8_decode(at, &code))
        if (!ek_utf8_decode(at, &code))
            *at = '_';
    return stem;
}

void ek_module_free(ek_module *m)
{
    if (m)
        ek_arena_release(&m->arena);
}

ek_graph *ek_graph_new(ek_module *m, const char *name, ek_loc loc)
{
    ek_graph *g = EK_NEW(&m->arena, ek_graph, 1);

    *g = (ek_graph){.m = m, .name = name, .loc = loc};
    EK_PUSH(&m->arena, &m->graphs, g);
    return g;
}

static void link_node(ek_graph *g, ek_node *n, ek_node *before)
{
    n->next = before;
    n->prev = before ? before->prev : g->last;
    *(n->prev ? &n->prev->next : &g->first) = n;
    *(before ? &before->prev : &g->last) = n;
}

/* The node keeps its `next`, so a walk can go on from it. */
static void unlink_node(ek_graph *g, ek_node *n)
{
    *(n->prev ? &n->prev->next : &g->first) = n->next;
    *(n->next ? &n->next->prev : &g->last) = n->prev;
}

ek_node *ek_node_new(ek_graph *g, ek_node *before, const ek_op *op, ek_node *const *in,
                     int in_count)
{
    ek_arena *arena = &g->m->arena;
    ek_node *n = EK_NEW(arena, ek_node, 1);

    n->op = op;
    n->in = (ek_node **)EK_COPY(arena, in, (size_t)in_count);
    n->in_count = in_count;
    link_node(g, n, before);
    return n;
}

void ek_node_move(ek_graph *g, ek_node *n, ek_node *before)
{
    unlink_node(g, n);
    link_node(g, n, before);
}

void ek_node_wait_for(ek_module *m, ek_node *n, ek_node *earlier)
{
    EK_EACH (known, &n->after)
        if (*known == earlier)
            return;
    EK_PUSH(&m->arena, &n->after, earlier);
}

ek_graph *ek_graph_clone(ek_graph *g)
{
    ek_module *m = g->m;
    ek_graph *copy = EK_NEW(&m->arena, ek_graph, 1);
    ek_node **twins = EK_NEW(&m->cx->scratch, ek_node *, ek_graph_number(g));

    *copy = (ek_graph){.m = m, .name = g->name, .loc = g->loc, .notes = ek_notes_copy(m, g->notes)};
    EK_EACH_NODE (n, g) {
        ek_node *twin = twins[n->id] = ek_arena_copy(&m->arena, n, 1, sizeof *n);

        twin->in = EK_NEW(&m->arena, ek_node *, (size_t)n->in_count);
        for (int i = 0; i < n->in_count; i++)
            twin->in[i] = twins[n->in[i]->id];
        twin->after = (ek_nodes){0};
        EK_EACH (earlier, &n->after)
            EK_PUSH(&m->arena, &twin->after, twins[(*earlier)->id]);
        twin->notes = ek_notes_copy(m, n->notes);
        link_node(copy, twin, NULL);
    }
    EK_EACH (port, &g->inputs)
        EK_PUSH(&m->arena, &copy->inputs,
                (ek_port){port->name, twins[port->node->id], port->inout});
    EK_EACH (port, &g->results)
        EK_PUSH(&m->arena, &copy->results,
                (ek_port){port->name, twins[port->node->id], port->inout});
    EK_EACH (requirement, &g->requirements)
        EK_PUSH(&m->arena, &copy->requirements, *requirement);
    return copy;
}

void ek_node_replace(ek_node *n, ek_node *by)
{
    n->replacement = by == n ? NULL : by;
}

static ek_node *current(ek_node *n)
{
    ek_node *last = n;

    while (last->replacement)
        last = last->replacement;
    /* Shortens the chain for all that lie on it, so that no later walk repeats this one. */
    for (ek_node *next; n != last; n = next) {
        next = n->replacement;
        n->replacement = last;
    }
    return last;
}

void ek_node_resolve(ek_node *n)
{
    for (int i = 0; i < n->in_count; i++)
        n->in[i] = current(n->in[i]);
    EK_EACH (earlier, &n->after)
        *earlier = current(*earlier);
}

void ek_graph_sweep(ek_graph *g)
{
    EK_EACH_NODE (n, g) {
        if (n->replacement)
            unlink_node(g, n);
        else
            ek_node_resolve(n);
    }
    EK_EACH (port, &g->results)
        port->node = current(port->node);
    ek_graph_number(g);
}

void ek_graph_prune(ek_graph *g)
{
    ek_graph_sweep(g);
    bool *needed = EK_NEW(&g->m->cx->scratch, bool, ek_graph_number(g));

    EK_EACH (port, &g->inputs)
        needed[port->node->id] = true;
    EK_EACH (port, &g->results)
        needed[port->node->id] = true;
    for (ek_node *n = g->last; n; n = n->prev)
        for (int i = 0; needed[n->id] && i < n->in_count; i++)
            needed[n->in[i]->id] = true;

    /* Waiting for a node is no reason to compute it. */
    EK_EACH_NODE (n, g) {
        size_t kept = 0;
        EK_EACH (earlier, &n->after)
            if (needed[(*earlier)->id])
                n->after.items[kept++] = *earlier;
        n->after.count = kept;
        if (!needed[n->id])
            unlink_node(g, n);
    }
    ek_graph_number(g);
}

size_t ek_graph_number(ek_graph *g)
{
    size_t count = 0;

    EK_EACH_NODE (n, g)
        n->id = count++;
    return count;
}

size_t *ek_graph_count_uses(ek_arena *arena, ek_graph *g)
{
    size_t *uses = EK_NEW(arena, size_t, ek_graph_number(g));

    EK_EACH_NODE (n, g)
        for (int i = 0; i < n->in_count; i++)
            uses[n->in[i]->id]++;
    EK_EACH (port, &g->results)
        uses[port->node->id]++;
    return uses;
}
