/* The public view of graphs, nodes, attributes and expressions. */
#include "passes/api/walk.h"

#include <einkorn/graph.h>

#include <string.h>

#include "ir/ops/op.h"

ek_node *ek_node_current(const ek_node *n)
{
    while (n->replacement)
        n = n->replacement;
    return (ek_node *)n;
}

static const ek_node *first_standing(const ek_node *n)
{
    while (n && n->replacement)
        n = n->next;
    return n;
}

const ek_node *ek_graph_get_first_node(const ek_graph *graph)
{
    return graph ? first_standing(graph->first) : NULL;
}

const ek_node *ek_graph_get_input(const ek_graph *graph, size_t position)
{
    return graph && position < graph->inputs.count ? graph->inputs.items[position].node : NULL;
}

const ek_node *ek_graph_get_result(const ek_graph *graph, size_t position)
{
    if (!graph || position >= graph->results.count)
        return NULL;
    return ek_node_current(graph->results.items[position].node);
}

const ek_node *ek_node_get_next(const ek_node *node)
{
    return node ? first_standing(node->next) : NULL;
}

const char *ek_node_get_name(const ek_node *node)
{
    return node ? node->name : NULL;
}

const ek_type *ek_node_get_type(const ek_node *node)
{
    return node ? node->type : NULL;
}

const char *ek_node_get_op(const ek_node *node)
{
    return node ? node->op->name : NULL;
}

const ek_expr *ek_node_get_body(const ek_node *node)
{
    return node ? node->body : NULL;
}

const ek_attr *ek_node_get_attr(const ek_node *node, const char *name)
{
    for (int i = 0; node && name && i < node->op->param_count; i++)
        if (strcmp(node->op->params[i].name, name) == 0 && node->attrs[i].kind != EK_ATTR_NONE)
            return &node->attrs[i];
    return NULL;
}

const ek_node *ek_node_get_input(const ek_node *node, size_t position)
{
    return node && position < (size_t)node->in_count ? ek_node_current(node->in[position]) : NULL;
}

const ek_node *ek_node_get_after(const ek_node *node, size_t position)
{
    if (!node || position >= node->after.count)
        return NULL;
    return ek_node_current(node->after.items[position]);
}

const ek_node *ek_node_get_operand(const ek_node *node, const ek_expr *expr)
{
    bool reads = expr && (expr->kind == EK_EXPR_WHOLE || expr->kind == EK_EXPR_READ);

    return reads ? ek_node_get_input(node, (size_t)expr->slot) : NULL;
}

const ek_expr *ek_attr_get_scalar(const ek_attr *attr)
{
    return attr && attr->kind == EK_ATTR_SCALAR ? attr->scalar : NULL;
}

const char *ek_attr_get_string(const ek_attr *attr)
{
    return ek_attr_as_string(attr);
}

const ek_attr *ek_attr_get_item(const ek_attr *attr, size_t position)
{
    return attr && position < attr->count ? &attr->items[position] : NULL;
}

const char *ek_prim_public_name(ek_prim prim)
{
    return prim == EK_PRIM_NEG ? "neg" : ek_prim_get(prim)->spelling;
}

/* Before `shapes`, a constant may still be written as a size. */
static bool is_constant(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT || (e->kind == EK_EXPR_SIZE && ek_size_is_constant(e->size));
}

const char *ek_expr_get_op(const ek_expr *expr)
{
    if (!expr)
        return NULL;
    switch (expr->kind) {
    case EK_EXPR_PRIM:
        return ek_prim_public_name(expr->prim);
    case EK_EXPR_REDUCE:
        return ek_reducer_name(expr->prim);
    case EK_EXPR_READ:
        return expr->guarded ? "guarded" : "read";
    case EK_EXPR_WHOLE:
        return "whole";
    case EK_EXPR_CAST:
        return "cast";
    default:
        return is_constant(expr) ? "constant" : "size";
    }
}

const ek_expr *ek_expr_get_argument(const ek_expr *expr, size_t position)
{
    return expr && position < (size_t)expr->count ? expr->args[position] : NULL;
}

ek_dtype ek_expr_get_dtype(const ek_expr *expr)
{
    if (!expr)
        return EK_NO_DTYPE;
    if (expr->dtype == EK_LITERAL_INT || expr->kind == EK_EXPR_SIZE)
        return EK_I64;
    if (expr->dtype == EK_LITERAL_FLOAT)
        return EK_F64;
    return expr->dtype == EK_UNTYPED ? EK_NO_DTYPE : expr->dtype;
}

static ek_scalar constant_as(const ek_expr *e, ek_dtype dtype)
{
    ek_scalar value = e->kind == EK_EXPR_SIZE ? (ek_scalar){.i = e->size->value} : e->value;

    return ek_scalar_cast(value, ek_expr_get_dtype(e), dtype);
}

bool ek_expr_get_integer(const ek_expr *expr, int64_t *value)
{
    if (!expr || !is_constant(expr) || ek_dtype_is(ek_expr_get_dtype(expr), EK_CLASS_FLOAT))
        return false;
    if (value)
        *value = constant_as(expr, EK_I64).i;
    return true;
}

bool ek_expr_get_real(const ek_expr *expr, double *value)
{
    if (!expr || !is_constant(expr))
        return false;
    if (value)
        *value = constant_as(expr, EK_F64).f;
    return true;
}
