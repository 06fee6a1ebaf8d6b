/* Writes bytecode. Each put_ function has a take_ function that reads what it wrote. */
#include <assert.h>
#include <string.h>

#include "ir/bytecode/format.h"
#include "ir/ops/ranks.h"

typedef struct encoder {
    ek_context *cx;
    ek_arena *arena;
    ek_text out;
    ek_note_test *is_decision;

    /* From each value that has been defined to its reference. */
    ek_table defined[EK_POOL_COUNT];
} encoder;

static void put_number(encoder *e, uint64_t number)
{
    do {
        uint8_t byte = (uint8_t)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));

        ek_text_append(&e->out, &byte, 1);
        number >>= 7;
    } while (number);
}

static void put_signed(encoder *e, int64_t value)
{
    put_number(e, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put_bytes(encoder *e, const void *bytes, size_t size)
{
    put_number(e, size);
    ek_text_append(&e->out, bytes, size);
}

/* True if the value is new: its definition must follow, and then end_definition(). */
static bool put_reference(encoder *e, ek_pool pool, const void *value)
{
    const uint64_t *known = !value                   ? NULL
                            : pool == EK_POOL_STRING ? ek_names_find(&e->defined[pool], value)
                                                     : ek_pointers_find(&e->defined[pool], value);

    put_number(e, known ? *known : value ? EK_REFERENCE_NEW : EK_REFERENCE_NONE);
    return value && !known;
}

static void end_definition(encoder *e, ek_pool pool, const void *value)
{
    uint64_t *reference = EK_NEW(e->arena, uint64_t, 1);

    *reference = EK_REFERENCE_FIRST + e->defined[pool].count;
    if (pool == EK_POOL_STRING)
        ek_names_put(e->arena, &e->defined[pool], value, reference);
    else
        ek_pointers_put(e->arena, &e->defined[pool], value, reference);
}

static void put_string(encoder *e, const char *string)
{
    if (!put_reference(e, EK_POOL_STRING, string))
        return;
    put_bytes(e, string, strlen(string));
    end_definition(e, EK_POOL_STRING, string);
}

static void put_kind(encoder *e, const ek_vocabulary *vocabulary, unsigned kind)
{
    assert(kind < vocabulary->count);
    put_string(e, vocabulary->words[kind]);
}

static void put_source(encoder *e, const ek_source *source)
{
    if (!put_reference(e, EK_POOL_SOURCE, source))
        return;
    put_string(e, source->path);
    put_bytes(e, source->text ? source->text : "", source->text ? source->length : 0);
    end_definition(e, EK_POOL_SOURCE, source);
}

static void put_loc(encoder *e, ek_loc loc)
{
    put_source(e, loc.source);
    if (!loc.source)
        return;
    put_number(e, loc.offset);
    put_number(e, loc.line);
    if (!put_reference(e, EK_POOL_CALL, loc.call))
        return;
    put_string(e, loc.call->callee);
    put_loc(e, loc.call->loc);
    end_definition(e, EK_POOL_CALL, loc.call);
}

/* An index goes without its extent, which its statement gives. */
static void put_size(encoder *e, const ek_size *size)
{
    if (!put_reference(e, EK_POOL_SIZE, size))
        return;
    put_kind(e, &ek_size_words, size->kind);
    if (size->kind == EK_SIZE_INDEX)
        put_number(e, (uint64_t)size->value);
    if (size->kind == EK_SIZE_DIM || size->kind == EK_SIZE_VARIABLE)
        put_string(e, size->name);
    if (size->kind == EK_SIZE_DIM) {
        put_number(e, (uint64_t)size->range.low);
        put_number(e, (uint64_t)size->range.high);
    }
    if (size->kind == EK_SIZE_CONSTANT || size->kind == EK_SIZE_SUM)
        put_signed(e, size->value);
    if (size->count)
        put_number(e, size->count);
    for (size_t i = 0; i < size->count; i++) {
        if (size->kind == EK_SIZE_SUM)
            put_signed(e, size->parts[i].factor);
        put_size(e, size->parts[i].size);
    }
    end_definition(e, EK_POOL_SIZE, size);
}

static void put_type(encoder *e, const ek_type *type)
{
    if (!put_reference(e, EK_POOL_TYPE, type))
        return;
    put_kind(e, &ek_type_words, type->kind);
    if (type->kind == EK_TYPE_SCALAR)
        put_string(e, ek_dtype_name(type->dtype));
    if (type->kind == EK_TYPE_VARIABLE)
        put_string(e, type->name);
    if (type->element)
        put_type(e, type->element);
    if (type->kind == EK_TYPE_VECTOR)
        put_number(e, (uint64_t)type->extents[0]->value);
    if (type->kind == EK_TYPE_TENSOR) {
        put_number(e, (uint64_t)type->rank);
        for (int axis = 0; axis < type->rank; axis++)
            put_size(e, type->extents[axis]);
    }
    if (type->kind == EK_TYPE_SIGNATURE) {
        put_number(e, (uint64_t)type->member_count);
        put_number(e, (uint64_t)type->parameter_count);
        for (int i = 0; i < type->member_count; i++)
            put_type(e, type->members[i]);
    }
    end_definition(e, EK_POOL_TYPE, type);
}

/* Only a constant's type is stored. Loading infers the others, and so checks them. */
static void put_expr(encoder *e, const ek_expr *x)
{
    if (!put_reference(e, EK_POOL_EXPR, x))
        return;
    put_kind(e, &ek_expr_words, x->kind);
    put_loc(e, x->loc);
    if (x->kind == EK_EXPR_CONSTANT) {
        put_string(e, ek_bytecode_dtype_word(x->dtype));
        put_signed(e, x->value.i);
    }
    if (x->kind == EK_EXPR_SIZE)
        put_size(e, x->size);
    if (x->kind == EK_EXPR_CAST)
        put_type(e, x->to ? x->to : ek_type_scalar(e->cx, x->dtype));
    if (x->kind == EK_EXPR_WHOLE || x->kind == EK_EXPR_READ)
        put_number(e, (uint64_t)x->slot);
    if (x->kind == EK_EXPR_READ)
        put_number(e, x->guarded);
    if (x->kind == EK_EXPR_PRIM)
        put_string(e, ek_prim_get(x->prim)->spelling);
    if (x->kind == EK_EXPR_REDUCE) {
        put_string(e, ek_reducer_name(x->prim));
        put_number(e, x->over);
    }
    if (x->kind == EK_EXPR_PRIM || x->kind == EK_EXPR_READ)
        put_number(e, (uint64_t)x->count);
    for (int i = 0; i < x->count; i++)
        put_expr(e, x->args[i]);
    end_definition(e, EK_POOL_EXPR, x);
}

static void put_attr(encoder *e, const char *key, const ek_attr *attr)
{
    put_string(e, key);
    put_kind(e, &ek_attr_words, attr->kind);
    if (attr->kind == EK_ATTR_SCALAR)
        put_expr(e, attr->scalar);
    if (attr->kind == EK_ATTR_STRING)
        put_string(e, attr->string);
    if (attr->kind == EK_ATTR_LIST) {
        put_number(e, attr->count);
        EK_EACH (item, attr)
            put_attr(e, item->key, item);
    }
}

static void put_notes(encoder *e, const ek_annotation *notes)
{
    for (const ek_annotation *note = notes; note; note = note->next) {
        put_string(e, note->name);
        put_number(e, e->is_decision(note->name));
        put_loc(e, note->loc);
        put_attr(e, NULL, &note->values);
    }
    put_string(e, NULL);
}

/* Most edges are short, so each is stored as how far back it reaches. */
static void put_edges(encoder *e, const ek_node *n, ek_node *const *nodes, size_t count)
{
    put_number(e, count);
    for (size_t i = 0; i < count; i++)
        put_number(e, n->id - 1 - nodes[i]->id);
}

static void put_node(encoder *e, const ek_node *n)
{
    put_string(e, n->op->name);
    put_string(e, n->name);
    put_loc(e, n->loc);
    put_type(e, n->type ? ek_node_whole_type(e->cx, n) : n->declared);
    put_string(e, n->role);
    put_edges(e, n, n->in, (size_t)n->in_count);
    put_edges(e, n, n->after.items, n->after.count);

    /* Defaults too, since a later release may have others. */
    put_number(e, (uint64_t)n->op->param_count);
    for (int i = 0; i < n->op->param_count; i++)
        put_attr(e, n->op->params[i].name, &n->attrs[i]);

    if (n->op->kind == EK_OP_INDEX) {
        put_number(e, (uint64_t)n->index_count);
        put_number(e, (uint64_t)n->rank);
        for (const ek_index *index = n->indices; index != n->indices + n->index_count; index++) {
            put_string(e, index->name);
            put_size(e, index->extent);
            put_loc(e, index->loc);
        }
    }
    if (n->body)
        put_expr(e, n->body);
    put_notes(e, n->notes);
}

static void put_ports(encoder *e, const ek_port *ports, size_t count)
{
    put_number(e, count);
    for (size_t i = 0; i < count; i++) {
        put_string(e, ports[i].name);
        put_number(e, ports[i].node->id);
        put_number(e, ports[i].inout);
    }
}

static void put_graph(encoder *e, ek_graph *g)
{
    const ek_annotation *holds = ek_notes_find(g->notes, "holds");

    put_string(e, g->name);
    put_loc(e, g->loc);
    put_number(e, holds && holds->values.count); /* every property builds on `shapes` */
    put_notes(e, g->notes);
    put_number(e, g->requirements.count);
    EK_EACH (requirement, &g->requirements) {
        put_expr(e, requirement->condition);
        put_loc(e, requirement->loc);
    }
    put_number(e, ek_graph_number(g));
    EK_EACH_NODE (n, g)
        put_node(e, n);
    put_ports(e, g->inputs.items, g->inputs.count);
    put_ports(e, g->results.items, g->results.count);
}

static encoder start(ek_context *cx, const char *content)
{
    ek_arena *arena = ek_arena_child(&cx->scratch);
    encoder e = {.cx = cx, .arena = arena, .out = {.arena = arena}};

    put_string(&e, content);
    return e;
}

static ek_bytes finish(encoder *e)
{
    ek_bytes sealed = ek_bytecode_seal(&e->cx->scratch, (ek_bytes){e->out.bytes, e->out.length});

    ek_arena_release(e->arena);
    return sealed;
}

ek_bytes ek_bytecode_of_graphs(const ek_module *m, ek_graph *const *graphs, size_t count,
                               ek_note_test *is_decision)
{
    encoder e = start(m->cx, "module");

    e.is_decision = is_decision;
    put_string(&e, EK_VERSION);
    put_string(&e, m->weights_path ? ek_path_absolute(e.arena, m->weights_path) : NULL);
    put_loc(&e, m->weights_loc);
    put_number(&e, (uint64_t)m->ranks);
    put_number(&e, m->dims.count);
    EK_EACH (dim, &m->dims)
        put_size(&e, *dim);
    put_number(&e, count);
    for (size_t i = 0; i < count; i++)
        put_graph(&e, graphs[i]);
    return finish(&e);
}

ek_bytes ek_bytecode_of_type(ek_context *cx, const ek_type *type)
{
    encoder e = start(cx, "type");

    put_type(&e, type);
    return finish(&e);
}
