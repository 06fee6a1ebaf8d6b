/* Walks a graph in order, typing each node's attributes and then asking its op for its type. */
#include "ir/infer/infer.h"

#include <string.h>

#include "ir/infer/internal.h"
#include "ir/ops/op.h"

/* Equal values become equal attributes, whether they were written as literals or as sizes. */
static ek_status type_scalar(ek_inference *inference, ek_loc loc, ek_attr *attr)
{
    ek_typing typing = {.inference = inference, .loc = loc};
    const ek_expr *e = ek_type_expr(&typing, attr->scalar, 0);

    if (e)
        e = ek_infer_adapt(inference, loc, e, e->dtype == EK_LITERAL_FLOAT ? EK_F64 : EK_I64);
    if (!e)
        return EK_INVALID;
    if (e->kind == EK_EXPR_CONSTANT && e->dtype == EK_I64)
        e = ek_attr_of_int(inference->m, e->value.i).scalar;
    else if (e->kind == EK_EXPR_CONSTANT && e->dtype == EK_F64)
        e = ek_attr_of_real(inference->m, e->value.f).scalar;
    attr->scalar = e;
    return EK_OK;
}

static ek_status type_attr(ek_inference *inference, ek_loc loc, ek_attr *attr)
{
    if (attr->kind == EK_ATTR_SCALAR)
        return type_scalar(inference, loc, attr);
    if (attr->kind != EK_ATTR_LIST)
        return EK_OK;

    ek_attr *items = ek_arena_copy(&inference->m->arena, attr->items, attr->count, sizeof *items);
    attr->items = items;
    for (size_t i = 0; i < attr->count; i++)
        EK_TRY(type_attr(inference, loc, &items[i]));
    return EK_OK;
}

static ek_status type_notes(ek_inference *inference, ek_annotation *notes)
{
    for (ek_annotation *note = notes; note; note = note->next)
        EK_TRY(type_attr(inference, note->loc, &note->values));
    return EK_OK;
}

/* What the attribute must be, if it is not; else NULL. */
static const char *unmet_kind(ek_context *cx, const ek_node *n, const ek_param *param,
                              const ek_attr *attr)
{
    bool is_scalar = attr->kind == EK_ATTR_SCALAR;
    bool is_bool = is_scalar && attr->scalar->dtype == EK_BOOL;
    bool takes_bool = n->in_count && n->in[0]->type->dtype == EK_BOOL; /* as `pad` may */
    int64_t value;

    switch (param->kind) {
    case EK_PARAM_INT:
        return ek_attr_as_int(attr, &value) ? NULL : "an integer that depends on no dim";
    case EK_PARAM_SIZE:
        return ek_attr_as_size(cx, attr) ? NULL : "an integer or a size";
    case EK_PARAM_FLOAT:
        return is_scalar && (!is_bool || takes_bool) ? NULL : "a number";
    case EK_PARAM_BOOL:
        return is_bool && attr->scalar->kind == EK_EXPR_CONSTANT ? NULL
                                                                 : "a bool that depends on no dim";
    case EK_PARAM_STRING:
        return attr->kind == EK_ATTR_STRING ? NULL : "a string";
    default:
        return NULL;
    }
}

static ek_status type_attrs(ek_inference *inference, ek_node *n)
{
    const ek_op *op = n->op;
    if (!op->param_count)
        return EK_OK;

    ek_attr *attrs =
        ek_arena_copy(&inference->m->arena, n->attrs, (size_t)op->param_count, sizeof *attrs);
    n->attrs = inference->attrs = attrs;
    for (int i = 0; i < op->param_count; i++) {
        const ek_param *param = &op->params[i];
        if (attrs[i].kind == EK_ATTR_NONE && param->presence == EK_OPTIONAL)
            continue;
        EK_TRY(type_attr(inference, n->loc, &attrs[i]));
        const char *wanted = unmet_kind(inference->cx, n, param, &attrs[i]);
        if (wanted)
            return ek_error(inference->cx, n->loc, "%s: '%s' must be %s", op->name, param->name,
                            wanted);
    }
    return EK_OK;
}

static ek_status infer_node(ek_inference *inference, ek_node *n)
{
    bool only_checks = n->op->kind == EK_OP_MAP && n->declared && n->in_count == 1 &&
                       n->body->kind == EK_EXPR_WHOLE && !inference->proved;

    EK_TRY(type_attrs(inference, n));
    EK_TRY(n->op->shape(inference, n));
    if (n->declared)
        EK_TRY(ek_match_declared(inference, n));
    EK_TRY(type_notes(inference, n->notes));

    /* Its users keep it until the sweep, so that their messages give the name that they know. */
    if (only_checks)
        ek_node_replace(n, n->in[0]);
    return EK_OK;
}

ek_inference *ek_inference_new(ek_arena *arena, ek_graph *g)
{
    ek_inference *inference = EK_NEW(arena, ek_inference, 1);

    *inference = (ek_inference){
        .cx = g->m->cx, .m = g->m, .g = g, .arena = arena, .node_arena = ek_arena_child(arena)};
    EK_EACH (requirement, &g->requirements)
        ek_require_remember(inference, requirement->condition);
    return inference;
}

