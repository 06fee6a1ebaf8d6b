/* An editor's expressions, which are typed as they are made. */
#include <string.h>

#include "ir/print/print.h"
#include "passes/editor/editor.h"

enum { MOST_PARTS = 1000000 }; /* as in source */

static ek_status give(ek_editor *e, const ek_expr *expr, const ek_expr **made)
{
    if (expr->depth > EK_MAX_NESTING || expr->weight > MOST_PARTS)
        return ek_error(e->cx, ek_editor_loc(e),
                        "this is past a limit on expressions: nesting of %d, or %d parts",
                        EK_MAX_NESTING, MOST_PARTS);
    *made = expr;
    return EK_OK;
}

ek_status ek_editor_take_expr(ek_editor *e, const ek_expr **expr)
{
    const ek_expr *expression = *expr;

    EK_NEED(e->cx, expression);
    if (!ek_table_holds(&e->m->exprs, expression->hash, expression))
        return EK_REFUSE(e->cx, "an expression is of another module, or from before 'shapes'");
    return give(e, ek_expr_convert(e->m, ek_expr_get_dtype(expression), expression), expr);
}

ek_status ek_editor_take_scalar(ek_editor *e, const ek_expr **expr)
{
    EK_TRY(ek_editor_take_expr(e, expr));
    if ((*expr)->indices || ek_expr_has(*expr, EK_EXPR_WHOLE) || ek_expr_has(*expr, EK_EXPR_READ) ||
        ek_expr_has(*expr, EK_EXPR_REDUCE))
        return EK_REFUSE(e->cx, "'%s' is not made of dims and numbers alone",
                         ek_expr_text(e->cx, *expr, NULL));
    return EK_OK;
}

static ek_status make_constant(ek_editor *e, ek_dtype dtype, ek_dtype from, ek_scalar value,
                               const ek_expr **made)
{
    EK_TRY(ek_dtype_check(e->cx, dtype));
    return give(e, ek_expr_constant(e->m, dtype, ek_scalar_cast(value, from, dtype)), made);
}

const ek_expr *ek_editor_integer(ek_editor *editor, ek_dtype dtype, int64_t value)
{
    EK_EDITOR_MAKES(editor, ek_expr,
                    make_constant(editor, dtype, EK_I64, (ek_scalar){.i = value}, &made));
}

const ek_expr *ek_editor_real(ek_editor *editor, ek_dtype dtype, double value)
{
    EK_EDITOR_MAKES(editor, ek_expr,
                    make_constant(editor, dtype, EK_F64, (ek_scalar){.f = value}, &made));
}

static ek_status make_size(ek_editor *e, const ek_size *size, const ek_expr **made)
{
    EK_TRY(ek_editor_take_size(e, size));
    return give(e, ek_expr_size(e->m, size), made);
}

const ek_expr *ek_editor_size(ek_editor *editor, const ek_size *size)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_size(editor, size, &made));
}

static ek_status make_cast(ek_editor *e, ek_dtype dtype, const ek_expr *operand,
                           const ek_expr **made)
{
    EK_TRY(ek_dtype_check(e->cx, dtype));
    EK_TRY(ek_editor_take_expr(e, &operand));
    return give(e, ek_expr_cast(e->m, dtype, operand), made);
}

const ek_expr *ek_editor_cast(ek_editor *editor, ek_dtype dtype, const ek_expr *operand)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_cast(editor, dtype, operand, &made));
}

static ek_status check_operands(ek_editor *e, const char *op, ek_prim prim, const ek_expr **args)
{
    const ek_prim_info *info = ek_prim_get(prim);
    ek_dtype dtype = EK_NO_DTYPE; /* the last operand's */

    for (int i = 0; i < EK_MAX_ARITY; i++) {
        if ((args[i] != NULL) != (i < info->arity))
            return EK_REFUSE(e->cx, "'%s' takes %d operand%s", op, info->arity,
                             info->arity == 1 ? "" : "s");
        if (!args[i])
            continue;
        EK_TRY(ek_editor_take_expr(e, &args[i]));
        dtype = args[i]->dtype;
    }

    ek_loc loc = ek_editor_loc(e);
    if (prim == EK_PRIM_SELECT && args[0] && args[0]->dtype != EK_BOOL)
        return ek_error(e->cx, loc, "the condition of 'select' must be bool, not %s",
                        ek_dtype_name(args[0]->dtype));
    for (int i = prim == EK_PRIM_SELECT; i < EK_MAX_ARITY && args[i]; i++)
        if (args[i]->dtype != dtype)
            return ek_error(e->cx, loc, "the operands of '%s' are %s and %s; cast one of them", op,
                            ek_dtype_name(args[i]->dtype), ek_dtype_name(dtype));
    if (!ek_dtype_is(dtype, info->operands))
        return ek_error(e->cx, loc, "'%s' takes %s, not %s", op, ek_classes_text(info->operands),
                        ek_dtype_name(dtype));
    return EK_OK;
}

