/* Signatures: their own faults, the types of attributes, and the variables that a call binds. */
#include <inttypes.h>
#include <string.h>

#include "frontend/ein/elaborator.h"
#include "ir/types/name.h"

/* Each gives a value as its type has it, or a bad one. Ints and floats adapt, as literals do. */
static ek_value as_int(ek_value value)
{
    if (ek_value_is(value, EK_CLASS_SIGNED))
        return ek_value_from_int(value.scalar.i);
    return value.kind == EK_VALUE_SIZE && !value.size->has_dims ? value : EK_BAD_VALUE;
}

static ek_value as_float(ek_value value)
{
    if (ek_value_is(value, EK_CLASS_SIGNED))
        value.scalar.f = (double)value.scalar.i;
    else if (!ek_value_is(value, EK_CLASS_FLOAT))
        return value.kind == EK_VALUE_EXPR ? value : EK_BAD_VALUE;
    else if (value.dtype != EK_LITERAL_FLOAT)
        value.scalar = ek_scalar_cast(value.scalar, value.dtype, value.dtype);
    value.dtype = EK_LITERAL_FLOAT;
    return value;
}

static ek_value as_bool(ek_value value)
{
    return ek_value_is(value, EK_CLASS_BOOL) ? value : EK_BAD_VALUE;
}

static ek_value as_string(ek_value value)
{
    return value.kind == EK_VALUE_STRING ? value : EK_BAD_VALUE;
}

static ek_value as_dim(ek_value value)
{
    if (ek_value_is(value, EK_CLASS_SIGNED))
        return (ek_value){EK_VALUE_CONSTANT, EK_I64, .scalar = value.scalar};
    return value.kind == EK_VALUE_SIZE ? value : EK_BAD_VALUE;
}

typedef struct attribute_type {
    const char *name, *words;
    ek_value (*convert)(ek_value value);
} attribute_type;

static const attribute_type attribute_types[] = {
    {"int", "a compile-time integer", as_int},
    {"float", "a float", as_float},
    {"bool", "a constant bool", as_bool},
    {"str", "a string", as_string},
    {"dim", "a size", as_dim},
};

static const attribute_type *find_attribute_type(const ek_symbol *name)
{
    for (size_t i = 0; i < EK_COUNT(attribute_types); i++)
        if (strcmp(attribute_types[i].name, name->text) == 0)
            return &attribute_types[i];
    return NULL;
}

static ek_value convert(ek_elaborator *el, ek_place place, const char *name, const ek_ast *type,
                        ek_value value)
{
    const attribute_type *plain =
        type->kind == EK_AST_NAME ? find_attribute_type(type->name) : NULL;

    if (!plain && value.kind == EK_VALUE_LIST) {
        size_t bytes = sizeof *value.list + (size_t)value.list->count * sizeof(ek_value);
        ek_value_list *list = ek_arena_copy(el->arena, value.list, 1, bytes);

        for (int i = 0; i < list->count; i++) {
            list->items[i] = convert(el, place, name, type->parts.first, list->items[i]);
            if (list->items[i].kind == EK_VALUE_BAD)
                return EK_BAD_VALUE;
        }
        return (ek_value){EK_VALUE_LIST, .list = list};
    }

    ek_value converted = plain ? plain->convert(value) : EK_BAD_VALUE;
    if (converted.kind == EK_VALUE_BAD && !ek_is_reported(el, place))
        ek_value_refuse(el, place, value, ek_arena_format(el->arena, "this value for '%s'", name),
                        plain ? plain->words : "a list");
    return converted;
}

ek_value ek_attribute_convert(ek_elaborator *el, ek_place place, const ek_ast_parameter *attribute,
                              ek_value value)
{
    return convert(el, place, attribute->name->text, attribute->type, value);
}

static void check_distinct(ek_elaborator *el, ek_table *seen, const ek_ast_parameter *first)
{
    for (const ek_ast_parameter *p = first; p; p = p->next) {
        const ek_ast_parameter *earlier = ek_pointers_find(seen, p->name);

        if (earlier)
            ek_report_clash(el, p->place, p->name->text, ek_loc_at(el, earlier->place));
        ek_pointers_put(el->arena, seen, p->name, p);
    }
}

static void check_attributes(ek_elaborator *el, const ek_definition *d)
{
    for (const ek_ast_parameter *p = d->attributes.first; p; p = p->next) {
        const ek_ast *type = p->type;

        while (type->kind == EK_AST_LIST)
            type = type->parts.first;
        if (d->kind == EK_DEFINITION_ENTRY)
            ek_report(el, p->place, "an entry point has no attributes; make '%s' a const or a dim",
                      p->name->text);
        else if (!find_attribute_type(type->name))
            ek_report(el, type->place,
                      "'%s' is not an attribute type; there are int, float, bool, str, dim, and "
                      "lists such as [int]",
                      type->name->text);
    }
}

void ek_signature_check(ek_elaborator *el, ek_definition *d)
{
    int errors_before = el->reader.error_count;
    bool entry = d->kind == EK_DEFINITION_ENTRY;
    ek_table parameters = {0}, results = {0};

    if (d->notes && !entry)
        ek_report(el, d->notes->place, "only an entry point can have notes");
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next) {
        if (entry && !p->type)
            ek_report(el, p->place,
                      "a parameter of an entry point needs a type, as in '%s: f32[4]'",
                      p->name->text);
        if (!entry && p->notes)
            ek_report(el, p->notes->place, "only the parameters of an entry point can have notes");
    }
    check_attributes(el, d);
    check_distinct(el, &parameters, d->tensors.first);
    check_distinct(el, &parameters, d->attributes.first);

    /* Callers tell an entry point's inputs and results apart by name alone. */
    check_distinct(el, entry ? &parameters : &results, d->results.first);
    d->faulty = el->reader.error_count > errors_before;
}

/* A variable is printed without quotes, so one whose name needs them goes by a number. */
static const char *fresh_name(ek_elaborator *el, const ek_symbol *name)
{
    ek_text printed = {.arena = el->arena};

    ek_name_print(&printed, name->text);
    if (ek_text_get(&printed)[0] == '`')
        return ek_arena_format(el->arena, "_.%zu.%" PRIu64, el->locals.count, el->last_variable);
    return ek_arena_format(el->arena, "%s.%" PRIu64, name->text, el->last_variable);
}

static void bind_sizes(ek_elaborator *el, const ek_ast *e)
{
    if (e->kind == EK_AST_NAME && !ek_name_find(el, e->name))
        ek_name_bind(el, e->name, e->place, "a size that the call binds",
                     ek_value_from_size(ek_size_variable(el->cx, fresh_name(el, e->name))));
    for (const ek_ast *part = e->parts.first; part; part = part->next)
        bind_sizes(el, part);
}

void ek_signature_bind_variables(ek_elaborator *el, const ek_definition *d)
{
    el->last_variable++;
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next) {
        if (!p->type)
            continue;

        const ek_ast *head = p->type->head;
        if (!ek_element_find(el, head) && !ek_name_find(el, head->name)) {
            const ek_type *element = ek_type_variable(el->cx, fresh_name(el, head->name));

            ek_name_bind(el, head->name, head->place, "an element type that the call binds",
                         (ek_value){EK_VALUE_ELEMENT, .element = element});
        }
        bind_sizes(el, p->type);
    }
}
