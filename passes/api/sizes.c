/* Public sizes. */
#include <inttypes.h>
#include <string.h>

#include "passes/api/handle.h"
#include "passes/api/types.h"

ek_status ek_size_check(ek_context *cx, const ek_size *size)
{
    EK_NEED(cx, size);
    if (!ek_table_holds(&cx->sizes, size->hash, size))
        return EK_REFUSE(cx, "a size belongs to another context");
    if (size->indices || size->has_variables || size->kind == EK_SIZE_UNKNOWN)
        return EK_REFUSE(cx, "the size '%s' depends on more than dims", ek_size_text(cx, size));
    return EK_OK;
}

static ek_status give_size(ek_context *cx, const ek_size *made, const ek_size **size)
{
    EK_NEED(cx, size);
    if (made->kind == EK_SIZE_UNKNOWN)
        return ek_error(cx, EK_NOWHERE, "this is past a limit on sizes: 2^63, or nesting of %d",
                        EK_MAX_NESTING);
    *size = made;
    return EK_OK;
}

ek_status ek_constant_size_get(ek_context *context, int64_t value, const ek_size **size)
{
    EK_ENTRY(context, context, give_size(context, ek_size_constant(context, value), size));
}

static ek_status get_dim(ek_context *cx, const char *name, int64_t low, int64_t high,
                         const ek_size **size)
{
    EK_NEED_NAME(cx, name);
    if (low < 0 || low > high)
        return EK_REFUSE(cx, "the dim '%s' cannot run from %" PRId64 " to %" PRId64, name, low,
                         high);
    return give_size(cx, ek_size_dim(cx, name, low, high), size);
}

ek_status ek_dim_size_get(ek_context *context, const char *name, int64_t low, int64_t high,
                          const ek_size **size)
{
    EK_ENTRY(context, context, get_dim(context, name, low, high, size));
}

static ek_status get_binary(ek_context *cx, const char *operation, const ek_size *a,
                            const ek_size *b, const ek_size **size)
{
    static const struct {
        const char *name;
        const ek_size *(*apply)(ek_context *cx, const ek_size *a, const ek_size *b);
    } operations[] = {
        {"+", ek_size_add}, {"-", ek_size_sub},       {"*", ek_size_mul},       {"//", ek_size_div},
        {"%", ek_size_mod}, {"minimum", ek_size_min}, {"maximum", ek_size_max},
    };

    EK_NEED(cx, operation);
    EK_TRY(ek_size_check(cx, a));
    EK_TRY(ek_size_check(cx, b));
    for (size_t i = 0; i < EK_COUNT(operations); i++)
        if (strcmp(operations[i].name, operation) == 0)
            return give_size(cx, operations[i].apply(cx, a, b), size);
    return EK_REFUSE(cx, "sizes have no operation '%s'", operation);
}

ek_status ek_binary_size_get(ek_context *context, const char *operation, const ek_size *a,
                             const ek_size *b, const ek_size **size)
{
    EK_ENTRY(context, context, get_binary(context, operation, a, b, size));
}

int64_t ek_size_get_low(const ek_size *size)
{
    return size ? size->range.low : 0;
}

int64_t ek_size_get_high(const ek_size *size)
{
    return size ? size->range.high : 0;
}

typedef struct named_values {
    ek_context *cx;
    const char *const *names;
    const int64_t *values;
    size_t count;
    const ek_size *lacking;
} named_values;

static const ek_size *value_of_dim(const ek_size *dim, void *user)
{
    named_values *given = user;

    for (size_t i = 0; i < given->count; i++)
        if (given->names[i] && strcmp(given->names[i], dim->name) == 0 &&
            given->values[i] >= dim->range.low && given->values[i] <= dim->range.high)
            return ek_size_constant(given->cx, given->values[i]);
    return given->lacking = dim;
}

static ek_status compute(ek_context *cx, const ek_size *size, const char *const *names,
                         const int64_t *values, size_t count, int64_t *value)
{
    named_values given = {cx, names, values, count, NULL};

    EK_TRY(ek_size_check(cx, size));
    EK_NEED(cx, value);
    if (count) {
        EK_NEED(cx, names);
        EK_NEED(cx, values);
    }
    EK_TRY(give_size(cx, ek_size_map(cx, size, value_of_dim, &given), &size));
    if (given.lacking)
        return EK_REFUSE(cx, "the dim '%s' needs a value in %" PRId64 "..=%" PRId64,
                         given.lacking->name, given.lacking->range.low, given.lacking->range.high);
    *value = size->value;
    return EK_OK;
}

ek_status ek_size_compute(ek_context *context, const ek_size *size, const char *const *names,
                          const int64_t *values, size_t count, int64_t *value)
{
    EK_ENTRY(context, context, compute(context, size, names, values, count, value));
}

ek_status ek_text_give(ek_context *cx, const char *made, const char **text)
{
    const char *kept = ek_names_find(&cx->texts, made);

    EK_NEED(cx, text);
    if (!kept) {
        kept = ek_arena_string(&cx->arena, made, strlen(made));
        ek_names_put(&cx->arena, &cx->texts, kept, kept);
    }
    *text = kept;
    return EK_OK;
}

static ek_status get_size_text(ek_context *cx, const ek_size *size, const char **text)
{
    EK_TRY(ek_size_check(cx, size));
    return ek_text_give(cx, ek_size_text(cx, size), text);
}

ek_status ek_size_get_text(ek_context *context, const ek_size *size, const char **text)
{
    EK_ENTRY(context, context, get_size_text(context, size, text));
}
