/* Writes the values that bytecode is made of. */
#include "ir/bytecode/encoder.h"

#include <assert.h>
#include <string.h>

void ek_put_number(ek_encoder *e, uint64_t number)
{
    do {
        uint8_t byte = (uint8_t)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));

        ek_text_append(&e->out, &byte, 1);
        number >>= 7;
    } while (number);
}

static void put_signed(ek_encoder *e, int64_t value)
{
    ek_put_number(e, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put_bytes(ek_encoder *e, const void *bytes, size_t size)
{
    ek_put_number(e, size);
    ek_text_append(&e->out, bytes, size);
}

/* True if the value is new: its definition must follow, and then end_definition(). */
static bool put_reference(ek_encoder *e, ek_pool pool, const void *value)
{
    const uint64_t *known = !value                   ? NULL
                            : pool == EK_POOL_STRING ? ek_names_find(&e->defined[pool], value)
                                                     : ek_pointers_find(&e->defined[pool], value);

    ek_put_number(e, known ? *known : value ? EK_REFERENCE_NEW : EK_REFERENCE_NONE);
    return value && !known;
}

static void end_definition(ek_encoder *e, ek_pool pool, const void *value)
{
    uint64_t *reference = EK_NEW(e->arena, uint64_t, 1);

    *reference = EK_REFERENCE_FIRST + e->defined[pool].count;
    if (pool == EK_POOL_STRING)
        ek_names_put(e->arena, &e->defined[pool], value, reference);
    else
        ek_pointers_put(e->arena, &e->defined[pool], value, reference);
}

void ek_put_string(ek_encoder *e, const char *string)
{
    if (!put_reference(e, EK_POOL_STRING, string))
        return;
    put_bytes(e, string, strlen(string));
    end_definition(e, EK_POOL_STRING, string);
}

static void put_kind(ek_encoder *e, const ek_vocabulary *vocabulary, unsigned kind)
{
    assert(kind < vocabulary->count);
    ek_put_string(e, vocabulary->words[kind]);
}

static void put_source(ek_encoder *e, const ek_source *source)
{
    if (!put_reference(e, EK_POOL_SOURCE, source))
        return;
    ek_put_string(e, source->path);
    ek_put_string(e, source->part);
    put_bytes(e, source->text ? source->text : "", source->text ? source->length : 0);
    end_definition(e, EK_POOL_SOURCE, source);
}

void ek_put_loc(ek_encoder *e, ek_loc loc)
{
    put_source(e, loc.source);
    if (!loc.source)
        return;
    ek_put_number(e, loc.offset);
    ek_put_number(e, loc.line);
    if (!put_reference(e, EK_POOL_CALL, loc.call))
        return;
    ek_put_string(e, loc.call->callee);
    ek_put_loc(e, loc.call->loc);
    end_definition(e, EK_POOL_CALL, loc.call);
}

/* An index goes without its extent, which its statement gives. */
void ek_put_size(ek_encoder *e, const ek_size *size)
{
    if (!put_reference(e, EK_POOL_SIZE, size))
        return;
    put_kind(e, &ek_size_words, size->kind);
    if (size->kind == EK_SIZE_INDEX)
        ek_put_number(e, (uint64_t)size->value);
    if (size->kind == EK_SIZE_DIM || size->kind == EK_SIZE_VARIABLE)
        ek_put_string(e, size->name);
    if (size->kind == EK_SIZE_DIM) {
        ek_put_number(e, (uint64_t)size->range.low);
        ek_put_number(e, (uint64_t)size->range.high);
    }
    if (size->kind == EK_SIZE_CONSTANT || size->kind == EK_SIZE_SUM)
        put_signed(e, size->value);
    if (size->count)
        ek_put_number(e, size->count);
    for (size_t i = 0; i < size->count; i++) {
        if (size->kind == EK_SIZE_SUM)
            put_signed(e, size->parts[i].factor);
        ek_put_size(e, size->parts[i].size);
    }
    end_definition(e, EK_POOL_SIZE, size);
}

void ek_put_type(ek_encoder *e, const ek_type *type)
{
    if (!put_reference(e, EK_POOL_TYPE, type))
        return;
    put_kind(e, &ek_type_words, type->kind);
    if (type->kind == EK_TYPE_SCALAR)
        ek_put_string(e, ek_dtype_name(type->dtype));
    if (type->kind == EK_TYPE_VARIABLE)
        ek_put_string(e, type->name);
    if (type->element)
        ek_put_type(e, type->element);
    if (type->kind == EK_TYPE_VECTOR)
        ek_put_number(e, (uint64_t)type->extents[0]->value);
    if (type->kind == EK_TYPE_TENSOR) {
        ek_put_number(e, (uint64_t)type->rank);
        for (int axis = 0; axis < type->rank; axis++)
            ek_put_size(e, type->extents[axis]);
    }
    if (type->kind == EK_TYPE_SIGNATURE) {
        ek_put_number(e, (uint64_t)type->member_count);
        ek_put_number(e, (uint64_t)type->parameter_count);
        for (int i = 0; i < type->member_count; i++)
            ek_put_type(e, type->members[i]);
    }
    end_definition(e, EK_POOL_TYPE, type);
}

/* Only a constant's type is stored. Loading infers the others, and so checks them. */
void ek_put_expr(ek_encoder *e, const ek_expr *x)
{
    if (!put_reference(e, EK_POOL_EXPR, x))
        return;
    put_kind(e, &ek_expr_words, x->kind);
    ek_put_loc(e, x->loc);
    if (x->kind == EK_EXPR_CONSTANT) {
        ek_put_string(e, ek_dtype_name(x->dtype));
        put_signed(e, x->value.i);
    }
    if (x->kind == EK_EXPR_SIZE)
        ek_put_size(e, x->size);
    if (x->kind == EK_EXPR_CAST)
        ek_put_type(e, x->to ? x->to : ek_type_scalar(e->cx, x->dtype));
    if (x->kind == EK_EXPR_WHOLE || x->kind == EK_EXPR_READ)
        ek_put_number(e, (uint64_t)x->slot);
    if (x->kind == EK_EXPR_READ)
        ek_put_number(e, x->guarded);
    if (x->kind == EK_EXPR_PRIM)
        ek_put_string(e, ek_prim_get(x->prim)->spelling);
    if (x->kind == EK_EXPR_REDUCE) {
        ek_put_string(e, ek_reducer_name(x->prim));
        ek_put_number(e, x->over);
    }
    if (x->kind == EK_EXPR_PRIM || x->kind == EK_EXPR_READ)
        ek_put_number(e, (uint64_t)x->count);
    for (int i = 0; i < x->count; i++)
        ek_put_expr(e, x->args[i]);
    end_definition(e, EK_POOL_EXPR, x);
}

void ek_put_attr(ek_encoder *e, const char *key, const ek_attr *attr)
{
    ek_put_string(e, key);
    put_kind(e, &ek_attr_words, attr->kind);
    if (attr->kind == EK_ATTR_SCALAR)
        ek_put_expr(e, attr->scalar);
    if (attr->kind == EK_ATTR_STRING)
        ek_put_string(e, attr->string);
    if (attr->kind == EK_ATTR_LIST) {
        ek_put_number(e, attr->count);
        EK_EACH (item, attr)
            ek_put_attr(e, item->key, item);
    }
}

void ek_put_notes(ek_encoder *e, const ek_annotation *notes)
{
    for (const ek_annotation *note = notes; note; note = note->next) {
        ek_put_string(e, note->name);
        ek_put_number(e, e->content->is_decision(note->name));
        ek_put_loc(e, note->loc);
        ek_put_attr(e, NULL, &note->values);
    }
    ek_put_string(e, NULL);
}