static ek_status make_prim(ek_editor *e, const char *op, const ek_expr **args, const ek_expr **made)
{
    EK_NEED(e->cx, op);
    for (ek_prim prim = 0; prim < EK_PRIM_COUNT; prim++)
        if (strcmp(ek_prim_public_name(prim), op) == 0) {
            EK_TRY(check_operands(e, op, prim, args));
            return give(e, ek_expr_prim(e->m, prim, args), made);
        }
    return EK_REFUSE(e->cx, "there is no elementwise operation '%s'", op);
}

const ek_expr *ek_editor_apply(ek_editor *editor, const char *op, const ek_expr *a,
                               const ek_expr *b, const ek_expr *c)
{
    const ek_expr *args[EK_MAX_ARITY] = {a, b, c};

    EK_EDITOR_MAKES(editor, ek_expr, make_prim(editor, op, args, &made));
}

static int slot_of(ek_editor *e, ek_node *n)
{
    int *slot = ek_pointers_find(&e->slots, n);

    if (!slot) {
        slot = EK_NEW(e->arena, int, 1);
        *slot = (int)e->operands.count;
        EK_PUSH(e->arena, &e->operands, n);
        ek_pointers_put(e->arena, &e->slots, n, slot);
    }
    return *slot;
}

static ek_status make_whole(ek_editor *e, const ek_node *node, const ek_expr **made)
{
    ek_node *n;

    EK_TRY(ek_editor_take_node(e, node, &n));
    return give(e, ek_expr_whole(e->m, n->type->dtype, slot_of(e, n)), made);
}

const ek_expr *ek_editor_whole(ek_editor *editor, const ek_node *node)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_whole(editor, node, &made));
}

static ek_status give_index(ek_editor *e, size_t number, const ek_expr **made)
{
    if (number < (size_t)e->index_count)
        *made = ek_expr_size(e->m, ek_size_index(e->cx, (int)number, e->indices[number].extent));
    return EK_OK;
}

static ek_status make_index(ek_editor *e, const char *name, const ek_size *extent,
                            const ek_expr **made)
{
    EK_NEED_NAME(e->cx, name);
    EK_TRY(ek_editor_take_size(e, extent));
    for (int i = 0; i < e->index_count; i++)
        if (e->indices[i].extent == extent && strcmp(e->indices[i].name, name) == 0)
            return give_index(e, (size_t)i, made);
    if (e->index_count == EK_MAX_INDICES)
        return ek_error(e->cx, ek_editor_loc(e),
                        "too many indices: the limit between moves of an editor is %d",
                        EK_MAX_INDICES);
    e->indices[e->index_count] =
        (ek_index){ek_arena_format(&e->m->arena, "%s", name), extent, ek_editor_loc(e)};
    return give_index(e, (size_t)e->index_count++, made);
}

const ek_expr *ek_editor_index(ek_editor *editor, const char *name, const ek_size *extent)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_index(editor, name, extent, &made));
}

const ek_expr *ek_editor_get_index(ek_editor *editor, size_t position)
{
    EK_EDITOR_MAKES(editor, ek_expr, give_index(editor, position, &made));
}

ek_status ek_editor_take_index(ek_editor *e, const ek_expr *index, int *number)
{
    EK_TRY(ek_editor_take_expr(e, &index));

    const ek_size *size = index->size;
    if (!size || size->kind != EK_SIZE_INDEX || size->value >= e->index_count ||
        size->extent != e->indices[size->value].extent)
        return EK_REFUSE(e->cx, "'%s' is none of the editor's indices",
                         ek_expr_text(e->cx, index, NULL));
    *number = (int)size->value;
    return EK_OK;
}

