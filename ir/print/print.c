/* Modules and graphs as `.ein`: one entry point to a graph, and one statement to a node. */
#include "ir/print/print.h"

#include <inttypes.h>
#include <string.h>

#include "ir/core/file.h"
#include "ir/ops/ranks.h"
#include "ir/print/dump.h"
#include "ir/print/spelling.h"
#include "ir/types/name.h"

typedef struct printer {
    ek_text *out;
    ek_arena *arena;
    ek_graph *g;
    ek_table dims;
    ek_table taken;     /* each name in use, with the last suffix tried on it */
    const char **names; /* by node id */
    const char **result_names;
} printer;

static void take_name(printer *p, const char *name)
{
    ek_names_put(p->arena, &p->taken, name, EK_NEW(p->arena, size_t, 1));
}

static const char *unique_name(printer *p, const char *stem)
{
    size_t *suffix = ek_names_find(&p->taken, stem);
    const char *name = stem;

    while (suffix && ek_names_find(&p->taken, name))
        name = ek_arena_format(p->arena, "%s_%zu", stem, ++*suffix);
    take_name(p, name);
    return name;
}

/* NULL if the name is in use. */
static const char *claim_name(printer *p, const char *name)
{
    return ek_names_find(&p->taken, name) ? NULL : unique_name(p, name);
}

/* Other formats let a dim, an input and a result share a name. In source, the first keeps it. */
static void name_ports(printer *p)
{
    const ek_port *results = p->g->results.items;
    size_t count = p->g->results.count;

    p->result_names = EK_NEW(p->arena, const char *, count);
    EK_EACH (port, &p->g->inputs)
        p->names[port->node->id] = claim_name(p, port->name);
    for (size_t i = 0; i < count; i++)
        p->result_names[i] = results[i].inout ? results[i].name : claim_name(p, results[i].name);
    EK_EACH (port, &p->g->inputs)
        if (!p->names[port->node->id])
            p->names[port->node->id] = unique_name(p, port->name);
    for (size_t i = 0; i < count; i++) {
        const ek_node *n = results[i].node;

        if (!p->result_names[i])
            p->result_names[i] = unique_name(p, results[i].name);
        if (!results[i].inout && !p->names[n->id] && strcmp(n->name, results[i].name) == 0)
            p->names[n->id] = p->result_names[i];
    }
}

/* A node has a port's name only if it is that port. */
static void name_nodes(printer *p)
{
    ek_graph *g = p->g;

    p->names = EK_NEW(p->arena, const char *, ek_graph_number(g));
    EK_EACH (dim, &g->m->dims) {
        ek_names_put(p->arena, &p->dims, (*dim)->name, *dim);
        take_name(p, (*dim)->name);
    }
    name_ports(p);
    EK_EACH_NODE (n, g)
        if (!p->names[n->id])
            p->names[n->id] = unique_name(p, n->name);
}

static ek_speller speller_for(printer *p, const ek_node *n)
{
    const char **inputs = EK_NEW(p->arena, const char *, n ? (size_t)n->in_count : 0);

    for (int slot = 0; n && slot < n->in_count; slot++)
        inputs[slot] = p->names[n->in[slot]->id];
    return (ek_speller){
        .out = p->out, .arena = p->arena, .n = n, .inputs = inputs, .dims = &p->dims};
}

static void print_names(printer *p, ek_node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ek_text_put(p->out, i ? ", " : "");
        ek_name_print(p->out, p->names[nodes[i]->id]);
    }
}

static void print_type_of(printer *p, const ek_node *n)
{
    if (ek_node_shown_type(n)) {
        ek_text_put(p->out, ": ");
        ek_type_print(p->out, n->type ? ek_node_whole_type(p->out->arena->cx, n) : n->declared);
    }
}

static void print_notes(printer *p, const ek_annotation *notes)
{
    for (const ek_annotation *note = notes; note; note = note->next) {
        ek_text_format(p->out, " @%s", note->name);
        if (note->values.count) {
            ek_speller s = speller_for(p, NULL);

            ek_text_put(p->out, "(");
            ek_spell_note_values(&s, note);
            ek_text_put(p->out, ")");
        }
    }
}

static void print_edges(printer *p, const char *note, ek_node *const *nodes, size_t count)
{
    if (count) {
        ek_text_format(p->out, " @%s(", note);
        print_names(p, nodes, count);
        ek_text_put(p->out, ")");
    }
}

static void print_node_notes(printer *p, const ek_node *n)
{
    print_edges(p, "after", n->after.items, n->after.count);
    print_notes(p, n->notes);
}

