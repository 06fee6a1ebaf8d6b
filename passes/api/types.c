/* Public types. */
#include "passes/api/types.h"

#include "passes/api/handle.h"

/* Types share parts, so a few calls could otherwise make one that takes for ever to print. */
enum { MOST_PARTS = 1 << 16 };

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
    return ek_text_give(cx, ek_type_text(cx, type), text);
}

ek_status ek_type_get_text(ek_context *context, const ek_type *type, const char **text)
{
    EK_ENTRY(context, context, get_type_text(context, type, text));
}
