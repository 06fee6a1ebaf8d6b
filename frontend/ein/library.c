/* Calls of library ops, bound from their rows in the op table. */
#include <string.h>

#include "frontend/ein/elaborator.h"

/* What the value should have been, or NULL if it will do. `shapes` checks what takes types. */
static const char *unmet_kind(ek_param_kind kind, ek_value value)
{
    bool symbolic = value.kind == EK_VALUE_SIZE || value.kind == EK_VALUE_EXPR;
    bool integer = symbolic || ek_value_is(value, EK_CLASS_INTEGER);

    switch (kind) {
    case EK_PARAM_INT:
    case EK_PARAM_SIZE:
        return integer ? NULL : "an integer";
    case EK_PARAM_FLOAT:
        return ek_value_is_scalar(value) ? NULL : "a number";
    case EK_PARAM_BOOL:
        return ek_value_is(value, EK_CLASS_BOOL) || value.kind == EK_VALUE_EXPR ? NULL : "a bool";
    case EK_PARAM_STRING:
        return value.kind == EK_VALUE_STRING ? NULL : "a string";
    default:
        return integer || value.kind == EK_VALUE_LIST ? NULL : "a list";
    }
}

static bool bind_given(ek_elaborator *el, const ek_op *op, const ek_param *param, const ek_ast *e,
                       ek_attr *attr)
{
    ek_value value = ek_compile_time(el, e);
    const char *wanted = unmet_kind(param->kind, value);

    if (!wanted)
        *attr = ek_attr_keyed(param->name, ek_value_attr(el, e->place, value));
    else if (value.kind != EK_VALUE_BAD && !ek_is_reported(el, e->place))
        ek_value_refuse(el, e->place, value,
                        ek_arena_format(el->arena, "'%s' of '%s'", param->name, op->name), wanted);
    return !wanted;
}

static bool check_key(ek_elaborator *el, const ek_ast *call, const ek_op *op, const ek_ast *keyed)
{
    ek_guess guess = {.wrong = keyed->name->text};

    for (const ek_param *param = op->params; param < op->params + op->param_count; param++) {
        if (strcmp(param->name, guess.wrong) != 0)
            continue;
        if (param->presence == EK_POSITIONAL)
            ek_report(el, keyed->place, "'%s' takes this with no keyword", op->name);
        return param->presence != EK_POSITIONAL;
    }
    for (int i = 0; i < op->param_count; i++)
        ek_guess_offer(&guess, op->params[i].name);
    ek_call_refuse_key(el, call, keyed, &guess);
    return false;
}

/* `rest` is the first argument after the tensors. */
static const ek_attr *bind_attributes(ek_elaborator *el, const ek_ast *call, const ek_op *op,
                                      const ek_ast *rest)
{
    ek_attr *attrs = EK_NEW(&el->m->arena, ek_attr, (size_t)op->param_count);
    bool good = true;

    for (int i = 0; i < op->param_count; i++) {
        const ek_param *param = &op->params[i];
        const ek_ast *keyed = ek_call_keyed(call, param->name);

        if (param->presence == EK_POSITIONAL) {
            good &= bind_given(el, op, param, rest, &attrs[i]);
            rest = rest->next;
        } else if (keyed) {
            good &= bind_given(el, op, param, keyed->parts.first, &attrs[i]);
        } else if (param->presence == EK_REQUIRED) {
            ek_report(el, call->place, "'%s' needs the attribute '%s'", op->name, param->name);
            good = false;
        } else {
            attrs[i] = ek_attr_keyed(param->name, ek_param_default(el->m, param));
        }
    }
    return good ? attrs : NULL;
}

/* How many of the arguments are tensors, or -1. */
static int count_tensors(ek_elaborator *el, const ek_ast *call, const ek_op *op)
{
    int count = ek_call_positional_count(el, call), unkeyed = 0;
    bool good = count >= 0;

    for (const ek_ast *e = call->parts.first; e; e = e->next)
        if (e->kind == EK_AST_KEYED)
            good &= check_key(el, call, op, e);
    for (int i = 0; i < op->param_count; i++)
        unkeyed += op->params[i].presence == EK_POSITIONAL;
    if (!good)
        return -1;
    if (count - unkeyed >= op->min_inputs && count - unkeyed <= op->max_inputs)
        return count - unkeyed;
    ek_call_refuse_count(el, call, unkeyed ? "argument" : "tensor", op->min_inputs + unkeyed,
                         op->max_inputs == EK_ANY_NUMBER ? EK_ANY_NUMBER : op->max_inputs + unkeyed,
                         count);
    return -1;
}

void ek_call_library(ek_elaborator *el, const ek_ast *call, const ek_op *op, ek_node **results)
{
    int count = count_tensors(el, call, op);
    const ek_ast *argument = call->parts.first;
    bool good = true;

    if (count < 0)
        return;

    ek_node **in = EK_NEW(el->arena, ek_node *, (size_t)count);
    for (int i = 0; i < count; i++, argument = argument->next) {
        in[i] = ek_evaluate_tensor(el, argument, NULL);
        good &= in[i] != NULL;
    }

    const ek_attr *attrs = bind_attributes(el, call, op, argument);
    if (!good || !attrs)
        return;
    for (size_t i = 0; i < (op->results[0] ? EK_COUNT(op->results) : 1); i++) {
        const ek_op *giver = op->results[0] ? ek_op_find(el->cx, op->results[i]) : op;

        results[i] = ek_add_node(el, call->place, giver, in, count);
        results[i]->attrs = attrs;
    }
}
