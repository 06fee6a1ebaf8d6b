/* Runs a dump's layout, and holds the symbol table and the default summary builder. */
#include <string.h>

#include "ir/print/layout.h"
#include "ir/print/spelling.h"

struct ek_symbols {
    const char **by_id;
};

const char *ek_symbols_get(const ek_symbols *symbols, const ek_node *n)
{
    return n ? symbols->by_id[n->id] : "(null)";
}

void ek_summary_add(ek_summary *summary, const char *name, const char *value)
{
    EK_PUSH(summary->arena, &summary->arguments, (ek_summary_argument){name, value});
}

bool ek_summary_ask(ek_arena *arena, const ek_node *n, const char *const *symbols,
                    ek_summary *summary)
{
    ek_context *cx = arena->cx;

    if (!cx->formatters.count)
        return false;

    const char **inputs = EK_NEW(arena, const char *, (size_t)n->in_count);
    for (int slot = 0; slot < n->in_count; slot++)
        inputs[slot] = symbols[n->in[slot]->id];
    for (size_t i = 0; i < cx->formatters.count; i++) {
        const ek_summary_builder *formatter = cx->formatters.items[i];

        *summary = (ek_summary){.arena = arena, .op = n->op->name, .node = n, .inputs = inputs};

        bool described = formatter->build(n, summary, formatter->state);
        if (summary->status == EK_NO_MEMORY)
            ek_out_of_memory(cx);
        if (summary->status != EK_OK)
            ek_abandon(cx, ek_fail(cx, EK_INTERNAL, n->loc, "a formatter failed on '%s'", n->name));
        if (described)
            return true;
    }
    return false;
}

void ek_summary_print(ek_text *out, const ek_summary *summary)
{
    const char *separator = "";

    ek_text_format(out, "%s(", summary->op);
    EK_EACH (argument, &summary->arguments) {
        ek_text_format(out, "%s%s: %s", separator, argument->name, argument->value);
        separator = ", ";
    }
    ek_text_format(out, "%s)", !summary->partial ? "" : *separator ? ", ..." : "...");
}

/* Adds what has been spelt as an argument, and starts afresh. */
static void add_spelt(ek_summary *summary, const char *name, ek_speller *s)
{
    ek_summary_add(summary, name, ek_text_get(s->out));
    *s->out = (ek_text){.arena = summary->arena};
}

static void add_ordering(const ek_dump *dump, const ek_node *n, ek_summary *summary, ek_speller *s)
{
    if (!n->after.count)
        return;
    EK_EACH (earlier, &n->after)
        ek_text_format(s->out, "%s%s", earlier == n->after.items ? "[" : ", ",
                       ek_symbols_get(dump->symbols, *earlier));
    ek_text_put(s->out, "]");
    add_spelt(summary, "after", s);
}

static void summarize_by_default(const ek_dump *dump, const ek_node *n, ek_summary *summary)
{
    ek_arena *arena = dump->arena;
    const char **inputs = EK_NEW(arena, const char *, (size_t)n->in_count);
    ek_speller s = {.out = &(ek_text){.arena = arena}, .arena = arena, .n = n, .inputs = inputs};
    const ek_port *port = ek_pointers_find(&dump->ports, n);

    if (port)
        ek_summary_add(summary, "index",
                       ek_arena_format(arena, "%td", port - dump->g->inputs.items));
    for (int slot = 0; slot < n->in_count; slot++) {
        inputs[slot] = ek_arena_format(arena, "arg%d", slot);
        ek_summary_add(summary, inputs[slot], ek_symbols_get(dump->symbols, n->in[slot]));
    }
    for (int i = 0; i < n->op->param_count; i++) {
        if (n->attrs[i].kind != EK_ATTR_NONE) {
            ek_spell_attr(&s, &n->attrs[i]);
            add_spelt(summary, n->op->params[i].name, &s);
        }
    }
    if (n->op->kind == EK_OP_INDEX) {
        ek_spell_indices(&s, ek_node_result_indices(n));
        add_spelt(summary, "indices", &s);
    }
    if (n->body) {
        ek_spell_expr(&s, n->body);
        add_spelt(summary, "body", &s);
    }
}

static void add_notes(const ek_dump *dump, const ek_node *n, ek_summary *summary)
{
    ek_arena *arena = dump->arena;
    ek_speller s = {.out = &(ek_text){.arena = arena}, .arena = arena};

    add_ordering(dump, n, summary, &s);
    for (const ek_annotation *note = n->notes; note; note = note->next) {
        ek_text values = {.arena = arena};

        s.out = &values;
        ek_spell_note_values(&s, note);
        EK_PUSH(arena, &summary->comments,
                values.length ? ek_arena_format(arena, "@%s(%s)", note->name, ek_text_get(&values))
                              : ek_arena_format(arena, "@%s", note->name));
    }
}

ek_summary ek_dump_summarize(const ek_dump *dump, const ek_node *n)
{
    const ek_summary blank = {.arena = dump->arena, .op = n->op->name};
    ek_summary summary = blank;

    if (dump->builder.build && dump->builder.build(n, &summary, dump->builder.state))
        return summary;
    if (!ek_summary_ask(dump->arena, n, dump->symbols->by_id, &summary)) {
        summary = blank;
        summarize_by_default(dump, n, &summary);
    }
    add_notes(dump, n, &summary);
    return summary;
}

const char *ek_dump_type_text(const ek_dump *dump, const ek_node *n)
{
    ek_text text = {.arena = dump->arena};

    if (!ek_node_shown_type(n))
        return NULL;
    ek_type_print(&text, ek_node_shown_type(n));
    return ek_text_get(&text);
}

const ek_dump_layout *ek_dump_layout_find(const char *name)
{
    static const ek_dump_layout *const layouts[] = {&ek_dump_linear, &ek_dump_dot, &ek_dump_yaml};

    for (size_t i = 0; i < EK_COUNT(layouts); i++)
        if (strcmp(layouts[i]->name, name) == 0)
            return layouts[i];
    return NULL;
}

ek_status ek_graph_dump(ek_text *out, ek_graph *g, const ek_dump_layout *layout,
                        const ek_summary_factory *factory)
{
    ek_arena *arena = ek_arena_child(&g->m->cx->scratch);
    size_t count = ek_graph_number(g);
    ek_symbols symbols = {EK_NEW(arena, const char *, count)};
    ek_dump dump = {.out = out, .arena = arena, .g = g, .node_count = count, .symbols = &symbols};

    for (size_t id = 0; id < count; id++)
        symbols.by_id[id] = ek_arena_format(arena, "%%%zu", id);
    EK_EACH (port, &g->inputs)
        ek_pointers_put(arena, &dump.ports, port->node, port);
    if (factory)
        dump.builder = factory->make(arena, &symbols, factory->user);

    ek_status status = layout->write(&dump);
    ek_arena_release(arena);
    return status;
}

ek_status ek_module_dump(ek_text *out, ek_module *m, const ek_dump_layout *layout,
                         const ek_summary_factory *factory)
{
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_dump(out, *g, layout, factory));
    return EK_OK;
}
