/* An editor's attributes, and matching them with an op's parameters. */
#include <string.h>

#include "passes/editor/editor.h"

enum { MOST_ITEMS = 1 << 16 }; /* at every depth, since lists can share their items */

/* Copies an attribute that may be a node's in another module. */
static ek_status take(ek_editor *e, const ek_attr *attr, int depth, int *items, ek_attr *copy)
{
    EK_NEED(e->cx, attr);
    if (depth > EK_MAX_NESTING || ++*items > MOST_ITEMS)
        return ek_error(e->cx, ek_editor_loc(e),
                        "this is past a limit on attributes: nesting of %d, or %d items",
                        EK_MAX_NESTING, MOST_ITEMS);
    if (attr->kind == EK_ATTR_STRING) {
        *copy = ek_attr_of_string(e->m, attr->string);
        return EK_OK;
    }
    *copy = ek_attr_keyed(NULL, *attr);
    if (attr->kind == EK_ATTR_SCALAR)
        return ek_editor_take_scalar(e, &copy->scalar);

    ek_attr *copies = EK_NEW(&e->m->arena, ek_attr, attr->count);
    copy->items = copies;
    for (size_t i = 0; i < attr->count; i++)
        EK_TRY(take(e, &attr->items[i], depth + 1, items, &copies[i]));
    return EK_OK;
}

static ek_status make(ek_editor *e, const char *name, ek_attr value, const ek_attr **made)
{
    ek_attr *attr = EK_NEW(&e->m->arena, ek_attr, 1);

    EK_NEED_TEXT(e->cx, name);
    EK_TRY(take(e, &value, 0, &(int){0}, attr));
    attr->key = name ? ek_arena_format(&e->m->arena, "%s", name) : NULL;
    *made = attr;
    return EK_OK;
}

const ek_attr *ek_editor_scalar_attr(ek_editor *editor, const char *name, const ek_expr *value)
{
    ek_attr attr = {.kind = EK_ATTR_SCALAR, .scalar = value};

    EK_EDITOR_MAKES(editor, ek_attr, make(editor, name, attr, &made));
}

static ek_status make_string(ek_editor *e, const char *name, const char *value,
                             const ek_attr **made)
{
    EK_NEED(e->cx, value);
    EK_NEED_TEXT(e->cx, value);
    return make(e, name, (ek_attr){.kind = EK_ATTR_STRING, .string = value}, made);
}

const ek_attr *ek_editor_string_attr(ek_editor *editor, const char *name, const char *value)
{
    EK_EDITOR_MAKES(editor, ek_attr, make_string(editor, name, value, &made));
}

static ek_status make_list(ek_editor *e, const char *name, const ek_attr *const *items,
                           size_t count, const ek_attr **made)
{
    ek_attr *values = EK_NEW(&e->cx->scratch, ek_attr, count);

    for (size_t i = 0; i < count; i++) {
        EK_NEED(e->cx, items);
        EK_NEED(e->cx, items[i]);
        values[i] = *items[i];
    }
    return make(e, name, (ek_attr){.kind = EK_ATTR_LIST, .items = values, .count = count}, made);
}

const ek_attr *ek_editor_list_attr(ek_editor *editor, const char *name, const ek_attr *const *items,
                                   size_t count)
{
    EK_EDITOR_MAKES(editor, ek_attr, make_list(editor, name, items, count, &made));
}

/* `shapes` checks the other kinds, and an op's shape rule the items of a list. */
static ek_status bind(ek_editor *e, const ek_op *op, const ek_attr *attr, ek_attr *bound)
{
    ek_loc loc = ek_editor_loc(e);
    int i = 0;

    EK_NEED(e->cx, attr);
    if (!attr->key)
        return EK_REFUSE(e->cx, "an attribute of '%s' has no name", op->name);
    while (i < op->param_count && strcmp(op->params[i].name, attr->key) != 0)
        i++;
    if (i == op->param_count)
        return ek_error(e->cx, loc, "'%s' has no attribute '%s'", op->name, attr->key);
    if (bound[i].kind != EK_ATTR_NONE)
        return ek_error(e->cx, loc, "'%s' of '%s' is given twice", attr->key, op->name);
    EK_TRY(take(e, attr, 0, &(int){0}, &bound[i]));
    if (op->params[i].kind == EK_PARAM_LIST && attr->kind != EK_ATTR_LIST &&
        !ek_attr_as_size(e->cx, &bound[i]))
        return ek_error(e->cx, loc, "%s: '%s' must be a list", op->name, attr->key);
    return EK_OK;
}

ek_status ek_editor_bind_attrs(ek_editor *e, const ek_op *op, const ek_attr *const *given,
                               size_t count, const ek_attr **attrs)
{
    ek_attr *bound = EK_NEW(&e->m->arena, ek_attr, (size_t)op->param_count);

    for (size_t i = 0; i < count; i++)
        EK_TRY(bind(e, op, given ? given[i] : NULL, bound));
    for (int i = 0; i < op->param_count; i++) {
        const ek_param *param = &op->params[i];

        if (bound[i].kind == EK_ATTR_NONE)
            bound[i] = ek_param_default(e->m, param);
        if (bound[i].kind == EK_ATTR_NONE && param->presence != EK_OPTIONAL)
            return ek_error(e->cx, ek_editor_loc(e), "'%s' needs the attribute '%s'", op->name,
                            param->name);
        bound[i].key = param->name;
    }
    *attrs = bound;
    return EK_OK;
}