static void mark_slots(const ek_expr *e, bool *read)
{
    if (e->kind == EK_EXPR_WHOLE)
        read[e->slot] = true;
    for (int i = 0; i < e->count; i++)
        mark_slots(e->args[i], read);
}

/* Folding can leave a map with an input that gives it nothing but its shape. */
static bool has_unread_input(printer *p, const ek_node *map)
{
    bool *read = EK_NEW(p->arena, bool, (size_t)map->in_count);

    mark_slots(map->body, read);
    return memchr(read, false, (size_t)map->in_count);
}

static bool is_default(ek_module *m, const ek_param *param, const ek_attr *attr)
{
    if (attr->kind != EK_ATTR_SCALAR || param->presence != EK_DEFAULTED)
        return attr->kind == EK_ATTR_NONE;

    ek_attr preset = ek_param_default(m, param);
    const ek_size *size = ek_attr_as_size(m->cx, attr);
    return size ? size == ek_attr_as_size(m->cx, &preset) : attr->scalar == preset.scalar;
}

static void print_call(printer *p, ek_speller *s, const ek_node *n)
{
    const char *separator = n->in_count ? ", " : "";

    ek_name_print(p->out, n->op->name);
    ek_text_put(p->out, "(");
    print_names(p, n->in, (size_t)n->in_count);
    for (int keyed = 0; keyed < 2; keyed++) {
        for (int i = 0; i < n->op->param_count; i++) {
            const ek_param *param = &n->op->params[i];

            if ((param->presence != EK_POSITIONAL) != keyed ||
                is_default(p->g->m, param, &n->attrs[i]))
                continue;
            ek_text_put(p->out, separator);
            if (keyed) {
                ek_name_print(p->out, param->name);
                ek_text_put(p->out, "=");
            }
            ek_spell_attr(s, &n->attrs[i]);
            separator = ", ";
        }
    }
    ek_text_put(p->out, ")");
}

/* What a formatter says cannot be loaded again, so it is a comment. */
static void print_summary(printer *p, const ek_node *n)
{
    ek_text text = {.arena = p->arena};
    ek_summary summary;

    if (!ek_summary_ask(p->arena, n, p->names, &summary))
        return;
    ek_summary_print(&text, &summary);
    EK_EACH (comment, &summary.comments)
        ek_text_format(&text, "; %s", *comment);
    ek_text_put(p->out, "  # ");
    for (const char *at = ek_text_get(&text); *at; at++)
        ek_text_append(p->out, (unsigned char)*at < ' ' ? " " : at, 1); /* a name may break lines */
}

static void print_node(printer *p, const ek_node *n)
{
    ek_op_kind kind = n->op->kind;
    ek_speller s = speller_for(p, n);

    ek_text_put(p->out, kind == EK_OP_WEIGHT ? "  weight " : "  ");
    ek_name_print(p->out, p->names[n->id]);
    if (kind == EK_OP_INDEX)
        ek_spell_indices(&s, ek_node_result_indices(n));
    print_type_of(p, n);
    ek_text_put(p->out, " = ");
    if (kind == EK_OP_WEIGHT)
        ek_spell_attr(&s, &n->attrs[0]);
    else if (kind == EK_OP_MAP || kind == EK_OP_INDEX)
        ek_spell_expr(&s, n->body);
    else
        print_call(p, &s, n);
    if (ek_is_shard(n))
        ek_text_format(p->out, " @shard(axis=%" PRId64 ")", ek_node_int(n, "axis"));
    if (kind == EK_OP_MAP && has_unread_input(p, n))
        print_edges(p, "inputs", n->in, (size_t)n->in_count);
    print_node_notes(p, n);
    ek_text_put(p->out, ";");
    print_summary(p, n);
    ek_text_put(p->out, "\n");
}

static void print_alias(printer *p, const char *name, const char *value)
{
    if (strcmp(name, value) != 0) {
        ek_text_put(p->out, "  ");
        ek_name_print(p->out, name);
        ek_text_put(p->out, " = ");
        ek_name_print(p->out, value);
        ek_text_put(p->out, ";\n");
    }
}