static ek_status make_read(ek_editor *e, const ek_node *node, const ek_expr *const *subscripts,
                           size_t count, const ek_expr *fallback, const ek_expr **made)
{
    const ek_expr *at[EK_MAX_RANK];
    ek_loc loc = ek_editor_loc(e);
    ek_node *n;

    EK_TRY(ek_editor_take_node(e, node, &n));
    if (fallback)
        EK_TRY(ek_editor_take_expr(e, &fallback));
    if (count != (size_t)n->type->rank)
        return ek_error(e->cx, loc, "%s has rank %d, but is read with %zu subscript%s",
                        ek_node_text(e->cx, n), n->type->rank, count, count == 1 ? "" : "s");
    for (size_t axis = 0; axis < count; axis++) {
        EK_NEED(e->cx, subscripts);
        at[axis] = subscripts[axis];
        EK_TRY(ek_editor_take_expr(e, &at[axis]));
        if (!ek_dtype_is(at[axis]->dtype, EK_CLASS_INTEGER))
            return ek_error(e->cx, loc, "a subscript must be an integer, not %s",
                            ek_dtype_name(at[axis]->dtype));
        at[axis] = ek_expr_convert(e->m, EK_I64, at[axis]);
    }
    if (fallback && fallback->dtype != n->type->dtype)
        return ek_error(e->cx, loc, "the fallback is %s, but '%s' holds %s",
                        ek_dtype_name(fallback->dtype), n->name, ek_dtype_name(n->type->dtype));
    return give(e, ek_expr_read(e->m, n->type->dtype, slot_of(e, n), (int)count, at, fallback),
                made);
}

const ek_expr *ek_editor_read(ek_editor *editor, const ek_node *node,
                              const ek_expr *const *subscripts, size_t count,
                              const ek_expr *fallback)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_read(editor, node, subscripts, count, fallback, &made));
}

static ek_status make_reducer(ek_editor *e, const char *reducer, const ek_expr *index,
                              const ek_expr *term, const ek_expr **made)
{
    ek_prim prim;
    int number;

    EK_NEED(e->cx, reducer);
    if (!ek_reducer_find(reducer, &prim))
        return EK_REFUSE(e->cx, "'%s' is not a reducer; there are sum, prod, max and min", reducer);
    EK_TRY(ek_editor_take_index(e, index, &number));
    EK_TRY(ek_editor_take_expr(e, &term));
    return give(e, ek_expr_reduce(e->m, prim, EK_INDEX_BIT(number), term), made);
}

const ek_expr *ek_editor_reduce(ek_editor *editor, const char *reducer, const ek_expr *index,
                                const ek_expr *term)
{
    EK_EDITOR_MAKES(editor, ek_expr, make_reducer(editor, reducer, index, term, &made));
}

static ek_status to_size(ek_editor *e, const ek_expr *expr, const ek_size **made)
{
    EK_TRY(ek_editor_take_scalar(e, &expr));
    *made = ek_expr_as_size(e->cx, expr);
    return *made ? EK_OK : EK_REFUSE(e->cx, "'%s' is no size", ek_expr_text(e->cx, expr, NULL));
}

const ek_size *ek_editor_to_size(ek_editor *editor, const ek_expr *expr)
{
    EK_EDITOR_MAKES(editor, ek_size, to_size(editor, expr, &made));
}

static ek_status require(ek_editor *e, const ek_expr *condition)
{
    EK_TRY(ek_editor_need_role(e, EK_FOR_SHAPE_RULE, "add a requirement"));
    EK_TRY(ek_editor_take_scalar(e, &condition));
    if (condition->dtype != EK_BOOL)
        return EK_REFUSE(e->cx, "a requirement is a bool, not %s", ek_dtype_name(condition->dtype));
    e->changed = true;
    if (ek_require(e->inference, ek_editor_loc(e), condition))
        return EK_OK;
    return ek_error(e->cx, ek_editor_loc(e), "a requirement of '%s' cannot hold",
                    e->at ? e->at->op->name : e->g->name);
}

ek_status ek_editor_require(ek_editor *editor, const ek_expr *condition)
{
    EK_EDITOR_DOES(editor, require(editor, condition));
}
