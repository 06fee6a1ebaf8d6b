/* Public sizes and types. */
#include "passes/api/types.h"

#include <inttypes.h>
#include <string.h>

#include "passes/api/handle.h"

/* Types share parts, so a few calls could otherwise make one that takes for ever to print. */
enum { MOST_PARTS = 1 << 16 };

ek_status ek_size_check(ek_context *cx, const ek_size *size)
{
    EK_NEED(cx, size);
    if (!ek_table_holds(&cx->sizes, size->hash, size))
        return EK_REFUSE(cx, "a size belongs to another context");
    if (size->indices || size->has_variables || size->kind == EK_SIZE_UNKNOWN)
        return EK_REFUSE(cx, "the size '%s' depends on more than dims", ek_size_text(cx, size));
    return EK_OK;
}

ek_status ek_type_check(ek_context *cx, const ek_type *type)
{
    EK_NEED(cx, type);
    if (!ek_table_holds(&cx->types, type->hash, type))
        return EK_REFUSE(cx, "a type belongs to another context");
    return EK_OK;
}

ek_status ek_dtype_check(ek_context *cx, ek_dtype dtype)
{
    return ek_dtype_get_name(dtype) ? EK_OK : EK_REFUSE(cx, "%d is no element type", (int)dtype);
}

const char *ek_dtype_get_name(ek_dtype dtype)
{
    return (unsigned)dtype < EK_DTYPE_COUNT ? ek_dtype_name(dtype) : NULL;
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

/* Keeps one copy of each text, so that asking again costs no memory. */
static ek_status give_text(ek_context *cx, const char *made, const char **text)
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
    return give_text(cx, ek_size_text(cx, size), text);
}

ek_status ek_size_get_text(ek_context *context, const ek_size *size, const char **text)
{
    EK_ENTRY(context, context, get_size_text(context, size, text));
}

static bool is_within_limits(const ek_type *type, int depth, int *parts)
{
    bool within = depth <= EK_MAX_NESTING && ++*parts <= MOST_PARTS &&
                  (!type->element || is_within_limits(type->element, depth + 1, parts));

    for (int i = 0; within && i < type->member_count; i++)
        within = is_within_limits(type->members[i], depth + 1, parts);
    return within;
}

static ek_status give_type(ek_context *cx, const ek_type *made, const ek_type **type)
{
    EK_NEED(cx, type);
    if (!is_within_limits(made, 1, &(int){0}))
        return ek_error(cx, EK_NOWHERE, "this is past a limit on types: nesting of %d, or %d parts",
                        EK_MAX_NESTING, MOST_PARTS);
    *type = made;
    return EK_OK;
}

static ek_status get_scalar(ek_context *cx, ek_dtype dtype, const ek_type **type)
{
    EK_TRY(ek_dtype_check(cx, dtype));
    return give_type(cx, ek_type_scalar(cx, dtype), type);
}

ek_status ek_scalar_type_get(ek_context *context, ek_dtype dtype, const ek_type **type)
{
    EK_ENTRY(context, context, get_scalar(context, dtype, type));
}

static ek_status get_vector(ek_context *cx, ek_dtype dtype, int lanes, const ek_type **type)
{
    EK_TRY(ek_dtype_check(cx, dtype));
    if (lanes < 1)
        return EK_REFUSE(cx, "a vector cannot have %d lanes", lanes);
    return give_type(cx, ek_type_vector(cx, dtype, lanes), type);
}

ek_status ek_vector_type_get(ek_context *context, ek_dtype dtype, int lanes, const ek_type **type)
{
    EK_ENTRY(context, context, get_vector(context, dtype, lanes, type));
}

