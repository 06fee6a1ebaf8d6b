/* Expressions, attributes and notes as `.ein` text. */
#include "ir/print/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/print/print.h"
#include "ir/types/name.h"

static void spell(ek_speller *s, const ek_expr *e, ek_precedence at_least, bool type_is_implied);

/* The fewest digits that read back as the same value of `dtype`. */
static void spell_real(ek_text *out, double value, ek_dtype dtype)
{
    enum { MOST_DIGITS = 17 };
    char text[32];
    int digits = 0;

    if (!isfinite(value)) {
        ek_text_put(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    do
        snprintf(text, sizeof text, "%.*e", digits++, value);
    while (digits < MOST_DIGITS &&
           ek_scalar_cast((ek_scalar){.f = strtod(text, NULL)}, EK_F64, dtype).f != value);

    /* 10000.0 reads better than 1e+04. */
    int whole_digits = (int)strtol(strchr(text, 'e') + 1, NULL, 10) + 1;
    if (whole_digits < MOST_DIGITS)
        digits = EK_MAX(digits, whole_digits);
    snprintf(text, sizeof text, "%.*g", digits, value);
    ek_text_format(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static bool is_constant(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT || (e->kind == EK_EXPR_SIZE && ek_size_is_constant(e->size));
}

/* A typed constant reads back as a literal, so it needs a cast unless its place gives it a type. */
static void spell_constant(ek_text *out, const ek_expr *e, bool type_is_implied)
{
    ek_scalar value = e->kind == EK_EXPR_SIZE ? (ek_scalar){.i = e->size->value} : e->value;
    bool cast =
        !ek_dtype_is_literal(e->dtype) && (!type_is_implied || (e->dtype == EK_U64 && value.i < 0));

    if (e->dtype == EK_BOOL) {
        ek_text_put(out, value.i ? "true" : "false");
        return;
    }
    if (cast)
        ek_text_format(out, "%s(", ek_dtype_name(e->dtype));
    if (ek_dtype_is(e->dtype, EK_CLASS_FLOAT))
        spell_real(out, value.f, e->dtype);
    else if (e->dtype == EK_U64)
        ek_text_format(out, "%" PRIu64, value.u);
    else
        ek_text_format(out, "%" PRId64, value.i);
    ek_text_put(out, cast ? ")" : "");
}

static bool is_name_taken(const ek_speller *s, const char *name)
{
    EK_EACH_INDEX (number, s->in_sight)
        if (strcmp(s->indices[number], name) == 0)
            return true;
    for (int slot = 0; s->n && slot < s->n->in_count; slot++)
        if (strcmp(s->inputs[slot], name) == 0)
            return true;
    return s->dims && ek_names_find(s->dims, name);
}

static const ek_index *index_of(const ek_node *n, int number)
{
    return n && number < n->index_count ? &n->indices[number] : NULL;
}

static void name_index(ek_speller *s, int number)
{
    const ek_index *index = index_of(s->n, number);
    const char *stem =
        index && index->name ? index->name : ek_arena_format(s->arena, "i%d", number);
    const char *name = stem;

    for (int suffix = 1; is_name_taken(s, name); suffix++)
        name = ek_arena_format(s->arena, "%s_%d", stem, suffix);
    s->indices[number] = name;
    s->in_sight |= EK_INDEX_BIT(number);
}

void ek_spell_indices(ek_speller *s, uint64_t indices)
{
    const char *separator = "";

    ek_text_put(s->out, "[");
    EK_EACH_INDEX (number, indices) {
        const ek_index *index = index_of(s->n, number);

        name_index(s, number);
        ek_text_put(s->out, separator);
        ek_name_print(s->out, s->indices[number]);
        if (index && index->extent) {
            ek_text_put(s->out, " < ");
            ek_size_print(s->out, index->extent, NULL, EK_BINDS_BIT_OR);
        }
        separator = ", ";
    }
    ek_text_put(s->out, "]");
}

/* Operands share a type, so one that is no constant, or else the first, gives it to the rest. */
static bool implies_type(const ek_expr *e, int operand)
{
    int first = e->prim == EK_PRIM_SELECT;

    for (int i = first; i < e->count; i++)
        if (e->args[i]->dtype == e->args[operand]->dtype &&
            (i < operand || !is_constant(e->args[i])))
            return true;
    return false;
}

static void spell_operand(ek_speller *s, const ek_expr *e, int operand, ek_precedence at_least)
{
    spell(s, e->args[operand], at_least, implies_type(e, operand));
}

static void spell_prim(ek_speller *s, const ek_expr *e)
{
    const ek_prim_info *info = ek_prim_get(e->prim);
    ek_precedence tighter = (ek_precedence)(info->binds + 1);
    bool approximate = e->prim == EK_PRIM_GELU_TANH;

    if (info->binds == EK_BINDS_ATOM) {
        ek_text_format(s->out, "%s(", approximate ? "gelu" : info->spelling);
        for (int i = 0; i < e->count; i++) {
            ek_text_put(s->out, i ? ", " : "");
            spell_operand(s, e, i, EK_BINDS_ELSE);
        }
        ek_text_put(s->out, approximate ? ", approx=\"tanh\")" : ")");
    } else if (info->arity == 1) {
        ek_text_format(s->out, "%s%s", info->spelling, e->prim == EK_PRIM_NOT ? " " : "");
        spell_operand(s, e, 0, tighter);
    } else {
        spell_operand(s, e, 0, info->binds == EK_BINDS_COMPARE ? tighter : info->binds);
        ek_text_format(s->out, " %s ", info->spelling);
        spell_operand(s, e, 1, tighter);
    }
}

static void spell_cast(ek_speller *s, const ek_expr *e)
{
    if (e->to)
        ek_type_print(s->out, e->to);
    else
        ek_text_put(s->out, ek_dtype_name(e->dtype));
    ek_text_put(s->out, "(");
    spell(s, e->args[0], EK_BINDS_ELSE, false);
    ek_text_put(s->out, ")");
}

static void spell_input(ek_speller *s, int slot)
{
    if (s->n && slot < s->n->in_count)
        ek_name_print(s->out, s->inputs[slot]);
    else
        ek_text_format(s->out, "in%d", slot);
}

static void spell_read(ek_speller *s, const ek_expr *e)
{
    spell_input(s, e->slot);
    ek_text_put(s->out, "[");
    for (int axis = 0; axis < ek_read_rank(e); axis++) {
        ek_text_put(s->out, axis ? ", " : "");
        spell(s, e->args[axis], EK_BINDS_ELSE, true);
    }
    ek_text_put(s->out, "]");
    if (e->guarded) {
        ek_text_put(s->out, " else ");
        spell(s, ek_read_fallback(e), EK_BINDS_ELSE, ek_read_fallback(e)->dtype == e->dtype);
    }
}

static void spell_reduce(ek_speller *s, const ek_expr *e)
{
    uint64_t in_sight = s->in_sight;

    ek_text_put(s->out, ek_reducer_name(e->prim));
    ek_spell_indices(s, e->over);
    ek_text_put(s->out, "(");
    spell(s, e->args[0], EK_BINDS_ELSE, false);
    ek_text_put(s->out, ")");
    s->in_sight = in_sight;
}

/* Kernels are not source, so this is for messages alone. */
static void spell_kernel_leaf(ek_speller *s, const ek_expr *e)
{
    ek_text_format(s->out, "%s%d(", e->kind == EK_EXPR_LOAD ? "load" : "reduced", e->slot);
    for (int i = 0; i < e->count; i++) {
        ek_text_put(s->out, i ? ", " : "");
        spell(s, e->args[i], EK_BINDS_ELSE, true);
    }
    ek_text_put(s->out, ")");
}

static void spell(ek_speller *s, const ek_expr *e, ek_precedence at_least, bool type_is_implied)
{
    ek_precedence binds = e->kind == EK_EXPR_PRIM ? ek_prim_get(e->prim)->binds
                          : e->guarded            ? EK_BINDS_ELSE
                                                  : EK_BINDS_ATOM;

    ek_text_put(s->out, binds < at_least ? "(" : "");
    if (is_constant(e))
        spell_constant(s->out, e, type_is_implied);
    else if (e->kind == EK_EXPR_SIZE)
        ek_size_print(s->out, e->size, s->indices, at_least);
    else if (e->kind == EK_EXPR_PRIM)
        spell_prim(s, e);
    else if (e->kind == EK_EXPR_CAST)
        spell_cast(s, e);
    else if (e->kind == EK_EXPR_WHOLE)
        spell_input(s, e->slot);
    else if (e->kind == EK_EXPR_READ)
        spell_read(s, e);
    else if (e->kind == EK_EXPR_REDUCE)
        spell_reduce(s, e);
    else
        spell_kernel_leaf(s, e);
    ek_text_put(s->out, binds < at_least ? ")" : "");
}

void ek_spell_expr(ek_speller *s, const ek_expr *e)
{
    spell(s, e, EK_BINDS_ELSE, false);
}

static void spell_items(ek_speller *s, const ek_attr *list, bool keyed)
{
    EK_EACH (item, list) {
        ek_text_put(s->out, item == list->items ? "" : ", ");
        if (keyed && item->key) {
            ek_name_print(s->out, item->key);
            ek_text_put(s->out, "=");
        }
        ek_spell_attr(s, item);
    }
}

void ek_spell_attr(ek_speller *s, const ek_attr *attr)
{
    if (attr->kind == EK_ATTR_SCALAR) {
        spell(s, attr->scalar, EK_BINDS_ELSE, attr->scalar->dtype == EK_I64);
    } else if (attr->kind == EK_ATTR_STRING) {
        ek_string_print(s->out, attr->string);
    } else if (attr->kind == EK_ATTR_LIST) {
        ek_text_put(s->out, "[");
        spell_items(s, attr, false);
        ek_text_put(s->out, "]");
    }
}

void ek_spell_note_values(ek_speller *s, const ek_annotation *note)
{
    spell_items(s, &note->values, true);
}

const char *ek_expr_text(ek_context *cx, const ek_expr *e, const ek_node *n)
{
    ek_text text = {.arena = &cx->scratch};
    const char **inputs = EK_NEW(text.arena, const char *, n ? (size_t)n->in_count : 0);
    ek_speller s = {.out = &text, .arena = text.arena, .n = n, .inputs = inputs};

    for (int slot = 0; n && slot < n->in_count; slot++)
        inputs[slot] = n->in[slot]->name;
    EK_EACH_INDEX (number, e->indices)
        name_index(&s, number);
    spell(&s, e, EK_BINDS_ELSE, true);
    return ek_text_get(&text);
}
