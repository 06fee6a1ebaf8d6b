/* Compile-time values: making them, describing them, and turning them into IR. */
#include "frontend/ein/elaborator.h"
#include "ir/infer/infer.h"
#include "ir/print/print.h"

ek_value ek_value_from_int(int64_t value)
{
    return (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_INT, .scalar.i = value};
}

ek_value ek_value_from_bool(bool value)
{
    return (ek_value){EK_VALUE_CONSTANT, EK_BOOL, .scalar.i = value};
}

ek_value ek_value_from_size(const ek_size *size)
{
    if (ek_size_is_constant(size))
        return (ek_value){EK_VALUE_CONSTANT, EK_I64, .scalar.i = size->value};
    return (ek_value){EK_VALUE_SIZE, .size = size};
}

ek_value ek_value_from_tensor(ek_node *n)
{
    return n ? (ek_value){EK_VALUE_TENSOR, .tensor = n} : EK_BAD_VALUE;
}

/* The iterations of a loop mostly write the same, so they share it. */
static const ek_expr *write_at(ek_elaborator *el, ek_place place, ek_expr shape)
{
    shape.loc = ek_loc_at(el, place);

    const ek_expr **recent =
        &el->recent[ek_hash_mix(shape.loc.offset, shape.kind) % EK_COUNT(el->recent)];
    if (!*recent || !ek_expr_is_written_as(*recent, &shape))
        *recent = ek_expr_written(el->m, &shape);
    return *recent;
}

ek_value ek_value_from_expr(ek_elaborator *el, ek_place place, ek_expr shape)
{
    enum { MOST_PARTS = 1000000 };

    for (int i = 0; i < shape.count; i++)
        if (!shape.args[i])
            return EK_BAD_VALUE;
    shape.dtype = EK_UNTYPED;

    /* Consts that are made of consts can build far more than any one line shows. */
    const ek_expr *e = write_at(el, place, shape);
    if (e->depth > EK_MAX_NESTING + 1)
        ek_report(el, place, "with its consts, this nests too deeply: the limit on nesting is %d",
                  EK_MAX_NESTING);
    else if (e->weight > MOST_PARTS)
        ek_report(el, place, "this is too large: the limit on an expression's parts is %d",
                  MOST_PARTS);
    else
        return (ek_value){EK_VALUE_EXPR, .expr = e};
    return EK_BAD_VALUE;
}

bool ek_value_is_scalar(ek_value value)
{
    return value.kind == EK_VALUE_CONSTANT || value.kind == EK_VALUE_SIZE ||
           value.kind == EK_VALUE_EXPR;
}

bool ek_value_is(ek_value value, ek_class classes)
{
    return value.kind == EK_VALUE_CONSTANT && ek_dtype_is(value.dtype, classes);
}

const ek_size *ek_value_as_size(ek_elaborator *el, ek_value value)
{
    if (value.kind == EK_VALUE_CONSTANT && (value.dtype == EK_LITERAL_INT || value.dtype == EK_I64))
        return ek_size_constant(el->cx, value.scalar.i);
    return value.kind == EK_VALUE_SIZE ? value.size : NULL;
}

/* The IR's written constants are literals and bools; one of another type is a size, or a cast. */
static const ek_expr *write_constant(ek_elaborator *el, ek_place place, ek_value value)
{
    ek_expr literal = {.kind = EK_EXPR_CONSTANT, .dtype = value.dtype, .value = value.scalar};

    if (value.dtype == EK_BOOL || ek_dtype_is_literal(value.dtype))
        return write_at(el, place, literal);
    literal.dtype = ek_value_is(value, EK_CLASS_FLOAT) ? EK_LITERAL_FLOAT : EK_LITERAL_INT;

    const ek_expr *operand = write_at(el, place, literal);
    return write_at(el, place,
                    (ek_expr){.kind = EK_EXPR_CAST,
                              .dtype = EK_UNTYPED,
                              .to = ek_type_scalar(el->cx, value.dtype),
                              .count = 1,
                              .args = &operand});
}

const ek_expr *ek_value_written(ek_elaborator *el, ek_place place, ek_value value)
{
    if (value.kind == EK_VALUE_EXPR)
        return value.expr;
    if (value.kind == EK_VALUE_CONSTANT && value.dtype != EK_I64)
        return write_constant(el, place, value);
    if (ek_value_is_scalar(value)) {
        const ek_size *size = ek_value_as_size(el, value);

        return write_at(el, place, (ek_expr){.kind = EK_EXPR_SIZE, .dtype = EK_I64, .size = size});
    }
    ek_value_refuse(el, place, value, "this", "a number, a bool or a tensor");
    return NULL;
}

ek_attr ek_value_attr(ek_elaborator *el, ek_place place, ek_value value)
{
    if (value.kind == EK_VALUE_STRING)
        return ek_attr_of_string(el->m, ek_has_room(el, place) ? value.string : "");
    if (value.kind == EK_VALUE_LIST) {
        size_t count = (size_t)value.list->count;
        ek_attr *items = EK_NEW(&el->m->arena, ek_attr, count);

        for (size_t i = 0; i < count; i++)
            items[i] = ek_value_attr(el, place, value.list->items[i]);
        return (ek_attr){.kind = EK_ATTR_LIST, .items = items, .count = count};
    }
    if (value.kind == EK_VALUE_CONSTANT) {
        if (value.dtype == EK_LITERAL_INT || value.dtype == EK_I64)
            return ek_attr_of_int(el->m, value.scalar.i);
        if (value.dtype == EK_LITERAL_FLOAT)
            return ek_attr_of_real(el->m, value.scalar.f);
        if (value.dtype == EK_BOOL)
            return ek_attr_of_bool(el->m, value.scalar.i);
    }
    if (value.kind == EK_VALUE_SIZE && !value.size->has_variables)
        return ek_attr_of_size(el->m, value.size);

    const ek_expr *scalar = ek_value_written(el, place, value);
    return (ek_attr){.kind = scalar ? EK_ATTR_SCALAR : EK_ATTR_NONE, .scalar = scalar};
}

static const char *describe_size(ek_elaborator *el, const ek_size *size)
{
    if (size->indices)
        return "an index";
    if (size->kind == EK_SIZE_UNKNOWN)
        return "the unknown size";
    return ek_arena_format(el->arena, "the %s size %s",
                           size->has_variables ? "inferred" : "run-time",
                           ek_size_written_text(el->cx, size));
}

const char *ek_value_describe(ek_elaborator *el, ek_value value)
{
    switch (value.kind) {
    case EK_VALUE_CONSTANT:
        return ek_expr_text(el->cx, ek_value_written(el, (ek_place){0}, value), NULL);
    case EK_VALUE_SIZE:
        return describe_size(el, value.size);
    case EK_VALUE_EXPR:
        return ek_arena_format(el->arena, "'%s'", ek_expr_text(el->cx, value.expr, NULL));
    case EK_VALUE_STRING:
        return ek_arena_format(el->arena, "the string \"%s\"", value.string);
    case EK_VALUE_LIST:
        return "a list";
    case EK_VALUE_ELEMENT:
        return "an element type";
    default:
        return "a tensor";
    }
}

void ek_value_refuse(ek_elaborator *el, ek_place place, ek_value value, const char *what,
                     const char *wanted)
{
    if (value.kind != EK_VALUE_BAD && !ek_is_reported(el, place))
        ek_report(el, place, "%s must be %s, but it is %s", what, wanted,
                  ek_value_describe(el, value));
}
