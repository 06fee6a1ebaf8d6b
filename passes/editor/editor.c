/* Editors: their lives, their place in a graph, and the checks of what they are given. */
#include "passes/editor/editor.h"

#include <inttypes.h>
#include <string.h>

#include "ir/graph/verify.h"
#include "passes/api/pipeline.h"
#include "passes/manager/pass.h"

static const char *const role_names[] = {[EK_FOR_SHAPE_RULE] = "a shape rule",
                                         [EK_FOR_EXPANSION] = "an expansion",
                                         [EK_FOR_PASS] = "a pass",
                                         [EK_FOR_OWNER] = "an editor"};

void ek_editor_know(ek_editor *e, const ek_node *n)
{
    ek_pointers_put(e->arena, &e->known, n, n);
}

ek_editor *ek_editor_new(ek_arena *arena, ek_graph *g, ek_inference *inference, ek_editor_role role)
{
    ek_editor *e = EK_NEW(arena, ek_editor, 1);

    *e = (ek_editor){
        .cx = g->m->cx, .m = g->m, .arena = arena, .role = role, .g = g, .inference = inference};
    if (role < EK_FOR_PASS)
        return e;
    g->is_being_edited = true;
    EK_EACH_NODE (n, g) {
        ek_editor_know(e, n);
        ek_node_mark_dims(arena, n, &e->dims);
    }
    EK_EACH (requirement, &g->requirements)
        ek_expr_mark_dims(arena, requirement->condition, &e->dims);
    EK_EACH (port, &g->inputs)
        ek_names_put(arena, &e->ports, port->name, port->node);
    EK_EACH (port, &g->results)
        ek_names_put(arena, &e->ports, port->name, port->node);
    return e;
}

void ek_editor_place(ek_editor *e, ek_node *at)
{
    e->at = e->before = at;
    e->added.count = e->operands.count = 0;
    e->slots = (ek_table){0};
    e->index_count = at ? at->index_count : 0;
    for (int i = 0; i < e->index_count; i++)
        e->indices[i] = at->indices[i];
    for (int slot = 0; at && slot < at->in_count; slot++) {
        ek_node *input = ek_node_current(at->in[slot]);

        ek_editor_know(e, input);
        EK_PUSH(e->arena, &e->operands, input);
        if (!ek_pointers_find(&e->slots, input))
            ek_pointers_put(e->arena, &e->slots, input, EK_COPY(e->arena, &slot, 1));
    }
}

ek_loc ek_editor_loc(const ek_editor *e)
{
    return e->at ? e->at->loc : e->g->loc;
}

ek_status ek_editor_need_role(const ek_editor *e, ek_editor_role role, const char *what)
{
    if (e->role == EK_FOR_OWNER && !e->original)
        return EK_REFUSE(e->cx, "an editor that has committed cannot %s", what);
    if (e->role < role)
        return EK_REFUSE(e->cx, "%s cannot %s", role_names[e->role], what);
    return EK_OK;
}

ek_status ek_editor_take_node(ek_editor *e, const ek_node *node, ek_node **taken)
{
    EK_NEED(e->cx, node);
    if (!ek_pointers_find(&e->known, node))
        return EK_REFUSE(e->cx, "'%s' is %s", node->name,
                         e->role < EK_FOR_PASS
                             ? "neither an input of the op nor a part of its expansion"
                             : "not a node of the graph that ek_editor_get_graph() gives");
    *taken = ek_node_current(node);
    return EK_OK;
}

static ek_status declare_dims(ek_editor *e, const ek_size *size)
{
    for (size_t i = 0; size->has_dims && i < size->count; i++)
        EK_TRY(declare_dims(e, size->parts[i].size));
    if (size->kind != EK_SIZE_DIM)
        return EK_OK;
    if (e->role != EK_FOR_OWNER && !ek_pointers_find(&e->dims, size))
        return EK_REFUSE(e->cx, "%s cannot bring in the dim '%s'", role_names[e->role], size->name);
    EK_EACH (dim, &e->m->dims) {
        if (*dim == size)
            return EK_OK;
        if (strcmp((*dim)->name, size->name) == 0)
            return EK_REFUSE(e->cx, "the module has another dim '%s', in %" PRId64 "..=%" PRId64,
                             size->name, (*dim)->range.low, (*dim)->range.high);
    }
    if (ek_names_find(&e->ports, size->name))
        return EK_REFUSE(e->cx, "'%s' is an input or a result, so it cannot name a dim",
                         size->name);
    EK_PUSH(&e->m->arena, &e->m->dims, size);
    return EK_OK;
}

ek_status ek_editor_take_size(ek_editor *e, const ek_size *size)
{
    EK_TRY(ek_size_check(e->cx, size));
    return declare_dims(e, size);
}

ek_status ek_editor_take_tensor_type(ek_editor *e, const ek_type *type)
{
    EK_TRY(ek_type_check(e->cx, type));
    if (type->kind != EK_TYPE_TENSOR || type->dtype == EK_UNTYPED)
        return EK_REFUSE(e->cx, "a node needs a tensor type, which %s is not",
                         ek_type_text(e->cx, type));
    for (int axis = 0; axis < type->rank; axis++)
        EK_TRY(ek_editor_take_size(e, type->extents[axis]));
    return EK_OK;
}

