/* Operators' signatures, whose notation operator.h describes: checking nodes, and binding names. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/onnx/operator.h"
#include "frontend/protobuf/unpack.h"

enum { FLOAT = 1, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS };

static const char *const kind_names[] = {
    [FLOAT] = "float", [INT] = "int",       [STRING] = "string", [TENSOR] = "tensor",
    [GRAPH] = "graph", [FLOATS] = "floats", [INTS] = "ints",     [STRINGS] = "strings"};

static bool is_bool(const char *preset)
{
    return preset && (strcmp(preset, "true") == 0 || strcmp(preset, "false") == 0);
}

static int kind_of_preset(const char *preset)
{
    if (is_bool(preset))
        return INT;
    return !strchr("-0123456789", *preset) ? STRING : strpbrk(preset, ".e") ? FLOAT : INT;
}

static ek_onnx_parameter parse_parameter(ek_arena *arena, const char *item)
{
    const char *rest = item + strcspn(item, "[?*~&=:");
    ek_onnx_parameter p = {.name = ek_arena_string(arena, item, (size_t)(rest - item)),
                           .is_positive = strchr(rest, '+')};

    if (*rest == '=') {
        p.preset = rest + 1;
        p.kind = kind_of_preset(p.preset);
    } else if (*rest == ':') {
        const char *kind = ek_arena_string(arena, rest + 1, strcspn(rest + 1, "!"));

        for (p.kind = FLOAT; strcmp(kind_names[p.kind], kind) != 0;)
            p.kind++;
        p.optional = !strchr(rest, '!');
    } else {
        p.pattern = *rest == '[' ? rest + 1 : NULL;
        p.optional = strchr(rest, '?');
        p.variadic = strchr(rest, '*');
        p.takes_sequence = strchr(rest, '&');
        p.takes_bits = strpbrk(rest, "~&");
    }
    return p;
}

ek_onnx_signature ek_onnx_signature_parse(ek_arena *arena, const char *text)
{
    ek_onnx_signature signature = {0};
    ek_onnx_parameters *list = &signature.inputs;
    char *rest = ek_arena_format(arena, "%s%s", text, strstr(text, "->") ? "" : " -> y");

    for (char *item; (item = strsep(&rest, " "));) {
        bool ends_inputs = *item && item[strlen(item) - 1] == ';';

        item[strcspn(item, ";")] = '\0';
        if (strcmp(item, "->") == 0)
            list = &signature.outputs;
        else if (*item)
            EK_PUSH(arena, list, parse_parameter(arena, item));
        if (ends_inputs)
            list = &signature.attributes;
    }
    return signature;
}

static const char *string_of(ek_onnx_call *c, ProtobufCBinaryData field)
{
    ek_bytes bytes = ek_protobuf_bytes(field);

    return ek_arena_string(c->r->arena, bytes.data, bytes.size);
}

static bool is_text(ProtobufCBinaryData field)
{
    ek_bytes bytes = ek_protobuf_bytes(field);

    return !bytes.size || (!memchr(bytes.data, 0, bytes.size) &&
                           ek_utf8_span(bytes.data, bytes.size) == bytes.size);
}

/* To the format, an attribute's strings are any bytes. */
static bool holds_text(const Ekonnx__Attribute *a)
{
    for (size_t i = 0; i < a->n_strings; i++)
        if (!is_text(a->strings[i]))
            return false;
    return is_text(a->s);
}

static void check_attribute(ek_onnx_call *c, const ek_onnx_parameter *p,
                            const Ekonnx__Attribute *given)
{
    ek_arena *arena = c->r->arena;

    if (!given && !p->optional && !p->preset)
        c->spoiled = ek_error(c->r->cx, c->loc, "it needs the attribute '%s'", p->name);
    if (!given)
        return;
    if (given->type != p->kind || (p->kind == TENSOR && !given->t) ||
        (p->kind == GRAPH && !given->g)) {
        c->spoiled = ek_error(c->r->cx, c->loc, "the attribute '%s' must be of type %s", p->name,
                              kind_names[p->kind]);
    } else if (p->is_positive && given->i < 1) {
        c->spoiled =
            ek_error(c->r->cx, c->loc, "the attribute '%s' is %" PRId64 ", but must be positive",
                     p->name, given->i);
    } else if (!holds_text(given)) {
        c->spoiled = ek_error(c->r->cx, c->loc, "the attribute '%s' is not UTF-8 text", p->name);
    } else if (p->kind == STRING && p->preset) {
        const char *value = string_of(c, given->s);

        if (strchr(value, '|') || !strstr(ek_arena_format(arena, "|%s|", p->preset),
                                          ek_arena_format(arena, "|%s|", value)))
            ek_onnx_object(c, "with %s=\"%s\"", p->name, value);
    }
}

