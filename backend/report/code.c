/* The pane of code: each function's part of the assembly and of the LLVM IR. */
#include <string.h>

#include "backend/report/panes.h"

/* A function starts on a line with `opens`, where its symbol follows `before`. */
typedef struct syntax {
    const char *opens, *before, *closes;
} syntax;

static const syntax syntaxes[] = {
    {"define ", "@", "\n}\n"},               /* LLVM IR */
    {".visible .entry ", "entry ", "\n}\n"}, /* PTX */
    {"ek_", "", "\n.Lfunc_end"},             /* ELF assembly */
};

/* From each symbol to its text, as ek_bytes. */
static ek_table split_listing(ek_arena *arena, ek_bytes listing)
{
    const char *line = listing.size ? ek_arena_string(arena, listing.data, listing.size) : NULL;
    ek_table functions = {0};

    for (; line; line = strchr(line, '\n'), line = line ? line + 1 : NULL)
        for (const syntax *s = syntaxes; s < syntaxes + EK_COUNT(syntaxes); s++) {
            if (strncmp(line, s->opens, strlen(s->opens)) != 0)
                continue;

            const char *symbol = strstr(line, s->before), *end = strstr(line, s->closes);
            if (!symbol || !end)
                continue;
            symbol += strlen(s->before);

            ek_bytes text = {line, (size_t)(end - line) + (end[1] == '}' ? 2 : 0)};
            ek_names_put(arena, &functions, ek_arena_string(arena, symbol, strcspn(symbol, "(:")),
                         EK_COPY(arena, &text, 1));
        }
    return functions;
}

static void add_listing(ek_text *out, const char *language, const ek_bytes *text)
{
    if (!text)
        return;
    ek_text_format(out, "<pre class=\"%s\">", language);
    ek_html_append(out, text->data, text->size);
    ek_text_put(out, "</pre>\n");
}

void ek_page_add_code(ek_page *page, const ek_code *code)
{
    ek_text *out = ek_field(&page->fields, "code");
    ek_table assembly = split_listing(page->arena, code->assembly);
    ek_table llvm = split_listing(page->arena, code->llvm);

    for (size_t i = 0; i < code->functions.count; i++) {
        const char *symbol = code->functions.items[i].symbol;

        ek_text_format(out, "<article id=\"f%zu\" hidden><h3>", page->first_function + i);
        ek_html_put(out, symbol);
        ek_text_put(out, "</h3>\n");
        add_listing(out, "assembly", ek_names_find(&assembly, symbol));
        add_listing(out, "llvm", ek_names_find(&llvm, symbol));
        ek_text_put(out, "</article>\n");
    }
}
