/* Evaluates expressions. */
#include <inttypes.h>

#include "frontend/ein/elaborator.h"

static ek_value evaluate_integer(ek_elaborator *el, const ek_ast *e)
{
    if (e->integer <= INT64_MAX)
        return ek_value_from_int((int64_t)e->integer);
    ek_report(el, e->place,
              "%" PRIu64 " is too large: the limit on integers is 2^63, except right inside u64()",
              e->integer);
    return EK_BAD_VALUE;
}

static ek_value evaluate_template(ek_elaborator *el, const ek_ast *e)
{
    enum { LONGEST_STRING = 65536 };
    ek_text text = {.arena = el->arena};

    for (const ek_ast *part = e->parts.first; part; part = part->next) {
        ek_value value = ek_compile_time(el, part);

        if (value.kind == EK_VALUE_STRING) {
            ek_text_put(&text, value.string);
        } else if (ek_value_is(value, EK_CLASS_SIGNED)) {
            ek_text_format(&text, "%" PRId64, value.scalar.i);
        } else {
            ek_value_refuse(el, part->place, value, "what a string's braces hold",
                            "a constant integer or a string");
            return EK_BAD_VALUE;
        }
        if (text.length > LONGEST_STRING) {
            ek_report(el, e->place, "this is too long: the limit on a built string is %d bytes",
                      LONGEST_STRING);
            return EK_BAD_VALUE;
        }
    }
    return (ek_value){EK_VALUE_STRING,
                      .string = ek_arena_string(&el->m->arena, ek_text_get(&text), text.length)};
}

static ek_value evaluate_list(ek_elaborator *el, const ek_ast *e)
{
    enum { MOST_ITEMS = 1000000 };
    ek_value_list *list =
        ek_arena_alloc(el->arena, 1, sizeof *list + (size_t)e->parts.count * sizeof(ek_value));
    bool good = true;

    for (const ek_ast *part = e->parts.first; part; part = part->next) {
        ek_value item = ek_compile_time(el, part);

        good &= item.kind != EK_VALUE_BAD;
        list->items[list->count++] = item;
        list->weight++;
        if (item.kind == EK_VALUE_LIST) {
            list->depth = EK_MAX(list->depth, item.list->depth + 1);
            list->weight += item.list->weight;
        }
    }
    if (list->depth >= EK_MAX_NESTING)
        ek_report(el, e->place, "lists nest too deeply: the limit on nesting is %d",
                  EK_MAX_NESTING);
    else if (list->weight > MOST_ITEMS)
        ek_report(el, e->place, "this is too large: the limit on a list's items is %d", MOST_ITEMS);
    else if (good)
        return (ek_value){EK_VALUE_LIST, .list = list};
    return EK_BAD_VALUE;
}

static ek_value evaluate_name(ek_elaborator *el, const ek_ast *e)
{
    ek_value value = ek_name_value(el, e->name, e->place);
    const char *name = e->name->text;
    bool is_index = value.kind == EK_VALUE_SIZE && value.size->indices;

    if (el->mode == EK_MODE_COMPILE_TIME && (is_index || value.kind == EK_VALUE_TENSOR))
        ek_report(el, e->place, "'%s' is %s, but only constants and sizes can be used here", name,
                  is_index ? "an index" : "a tensor");
    else if (el->mode == EK_MODE_ELEMENTS && value.kind == EK_VALUE_TENSOR)
        ek_report(el, e->place,
                  "an index statement reads elements, so '%s' needs subscripts ('%s[]' at rank 0)",
                  name, name);
    else if (value.kind == EK_VALUE_ELEMENT)
        ek_report(el, e->place, "'%s' is an element type, not a value", name);
    else
        return value;
    return EK_BAD_VALUE;
}

static ek_value evaluate_item(ek_elaborator *el, const ek_ast *e, const ek_value_list *list)
{
    const char *name = e->head->name->text;
    int64_t at;

    if (e->parts.count != 1) {
        ek_report(el, e->place, "'%s' is a list, so it takes one subscript", name);
        return EK_BAD_VALUE;
    }
    if (!ek_compile_time_int(el, e->parts.first, "a list's subscript", &at))
        return EK_BAD_VALUE;
    if (at >= -list->count && at < list->count)
        return list->items[at < 0 ? at + list->count : at];
    ek_report(el, e->place, "'%s' has no item %" PRId64 ": its length is %d", name, at,
              list->count);
    return EK_BAD_VALUE;
}