static void check_input(ek_onnx_call *c, const ek_onnx_parameter *p, size_t position)
{
    const ek_onnx_value *given = position < c->node->n_input ? c->inputs[position] : NULL;

    if (!given && p && !p->optional)
        c->spoiled = ek_error(c->r->cx, c->loc, "it needs input %zu", position);
    else if (given && (!p || *p->name == '_'))
        ek_onnx_object(c, "with input %zu", position);
    else if (given && given->sequence && !p->takes_sequence)
        ek_onnx_object(c, "of a sequence");
    else if (given && given->bits && !p->takes_bits)
        ek_onnx_object(c, "of %d-bit integers", given->bits);
}

/* NULL if the list has none for that position. */
static const ek_onnx_parameter *parameter_at(const ek_onnx_parameters *list, size_t position)
{
    const ek_onnx_parameter *nearest =
        list->count ? &list->items[EK_MIN(position, list->count - 1)] : NULL;

    return nearest && (position < list->count || nearest->variadic) ? nearest : NULL;
}

void ek_onnx_signature_check(ek_onnx_call *c, const ek_onnx_signature *signature)
{
    const Ekonnx__Node *node = c->node;

    for (size_t i = 0; i < node->n_attribute; i++) {
        bool declared = false;

        EK_EACH (p, &signature->attributes)
            declared |= strcmp(p->name, node->attribute[i]->name) == 0;
        if (!declared)
            ek_onnx_object(c, "with the attribute '%s'", node->attribute[i]->name);
    }
    EK_EACH (p, &signature->attributes)
        check_attribute(c, p, ek_names_find(&c->attributes, p->name));
    for (size_t i = 0; i < EK_MAX(node->n_input, signature->inputs.count); i++)
        check_input(c, parameter_at(&signature->inputs, i), i);
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i] && !parameter_at(&signature->outputs, i))
            ek_onnx_object(c, "with output %zu", i);
}

/* The short decimal that an exporter was given, unless doubles would show the difference. */
static ek_value real_value(ek_onnx_call *c, float stored)
{
    const ek_onnx_value *first = c->node->n_input ? c->inputs[0] : NULL;
    double value = strtod(ek_arena_format(c->r->arena, "%g", stored), NULL);

    if ((float)value != stored || !first || !first->node || first->node->type->dtype == EK_F64)
        value = stored;
    return (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_FLOAT, .scalar.f = value};
}

static ek_value given_value(ek_onnx_call *c, const ek_onnx_parameter *p, const Ekonnx__Attribute *a)
{
    size_t count = p->kind == INTS ? a->n_ints : p->kind == FLOATS ? a->n_floats : a->n_strings;
    ek_value *items = EK_NEW(c->r->arena, ek_value, count);
    ek_onnx_value tensor;

    switch (p->kind) {
    case INT:
        return is_bool(p->preset) ? ek_value_from_bool(a->i) : ek_value_from_int(a->i);
    case FLOAT:
        return real_value(c, a->f);
    case STRING:
        return (ek_value){EK_VALUE_STRING, .string = string_of(c, a->s)};
    case GRAPH:
        return ek_value_from_bool(true);
    case TENSOR:
        ek_onnx_try(c, ek_onnx_read_tensor(c->r, a->t, c->node->n_output ? c->node->output[0] : "",
                                           &tensor));
        if (c->node->n_output)
            c->outputs[0].bits = tensor.bits;
        return ek_value_from_tensor(tensor.node);
    default:
        for (size_t i = 0; i < count; i++)
            items[i] = p->kind == INTS ? ek_value_from_int(a->ints[i])
                       : p->kind == FLOATS
                           ? real_value(c, a->floats[i])
                           : (ek_value){EK_VALUE_STRING, .string = string_of(c, a->strings[i])};
        return ek_script_list(c->r->script, items, count);
    }
}

static ek_value preset_value(ek_onnx_call *c, const ek_onnx_parameter *p)
{
    if (p->kind == STRING)
        return (ek_value){EK_VALUE_STRING, .string = ek_arena_string(c->r->arena, p->preset,
                                                                     strcspn(p->preset, "|"))};
    if (p->kind == FLOAT)
        return real_value(c, strtof(p->preset, NULL));
    return is_bool(p->preset) ? ek_value_from_bool(*p->preset == 't')
                              : ek_value_from_int(strtoll(p->preset, NULL, 10));
}

static void note_presence(ek_onnx_call *c, const char *name, bool present)
{
    ek_onnx_let_bool(c, ek_arena_format(c->r->arena, "has_%s", name), present);
}

