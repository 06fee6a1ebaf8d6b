/* Reads sizes and types. Each is made afresh, and so is interned in the reading context. */
#include <limits.h>
#include <string.h>

#include "ir/bytecode/decoder.h"
#include "ir/types/name.h"
#include "ir/types/size_internal.h"

/* As source spells one after its `?`: a word, and then any numbers, each after a dot. */
static const char *take_variable(ek_decoder *d)
{
    const char *name = ek_take_string(d), *at = name + strcspn(name, ".");
    bool good = ek_name_is_word(ek_arena_string(d->arena, name, (size_t)(at - name)));

    for (size_t digits; good && *at; at += 1 + digits) {
        digits = strspn(at + 1, "0123456789");
        good = *at == '.' && digits;
    }
    EK_EXPECT(d, good, "no variable can be called '%s'", name);
    return name;
}

static const ek_size *take_dim(ek_decoder *d)
{
    const char *name = ek_take_string(d);
    int64_t low = (int64_t)ek_take_number(d, INT64_MAX);
    int64_t high = (int64_t)ek_take_number(d, INT64_MAX);

    EK_EXPECT(d, low <= high, "the range of '%s' is empty", name);
    EK_EXPECT(d, !d->m || d->declares_dims, "the dim '%s' is not declared", name);

    const ek_size *dim = ek_size_dim(d->cx, name, low, high);
    const ek_size *narrowed = d->m ? d->options->narrow(dim, d->options->user) : dim;
    if (!narrowed)
        ek_decoder_abandon(d);
    d->keeps_decisions &= narrowed == dim;
    if (d->m && narrowed->kind == EK_SIZE_DIM)
        EK_PUSH(d->lasting, &d->m->dims, narrowed);
    return narrowed;
}

static const ek_size *take_part(ek_decoder *d)
{
    const ek_size *part = ek_take_size(d);

    EK_EXPECT(d, part, "a size is missing");
    return part;
}

static const ek_size *take_sum(ek_decoder *d)
{
    const ek_size *sum = ek_size_constant(d->cx, ek_take_signed(d));

    for (size_t left = ek_take_count(d, EK_MAX_TERMS); left > 0; left--) {
        int64_t factor = ek_take_signed(d);

        sum = ek_size_add_scaled(d->cx, sum, factor, take_part(d));
    }
    return ek_size_rejoin(d->cx, sum);
}

static const ek_size *take_operation(ek_decoder *d, ek_size_kind kind)
{
    size_t count = ek_take_count(d, kind == EK_SIZE_PRODUCT ? EK_MAX_ATOMS : 2);

    EK_EXPECT(d, count >= 2, "an operation on sizes lacks an operand");
    const ek_size *size = take_part(d);
    while (--count)
        size = ek_size_combine(d->cx, kind, size, take_part(d));
    return size;
}

static const void *define_size(ek_decoder *d)
{
    ek_size_kind kind = ek_take_kind(d, &ek_size_words);

    switch (kind) {
    case EK_SIZE_INDEX:
        return ek_size_index(d->cx, (int)ek_take_number(d, EK_MAX_INDICES - 1), NULL);
    case EK_SIZE_DIM:
        return take_dim(d);
    case EK_SIZE_VARIABLE:
        return ek_size_variable(d->cx, take_variable(d));
    case EK_SIZE_CONSTANT:
        return ek_size_constant(d->cx, ek_take_signed(d));
    case EK_SIZE_UNKNOWN:
        return ek_size_unknown(d->cx);
    case EK_SIZE_SUM:
        return take_sum(d);
    default:
        return take_operation(d, kind);
    }
}

const ek_size *ek_take_size(ek_decoder *d)
{
    return ek_take_shared(d, EK_POOL_SIZE, define_size);
}

const ek_size *ek_take_extent(ek_decoder *d)
{
    const ek_size *extent = ek_take_size(d);

    EK_EXPECT(d, !extent || !extent->indices, "an extent depends on an index");

    /* In a module that is for `shapes`, which can say where. */
    EK_EXPECT(d, d->m || !extent || extent->range.high >= 0, "an extent is negative");
    return extent;
}

static const ek_type *take_member(ek_decoder *d)
{
    const ek_type *type = ek_take_type(d);

    EK_EXPECT(d, type, "a type is missing");
    return type;
}

static const ek_type *take_scalar(ek_decoder *d)
{
    const char *name = ek_take_string(d);
    ek_dtype dtype;

    EK_EXPECT(d, ek_dtype_find(name, &dtype), "'%s' is no element type", name);
    return ek_type_scalar(d->cx, dtype);
}

static const ek_type *take_vector(ek_decoder *d)
{
    const ek_type *element = take_member(d);
    int lanes = (int)ek_take_number(d, INT_MAX);

    EK_EXPECT(d, element->kind == EK_TYPE_SCALAR && lanes, "a vector is not of some scalars");
    return ek_type_vector(d->cx, element->dtype, lanes);
}

static const ek_type *take_tensor(ek_decoder *d)
{
    const ek_type *element = take_member(d);
    int rank = (int)ek_take_count(d, EK_MAX_RANK);
    const ek_size *extents[EK_MAX_RANK];

    EK_EXPECT(d, element->kind == EK_TYPE_SCALAR || element->kind == EK_TYPE_VARIABLE,
              "a tensor's elements are not scalars");
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = ek_take_extent(d);
        EK_EXPECT(d, extents[axis], "an extent is missing");
    }
    return ek_type_tensor_of(d->cx, element, rank, extents);
}

static const ek_type *take_signature(ek_decoder *d)
{
    size_t count = ek_take_count(d, INT_MAX), parameters = ek_take_number(d, count);
    EK_LIST(const ek_type *) members = {0};

    while (members.count < count) {
        const ek_type *member = take_member(d);

        EK_PUSH(d->arena, &members, member);
    }
    return ek_type_signature(d->cx, members.items, (int)parameters, (int)(count - parameters));
}

static const void *define_type(ek_decoder *d)
{
    switch (ek_take_kind(d, &ek_type_words)) {
    case EK_TYPE_SCALAR:
        return take_scalar(d);
    case EK_TYPE_VARIABLE:
        return ek_type_variable(d->cx, take_variable(d));
    case EK_TYPE_VECTOR:
        return take_vector(d);
    case EK_TYPE_TENSOR:
        return take_tensor(d);
    case EK_TYPE_POINTER:
        return ek_type_pointer(d->cx, take_member(d));
    default:
        return take_signature(d);
    }
}

const ek_type *ek_take_type(ek_decoder *d)
{
    return ek_take_shared(d, EK_POOL_TYPE, define_type);
}

static void take_lone_type(ek_decoder *d, void *type)
{
    *(const ek_type **)type = take_member(d);
}

ek_status ek_bytecode_read_type(ek_context *cx, const char *path, ek_bytes bytes,
                                const ek_type **type)
{
    const ek_type *found = NULL;

    EK_TRY(ek_decode(&(ek_decoder){.cx = cx}, path, bytes, "type", take_lone_type, (void *)&found));
    *type = found;
    return EK_OK;
}
