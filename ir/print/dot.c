/* The `dot` dump, for Graphviz. Ordering edges are dashed. */
#include "ir/print/layout.h"

/* Graphviz reads backslashes and HTML entities in a label, and a name must stay as it is. */
void ek_dot_escape(ek_text *out, const char *text)
{
    for (size_t length; *text; text += EK_MAX(length, 1)) {
        uint32_t code;

        length = ek_utf8_decode(text, &code);
        if (*text == '"' || *text == '\\')
            ek_text_format(out, "\\%c", *text);
        else if (*text == '&')
            ek_text_put(out, "&amp;");
        else if (!length || code < ' ')
            ek_text_format(out, "\\\\x%02x", (unsigned char)*text);
        else
            ek_text_append(out, text, length);
    }
}

/* One line of a label, flush left. */
static void write_line(ek_text *out, const char *first, const char *between, const char *second)
{
    ek_dot_escape(out, first);
    if (second) {
        ek_text_put(out, between);
        ek_dot_escape(out, second);
    }
    ek_text_put(out, "\\l");
}

static void write_node(const ek_dump *dump, const ek_node *n)
{
    ek_text *out = dump->out;
    ek_summary summary = ek_dump_summarize(dump, n);

    ek_text_format(out, "  n%zu [label=\"", n->id);
    write_line(out, n->name, ": ", ek_dump_type_text(dump, n));
    write_line(out, ek_symbols_get(dump->symbols, n), " = ", summary.op);
    EK_EACH (argument, &summary.arguments)
        write_line(out, argument->name, ": ", argument->value);
    if (summary.partial)
        write_line(out, "...", NULL, NULL);
    EK_EACH (comment, &summary.comments)
        write_line(out, *comment, NULL, NULL);
    ek_text_put(out, "\"];\n");

    for (int slot = 0; slot < n->in_count; slot++)
        ek_text_format(out, "  n%zu -> n%zu;\n", n->in[slot]->id, n->id);
    EK_EACH (earlier, &n->after)
        ek_text_format(out, "  n%zu -> n%zu [style=dashed];\n", (*earlier)->id, n->id);
}

static ek_status write_dot(const ek_dump *dump)
{
    ek_text *out = dump->out;
    const ek_graph *g = dump->g;

    ek_text_put(out, "digraph \"");
    ek_dot_escape(out, g->name);
    ek_text_put(out, "\" {\n  node [shape=box];\n");
    EK_EACH_NODE (n, g)
        write_node(dump, n);
    for (size_t i = 0; i < g->results.count; i++) {
        ek_text_format(out, "  out%zu [shape=oval, label=\"", i);
        ek_dot_escape(out, g->results.items[i].name);
        ek_text_format(out, "\"];\n  n%zu -> out%zu;\n", g->results.items[i].node->id, i);
    }
    ek_text_put(out, "}\n");
    return EK_OK;
}

const ek_dump_layout ek_dump_dot = {"dot", write_dot};
