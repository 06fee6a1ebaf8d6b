/* An editor's nodes. Each is inferred as it is added, just as `shapes` would. */
#include <string.h>

#include "passes/editor/editor.h"

ek_status ek_editor_start_node(ek_editor *e, const char *name, const char *op, ek_node *origin,
                               ek_builder *b)
{
    ek_arena *arena = &e->m->arena;

    EK_TRY(ek_editor_need_role(e, EK_FOR_EXPANSION, "add a node"));
    EK_NEED_TEXT(e->cx, name);
    *origin = (ek_node){.name = e->at ? e->at->name : op, .loc = ek_editor_loc(e)};
    if (name && *name)
        origin->name = e->at && e->role == EK_FOR_EXPANSION
                           ? ek_arena_format(arena, "%s.%s", e->at->name, name)
                           : ek_arena_format(arena, "%s", name);
    ek_builder_start(b, e->g, origin);
    b->before = e->before;
    return EK_OK;
}

ek_status ek_editor_finish_node(ek_editor *e, ek_node *n, const ek_node **made)
{
    e->changed = true;
    EK_TRY(ek_node_infer(e->inference, n));
    ek_editor_know(e, n);
    EK_PUSH(e->arena, &e->added, n);
    *made = n;
    return EK_OK;
}

static ek_status add_leaf(ek_editor *e, ek_op_kind kind, const char *name, const ek_type *type,
                          const ek_node **made)
{
    ek_node origin;
    ek_builder b;

    EK_NEED_NAME(e->cx, name);
    EK_TRY(ek_editor_start_node(e, name, NULL, &origin, &b));
    EK_TRY(ek_editor_take_tensor_type(e, type));

    ek_attr key = ek_attr_keyed("key", ek_attr_of_string(e->m, name));
    return ek_editor_finish_node(e, ek_build_op(&b, NULL, ek_op_of_kind(kind), NULL, 0, &key, type),
                                 made);
}

static ek_status add_weight(ek_editor *e, const char *name, const ek_type *type,
                            const ek_node **made)
{
    EK_TRY(ek_editor_need_role(e, EK_FOR_OWNER, "add a weight"));
    return add_leaf(e, EK_OP_WEIGHT, name, type, made);
}

const ek_node *ek_editor_add_weight(ek_editor *editor, const char *name, const ek_type *type)
{
    EK_EDITOR_MAKES(editor, ek_node, add_weight(editor, name, type, &made));
}

/* A printed graph names its ports and dims side by side. */
static ek_status check_port_name(ek_editor *e, const char *name)
{
    bool taken = ek_names_find(&e->ports, name);

    EK_EACH (dim, &e->m->dims)
        taken |= strcmp((*dim)->name, name) == 0;
    return taken ? EK_REFUSE(e->cx, "'%s' already names a dim, an input or a result", name) : EK_OK;
}

static ek_status add_input(ek_editor *e, const char *name, const ek_type *type,
                           const ek_node **made)
{
    const ek_node *n;

    EK_TRY(ek_editor_need_role(e, EK_FOR_OWNER, "add an input"));
    EK_TRY(add_leaf(e, EK_OP_INPUT, name, type, &n));
    EK_TRY(check_port_name(e, name));
    e->added.count--; /* it inherits nothing */
    ek_names_put(e->arena, &e->ports, n->name, n);
    EK_PUSH(&e->m->arena, &e->g->inputs, (ek_port){n->name, (ek_node *)n, false});
    *made = n;
    return EK_OK;
}

const ek_node *ek_editor_add_input(ek_editor *editor, const char *name, const ek_type *type)
{
    EK_EDITOR_MAKES(editor, ek_node, add_input(editor, name, type, &made));
}

static ek_status add_result(ek_editor *e, const char *name, const ek_node *node)
{
    ek_port *input = NULL;
    ek_node *n;

    EK_TRY(ek_editor_need_role(e, EK_FOR_OWNER, "add a result"));
    EK_NEED_NAME(e->cx, name);
    EK_TRY(ek_editor_take_node(e, node, &n));
    EK_EACH (port, &e->g->inputs)
        if (!port->inout && strcmp(port->name, name) == 0)
            input = port;
    if (!input)
        EK_TRY(check_port_name(e, name));
    else if (input->node->type != n->type)
        return ek_error(e->cx, e->g->loc, "%s cannot be written back to %s", ek_node_text(e->cx, n),
                        ek_node_text(e->cx, input->node));
    else
        input->inout = true;

    name = ek_arena_format(&e->m->arena, "%s", name);
    ek_names_put(e->arena, &e->ports, name, n);
    EK_PUSH(&e->m->arena, &e->g->results, (ek_port){name, n, input != NULL});
    e->changed = true;
    return EK_OK;
}

ek_status ek_editor_add_result(ek_editor *editor, const char *name, const ek_node *node)
{
    EK_EDITOR_DOES(editor, add_result(editor, name, node));
}

static ek_status find_op(ek_editor *e, const char *name, size_t input_count, const ek_op **found)
{
    const ek_op *op = *found = ek_op_find(e->cx, name);
    ek_prim prim;

    if (!op)
        return EK_REFUSE(e->cx, "there is no op '%s'%s", name,
                         ek_prim_find(name, &prim) ? "; it is elementwise, so apply it in a map"
                                                   : "");
    if (op->results[0])
        return EK_REFUSE(e->cx, "a node has one result, so add '%s' as '%s' and '%s'", name,
                         op->results[0], op->results[1]);
    if (input_count < (size_t)op->min_inputs || input_count > (size_t)op->max_inputs)
        return ek_error(e->cx, ek_editor_loc(e), "'%s' cannot take %zu input%s", name, input_count,
                        input_count == 1 ? "" : "s");
    return EK_OK;
}

static ek_status add_op(ek_editor *e, const char *name, const char *op,
                        const ek_node *const *inputs, size_t input_count,
                        const ek_attr *const *attrs, size_t attr_count, const ek_node **made)
{
    const ek_op *row;
    const ek_attr *bound;
    ek_node origin;
    ek_builder b;

    EK_NEED(e->cx, op);
    EK_TRY(find_op(e, op, input_count, &row));
    EK_TRY(ek_editor_start_node(e, name, row->name, &origin, &b));

    ek_node **in = EK_NEW(&e->cx->scratch, ek_node *, input_count);
    for (size_t i = 0; i < input_count; i++)
        EK_TRY(ek_editor_take_node(e, inputs ? inputs[i] : NULL, &in[i]));
    EK_TRY(ek_editor_bind_attrs(e, row, attrs, attr_count, &bound));
    return ek_editor_finish_node(e, ek_build_op(&b, NULL, row, in, (int)input_count, bound, NULL),
                                 made);
}

const ek_node *ek_editor_add_op(ek_editor *editor, const char *name, const char *op,
                                const ek_node *const *inputs, size_t input_count,
                                const ek_attr *const *attrs, size_t attr_count)
{
    EK_EDITOR_MAKES(editor, ek_node,
                    add_op(editor, name, op, inputs, input_count, attrs, attr_count, &made));
}
