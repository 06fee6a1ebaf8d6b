/* What must be known without reading a tensor: integers, strings, extents, ranges and types. */
#include "frontend/ein/elaborator.h"

ek_value ek_compile_time(ek_elaborator *el, const ek_ast *e)
{
    ek_mode outer = el->mode;

    el->mode = EK_MODE_COMPILE_TIME;
    ek_value value = ek_evaluate_expression(el, e);
    el->mode = outer;

    /* One statement can have these copied any number of times. */
    bool is_bulky = value.kind == EK_VALUE_STRING || value.kind == EK_VALUE_LIST;
    return !is_bulky || ek_has_room(el, e->place) ? value : EK_BAD_VALUE;
}

bool ek_compile_time_int(ek_elaborator *el, const ek_ast *e, const char *what, int64_t *value)
{
    ek_value found = ek_compile_time(el, e);

    if (!ek_value_is(found, EK_CLASS_SIGNED)) {
        ek_value_refuse(el, e->place, found, what, "a constant integer");
        return false;
    }
    *value = found.scalar.i;
    return true;
}

const char *ek_compile_time_string(ek_elaborator *el, const ek_ast *e, const char *what)
{
    ek_value value = ek_compile_time(el, e);

    if (value.kind == EK_VALUE_STRING)
        return value.string;
    ek_value_refuse(el, e->place, value, what, "a string");
    return NULL;
}

const ek_size *ek_compile_time_extent(ek_elaborator *el, const ek_ast *e, const char *what)
{
    ek_value value = ek_compile_time(el, e);
    const ek_size *size = ek_value_as_size(el, value);

    if (value.kind == EK_VALUE_EXPR)
        ek_value_refuse(el, e->place, value, what,
                        "below 2^63, and built with + - * // %, minimum, maximum and clip");
    else if (!size)
        ek_value_refuse(el, e->place, value, what, "an integer");
    else if (ek_size_is_constant(size) && size->value < 0)
        ek_value_refuse(el, e->place, value, what, "at least 0");
    else
        return size;
    return NULL;
}

bool ek_compile_time_range(ek_elaborator *el, const ek_ast *e, ek_range *range)
{
    bool has_start = ek_compile_time_int(el, e->parts.first, "a range's start", &range->low);
    bool has_end = ek_compile_time_int(el, e->parts.last, "a range's end", &range->high);

    if (!has_start || !has_end)
        return false;
    if (!e->integer && __builtin_sub_overflow(range->high, 1, &range->high))
        *range = (ek_range){1, 0};
    return true;
}

const ek_type *ek_element_find(ek_elaborator *el, const ek_ast *head)
{
    const ek_entry *entry = ek_name_find(el, head->name);
    ek_dtype dtype;

    if (head->kind == EK_AST_VARIABLE)
        return ek_type_variable(el->cx, head->name->text);
    if (ek_dtype_find(head->name->text, &dtype))
        return ek_type_scalar(el->cx, dtype);
    return entry && entry->value.kind == EK_VALUE_ELEMENT ? entry->value.element : NULL;
}

static void refuse_element(ek_elaborator *el, const ek_ast *head)
{
    ek_guess guess = {.wrong = head->name->text};

    if (ek_is_reported(el, head->place))
        return;
    for (int dtype = 0; dtype < EK_DTYPE_COUNT; dtype++)
        ek_guess_offer(&guess, ek_dtype_name((ek_dtype)dtype));
    ek_report(el, head->place, "'%s' is not an element type%s", guess.wrong,
              guess.best ? ek_guess_text(el, &guess) : ", such as f32, bf16, i32 or bool");
}

bool ek_rank_fits(ek_elaborator *el, const ek_ast *subscript)
{
    if (subscript->parts.count <= EK_MAX_RANK)
        return true;
    ek_report(el, subscript->place, "this has %d axes: the limit on rank is %d",
              subscript->parts.count, EK_MAX_RANK);
    return false;
}

const ek_type *ek_compile_time_type(ek_elaborator *el, const ek_ast *e)
{
    const ek_type *element = ek_element_find(el, e->head);
    const ek_size *extents[EK_MAX_RANK];
    bool good = element;
    int rank = 0;

    if (!element)
        refuse_element(el, e->head);
    if (!ek_rank_fits(el, e))
        return NULL;
    for (const ek_ast *part = e->parts.first; part; part = part->next, rank++) {
        extents[rank] = part->kind == EK_AST_UNKNOWN
                            ? ek_size_unknown(el->cx)
                            : ek_compile_time_extent(el, part, "an extent");
        good &= extents[rank] != NULL;
    }
    return good ? ek_type_tensor_of(el->cx, element, rank, extents) : NULL;
}
