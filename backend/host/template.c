/* Fills in templates. */
#include "backend/host/template.h"

#include <string.h>

ek_text *ek_field(ek_fields *fields, const char *key)
{
    ek_text *text = ek_names_find(&fields->texts, key);

    if (!text) {
        text = EK_NEW(fields->arena, ek_text, 1);
        text->arena = fields->arena;
        ek_names_put(fields->arena, &fields->texts, key, text);
    }
    return text;
}

void ek_field_add(ek_fields *fields, const char *key, const char *format, ...)
{
    ek_text *text = ek_field(fields, key);
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(text, format, arguments);
    va_end(arguments);
}

void ek_template_expand(ek_text *out, const char *template, ek_fields *fields)
{
    for (const char *open; (open = strstr(template, "${"));) {
        size_t length = strcspn(open + 2, "}");

        ek_text_append(out, template, (size_t)(open - template));
        ek_text_put(
            out, ek_text_get(ek_field(fields, ek_arena_string(fields->arena, open + 2, length))));
        template = open + 2 + length + 1;
    }
    ek_text_put(out, template);
}
