/* Interning and printing of types. */
#include "ir/types/type.h"

#include <string.h>

static bool same_pointers(const void *a, const void *b, int count)
{
    return count == 0 || memcmp(a, b, (size_t)count * sizeof(void *)) == 0;
}

static bool same_type(const void *stored, const void *wanted)
{
    const ek_type *a = stored, *b = wanted;

    return a->kind == b->kind && a->dtype == b->dtype && a->element == b->element &&
           a->rank == b->rank && a->member_count == b->member_count &&
           a->parameter_count == b->parameter_count &&
           (!a->name || strcmp(a->name, b->name) == 0) &&
           same_pointers((const void *)a->extents, (const void *)b->extents, a->rank) &&
           same_pointers((const void *)a->members, (const void *)b->members, a->member_count);
}

static uint64_t hash_of(const ek_type *type)
{
    uint64_t hash =
        ek_hash_mix(ek_hash_mix(type->kind, type->dtype), (uint64_t)type->parameter_count);

    if (type->name)
        hash = ek_hash_mix(hash, ek_hash_string(type->name));
    if (type->element)
        hash = ek_hash_mix(hash, type->element->hash);
    for (int i = 0; i < type->rank; i++)
        hash = ek_hash_mix(hash, type->extents[i]->hash);
    for (int i = 0; i < type->member_count; i++)
        hash = ek_hash_mix(hash, type->members[i]->hash);
    return hash;
}

static const ek_type *intern(ek_context *cx, ek_type shape)
{
    shape.hash = hash_of(&shape);
    ek_type *type = ek_table_find(&cx->types, shape.hash, &shape, same_type);

    if (type)
        return type;
    type = ek_arena_copy(&cx->arena, &shape, 1, sizeof shape);
    if (shape.name)
        type->name = ek_arena_string(&cx->arena, shape.name, strlen(shape.name));
    type->extents = EK_COPY(&cx->arena, shape.extents, (size_t)shape.rank);
    type->members = EK_COPY(&cx->arena, shape.members, (size_t)shape.member_count);
    ek_table_put(&cx->arena, &cx->types, type->hash, type, same_type, type);
    return type;
}

const ek_type *ek_type_scalar(ek_context *cx, ek_dtype dtype)
{
    return intern(cx, (ek_type){.kind = EK_TYPE_SCALAR, .dtype = dtype});
}

const ek_type *ek_type_variable(ek_context *cx, const char *name)
{
    return intern(cx, (ek_type){.kind = EK_TYPE_VARIABLE, .dtype = EK_UNTYPED, .name = name});
}

const ek_type *ek_type_vector(ek_context *cx, ek_dtype dtype, int lanes)
{
    const ek_size *extent = ek_size_constant(cx, lanes);

    return intern(cx, (ek_type){.kind = EK_TYPE_VECTOR,
                                .dtype = dtype,
                                .element = ek_type_scalar(cx, dtype),
                                .rank = 1,
                                .extents = &extent});
}

const ek_type *ek_type_pointer(ek_context *cx, const ek_type *pointee)
{
    return intern(cx,
                  (ek_type){.kind = EK_TYPE_POINTER, .dtype = pointee->dtype, .element = pointee});
}

const ek_type *ek_type_signature(ek_context *cx, const ek_type *const *members, int parameter_count,
                                 int result_count)
{
    return intern(cx, (ek_type){.kind = EK_TYPE_SIGNATURE,
                                .dtype = EK_UNTYPED,
                                .members = members,
                                .member_count = parameter_count + result_count,
                                .parameter_count = parameter_count});
}

const ek_type *ek_type_tensor_of(ek_context *cx, const ek_type *element, int rank,
                                 const ek_size *const *extents)
{
    return intern(cx, (ek_type){.kind = EK_TYPE_TENSOR,
                                .dtype = element->dtype,
                                .element = element,
                                .rank = rank,
                                .extents = extents});
}

const ek_type *ek_type_tensor(ek_context *cx, ek_dtype dtype, int rank,
                              const ek_size *const *extents)
{
    return ek_type_tensor_of(cx, ek_type_scalar(cx, dtype), rank, extents);
}

const ek_size *ek_type_elements(ek_context *cx, const ek_type *type)
{
    return ek_size_product(cx, type->extents, (size_t)type->rank);
}

const ek_size *ek_type_bytes(ek_context *cx, const ek_type *type)
{
    return ek_size_affine(cx, ek_type_elements(cx, type), ek_dtype_bytes(type->dtype), 0);
}

bool ek_type_is_static(const ek_type *type)
{
    for (int i = 0; i < type->rank; i++)
        if (!ek_size_is_constant(type->extents[i]))
            return false;
    return true;
}

static void print_members(ek_text *out, const ek_type *signature, int start, int stop)
{
    ek_text_put(out, "(");
    for (int i = start; i < stop; i++) {
        ek_text_put(out, i > start ? ", " : "");
        ek_type_print(out, signature->members[i]);
    }
    ek_text_put(out, ")");
}

void ek_type_print(ek_text *out, const ek_type *type)
{
    if (type->element)
        ek_type_print(out, type->element);
    switch (type->kind) {
    case EK_TYPE_NONE:
        break;
    case EK_TYPE_SCALAR:
        ek_text_put(out, ek_dtype_name(type->dtype));
        break;
    case EK_TYPE_VARIABLE:
        ek_text_format(out, "?%s", type->name);
        break;
    case EK_TYPE_VECTOR:
    case EK_TYPE_TENSOR:
        ek_text_put(out, type->kind == EK_TYPE_VECTOR ? "<" : "[");
        for (int i = 0; i < type->rank; i++) {
            ek_text_put(out, i ? ", " : "");
            ek_size_print(out, type->extents[i], NULL, EK_BINDS_OR);
        }
        ek_text_put(out, type->kind == EK_TYPE_VECTOR ? ">" : "]");
        break;
    case EK_TYPE_POINTER:
        ek_text_put(out, "*");
        break;
    case EK_TYPE_SIGNATURE:
        print_members(out, type, 0, type->parameter_count);
        ek_text_put(out, " -> ");
        print_members(out, type, type->parameter_count, type->member_count);
        break;
    }
}

const char *ek_type_text(ek_context *cx, const ek_type *type)
{
    ek_text text = {.arena = &cx->scratch};

    ek_type_print(&text, type);
    return ek_text_get(&text);
}
