/* Attributes and notes. */
#include <string.h>

#include "ir/graph/graph.h"

static ek_attr of_scalar(const ek_expr *scalar)
{
    return (ek_attr){.kind = EK_ATTR_SCALAR, .scalar = scalar};
}

ek_attr ek_attr_of_int(ek_module *m, int64_t value)
{
    return of_scalar(ek_expr_constant(m, EK_LITERAL_INT, (ek_scalar){.i = value}));
}

ek_attr ek_attr_of_real(ek_module *m, double value)
{
    return of_scalar(ek_expr_number(m, EK_LITERAL_FLOAT, value));
}

ek_attr ek_attr_of_bool(ek_module *m, bool value)
{
    return of_scalar(ek_expr_bool(m, value));
}

ek_attr ek_attr_of_size(ek_module *m, const ek_size *size)
{
    return ek_size_is_constant(size) ? ek_attr_of_int(m, size->value)
                                     : of_scalar(ek_expr_size(m, size));
}

ek_attr ek_attr_of_string(ek_module *m, const char *string)
{
    return (ek_attr){.kind = EK_ATTR_STRING,
                     .string = ek_arena_string(&m->arena, string, strlen(string))};
}

ek_attr ek_attr_of_list(ek_module *m, const ek_attr *items, size_t count)
{
    return (ek_attr){
        .kind = EK_ATTR_LIST, .items = EK_COPY(&m->arena, items, count), .count = count};
}

ek_attr ek_attr_keyed(const char *key, ek_attr value)
{
    value.key = key;
    return value;
}

bool ek_attr_as_int(const ek_attr *attr, int64_t *value)
{
    if (!attr || attr->kind != EK_ATTR_SCALAR)
        return false;

    const ek_expr *e = attr->scalar;
    if (e->kind == EK_EXPR_SIZE && ek_size_is_constant(e->size))
        *value = e->size->value;
    else if (e->kind == EK_EXPR_CONSTANT && ek_dtype_is(e->dtype, EK_CLASS_INTEGER))
        *value = e->value.i;
    else
        return false;
    return true;
}

const ek_size *ek_attr_as_size(ek_context *cx, const ek_attr *attr)
{
    int64_t value;

    if (ek_attr_as_int(attr, &value))
        return ek_size_constant(cx, value);
    return attr && attr->kind == EK_ATTR_SCALAR ? ek_expr_as_size(cx, attr->scalar) : NULL;
}

const char *ek_attr_as_string(const ek_attr *attr)
{
    return attr && attr->kind == EK_ATTR_STRING ? attr->string : NULL;
}

static bool same_string(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const ek_attr *ek_attr_find(const ek_attr *list, const char *key)
{
    EK_EACH (item, list)
        if (same_string(item->key, key))
            return item;
    return NULL;
}

/* Written scalars are not interned, so constants are compared by value. */
static bool same_scalar(const ek_expr *a, const ek_expr *b)
{
    return a == b || (a->kind == b->kind && a->count == 0 && a->dtype == b->dtype &&
                      a->size == b->size && a->value.u == b->value.u);
}

bool ek_attr_equal(const ek_attr *a, const ek_attr *b)
{
    bool same = a->kind == b->kind && a->count == b->count && same_string(a->string, b->string) &&
                (a->kind != EK_ATTR_SCALAR || same_scalar(a->scalar, b->scalar));

    for (size_t i = 0; same && i < a->count; i++)
        same = same_string(a->items[i].key, b->items[i].key) &&
               ek_attr_equal(&a->items[i], &b->items[i]);
    return same;
}

uint64_t ek_attr_hash(const ek_attr *attr)
{
    uint64_t hash = attr->kind;

    if (attr->kind == EK_ATTR_SCALAR)
        return attr->scalar->hash;
    if (attr->kind == EK_ATTR_STRING)
        return ek_hash_string(attr->string);
    EK_EACH (item, attr)
        hash = ek_hash_mix(hash, ek_attr_hash(item));
    return hash;
}

const char *const ek_source_notes[] = {"solver", "kernel",   "layout", "stored", "plan",
                                       "arena",  "constant", "macs",   "joined", NULL};

bool ek_is_source_note(const char *name)
{
    for (const char *const *known = ek_source_notes; *known; known++)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

const ek_annotation *ek_notes_find(const ek_annotation *notes, const char *name)
{
    while (notes && strcmp(notes->name, name) != 0)
        notes = notes->next;
    return notes;
}

const ek_attr *ek_notes_first(const ek_annotation *notes, const char *name)
{
    const ek_annotation *note = ek_notes_find(notes, name);

    return note && note->values.count ? note->values.items : NULL;
}

ek_annotation *ek_notes_set(ek_module *m, ek_annotation **notes, const char *name,
                            const ek_attr *values, size_t count)
{
    ek_annotation *note = EK_NEW(&m->arena, ek_annotation, 1);

    *note = (ek_annotation){.name = name, .values = ek_attr_of_list(m, values, count)};
    ek_notes_remove(notes, name);
    while (*notes && strcmp((*notes)->name, name) < 0)
        notes = &(*notes)->next;
    note->next = *notes;
    *notes = note;
    return note;
}

void ek_notes_remove(ek_annotation **notes, const char *name)
{
    while (*notes && strcmp((*notes)->name, name) != 0)
        notes = &(*notes)->next;
    if (*notes)
        *notes = (*notes)->next;
}

ek_annotation *ek_notes_copy(ek_module *m, const ek_annotation *notes)
{
    ek_annotation *first = NULL;

    for (ek_annotation **link = &first; notes; notes = notes->next, link = &(*link)->next)
        *link = ek_arena_copy(&m->arena, notes, 1, sizeof *notes);
    return first;
}
