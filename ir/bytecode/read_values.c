/* Reads expressions, attributes and notes. */
#include <limits.h>
#include <string.h>

#include "ir/bytecode/decoder.h"
#include "ir/types/name.h"

static bool find_constant_type(const char *word, ek_dtype *dtype)
{
    *dtype = strcmp(word, ek_dtype_name(EK_LITERAL_INT)) == 0 ? EK_LITERAL_INT : EK_LITERAL_FLOAT;
    return strcmp(word, ek_dtype_name(*dtype)) == 0 || ek_dtype_find(word, dtype);
}

/* One with no place is interned, as attributes' constants are. */
static const ek_expr *take_constant(ek_decoder *d, ek_expr *shape)
{
    const char *word = ek_take_string(d);
    ek_scalar value = {.i = ek_take_signed(d)};

    EK_EXPECT(d, find_constant_type(word, &shape->dtype), "'%s' is no element type", word);

    const ek_expr *constant = ek_expr_constant(d->m, shape->dtype, value);
    bool is_float = ek_dtype_is(shape->dtype, EK_CLASS_FLOAT);
    EK_EXPECT(d, constant->value.u == value.u || (is_float && __builtin_isnan(value.f)),
              "a constant is no %s", word);
    shape->value = constant->value;
    return shape->loc.source ? ek_expr_written(d->m, shape) : constant;
}

static void take_prim(ek_decoder *d, ek_expr *shape)
{
    const char *spelling = ek_take_string(d);

    shape->count = (int)ek_take_count(d, EK_MAX_ARITY);
    for (shape->prim = 0; shape->prim < EK_PRIM_COUNT; shape->prim++) {
        const ek_prim_info *prim = ek_prim_get(shape->prim);

        if (prim->arity == shape->count && strcmp(prim->spelling, spelling) == 0)
            return;
    }
    ek_decoder_refuse(d, "there is no operation '%s' of %d operands", spelling, shape->count);
}

static void take_cast(ek_decoder *d, ek_expr *shape)
{
    const ek_type *to = shape->to = ek_take_type(d);

    EK_EXPECT(d, to && (to->kind == EK_TYPE_SCALAR || to->kind == EK_TYPE_VARIABLE),
              "a cast is to no element type");
    shape->count = 1;
}

static void take_read(ek_decoder *d, ek_expr *shape)
{
    shape->guarded = ek_take_number(d, 1);
    shape->count = (int)ek_take_count(d, (size_t)EK_MAX_RANK + shape->guarded);
    EK_EXPECT(d, shape->count >= shape->guarded, "a guarded read has no fallback");
}

static void take_reducer(ek_decoder *d, ek_expr *shape)
{
    const char *name = ek_take_string(d);

    EK_EXPECT(d, ek_reducer_find(name, &shape->prim), "'%s' is no reducer", name);
    shape->over = ek_take_number(d, UINT64_MAX);
    EK_EXPECT(d, shape->over, "a reducer has no index");
    shape->count = 1;
}

static const void *define_expr(ek_decoder *d)
{
    const ek_expr *args[EK_MAX_RANK + 1];
    ek_expr shape = {.kind = ek_take_kind(d, &ek_expr_words), .dtype = EK_UNTYPED, .args = args};

    shape.loc = ek_take_loc(d);
    if (shape.kind == EK_EXPR_CONSTANT)
        return take_constant(d, &shape);
    if (shape.kind == EK_EXPR_SIZE) {
        shape.dtype = EK_I64;
        shape.size = ek_take_size(d);
        EK_EXPECT(d, shape.size, "a size is missing");
    }
    if (shape.kind == EK_EXPR_CAST)
        take_cast(d, &shape);
    if (shape.kind == EK_EXPR_WHOLE || shape.kind == EK_EXPR_READ)
        shape.slot = (int)ek_take_number(d, INT_MAX);
    if (shape.kind == EK_EXPR_READ)
        take_read(d, &shape);
    if (shape.kind == EK_EXPR_PRIM)
        take_prim(d, &shape);
    if (shape.kind == EK_EXPR_REDUCE)
        take_reducer(d, &shape);
    for (int i = 0; i < shape.count; i++)
        args[i] = ek_take_expr(d);
    return ek_expr_written(d->m, &shape);
}

