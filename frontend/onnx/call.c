/* What an operator's function can do: run statements, read and bind names, and give up. */
#include <inttypes.h>
#include <string.h>

#include "frontend/onnx/operator.h"
#include "ir/print/print.h"

enum { MOST_ITEMS = 1 << 16 };

#define FORMAT(text, c)                          \
    ek_text text = {.arena = (c)->r->arena};     \
    va_list arguments;                           \
    va_start(arguments, format);                 \
    ek_text_vformat(&(text), format, arguments); \
    va_end(arguments)

void ek_onnx_try(ek_onnx_call *c, ek_status status)
{
    if (status != EK_OK)
        longjmp(c->escape, 1);
}

void ek_onnx_fail(ek_onnx_call *c, const char *format, ...)
{
    FORMAT(message, c);
    ek_error(c->r->cx, c->loc, "%s", ek_text_get(&message));
    longjmp(c->escape, 1);
}

void ek_onnx_object(ek_onnx_call *c, const char *format, ...)
{
    FORMAT(what, c);
    ek_onnx_unsupported(c->r, ek_arena_format(c->r->arena, "%s %s", c->name, ek_text_get(&what)),
                        c->label);
    c->spoiled = true;
}

void ek_onnx_refuse(ek_onnx_call *c, const char *format, ...)
{
    FORMAT(what, c);
    ek_onnx_object(c, "%s", ek_text_get(&what));
    longjmp(c->escape, 1);
}

static ek_value get(ek_onnx_call *c, const char *name)
{
    return ek_script_get(c->r->script, name);
}

static void repeat(ek_onnx_call *c, ek_text *out, const char *counter, const char *text,
                   size_t length)
{
    ek_value value = get(c, counter);
    int64_t count = value.kind == EK_VALUE_LIST ? value.list->count : value.scalar.i;

    for (int64_t number = 0; number < count; number++)
        for (size_t i = 0; i < length; i++)
            if (text[i] == '#')
                ek_text_format(out, "%" PRId64, number);
            else
                ek_text_append(out, text + i, 1);
}

/* Writes out the repetition that starts after a `$`, and returns what follows it. */
static const char *expand(ek_onnx_call *c, ek_text *out, const char *at)
{
    if (*at != '(') {
        repeat(c, out, *at == 'a' ? "before" : "after", *at == 'a' ? "a#, " : "z#, ", 4);
        return at + 1;
    }

    const char *colon = strchr(at, ':'), *end = colon;
    for (int depth = 1; depth; depth += (*end == '(') - (*end == ')'))
        end++;
    repeat(c, out, ek_arena_string(c->r->arena, at + 1, (size_t)(colon - at - 1)), colon + 1,
           (size_t)(end - colon - 1));
    return end + 1;
}

void ek_onnx_run(ek_onnx_call *c, const char *statements)
{
    ek_text out = {.arena = c->r->arena};

    for (const char *mark; (mark = strchr(statements, '$'));) {
        ek_text_append(&out, statements, (size_t)(mark - statements));
        statements = expand(c, &out, mark + 1);
    }
    ek_text_put(&out, statements);
    ek_onnx_try(c, ek_script_run(c->r->script, ek_text_get(&out)));
}

void ek_onnx_say(ek_onnx_call *c, const char *format, ...)
{
    FORMAT(statements, c);
    ek_onnx_run(c, ek_text_get(&statements));
}

void ek_onnx_need(ek_onnx_call *c, const char *condition, const char *otherwise)
{
    ek_onnx_say(c, "needed = %s;", condition);
    if (!ek_require(c->r->script->inference, c->loc, ek_onnx_tensor(c, "needed")->body))
        ek_onnx_fail(c, "%s", otherwise);
}

bool ek_onnx_has(ek_onnx_call *c, const char *name)
{
    return get(c, name).kind != EK_VALUE_BAD;
}

const char *ek_onnx_string(ek_onnx_call *c, const char *name)
{
    return get(c, name).kind == EK_VALUE_STRING ? get(c, name).string : "";
}

bool ek_onnx_is(ek_onnx_call *c, const char *name, const char *string)
{
    return strcmp(ek_onnx_string(c, name), string) == 0;
}