ek_status ek_editor_settle(ek_editor *e)
{
    e->g->is_being_edited = false;
    if (!e->changed)
        return EK_OK;
    ek_graph_sweep(e->g);
    ek_graph_set_properties(e->g, EK_HAS_SHAPES);
    return ek_graph_verify(e->g, true);
}

static ek_status create_module(ek_context *cx, const char *path, ek_module **module)
{
    EK_NEED(cx, path);
    EK_NEED(cx, module);
    *module = ek_module_new(cx, path);
    return EK_OK;
}

ek_status ek_module_create(ek_context *context, const char *path, ek_module **module)
{
    EK_ENTRY(context, context, create_module(context, path, module));
}

static ek_status add_graph(ek_module *m, const char *name, ek_graph **graph)
{
    EK_NEED_NAME(m->cx, name);
    EK_NEED(m->cx, graph);
    EK_EACH (g, &m->graphs)
        if (strcmp((*g)->name, name) == 0)
            return EK_REFUSE(m->cx, "the module already has a graph '%s'", name);
    *graph =
        ek_graph_new(m, ek_arena_format(&m->arena, "%s", name), ek_loc_of_file(&m->arena, m->path));
    return EK_OK;
}

ek_status ek_module_add_graph(ek_module *module, const char *name, ek_graph **graph)
{
    EK_ENTRY(module, module->cx, add_graph(module, name, graph));
}

static ek_status create(ek_graph *g, ek_editor **editor)
{
    ek_draft *draft = ek_draft_arena(g->m->cx);

    EK_NEED(g->m->cx, editor);
    EK_TRY(ek_graph_need_shapes(g, NULL));

    ek_graph *copy = ek_graph_clone(g);
    ek_editor *e =
        ek_editor_new(draft->handle, copy, ek_inference_new(draft->handle, copy), EK_FOR_OWNER);

    e->original = g;
    e->original_first = g->first;
    draft->handle = NULL;
    *editor = e;
    return EK_OK;
}

ek_status ek_editor_create(ek_graph *graph, ek_editor **editor)
{
    EK_ENTRY(graph, graph->m->cx, create(graph, editor));
}

/* A parsed graph has its `inout` results last, in the order of their inputs. */
static void order_results(ek_editor *e)
{
    ek_graph *g = e->g;
    ek_table inouts = {0};
    size_t count = 0;

    EK_EACH (port, &g->results) {
        if (port->inout)
            ek_names_put(e->arena, &inouts, port->name, port->node);
        else
            g->results.items[count++] = *port;
    }
    EK_EACH (port, &g->inputs)
        if (port->inout)
            g->results.items[count++] =
                (ek_port){port->name, ek_names_find(&inouts, port->name), true};
}

static ek_status commit(ek_editor *e)
{
    EK_TRY(ek_editor_need_role(e, EK_FOR_OWNER, "commit"));
    if (e->original->first != e->original_first)
        return EK_REFUSE(e->cx, "'%s' has changed since this editor copied it", e->g->name);
    order_results(e);
    if (ek_editor_settle(e) != EK_OK)
        return EK_REFUSE(e->cx, "these edits would break '%s'", e->g->name);
    *e->original = *e->g;
    e->original = NULL;
    return EK_OK;
}

ek_status ek_editor_commit(ek_editor *editor)
{
    EK_EDITOR_DOES(editor, commit(editor));
}

void ek_editor_destroy(ek_editor *editor)
{
    if (editor && editor->role == EK_FOR_OWNER)
        ek_handle_arena_free(editor->arena);
}

ek_status ek_editor_get_status(const ek_editor *editor)
{
    return editor ? editor->status : EK_MISUSE;
}

ek_context *ek_editor_get_context(const ek_editor *editor)
{
    return editor ? editor->cx : NULL;
}

const ek_graph *ek_editor_get_graph(const ek_editor *editor)
{
    return editor && editor->role >= EK_FOR_PASS ? editor->g : NULL;
}

EK_PRINTF(2, 0) static ek_status report(ek_editor *e, const char *format, va_list arguments)
{
    ek_text message = {.arena = &e->cx->scratch};

    EK_NEED(e->cx, format);
    if (e->role < EK_FOR_PASS)
        ek_text_format(&message, "%s: ", e->at->op->name);
    ek_text_vformat(&message, format, arguments);
    return ek_error(e->cx, ek_editor_loc(e), "%s", ek_text_get(&message));
}

EK_PRINTF(2, 0) static ek_status report_guarded(ek_editor *e, const char *format, va_list arguments)
{
    EK_EDITOR_DOES(e, report(e, format, arguments));
}

ek_status ek_editor_fail(ek_editor *editor, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ek_status status = report_guarded(editor, format, arguments);
    va_end(arguments);
    return status;
}
