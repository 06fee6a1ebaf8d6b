/* Finds the dims that a part of the IR mentions. */
#include "ir/ops/op.h"

void ek_size_mark_dims(ek_arena *arena, const ek_size *size, ek_table *marked)
{
    if (!size->has_dims || ek_pointers_find(marked, size))
        return;
    ek_pointers_put(arena, marked, size, size);
    for (size_t i = 0; i < size->count; i++)
        ek_size_mark_dims(arena, size->parts[i].size, marked);
}

void ek_expr_mark_dims(ek_arena *arena, const ek_expr *e, ek_table *marked)
{
    if (e->kind == EK_EXPR_SIZE)
        ek_size_mark_dims(arena, e->size, marked);
    if (e->count == 0 || !ek_expr_has(e, EK_EXPR_SIZE) || ek_pointers_find(marked, e))
        return;
    ek_pointers_put(arena, marked, e, e);
    for (int i = 0; i < e->count; i++)
        ek_expr_mark_dims(arena, e->args[i], marked);
}

static void mark_attr(ek_arena *arena, const ek_attr *attr, ek_table *marked)
{
    if (attr->kind == EK_ATTR_SCALAR)
        ek_expr_mark_dims(arena, attr->scalar, marked);
    EK_EACH (item, attr)
        mark_attr(arena, item, marked);
}

void ek_node_mark_dims(ek_arena *arena, const ek_node *n, ek_table *marked)
{
    const ek_type *type = n->type ? n->type : n->declared;

    for (int i = 0; type && i < type->rank; i++)
        ek_size_mark_dims(arena, type->extents[i], marked);
    for (int i = 0; i < n->index_count; i++)
        if (n->indices[i].extent)
            ek_size_mark_dims(arena, n->indices[i].extent, marked);
    for (int i = 0; i < n->op->param_count; i++)
        mark_attr(arena, &n->attrs[i], marked);
    if (n->body)
        ek_expr_mark_dims(arena, n->body, marked);
}

ek_sizes ek_module_marked_dims(ek_arena *arena, const ek_module *m, const ek_table *marked)
{
    ek_sizes dims = {0};

    EK_EACH (dim, &m->dims)
        if (ek_pointers_find(marked, *dim))
            EK_PUSH(arena, &dims, *dim);
    return dims;
}

ek_sizes ek_graph_dims(ek_arena *arena, const ek_graph *g)
{
    ek_arena *scratch = &g->m->cx->scratch;
    ek_table marked = {0};

    EK_EACH_NODE (n, g)
        ek_node_mark_dims(scratch, n, &marked);
    EK_EACH (requirement, &g->requirements)
        ek_expr_mark_dims(scratch, requirement->condition, &marked);
    return ek_module_marked_dims(arena, g->m, &marked);
}
