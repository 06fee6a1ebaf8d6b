/* Sizes as `.ein` text. */
#include <inttypes.h>

#include "ir/types/name.h"
#include "ir/types/size.h"

static ek_precedence precedence_of(const ek_size *size)
{
    if (size->kind == EK_SIZE_SUM)
        return size->count == 1 && size->value == 0 ? EK_BINDS_PRODUCT : EK_BINDS_SUM;
    if (size->kind == EK_SIZE_CONSTANT && size->value < 0)
        return size->value == INT64_MIN ? EK_BINDS_SUM : EK_BINDS_UNARY;
    if (size->kind == EK_SIZE_DIV || size->kind == EK_SIZE_MOD || size->kind == EK_SIZE_PRODUCT)
        return EK_BINDS_PRODUCT;
    return EK_BINDS_ATOM;
}

static void print_term(ek_text *out, ek_term term, bool first, const char *const *names)
{
    int64_t magnitude = term.factor < 0 ? -term.factor : term.factor;

    if (!first)
        ek_text_put(out, term.factor < 0 ? " - " : " + ");
    else if (term.factor < 0)
        ek_text_put(out, "-");
    if (!term.size || magnitude != 1)
        ek_text_format(out, "%" PRId64 "%s", magnitude, term.size ? " * " : "");
    if (!term.size)
        return;

    bool follows_operator = magnitude != 1 || (first && term.factor < 0);
    bool needs_brackets = follows_operator && term.size->kind != EK_SIZE_PRODUCT;
    ek_size_print(out, term.size, names, needs_brackets ? EK_BINDS_UNARY : EK_BINDS_PRODUCT);
}

static void print_sum(ek_text *out, const ek_size *sum, const char *const *names)
{
    ek_term constant = {sum->value, NULL};
    bool constant_leads = sum->parts[0].factor < 0 && sum->value > 0;

    if (constant_leads)
        print_term(out, constant, true, names);
    for (size_t i = 0; i < sum->count; i++)
        print_term(out, sum->parts[i], i == 0 && !constant_leads, names);
    if (sum->value != 0 && !constant_leads)
        print_term(out, constant, false, names);
}

static void print_parts(ek_text *out, const ek_size *size, const char *const *names)
{
    static const struct {
        const char *opening, *between, *closing;
        ek_precedence parts;
    } forms[] = {
        [EK_SIZE_DIV] = {"", " // ", "", EK_BINDS_UNARY},
        [EK_SIZE_MOD] = {"", " % ", "", EK_BINDS_UNARY},
        [EK_SIZE_MIN] = {"minimum(", ", ", ")", EK_BINDS_OR},
        [EK_SIZE_MAX] = {"maximum(", ", ", ")", EK_BINDS_OR},
        [EK_SIZE_PRODUCT] = {"", " * ", "", EK_BINDS_UNARY},
    };

    for (size_t i = 0; i < size->count; i++) {
        ek_text_put(out, i ? forms[size->kind].between : forms[size->kind].opening);
        ek_size_print(out, size->parts[i].size, names, forms[size->kind].parts);
    }
    ek_text_put(out, forms[size->kind].closing);
}

static void print_leaf(ek_text *out, const ek_size *size, const char *const *names)
{
    if (size->kind == EK_SIZE_VARIABLE || size->kind == EK_SIZE_UNKNOWN)
        ek_text_format(out, "?%s", size->name ? size->name : "");
    else if (size->kind == EK_SIZE_DIM)
        ek_name_print(out, size->name);
    else if (size->kind == EK_SIZE_INDEX && names)
        ek_name_print(out, names[size->value]);
    else if (size->kind == EK_SIZE_INDEX)
        ek_text_format(out, "i%" PRId64, size->value);
    else if (size->value == INT64_MIN)
        ek_text_format(out, "%" PRId64 " - 1", -INT64_MAX);
    else
        ek_text_format(out, "%" PRId64, size->value);
}

void ek_size_print(ek_text *out, const ek_size *size, const char *const *index_names,
                   ek_precedence at_least)
{
    bool brackets = precedence_of(size) < at_least;

    ek_text_put(out, brackets ? "(" : "");
    if (size->kind == EK_SIZE_SUM)
        print_sum(out, size, index_names);
    else if (size->count)
        print_parts(out, size, index_names);
    else
        print_leaf(out, size, index_names);
    ek_text_put(out, brackets ? ")" : "");
}

const char *ek_size_text(ek_context *cx, const ek_size *size)
{
    ek_text text = {.arena = &cx->scratch};

    ek_size_print(&text, size, NULL, EK_BINDS_ELSE);
    return ek_text_get(&text);
}
