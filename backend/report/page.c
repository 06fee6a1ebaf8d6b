/* The page as a whole, and its pane of kernels. */
#include <inttypes.h>
#include <string.h>

#include "backend/report/panes.h"

void ek_html_append(ek_text *out, const char *text, size_t length)
{
    static const char *const entities[UINT8_MAX + 1] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};

    /* Paths, and the lines of a log, need not be UTF-8. */
    for (size_t at = 0, good_until = 0; at < length; at++) {
        if (at >= good_until)
            good_until = at + ek_utf8_span(text + at, length - at);

        const char *entity = at < good_until ? entities[(uint8_t)text[at]] : "&#xFFFD;";
        ek_text_append(out, entity ? entity : text + at, entity ? strlen(entity) : 1);
    }
}

void ek_html_put(ek_text *out, const char *text)
{
    ek_html_append(out, text, strlen(text));
}

static void add_element(ek_text *out, const char *tag, const char *text)
{
    ek_text_format(out, "<%s>", tag);
    ek_html_put(out, text);
    ek_text_format(out, "</%s>", tag);
}

EK_PRINTF(3, 4) static void add_fact(ek_text *out, const char *name, const char *format, ...)
{
    ek_text value = {.arena = out->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&value, format, arguments);
    va_end(arguments);
    add_element(out, "dt", name);
    add_element(out, "dd", ek_text_get(&value));
}

static void add_facts(ek_text *out, const ek_kernel_info *k, bool on_gpu)
{
    ek_text fused = {.arena = out->arena};

    for (const char *const *name = k->fused; *name; name++)
        ek_text_format(&fused, "%s%s", *name, name[1] ? ", " : "");
    add_fact(out, "fused", "%s", ek_text_get(&fused));
    add_fact(out, "chosen by", "the %s", k->source);
    add_fact(out, "pin", "%s", k->answer->pin);
    add_fact(out, "bound by", "%s", k->answer->bound);
    for (const char *const *launch = k->launches; *launch; launch++)
        add_fact(out, "launch", "%s", *launch);
    if (k->answer->workspace_bytes)
        add_fact(out, "workspace", "%" PRId64 " bytes", k->answer->workspace_bytes);
    if (k->vgprs || k->sgprs)
        add_fact(out, "registers", "%d VGPRs, %d SGPRs", k->vgprs, k->sgprs);
    if (on_gpu)
        add_fact(out, "memory", "%d bytes of LDS, %d of scratch", k->lds_bytes, k->scratch_bytes);
}

static void add_kernel(ek_page *page, const ek_page_graph *graph, size_t number)
{
    ek_text *out = ek_field(&page->fields, "kernels");
    const ek_kernel_info *k = graph->explanation->kernels[number];

    ek_text_format(
        out, "<article id=\"k%zu\" data-kernels=\"%zu\" data-us=\"%g\" data-functions=\"",
        page->first_kernel + number, page->first_kernel + number, k->answer->estimated_us);
    EK_EACH_VARIANT (step, &graph->code->plan->steps.items[number])
        for (int stage = 0; stage < step->solution.stage_count; stage++)
            ek_text_format(out, "f%zu ",
                           page->first_function +
                               graph->code->function_of[number][step->variant][stage]);
    ek_text_put(out, "\">\n<button>");
    add_element(out, "b", k->name);
    add_element(out, "i", k->answer->solver);
    ek_text_format(out, "<span>%.1f &micro;s</span></button>\n<dl>", k->answer->estimated_us);
    add_facts(out, k, graph->explanation->on_gpu);
    ek_text_put(out, "</dl>\n<dl class=\"losers\">");
    for (const ek_answer *const *loser = k->rejected; *loser; loser++)
        add_fact(out, (*loser)->solver, "%s", (*loser)->refusal);
    ek_text_put(out, "</dl></article>\n");
}

static void add_graph(ek_page *page, const ek_page_graph *graph)
{
    ek_text *out = ek_field(&page->fields, "kernels");
    const ek_plan *plan = graph->code->plan;
    double total_us = 0;

    for (size_t i = 0; i < plan->steps.count; i++)
        total_us += graph->explanation->kernels[i]->answer->estimated_us;
    add_element(out, "h3", plan->graph->name);
    ek_text_format(
        out, "<p>%zu kernel%s, an estimated %.1f &micro;s, %" PRId64 " bytes of workspace</p>\n",
        plan->steps.count, plan->steps.count == 1 ? "" : "s", total_us,
        graph->explanation->workspace_bytes);
    for (size_t i = 0; i < plan->steps.count; i++)
        add_kernel(page, graph, i);
    ek_page_add_ir(page, plan);
    ek_page_add_code(page, graph->code);
    page->first_kernel += plan->steps.count;
    page->first_function += graph->code->functions.count;
}

ek_bytes ek_page_render(const ek_module *m, const ek_page_graph *graphs, size_t count)
{
    ek_arena *arena = ek_arena_child(&m->cx->scratch);
    ek_page page = {.arena = arena, .fields = {.arena = arena}};
    ek_text out = {.arena = &m->cx->scratch};

    ek_html_put(ek_field(&page.fields, "file"), basename(m->path));
    ek_html_put(ek_field(&page.fields, "target"), graphs->explanation->target);
    ek_html_put(ek_field(&page.fields, "version"), EK_VERSION);
    for (size_t i = 0; i < count; i++)
        add_graph(&page, &graphs[i]);
    ek_page_add_sources(&page);
    ek_template_expand(&out, ek_template_page_html, &page.fields);
    ek_arena_release(arena);
    return (ek_bytes){ek_text_get(&out), out.length};
}