const ek_expr *ek_take_expr(ek_decoder *d)
{
    const ek_expr *e = ek_take_shared(d, EK_POOL_EXPR, define_expr);

    EK_EXPECT(d, e, "an expression is missing");
    return e;
}

const ek_expr *ek_take_closed_expr(ek_decoder *d)
{
    const ek_expr *e = ek_take_expr(d);

    EK_EXPECT(d,
              !e->indices && !ek_expr_has(e, EK_EXPR_WHOLE) && !ek_expr_has(e, EK_EXPR_READ) &&
                  !ek_expr_has(e, EK_EXPR_REDUCE),
              "a compile-time value depends on a tensor or an index");
    return e;
}

static void take_items(ek_decoder *d, ek_attr *list)
{
    EK_LIST(ek_attr) items = {0};

    ek_decoder_nest(d);
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--) {
        ek_attr item = ek_take_attr(d);

        EK_EXPECT(d, item.kind != EK_ATTR_NONE, "a list has a gap");
        EK_PUSH(d->arena, &items, item);
    }
    ek_decoder_unnest(d);
    list->items = EK_COPY(d->lasting, items.items, items.count);
    list->count = items.count;
}

ek_attr ek_take_attr(ek_decoder *d)
{
    ek_attr attr = {.key = ek_take_optional_string(d)};

    attr.kind = ek_take_kind(d, &ek_attr_words);
    if (attr.kind == EK_ATTR_SCALAR)
        attr.scalar = ek_take_closed_expr(d);
    if (attr.kind == EK_ATTR_STRING)
        attr.string = ek_take_string(d);
    if (attr.kind == EK_ATTR_LIST)
        take_items(d, &attr);
    return attr;
}

/* Source spells a note's name bare, and acts on some notes in place of keeping them. */
static bool can_be_kept(const char *note)
{
    static const char *const acting[] = {"after", "inputs", "scope", "shard"};

    for (size_t i = 0; i < EK_COUNT(acting); i++)
        if (strcmp(note, acting[i]) == 0)
            return false;
    return ek_name_is_word(note);
}

static void check_pin(ek_decoder *d, const ek_attr *values)
{
    ek_table keys = {0};

    EK_EXPECT(d, values->count && values->items->kind == EK_ATTR_STRING && !values->items->key,
              "'@solver' does not begin with a solver's id");
    for (size_t i = 1; i < values->count; i++) {
        EK_EXPECT(d, values->items[i].key, "a value in '@solver' has no key");
        ek_decoder_claim(d, &keys, values->items[i].key);
    }
}

ek_annotation *ek_take_notes(ek_decoder *d)
{
    ek_annotation *notes = NULL, **end = &notes;

    for (const char *name, *last = ""; (name = ek_take_optional_string(d)); last = name) {
        ek_annotation note = {.name = name};
        bool is_decision = ek_take_number(d, 1);

        EK_EXPECT(d, strcmp(last, name) < 0, "the note '@%s' is out of order", name);
        EK_EXPECT(d, can_be_kept(name), "no note can be called '@%s'", name);
        note.loc = ek_take_loc(d);
        note.values = ek_take_attr(d);
        EK_EXPECT(d, note.values.kind == EK_ATTR_LIST, "the note '@%s' has no list", name);
        if (strcmp(name, "solver") == 0)
            check_pin(d, &note.values);
        if (!is_decision || d->keeps_decisions) {
            *end = EK_COPY(d->lasting, &note, 1);
            end = &(*end)->next;
        }
    }
    return notes;
}