static ek_status get_tensor(ek_context *cx, ek_dtype dtype, int rank, const ek_size *const *extents,
                            const ek_type **type)
{
    EK_TRY(ek_dtype_check(cx, dtype));
    if (rank < 0 || rank > EK_MAX_RANK)
        return EK_REFUSE(cx, "a tensor cannot have rank %d; the limit is %d", rank, EK_MAX_RANK);
    for (int axis = 0; axis < rank; axis++) {
        EK_NEED(cx, extents);
        EK_TRY(ek_size_check(cx, extents[axis]));
        if (extents[axis]->range.high < 0)
            return EK_REFUSE(cx, "axis %d has extent %s, which is negative", axis,
                             ek_size_text(cx, extents[axis]));
    }
    return give_type(cx, ek_type_tensor(cx, dtype, rank, extents), type);
}

ek_status ek_tensor_type_get(ek_context *context, ek_dtype dtype, int rank,
                             const ek_size *const *extents, const ek_type **type)
{
    EK_ENTRY(context, context, get_tensor(context, dtype, rank, extents, type));
}

static ek_status get_pointer(ek_context *cx, const ek_type *pointee, const ek_type **type)
{
    EK_TRY(ek_type_check(cx, pointee));
    return give_type(cx, ek_type_pointer(cx, pointee), type);
}

ek_status ek_pointer_type_get(ek_context *context, const ek_type *pointee, const ek_type **type)
{
    EK_ENTRY(context, context, get_pointer(context, pointee, type));
}

typedef EK_LIST(const ek_type *) type_list;

static ek_status add_members(ek_context *cx, const ek_type *const *types, size_t count,
                             type_list *members)
{
    if (count > MOST_PARTS)
        return ek_error(cx, EK_NOWHERE, "the limit on the parts of a type is %d", MOST_PARTS);
    for (size_t i = 0; i < count; i++) {
        EK_NEED(cx, types);
        EK_TRY(ek_type_check(cx, types[i]));
        EK_PUSH(&cx->scratch, members, types[i]);
    }
    return EK_OK;
}

static ek_status get_signature(ek_context *cx, const ek_type *const *parameters,
                               size_t parameter_count, const ek_type *const *results,
                               size_t result_count, const ek_type **type)
{
    type_list members = {0};

    EK_TRY(add_members(cx, parameters, parameter_count, &members));
    EK_TRY(add_members(cx, results, result_count, &members));
    return give_type(
        cx, ek_type_signature(cx, members.items, (int)parameter_count, (int)result_count), type);
}

ek_status ek_signature_type_get(ek_context *context, const ek_type *const *parameters,
                                size_t parameter_count, const ek_type *const *results,
                                size_t result_count, const ek_type **type)
{
    EK_ENTRY(context, context,
             get_signature(context, parameters, parameter_count, results, result_count, type));
}

ek_type_kind ek_type_get_kind(const ek_type *type)
{
    return type ? type->kind : EK_TYPE_NONE;
}

uint64_t ek_type_get_hash(const ek_type *type)
{
    return type ? type->hash : 0;
}

ek_dtype ek_type_get_dtype(const ek_type *type)
{
    return type && ek_dtype_get_name(type->dtype) ? type->dtype : EK_NO_DTYPE;
}

const ek_type *ek_type_get_element(const ek_type *type)
{
    return type ? type->element : NULL;
}

int ek_type_get_rank(const ek_type *type)
{
    return type ? type->rank : 0;
}

const ek_size *ek_type_get_extent(const ek_type *type, int axis)
{
    if (!type || axis < -type->rank || axis >= type->rank)
        return NULL;
    return type->extents[axis < 0 ? axis + type->rank : axis];
}

const ek_type *ek_type_get_parameter(const ek_type *type, size_t position)
{
    return type && position < (size_t)type->parameter_count ? type->members[position] : NULL;
}

const ek_type *ek_type_get_result(const ek_type *type, size_t position)
{
    if (!type || position >= (size_t)(type->member_count - type->parameter_count))
        return NULL;
    return type->members[(size_t)type->parameter_count + position];
}

static ek_status get_type_text(ek_context *cx, const ek_type *type, const char **text)
{
    EK_TRY(ek_type_check(cx, type));
    return give_text(cx, ek_type_text(cx, type), text);
}

ek_status ek_type_get_text(ek_context *context, const ek_type *type, const char **text)
{
    EK_ENTRY(context, context, get_type_text(context, type, text));
}