/* Assigning an inout result hides its input, so an input that another result needs is saved. */
static void print_results(printer *p)
{
    ek_graph *g = p->g;
    const char **values = EK_NEW(p->arena, const char *, g->results.count);

    for (size_t i = 0; i < g->results.count; i++) {
        const ek_port *port = &g->results.items[i];
        const char *value = values[i] = p->names[port->node->id];

        if (!port->inout)
            print_alias(p, p->result_names[i], value);
        else if (port->node->op->kind == EK_OP_INPUT && strcmp(port->name, value) != 0)
            print_alias(p, values[i] = unique_name(p, value), value);
    }
    for (size_t i = 0; i < g->results.count; i++)
        if (g->results.items[i].inout)
            print_alias(p, g->results.items[i].name, values[i]);
}

static void print_signature(printer *p)
{
    const char *separator = "";

    ek_text_put(p->out, "export graph ");
    ek_name_print(p->out, p->g->name);
    ek_text_put(p->out, "(");
    EK_EACH (port, &p->g->inputs) {
        ek_text_format(p->out, "%s%s", separator, port->inout ? "inout " : "");
        ek_name_print(p->out, p->names[port->node->id]);
        print_type_of(p, port->node);
        print_node_notes(p, port->node);
        separator = ", ";
    }
    ek_text_put(p->out, ") -> (");
    separator = "";
    EK_EACH (port, &p->g->results) {
        if (port->inout)
            continue;
        ek_text_put(p->out, separator);
        ek_name_print(p->out, p->result_names[port - p->g->results.items]);
        print_type_of(p, port->node);
        separator = ", ";
    }
    ek_text_put(p->out, ")");
}

static bool has_notes_of_passes(const ek_graph *g)
{
    EK_EACH_NODE (n, g)
        for (const ek_annotation *note = n->notes; note; note = note->next)
            if (!ek_is_source_note(note->name))
                return true;
    return g->notes;
}

/* `needs_holds`: it must be marked as printed IR, even if it holds nothing. */
static void print_graph(ek_text *out, ek_graph *g, bool needs_holds)
{
    printer p = {.out = out, .arena = ek_arena_child(&g->m->cx->scratch), .g = g};

    name_nodes(&p);
    print_signature(&p);
    if (!ek_notes_find(g->notes, "holds") && (needs_holds || has_notes_of_passes(g)))
        ek_text_put(out, " @holds");
    print_notes(&p, g->notes);
    ek_text_put(out, " {\n");
    EK_EACH (requirement, &g->requirements) {
        ek_speller s = speller_for(&p, NULL);

        ek_text_put(out, "  require ");
        ek_spell_expr(&s, requirement->condition);
        ek_text_put(out, ";\n");
    }
    EK_EACH_NODE (n, g)
        if (n->op->kind != EK_OP_INPUT)
            print_node(&p, n);
    print_results(&p);
    ek_text_put(out, "}\n");
    ek_arena_release(p.arena);
}

static void print_weights(ek_text *out, const char *path)
{
    if (!ek_is_utf8(path)) {
        ek_text_put(out, "# The weights' path is not UTF-8, so give it with --weights.\n");
        return;
    }
    ek_text_put(out, "weights ");
    ek_string_print(out, path);
    ek_text_put(out, ";\n");
}

static void print_globals(ek_text *out, const ek_module *m)
{
    if (m->weights_path)
        print_weights(out, ek_path_absolute(&m->cx->scratch, m->weights_path));
    if (m->ranks > 1)
        ek_text_format(out, "const RANKS = %" PRId64 ";\n", m->ranks);
    EK_EACH (dim, &m->dims) {
        ek_text_put(out, "dim ");
        ek_name_print(out, (*dim)->name);
        ek_text_format(out, " in %" PRId64 "..=%" PRId64 ";\n", (*dim)->range.low,
                       (*dim)->range.high);
    }
    ek_text_put(out, m->weights_path || m->ranks > 1 || m->dims.count ? "\n" : "");
}

void ek_graph_print(ek_text *out, ek_graph *g)
{
    print_globals(out, g->m);
    print_graph(out, g, false);
}

static bool shadows_library(const ek_graph *g)
{
    ek_prim prim;
    ek_dtype dtype;

    return ek_op_find(g->m->cx, g->name) || ek_prim_find(g->name, &prim) ||
           ek_dtype_find(g->name, &dtype);
}

void ek_module_print(ek_text *out, ek_module *m)
{
    size_t shadowing = 0;

    /* Only in printed IR does a library op win over another graph of its name. */
    EK_EACH (g, &m->graphs)
        shadowing += shadows_library(*g);
    print_globals(out, m);
    EK_EACH (g, &m->graphs) {
        ek_text_put(out, g == m->graphs.items ? "" : "\n");
        print_graph(out, *g, shadowing > shadows_library(*g));
    }
}
