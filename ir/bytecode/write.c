/* Writes nodes, graphs and modules, and types alone. */
#include "ir/bytecode/encoder.h"
#include "ir/ops/ranks.h"

/* Most edges are short, so each is stored as how far back it reaches. */
static void put_edges(ek_encoder *e, const ek_node *n, ek_node *const *nodes, size_t count)
{
    ek_put_number(e, count);
    for (size_t i = 0; i < count; i++)
        ek_put_number(e, n->id - 1 - nodes[i]->id);
}

static void put_node(ek_encoder *e, const ek_node *n)
{
    ek_put_string(e, n->op->name);
    ek_put_string(e, n->name);
    ek_put_loc(e, n->loc);
    ek_put_type(e, n->type ? ek_node_whole_type(e->cx, n) : n->declared);
    ek_put_string(e, n->role);
    put_edges(e, n, n->in, (size_t)n->in_count);
    put_edges(e, n, n->after.items, n->after.count);

    /* Defaults too, since a later release may have others. */
    ek_put_number(e, (uint64_t)n->op->param_count);
    for (int i = 0; i < n->op->param_count; i++)
        ek_put_attr(e, n->op->params[i].name, &n->attrs[i]);

    if (n->op->kind == EK_OP_INDEX) {
        ek_put_number(e, (uint64_t)n->index_count);
        ek_put_number(e, (uint64_t)n->rank);
        for (const ek_index *index = n->indices; index != n->indices + n->index_count; index++) {
            ek_put_string(e, index->name);
            ek_put_size(e, index->extent);
            ek_put_loc(e, index->loc);
        }
    }
    if (n->body)
        ek_put_expr(e, n->body);
    ek_put_notes(e, n->notes);
}

static void put_ports(ek_encoder *e, const ek_port *ports, size_t count)
{
    ek_put_number(e, count);
    for (size_t i = 0; i < count; i++) {
        ek_put_string(e, ports[i].name);
        ek_put_number(e, ports[i].node->id);
        ek_put_number(e, ports[i].inout);
    }
}

static void put_graph(ek_encoder *e, ek_graph *g)
{
    const ek_annotation *holds = ek_notes_find(g->notes, "holds");

    ek_put_string(e, g->name);
    ek_put_loc(e, g->loc);
    ek_put_number(e, holds && holds->values.count); /* every property builds on `shapes` */
    ek_put_notes(e, g->notes);
    ek_put_number(e, g->requirements.count);
    EK_EACH (requirement, &g->requirements) {
        ek_put_expr(e, requirement->condition);
        ek_put_loc(e, requirement->loc);
    }
    ek_put_number(e, ek_graph_number(g));
    EK_EACH_NODE (n, g)
        put_node(e, n);
    put_ports(e, g->inputs.items, g->inputs.count);
    put_ports(e, g->results.items, g->results.count);
}

/* Their elements follow all else, so that they are copied only once. */
static void put_weights(ek_encoder *e, const ek_held_weights *weights)
{
    ek_put_number(e, weights->count);
    EK_EACH (weight, weights) {
        ek_put_string(e, weight->key);
        ek_put_string(e, ek_dtype_name(weight->tensor.dtype));
        ek_put_number(e, (uint64_t)weight->tensor.rank);
        for (int axis = 0; axis < weight->tensor.rank; axis++)
            ek_put_number(e, (uint64_t)weight->tensor.extents[axis]);
    }
}

static ek_encoder start(ek_context *cx, const char *content)
{
    ek_arena *arena = ek_arena_child(&cx->scratch);
    ek_encoder e = {.cx = cx, .arena = arena, .out = {.arena = arena}};

    ek_put_string(&e, content);
    return e;
}

static ek_bytes finish(ek_encoder *e, const ek_held_weights *weights)
{
    EK_LIST(ek_bytes) parts = {0};

    EK_PUSH(e->arena, &parts, (ek_bytes){e->out.bytes, e->out.length});
    EK_EACH (weight, weights)
        EK_PUSH(e->arena, &parts,
                (ek_bytes){weight->tensor.data, ek_tensor_bytes(&weight->tensor)});

    ek_bytes sealed = ek_bytecode_seal(&e->cx->scratch, parts.items, parts.count);
    ek_arena_release(e->arena);
    return sealed;
}

ek_bytes ek_bytecode_of_module(const ek_module *m, const ek_bytecode_content *content)
{
    ek_encoder e = start(m->cx, "module");

    e.content = content;
    ek_put_string(&e, EK_VERSION);
    ek_put_string(&e, m->weights_path ? ek_path_absolute(e.arena, m->weights_path) : NULL);
    ek_put_loc(&e, m->weights_loc);
    ek_put_number(&e, (uint64_t)m->ranks);
    ek_put_number(&e, m->fixed_inputs.count);
    EK_EACH (name, &m->fixed_inputs)
        ek_put_string(&e, *name);
    ek_put_number(&e, m->dims.count);
    EK_EACH (dim, &m->dims)
        ek_put_size(&e, *dim);
    ek_put_number(&e, content->graph_count);
    for (size_t i = 0; i < content->graph_count; i++)
        put_graph(&e, content->graphs[i]);
    put_weights(&e, &content->weights);
    return finish(&e, &content->weights);
}

ek_bytes ek_bytecode_of_type(ek_context *cx, const ek_type *type)
{
    ek_encoder e = start(cx, "type");

    ek_put_type(&e, type);
    return finish(&e, &(ek_held_weights){0});
}