static void bind_first(ek_onnx_call *c, const ek_type *type)
{
    bool is_float = ek_dtype_is(type->dtype, EK_CLASS_FLOAT);

    ek_onnx_let_dtype(c, "T", type->dtype);
    ek_onnx_let_dtype(c, "W", ek_dtype_computed(type->dtype));
    ek_onnx_let_dtype(c, "F", is_float ? ek_dtype_computed(type->dtype) : EK_F64);
    ek_onnx_let_bool(c, "is_float", is_float);
    ek_onnx_let_int(c, "rank", type->rank);
    ek_onnx_let_list(c, "extents", type->extents, (size_t)type->rank);
}

static void match_extent(ek_onnx_call *c, const ek_node *n, int axis, const char *name)
{
    ek_context *cx = c->r->cx;
    bool is_number = *name <= '9';

    if (!is_number && !ek_onnx_has(c, name)) {
        ek_onnx_let(c, name, n->type->extents[axis]);
        return;
    }

    const ek_size *wanted =
        is_number ? ek_size_constant(cx, strtoll(name, NULL, 10)) : ek_onnx_size(c, name);
    if (!ek_require_equal(c->r->script->inference, c->loc, n->type->extents[axis], wanted))
        ek_onnx_fail(c, "axis %d of %s must be %s", axis, ek_node_text(cx, n),
                     ek_size_text(cx, wanted));
}

/* `pattern` starts after its opening bracket. */
static void match(ek_onnx_call *c, const char *tensor, const char *pattern)
{
    if (!pattern || !ek_onnx_has(c, tensor))
        return;

    const ek_node *n = ek_onnx_tensor(c, tensor);
    char *rest = ek_arena_string(c->r->arena, pattern, strcspn(pattern, "]"));
    bool is_open = strstr(rest, "..");
    int named = (*rest != '\0') - is_open, axis = 0;

    for (const char *at = rest; *at; at++)
        named += *at == ',';
    if (is_open ? n->type->rank < named : n->type->rank != named)
        ek_onnx_fail(c, "%s must have %s%d axes", ek_node_text(c->r->cx, n),
                     is_open ? "at least " : "", named);
    for (char *name; (name = strsep(&rest, ",")) && *name;) {
        char *dots = strstr(name, "..");

        if (dots) {
            *dots = '\0';
            ek_onnx_let_list(c, name, n->type->extents + axis, (size_t)(n->type->rank - named));
            axis += n->type->rank - named;
        } else {
            match_extent(c, n, axis++, name);
        }
    }
}

void ek_onnx_match(ek_onnx_call *c, const char *patterns)
{
    ek_onnx_signature signature = ek_onnx_signature_parse(c->r->arena, patterns);

    EK_EACH (p, &signature.inputs)
        match(c, p->name, p->pattern);
}

static void bind_inputs(ek_onnx_call *c, const ek_onnx_signature *signature)
{
    size_t count = c->node->n_input, i = 0;

    if (count && c->inputs[0] && c->inputs[0]->node)
        bind_first(c, c->inputs[0]->node->type);
    EK_EACH (p, &signature->inputs) {
        size_t first = i, end = p->variadic ? count : EK_MIN(i + 1, count);

        for (; i < end; i++)
            if (c->inputs[i] && c->inputs[i]->node)
                ek_onnx_let_tensor(c,
                                   p->variadic
                                       ? ek_arena_format(c->r->arena, "%s%zu", p->name, i - first)
                                       : p->name,
                                   c->inputs[i]->node);
        if (p->variadic)
            ek_onnx_let_int(c, p->name, (int64_t)(i - first));
        else if (p->optional)
            note_presence(c, p->name, ek_onnx_has(c, p->name));
        match(c, p->name, p->pattern);
    }
}

void ek_onnx_signature_bind(ek_onnx_call *c, const ek_onnx_signature *signature)
{
    bind_inputs(c, signature);
    EK_EACH (p, &signature->attributes) {
        const Ekonnx__Attribute *given = ek_names_find(&c->attributes, p->name);

        if (given && ek_onnx_has(c, p->name))
            ek_onnx_fail(c, "'%s' is both an input and an attribute", p->name);
        if (given || (p->preset && !ek_onnx_has(c, p->name)))
            ek_script_bind(c->r->script, p->name,
                           given ? given_value(c, p, given) : preset_value(c, p));
        if (p->optional)
            note_presence(c, p->name, ek_onnx_has(c, p->name));
    }
    for (size_t i = 0; i < signature->outputs.count && signature->outputs.count > 1; i++)
        note_presence(c, signature->outputs.items[i].name,
                      i < c->node->n_output && *c->node->output[i]);
}
