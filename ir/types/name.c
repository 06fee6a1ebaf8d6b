/* Names and strings, as `.ein` spells them. */
#include "ir/types/name.h"

#include <string.h>

static const char *const keywords[] = {
    "and", "const", "dim", "else", "export", "false", "for",     "graph", "if",     "import",  "in",
    "inf", "inout", "nan", "not",  "op",     "or",    "require", "true",  "weight", "weights",
};

bool ek_name_is_word(const char *name)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

    return name[0] && (name[0] < '0' || name[0] > '9') && !name[strspn(name, allowed)];
}

static bool is_identifier(const char *name)
{
    for (size_t i = 0; i < EK_COUNT(keywords); i++)
        if (strcmp(name, keywords[i]) == 0)
            return false;
    return ek_name_is_word(name);
}

/* The first of `escaped` is the quote. */
static void print_quoted(ek_text *out, const char *text, const char *escaped)
{
    ek_text_append(out, escaped, 1);
    for (; *text; text++) {
        unsigned char c = (unsigned char)*text;
        if (c < ' ' || c == 0x7f)
            ek_text_format(out, "\\x%02x", c);
        else if (strchr(escaped, c))
            ek_text_format(out, "\\%c", c);
        else
            ek_text_append(out, text, 1);
    }
    ek_text_append(out, escaped, 1);
}

void ek_name_print(ek_text *out, const char *name)
{
    if (is_identifier(name))
        ek_text_put(out, name);
    else
        print_quoted(out, name, "`\\");
}

void ek_string_print(ek_text *out, const char *string)
{
    print_quoted(out, string, "\"\\{}");
}