/* A shape rule may be running already, so what that has in the node arena must stay. */
ek_status ek_node_infer(ek_inference *inference, ek_node *n)
{
    ek_arena mark = ek_arena_mark(inference->node_arena);
    ek_status status = infer_node(inference, n);

    ek_arena_rewind(inference->node_arena, mark);
    return status;
}

/* The same for each turn of a loop, and different for each call. */
static uint64_t hash_place(ek_loc loc)
{
    uint64_t hash = ek_hash_mix(ek_hash_mix(0, (uintptr_t)loc.source), loc.offset);
    return loc.call ? ek_hash_mix(hash, hash_place(loc.call->loc)) : hash;
}

static bool same_place(const void *stored, const void *wanted)
{
    const ek_node *a = stored, *b = wanted;
    return hash_place(a->loc) == hash_place(b->loc);
}

bool ek_inference_gives_up(ek_inference *inference, ek_loc next)
{
    if (!inference->stopped &&
        inference->cx->error_count - inference->errors_before >= EK_MAX_ERRORS) {
        ek_error(inference->cx, next, "stopping after %d errors", EK_MAX_ERRORS);
        inference->stopped = true;
    }
    return inference->stopped;
}

/* A node that fails spoils its users, and what later turns of a loop make in its place. */
static void infer_nodes(ek_inference *inference)
{
    bool *spoiled = EK_NEW(inference->arena, bool, ek_graph_number(inference->g));
    ek_table faults = {0};

    EK_EACH_NODE (n, inference->g) {
        if (ek_inference_gives_up(inference, n->loc))
            return;
        for (int slot = 0; slot < n->in_count; slot++)
            spoiled[n->id] |= spoiled[n->in[slot]->id];
        if (inference->failed && ek_table_find(&faults, hash_place(n->loc), n, same_place))
            spoiled[n->id] = true;

        if (!spoiled[n->id] && infer_node(inference, n) != EK_OK) {
            inference->failed = spoiled[n->id] = true;
            if (n->loc.line)
                ek_table_put(inference->arena, &faults, hash_place(n->loc), n, same_place, n);
        }
        ek_arena_release(inference->node_arena);
    }
}

static void check_stated_requirements(ek_inference *inference)
{
    ek_graph *g = inference->g;
    size_t count = g->requirements.count;
    const ek_requirement *stated = g->requirements.items;

    memset(&g->requirements, 0, sizeof g->requirements);
    for (size_t i = 0; i < count && !ek_inference_gives_up(inference, stated[i].loc); i++) {
        if (ek_check_requirement(inference, &stated[i]) != EK_OK)
            inference->failed = true;
        ek_arena_release(inference->node_arena);
    }
}

static bool fits_in_place(ek_inference *inference, const ek_node *value, const ek_type *place)
{
    bool fits = value->type->dtype == place->dtype && value->type->rank == place->rank;

    for (int axis = 0; fits && axis < place->rank; axis++)
        fits = ek_require_equal(inference, value->loc, value->type->extents[axis],
                                place->extents[axis]);
    return fits;
}

/* Source declares this of each last value. Printed and stored IR might not. */
static ek_status check_inouts(ek_inference *inference)
{
    ek_table inputs = {0};

    EK_EACH (port, &inference->g->inputs)
        ek_names_put(inference->arena, &inputs, port->name, port->node);
    EK_EACH (port, &inference->g->results) {
        const ek_node *input = port->inout ? ek_names_find(&inputs, port->name) : NULL;

        if (input && !fits_in_place(inference, port->node, input->type))
            return ek_error(inference->cx, port->node->loc, "%s cannot be written back to %s",
                            ek_node_text(inference->cx, port->node),
                            ek_node_text(inference->cx, input));
    }
    return EK_OK;
}

static ek_status infer_graph(ek_inference *inference, bool proved)
{
    ek_graph *g = inference->g;

    inference->errors_before = inference->cx->error_count;

    /* Printed IR keeps the requirements that it states, and gains no others. */
    check_stated_requirements(inference);
    inference->proved = proved;

    infer_nodes(inference);
    EK_TRY(ek_finish_checks(inference));
    EK_TRY(check_inouts(inference));
    EK_TRY(type_notes(inference, g->notes));

    ek_graph_sweep(g);
    EK_EACH_NODE (n, g) {
        n->declared = NULL;
        n->role = NULL;
    }
    return EK_OK;
}

ek_status ek_graph_infer(ek_graph *g, bool proved)
{
    ek_arena *arena = ek_arena_child(&g->m->cx->scratch);
    ek_inference inference = {
        .cx = g->m->cx, .m = g->m, .g = g, .arena = arena, .node_arena = ek_arena_child(arena)};
    ek_status status = infer_graph(&inference, proved);

    ek_arena_release(arena);
    return status;
}