static ek_value evaluate_subscript(ek_elaborator *el, const ek_ast *e, const ek_ast *fallback)
{
    const ek_ast *head = e->head;
    ek_value value = head->kind == EK_AST_NAME ? ek_name_value(el, head->name, e->place)
                                               : ek_evaluate_expression(el, head);

    if (value.kind == EK_VALUE_TENSOR)
        return ek_evaluate_read(el, e, value.tensor, fallback);
    if (value.kind == EK_VALUE_LIST && !fallback)
        return evaluate_item(el, e, value.list);
    if (value.kind != EK_VALUE_BAD && !ek_is_reported(el, e->place))
        ek_report(el, e->place, "'%s' is %s here, not a tensor", head->name->text,
                  ek_value_describe(el, value));
    return EK_BAD_VALUE;
}

static ek_value evaluate_guard(ek_elaborator *el, const ek_ast *e)
{
    if (e->parts.first->kind == EK_AST_SUBSCRIPT)
        return evaluate_subscript(el, e->parts.first, e->parts.last);
    ek_report(el, e->place,
              "the left side of 'else' must be one read; put brackets round it, as in "
              "'(x[i] else 0)'");
    return EK_BAD_VALUE;
}

ek_value ek_evaluate_operand(ek_elaborator *el, const ek_ast *e)
{
    ek_value value = ek_evaluate_expression(el, e);

    if (value.kind != EK_VALUE_TENSOR)
        return value;
    return ek_value_from_expr(
        el, e->place, (ek_expr){.kind = EK_EXPR_WHOLE, .slot = ek_body_slot(el, value.tensor)});
}

ek_value ek_evaluate_prim(ek_elaborator *el, ek_place place, ek_prim prim, const ek_ast *first)
{
    ek_value operands[EK_MAX_ARITY];
    ek_place places[EK_MAX_ARITY];
    const ek_ast *operand = first;

    /* The one integer whose digits alone are out of range. */
    if (prim == EK_PRIM_NEG && first->kind == EK_AST_INTEGER &&
        first->integer == -(uint64_t)INT64_MIN)
        return ek_value_from_int(INT64_MIN);

    for (int i = 0; i < ek_prim_get(prim)->arity; i++, operand = operand->next) {
        operands[i] = ek_evaluate_operand(el, operand);
        places[i] = operand->place;
    }
    return ek_value_apply(el, place, prim, operands, places);
}

static ek_value evaluate(ek_elaborator *el, const ek_ast *e)
{
    switch (e->kind) {
    case EK_AST_INTEGER:
        return evaluate_integer(el, e);
    case EK_AST_REAL:
        return (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_FLOAT, .scalar.f = e->real};
    case EK_AST_BOOL:
        return ek_value_from_bool(e->integer);
    case EK_AST_STRING:
        return (ek_value){EK_VALUE_STRING, .string = e->text};
    case EK_AST_TEMPLATE:
        return evaluate_template(el, e);
    case EK_AST_LIST:
        return evaluate_list(el, e);
    case EK_AST_NAME:
        return evaluate_name(el, e);
    case EK_AST_VARIABLE:
        return ek_value_from_size(ek_size_variable(el->cx, e->name->text));
    case EK_AST_UNKNOWN:
        ek_report(el, e->place, "'?' can only stand for an extent in a type");
        return EK_BAD_VALUE;
    case EK_AST_OPERATOR:
        return ek_evaluate_prim(el, e->place, e->prim, e->parts.first);
    case EK_AST_CALL:
        return ek_evaluate_call(el, e);
    case EK_AST_SUBSCRIPT:
        return evaluate_subscript(el, e, NULL);
    case EK_AST_REDUCE:
        return ek_evaluate_reduce(el, e);
    case EK_AST_GUARD:
        return evaluate_guard(el, e);
    case EK_AST_INOUT:
        ek_report(el, e->place, "'inout' is only for a parameter that is declared inout");
        return EK_BAD_VALUE;
    default:
        ek_report(el, e->place, "expected a plain value here");
        return EK_BAD_VALUE;
    }
}

ek_value ek_evaluate_expression(ek_elaborator *el, const ek_ast *e)
{
    if (!ek_spend(el, e->place, EK_WORK_STEPS, 1) || !ek_nest(el, e->place, EK_NESTING_EXPRESSIONS))
        return EK_BAD_VALUE;

    ek_value value = evaluate(el, e);
    ek_unnest(el, EK_NESTING_EXPRESSIONS);
    return value;
}