ek_node *ek_onnx_tensor(ek_onnx_call *c, const char *name)
{
    ek_value value = get(c, name);

    if (value.kind != EK_VALUE_TENSOR)
        ek_onnx_fail(c, "it needs a tensor for '%s'", name);
    return value.tensor;
}

const ek_type *ek_onnx_type(ek_onnx_call *c, const char *name)
{
    return ek_onnx_tensor(c, name)->type;
}

static const ek_onnx_known *insist_on_known(ek_onnx_call *c, const char *name)
{
    for (;;) {
        const ek_onnx_known *known = ek_onnx_fold(c->r, ek_onnx_tensor(c, name));

        if (!known->obstacle && known->count <= MOST_ITEMS)
            return known;
        if (!known->obstacle || known->obstacle->op->kind != EK_OP_INPUT)
            ek_onnx_refuse(c, "whose '%s' is not known before the run", name);
        ek_onnx_try(c, ek_onnx_fix_input(c->r, c->loc, known->obstacle));
    }
}

static const ek_expr *element_of(ek_onnx_call *c, const char *name, ek_value value)
{
    ek_dtype dtype = value.dtype == EK_LITERAL_INT     ? EK_I64
                     : value.dtype == EK_LITERAL_FLOAT ? EK_F64
                                                       : value.dtype;

    if (value.kind == EK_VALUE_SIZE)
        return ek_expr_size(c->r->m, value.size);
    if (value.kind != EK_VALUE_CONSTANT)
        ek_onnx_fail(c, "'%s' passes the limit on sizes, 2^63", name);
    return ek_expr_constant(c->r->m, dtype, value.scalar);
}

ek_exprs ek_onnx_elements(ek_onnx_call *c, const char *name)
{
    ek_arena *arena = c->r->arena;
    ek_value value = get(c, name);
    ek_exprs elements = {0};

    if (value.kind == EK_VALUE_TENSOR) {
        if (ek_size_is(ek_type_elements(c->r->cx, value.tensor->type), 0))
            return elements;

        const ek_onnx_known *known = insist_on_known(c, name);
        for (int64_t i = 0; i < known->count; i++)
            EK_PUSH(arena, &elements, ek_onnx_known_at(c->r->m, known, i));
    } else if (value.kind == EK_VALUE_LIST) {
        EK_EACH (item, value.list)
            EK_PUSH(arena, &elements, element_of(c, name, *item));
    } else if (value.kind != EK_VALUE_BAD) {
        EK_PUSH(arena, &elements, element_of(c, name, value));
    }
    return elements;
}

ek_sizes ek_onnx_sizes(ek_onnx_call *c, const char *name)
{
    ek_exprs elements = ek_onnx_elements(c, name);
    ek_sizes sizes = {0};

    EK_EACH (e, &elements) {
        const ek_size *size = ek_onnx_exact_size(c->r->cx, *e);

        if (!size)
            ek_onnx_refuse(c, "whose '%s' holds %s, which is no size", name,
                           ek_expr_text(c->r->cx, *e, NULL));
        EK_PUSH(c->r->arena, &sizes, size);
    }
    return sizes;
}

static void need_one(ek_onnx_call *c, const char *name, size_t count)
{
    if (count != 1)
        ek_onnx_fail(c, "'%s' must be one number, but has %zu", name, count);
}

const ek_size *ek_onnx_size(ek_onnx_call *c, const char *name)
{
    ek_sizes sizes = ek_onnx_sizes(c, name);

    need_one(c, name, sizes.count);
    return sizes.items[0];
}

int64_t ek_onnx_constant(ek_onnx_call *c, const ek_size *size)
{
    if (!ek_size_is_constant(size))
        ek_onnx_refuse(c, "where %s varies (-D can fix a size)", ek_size_text(c->r->cx, size));
    return size->value;
}

int64_t ek_onnx_int(ek_onnx_call *c, const char *name)
{
    return ek_onnx_constant(c, ek_onnx_size(c, name));
}

double ek_onnx_real_at(ek_onnx_call *c, const char *name, size_t position)
{
    const ek_expr *e = ek_onnx_elements(c, name).items[position];

    if (e->kind != EK_EXPR_CONSTANT)
        ek_onnx_refuse(c, "whose '%s' varies (-D can fix a size)", name);
    return ek_expr_convert(c->r->m, EK_F64, e)->value.f;
}

