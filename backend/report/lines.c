/* The panes of source and of IR. */
#include <string.h>

#include "backend/report/panes.h"
#include "ir/ops/op.h"
#include "ir/print/print.h"

typedef struct source_line {
    ek_text kernels;
    size_t last; /* one more than the latest of those */
} source_line;

typedef struct ek_page_source {
    const ek_source *source;
    size_t number, line_count;
    source_line *lines;
} ek_page_source;

static ek_page_source *find_source(ek_page *page, const ek_source *source)
{
    ek_page_source *s = ek_pointers_find(&page->source_of, source);
    if (s)
        return s;

    s = EK_NEW(page->arena, ek_page_source, 1);
    *s = (ek_page_source){.source = source, .number = page->sources.count};
    for (size_t at = 0; source->text && at < source->length; at++)
        s->line_count += source->text[at] == '\n' || at + 1 == source->length;
    s->lines = EK_NEW(page->arena, source_line, s->line_count);
    EK_PUSH(page->arena, &page->sources, s);
    ek_pointers_put(page->arena, &page->source_of, source, s);
    return s;
}

/* Lists the lines that led to a place, innermost first. `kernel` is from 1, or 0 for none. */
static void link_lines(ek_page *page, ek_text *out, ek_loc loc, size_t kernel)
{
    for (; loc.source; loc = loc.call ? loc.call->loc : EK_NOWHERE) {
        const ek_page_source *s = find_source(page, loc.source);
        if (!loc.line || loc.line > s->line_count)
            continue;

        source_line *line = &s->lines[loc.line - 1];
        ek_text_format(out, "s%zu-%u ", s->number, loc.line);
        if (kernel && line->last != kernel) {
            line->kernels.arena = page->arena;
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
        const char *text =
            s->line_count ? ek_arena_string(page->arena, s->source->text, s->source->length) : "";

        ek_text_put(out, "<h3>");
        ek_html_put(out, s->source->path);
        ek_text_put(out, s->line_count ? "</h3>\n" : "</h3>\n<p>This file is not text.</p>\n");
        for (size_t i = 0; i < s->line_count; i++) {
            ek_text_format(out, "<div id=\"s%zu-%zu\" data-number=\"%zu\"", s->number, i + 1,
                           i + 1);
            if (s->lines[i].last)
                ek_text_format(out, " data-kernels=\"%s\"", ek_text_get(&s->lines[i].kernels));
            text = finish_row(out, text);
        }
    }
}
