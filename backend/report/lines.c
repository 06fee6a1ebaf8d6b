/* The panes of source and of IR. */
#include <string.h>

#include "backend/report/panes.h"
#include "ir/ops/op.h"
#include "ir/print/print.h"

typedef struct source_line {
    const char *text; /* it ends at a newline */
    ek_text kernels;
    size_t last; /* one more than the latest of those */
} source_line;

/* The lines of a text, or the parts of a binary file in the order that they are met. */
typedef struct ek_page_source {
    const ek_source *source;
    size_t number;
    EK_LIST(source_line) lines;
} ek_page_source;

static void add_line(ek_page *page, ek_page_source *s, const char *text)
{
    EK_PUSH(page->arena, &s->lines, (source_line){text, {.arena = page->arena}, 0});
}

static ek_page_source *find_source(ek_page *page, const ek_source *source)
{
    ek_page_source *s = source->text ? ek_pointers_find(&page->texts, source)
                                     : ek_names_find(&page->binaries, source->path);
    if (s)
        return s;

    s = EK_NEW(page->arena, ek_page_source, 1);
    *s = (ek_page_source){.source = source, .number = page->sources.count};
    EK_PUSH(page->arena, &page->sources, s);
    if (!source->text) {
        ek_names_put(page->arena, &page->binaries, source->path, s);
        return s;
    }
    ek_pointers_put(page->arena, &page->texts, source, s);

    const char *text = ek_arena_string(page->arena, source->text, source->length);
    for (; *text; text += strcspn(text, "\n"), text += *text == '\n')
        add_line(page, s, text);
    return s;
}

/* From 1; or 0 if the place is no line. */
static size_t find_line(ek_page *page, ek_page_source *s, ek_loc loc)
{
    if (loc.source->text || !loc.source->part)
        return loc.source->text && loc.line <= s->lines.count ? loc.line : 0;

    const size_t *known = ek_pointers_find(&page->parts, loc.source);
    if (known)
        return *known;
    add_line(page, s, loc.source->part);
    ek_pointers_put(page->arena, &page->parts, loc.source,
                    EK_COPY(page->arena, &s->lines.count, 1));
    return s->lines.count;
}

/* Lists the lines that led to a place, innermost first. `kernel` is from 1, or 0 for none. */
static void link_lines(ek_page *page, ek_text *out, ek_loc loc, size_t kernel)
{
    for (; loc.source; loc = loc.call ? loc.call->loc : EK_NOWHERE) {
        ek_page_source *s = find_source(page, loc.source);
        size_t number = find_line(page, s, loc);
        if (!number)
            continue;

        source_line *line = &s->lines.items[number - 1];
        ek_text_format(out, "s%zu-%zu ", s->number, number);
        if (kernel && line->last != kernel) {
            ek_text_format(&line->kernels, "%s%zu", line->last ? " " : "", kernel - 1);
            line->last = kernel;
        }
    }
}

/* Closes a row's opening tag, writes one line of `text` into it, and returns the rest. */
static const char *finish_row(ek_text *out, const char *text)
{
    size_t length = strcspn(text, "\n");

    ek_text_put(out, "><code>");
    ek_html_append(out, text, length - (length && text[length - 1] == '\r'));
    ek_text_put(out, "</code></div>\n");
    return text + length + (text[length] == '\n');
}

static const char *add_plain_row(ek_text *out, const char *text)
{
    ek_text_put(out, "<div");
    return finish_row(out, text);
}

void ek_page_add_ir(ek_page *page, const ek_plan *plan)
{
    ek_text *out = ek_field(&page->fields, "ir"), printed = {.arena = page->arena};
    ek_graph *g = plan->graph;

    ek_graph_print(&printed, g);
    size_t *kernel_of = EK_NEW(page->arena, size_t, ek_graph_number(g));
    for (size_t i = 0; i < plan->steps.count; i++)
        EK_EACH (n, &plan->steps.items[i].kernel->nodes)
            kernel_of[(*n)->id] = page->first_kernel + i + 1;
    if (g->loc.source)
        find_source(page, g->loc.source);

    /* After the signature, each requirement and then each node but the inputs has one line. */
    const char *text = ek_text_get(&printed);
    while (strncmp(text, "export ", strlen("export ")) != 0)
        text = add_plain_row(out, text);
    for (size_t i = 0; i <= g->requirements.count; i++)
        text = add_plain_row(out, text);
    EK_EACH_NODE (n, g) {
        if (n->op->kind == EK_OP_INPUT)
            continue;
        ek_text_put(out, "<div data-lines=\"");
        link_lines(page, out, n->loc, kernel_of[n->id]);
        ek_text_put(out, "\"");
        if (kernel_of[n->id])
            ek_text_format(out, " data-kernels=\"%zu\"", kernel_of[n->id] - 1);
        text = finish_row(out, text);
    }
    while (*text)
        text = add_plain_row(out, text);
}

void ek_page_add_sources(ek_page *page)
{
    ek_text *out = ek_field(&page->fields, "source");

    EK_EACH (each, &page->sources) {
        const ek_page_source *s = *each;

        ek_text_put(out, "<h3>");
        ek_html_put(out, s->source->path);
        ek_text_put(out, "</h3>\n");
        for (size_t i = 0; i < s->lines.count; i++) {
            const source_line *line = &s->lines.items[i];

            ek_text_format(out, "<div id=\"s%zu-%zu\"", s->number, i + 1);
            if (s->source->text)
                ek_text_format(out, " data-number=\"%zu\"", i + 1);
            if (line->last)
                ek_text_format(out, " data-kernels=\"%s\"", ek_text_get(&line->kernels));
            finish_row(out, line->text);
        }
    }
}