double ek_onnx_real(ek_onnx_call *c, const char *name)
{
    need_one(c, name, ek_onnx_elements(c, name).count);
    return ek_onnx_real_at(c, name, 0);
}

const ek_expr *ek_onnx_peek(ek_onnx_call *c, const char *name)
{
    const ek_node *n = ek_onnx_has(c, name) ? ek_onnx_tensor(c, name) : NULL;

    return n && ek_size_is(ek_type_elements(c->r->cx, n->type), 1) ? ek_node_uniform_value(n)
                                                                   : NULL;
}

int ek_onnx_axis(ek_onnx_call *c, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        ek_onnx_fail(c, "there is no axis %" PRId64 " among %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

int ek_onnx_axes(ek_onnx_call *c, const char *name, int rank, int *axes)
{
    ek_sizes listed = ek_onnx_sizes(c, name);
    uint64_t seen = 0;
    int count = 0;

    if (rank > EK_MAX_RANK)
        ek_onnx_fail(c, "a rank of %d passes the limit on rank, %d", rank, EK_MAX_RANK);
    EK_EACH (size, &listed) {
        int axis = ek_onnx_axis(c, ek_onnx_constant(c, *size), rank);

        if (seen & EK_INDEX_BIT(axis))
            ek_onnx_fail(c, "'%s' lists axis %d twice", name, axis);
        seen |= EK_INDEX_BIT(axis);
        axes[count++] = axis;
    }
    return count;
}

ek_dtype ek_onnx_dtype(ek_onnx_call *c, const char *name)
{
    ek_onnx_element element = ek_onnx_element_get(ek_onnx_int(c, name));

    if (element.dtype == EK_UNTYPED || element.bits)
        ek_onnx_refuse(c, "with %s=%s", name, element.name);
    return element.dtype;
}

void ek_onnx_let(ek_onnx_call *c, const char *name, const ek_size *size)
{
    if (size->kind == EK_SIZE_UNKNOWN)
        ek_onnx_fail(c, "a size passes the limit of 2^63");
    ek_script_bind(c->r->script, name,
                   ek_size_is_constant(size) ? ek_value_from_int(size->value)
                                             : ek_value_from_size(size));
}

void ek_onnx_let_int(ek_onnx_call *c, const char *name, int64_t value)
{
    ek_script_bind(c->r->script, name, ek_value_from_int(value));
}

void ek_onnx_let_real(ek_onnx_call *c, const char *name, double value)
{
    ek_script_bind(c->r->script, name,
                   (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_FLOAT, .scalar.f = value});
}

void ek_onnx_let_bool(ek_onnx_call *c, const char *name, bool value)
{
    ek_script_bind(c->r->script, name, ek_value_from_bool(value));
}

void ek_onnx_let_list(ek_onnx_call *c, const char *name, const ek_size *const *sizes, size_t count)
{
    ek_value *items = EK_NEW(c->r->arena, ek_value, count);

    for (size_t i = 0; i < count; i++) {
        ek_onnx_let(c, name, sizes[i]);
        items[i] = get(c, name);
    }
    ek_script_bind(c->r->script, name, ek_script_list(c->r->script, items, count));
}

void ek_onnx_let_tensor(ek_onnx_call *c, const char *name, ek_node *n)
{
    ek_script_bind(c->r->script, name, ek_value_from_tensor(n));
}

void ek_onnx_let_dtype(ek_onnx_call *c, const char *name, ek_dtype dtype)
{
    ek_script_bind(c->r->script, name,
                   (ek_value){EK_VALUE_ELEMENT, .element = ek_type_scalar(c->r->cx, dtype)});
}

void ek_onnx_around(ek_onnx_call *c, const ek_type *type, int axis)
{
    ek_onnx_let_int(c, "axis", axis);
    ek_onnx_let(c, "K", type->extents[axis]);
    ek_onnx_let_list(c, "before", type->extents, (size_t)axis);
    ek_onnx_let_list(c, "after", type->extents + axis + 1, (size_t)(type->rank - axis - 1));
}

void ek_onnx_along_axis(ek_onnx_call *c)
{
    const ek_type *type = c->inputs[0]->node->type;

    ek_onnx_around(c, type, ek_onnx_axis(c, ek_onnx_int(c, "axis"), type->rank));
}
